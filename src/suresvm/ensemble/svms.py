"""The learners that are one scaling and one kernel, with C and perhaps gamma searched."""

import math
import time
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from suresvm.decoders import match
from suresvm.decoders.base import by_blocks
from suresvm.ensemble.base import Fitted, Learner, Task, UnfinishedError
from suresvm.ensemble.features import Preparation
from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.model.machines import Machines
from suresvm.model.members import KernelMember
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, to_dense
from suresvm.search.axis import Axis
from suresvm.search.strategy import Search
from suresvm.search.tune import SearchOptions, study_of, tune
from suresvm.solver.solution import Outcome
from suresvm.tables.scaling import PartScaling, Scaling, Selection
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import AutoFolds, calibration_scheme, held_out_margins
from suresvm.training.problem import Problem, resolve_gamma
from suresvm.training.trainer import Solutions, Trainer

# On fewer samples the members' spans share their luck, above all if the rows are wide: on 40 rows
# of noise the ensemble would claim two thirds of its real loss.
FEWEST_FOR_SPAN = 100
TOO_FEW = AutoFolds(f"there are fewer than {FEWEST_FOR_SPAN} different rows")

# Far above these the span is too optimistic, and would win the search. Balancing multiplies a rare
# class's C, so it starts lower.
_C_VALUES = (0.5, 2.0, 8.0, 32.0)
_BALANCED_C_VALUES = (0.125, *_C_VALUES)
# In one machine. The time to solve it grows with their square at least.
_MOST_VECTORS = 15_000
_SHARE_OF_SEARCH = 0.4  # of the time left
_FIRST_GAMMAS = range(-4, 3, 2)
_MOST_OTHER_FEATURES = 256  # beside the embeddings of texts


class Svm(Learner):
    kernel: ClassVar[type[Kernel]]
    balances_classes: ClassVar[bool] = False
    against_all: ClassVar[bool] = False
    """Whether its code is one against all, whose errors differ from those of the others' pairs."""

    def scaling(self) -> tuple[str, Preparation]:
        """In words, and as steps."""
        steps = self.features.ranges
        return "as given" if all(isinstance(own, Selection) for own in steps) else "ranges", steps

    @property
    def class_factors(self) -> Floats | None:
        return self.features.balancing if self.balances_classes else None

    def settings(self) -> dict[str, Any]:
        is_balanced = self.class_factors is not None
        return {"kernel": self.kernel.name, "scaling": self.scaling()[0], "balanced": is_balanced}

    def fit(self, task: Task, trial: Fitted | None) -> Fitted:
        _, preparation = self.scaling()
        problem = self._searched(self.posed(task.problem, task.scaled(preparation)), task, trial)
        solutions = solutions_of(problem, task.workers)
        method, margins = held_out_margins(solutions, problem.scheme)
        machines = converged_machines(solutions)
        return calibrated(problem, machines, margins, method.name, preparation, task.workers)

    def posed(self, problem: Problem, rows: Matrix, factor: float = 1) -> Problem:
        """For its scaled rows, at `factor` times its kernel's typical gamma."""
        data = problem.data.described_by(rows, self.class_factors)
        gamma = factor * resolve_gamma("scale", data, self.kernel())
        if self.against_all and data.n_classes > 2:
            code, decoder = match("ova", "auto", data.n_classes)
            problem = replace(problem, code=code, decoder=decoder)
        return replace(problem, data=data, kernels=[self.kernel(gamma)])

    def most_rows(self, fitted: Fitted) -> float:
        (block,) = _member_of(fitted).machines.blocks
        machines = block.coefficients.machine_of_value[block.coefficients.values != 0]
        n_vectors = np.bincount(machines, minlength=1)
        return _MOST_VECTORS * len(fitted.log_proba) / max(n_vectors.max(), 1)

    def extended(self, fitted: Fitted, sample: Task, whole: Task) -> Fitted:
        member, data, workers = _member_of(fitted), whole.problem.data, whole.workers
        assert member.decoder is not None
        (block,), places = member.machines.blocks, data.places_of(sample.problem.data)
        rows, log_proba = member.scaled(whole.raw), np.empty((len(data), data.n_classes))
        log_proba[places] = fitted.log_proba
        parts = [(np.arange(len(data)), member.machines)]
        if data.groups is not None:  # the other rows of a group in the sample are not unseen
            problem = replace(self.posed(sample.problem, rows), kernels=[block.kernel])
            trainer, C = solutions_of(problem, workers).trainer, fitted.settings["C"]
            parts = [
                (test, trainer.machines(trainer.solve(C, np.isin(places, test))))
                for _, test in make_splits(data, DEFAULT_FOLDS, problem.seed)
            ]
        for samples, machines in parts:
            if len(unseen := np.setdiff1d(samples, places)):
                margins = machines.margins_by_blocks(rows[data.rows[unseen]], workers)
                log_proba[unseen] = by_blocks(member.decoder.log_proba, margins, workers)
        machines = replace(member.machines, blocks=(replace(block, samples=places[block.samples]),))
        settings = fitted.settings | {"n_rows": len(places)}
        return Fitted((replace(member, machines=machines),), log_proba, settings)

    def _searched(self, problem: Problem, task: Task, trial: Fitted | None) -> Problem:
        """Only the Gaussian kernel cares enough about gamma to have it searched."""
        (kernel,), c_values = problem.kernels, self._c_values()
        if trial is not None:  # more rows bear a larger C, and a narrower kernel
            near = [C for C in c_values.around(trial.settings["C"], 1) if trial.settings["C"] <= C]
            c_values = replace(c_values, values=tuple(near), coarse=range(len(near)))
        if not isinstance(kernel, GaussianKernel):
            gammas = Axis.of([kernel.gamma])
        elif trial is None:
            gammas = Axis.for_gamma_in_an_ensemble(
                kernel.gamma, problem.data.n_classes, _FIRST_GAMMAS
            )
        else:
            gammas = Axis.of(trial.settings["gamma"] * k for k in (1, 2))
        seconds = _SHARE_OF_SEARCH * (task.deadline - time.monotonic())
        search = Search(study_of(problem, SearchOptions()), c_values, gammas, False, seconds)
        best = search.run(checks_c=False)
        task.check_time()
        if best is not None:
            C, gamma = best.C, best.gamma
        elif any(point.status == Outcome.OUT_OF_TIME.value for point in search.points):
            if trial is None:
                raise UnfinishedError(Outcome.OUT_OF_TIME.value)
            C, gamma = near[-1], gammas.values[0]
        else:
            raise UnfinishedError("did not converge")
        return replace(problem, C=C, kernels=[replace(kernel, gamma=gamma)])

    def _c_values(self) -> Axis:
        return Axis.of(_C_VALUES if self.class_factors is None else _BALANCED_C_VALUES)


class Plain(Svm):
    """The one that is fitted first, so that there is a model however soon time runs out."""

    name = "plain"
    kernel = GaussianKernel

    def fit_first(self, task: Task, seconds: float) -> Fitted:
        """By a wider search than the others', for so many seconds, and a fit with no deadline."""
        problem = self.posed(task.problem, task.scaled(self.features.ranges))
        max_time = None if math.isinf(seconds) else seconds
        tuning = tune(problem, SearchOptions(max_time=max_time, is_for_ensemble=True))
        cv = TOO_FEW if len(problem.data) < FEWEST_FOR_SPAN else tuning.folds or "auto"
        data = problem.data
        scheme = calibration_scheme(cv, data.matrix, problem.targets, data, problem.seed)
        kernel = replace(problem.kernels[0], gamma=float(tuning.gamma))
        tuned = replace(problem, C=tuning.C, kernels=[kernel], scheme=scheme)

        solutions = solutions_of(tuned, task.workers)
        machines = solutions.trainer.machines(solutions.full)
        method, margins = held_out_margins(solutions, scheme)
        self.is_guess, self.outcomes = tuning.is_guess, solutions.trainer.outcomes
        return calibrated(tuned, machines, margins, method.name, self.features.ranges, task.workers)

    def _c_values(self) -> Axis:
        return Axis.for_c_in_an_ensemble()


class OnNormalScores(Svm):
    def applies(self) -> bool:
        return not self.features.are_words

    def scaling(self) -> tuple[str, Preparation]:
        return "normal scores", self.features.normal_scores


class StandardExponential(Svm):
    name = "standard-exponential"
    kernel = ExponentialKernel

    def applies(self) -> bool:
        return not self.features.are_words

    def scaling(self) -> tuple[str, Preparation]:
        return "standardised", self.features.standardised


class NormalExponential(OnNormalScores):
    name = "normal-exponential"
    kernel = ExponentialKernel


class NormalLaplacian(OnNormalScores):
    name = "normal-laplacian"
    kernel = LaplacianKernel

    def applies(self) -> bool:
        """Elsewhere it would only split its weight with the member that learns length scales."""
        return super().applies() and (self.features.is_large or self.features.is_sparse)


class NormalGaussian(OnNormalScores):
    name = "normal-gaussian"
    kernel = GaussianKernel
    n_fits = 4
    balances_classes = against_all = True


class OnWords(Svm):
    def applies(self) -> bool:
        return self.features.are_words


class WordsLaplacian(OnWords):
    name = "laplacian"
    kernel = LaplacianKernel


class WordsExponential(OnWords):
    name = "exponential"
    kernel = ExponentialKernel


class WordsBalanced(OnWords):
    name = "balanced"
    kernel = GaussianKernel
    n_fits = 4
    balances_classes = True

    def applies(self) -> bool:
        return super().applies() and self.class_factors is not None


class Embedding(Svm):
    """It reads the embeddings of texts. The learners above read their words instead."""

    name = "embedding"
    kernel = GaussianKernel
    against_all = True

    def applies(self) -> bool:
        return len(self.features.texts.embeddings) > 0

    def scaling(self) -> tuple[str, Preparation]:
        embeddings = self.features.texts.embeddings
        return "as given", self._only(embeddings, np.ones(len(embeddings)))

    def _only(self, features: Integers, spread: Floats) -> Preparation:
        scaling = Scaling(np.zeros(len(features)), spread)
        return (PartScaling(self.features.samples.shape[1], features, scaling, keeps_rest=False),)


class EmbeddingAndColumns(Embedding):
    """The embeddings are one block, with as much variance as the other columns have together."""

    name = "embedding and columns"

    def applies(self) -> bool:
        return super().applies() and self._variance(self._others()) > 0

    def scaling(self) -> tuple[str, Preparation]:
        embeddings, others = self.features.texts.embeddings, self._others()
        features = np.union1d(embeddings, others)
        ratio = np.sqrt(self._variance(others) / max(self._variance(embeddings), 1e-12))
        return "blocks", self._only(features, np.where(np.isin(features, others), ratio, 1.0))

    def _others(self) -> Integers:
        """The commonest features of the columns that are no texts."""
        samples, for_trees = self.features.samples, self.features.for_trees
        usable = np.arange(samples.shape[1]) if for_trees is None else for_trees.for_kernels
        others = np.setdiff1d(usable, np.concatenate(self.features.texts))
        counts = (samples[:, others] != 0).sum(axis=0)
        return others[np.argsort(-counts, kind="stable")[:_MOST_OTHER_FEATURES]]

    def _variance(self, features: Integers) -> float:
        return float(to_dense(self.features.samples[:, features]).var(axis=0).sum())


def _member_of(fitted: Fitted) -> KernelMember:
    (member,) = fitted.members
    assert isinstance(member, KernelMember)
    return member


def solutions_of(problem: Problem, workers: Workers) -> Solutions:
    trainer = Trainer(problem.data, problem.kernels[0], problem.code, problem.settings, workers)
    return Solutions(trainer, problem.C)


def converged_machines(solutions: Solutions) -> Machines:
    machines = solutions.trainer.machines(solutions.full)
    check_converged(solutions.trainer)
    return machines


def check_converged(trainer: Trainer) -> None:
    if Outcome.OUT_OF_TIME in trainer.outcomes:
        raise UnfinishedError(Outcome.OUT_OF_TIME.value)
    if trainer.outcomes != {Outcome.CONVERGED}:
        raise UnfinishedError("did not converge")


def calibrated(
    problem: Problem,
    machines: Machines,
    margins: Floats,
    cv: str,
    preparation: Preparation,
    workers: Workers,
) -> Fitted:
    """With a decoder that is fitted on the held-out `margins`, which `cv` gave."""
    assert problem.decoder is not None
    decoder = problem.decoder.fit(problem.data.held_out(margins, problem.code), workers)
    member = KernelMember(machines, decoder, preparation=preparation)
    settings = {"C": problem.C, "gamma": problem.kernels[0].gamma, "cv": cv}
    return Fitted((member,), by_blocks(decoder.log_proba, margins, workers), settings)
