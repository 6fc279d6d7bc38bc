"""Fit one candidate of a stack, with held-out values that the others' can be pooled with."""

import time
from dataclasses import dataclass, replace

import numpy as np

from suresvm.decoders import match
from suresvm.decoders.base import by_blocks
from suresvm.ensemble.ard import feature_weights
from suresvm.ensemble.candidates import WITH_WIDTHS, Candidate
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.model.machines import Machines
from suresvm.model.predictor import Member
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.search.axis import Axis
from suresvm.search.strategy import Search
from suresvm.search.tune import SearchOptions, study_of
from suresvm.solver.solution import Outcome, empty_margins
from suresvm.tables.scaling import Scaler, Scaling, scaled_by
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import held_out_margins, held_out_pieces
from suresvm.training.problem import Problem, resolve_gamma
from suresvm.training.trainer import Solutions, Trainer

# Far above these the span is too hopeful, and would win the search. Balancing multiplies a rare
# class's C, so it starts lower.
_COSTS = (0.5, 2.0, 8.0, 32.0)
_BALANCED_COSTS = (0.125, *_COSTS)
_FIRST_GAMMAS = range(-4, 3, 2)
# Learned widths are noisy, and a machine that is smoother than they ask for minds that less.
_COST_OF_WIDTHS, _GAMMA_OF_WIDTHS = 8.0, 0.5
_FOLDS_OF_WIDTHS = 3
_BY_LOG_LOSS = SearchOptions(None, None, "auto", "global", "log_loss", None)


class UnfinishedError(Exception):
    """The message says why a candidate could not be fitted, for users."""


@dataclass(frozen=True, eq=False)
class Fitted:
    candidate: Candidate
    member: Member
    C: float
    log_proba: Floats
    """Held out, by sample."""

    @property
    def gamma(self) -> float:
        return self.member.machines.blocks[0].kernel.gamma


def fit_candidate(
    candidate: Candidate, problem: Problem, raw: Matrix, trial: Fitted | None, workers: Workers
) -> Fitted:
    """On the problem's samples of `raw`, by its deadline. A `trial` on fewer spares a search."""
    _check_time(problem)
    rows = scaled_by(raw, candidate.preparation)
    with progress.task(f"Fitting the {candidate.name} member"):
        if candidate.name == WITH_WIDTHS:
            return _with_widths(candidate, problem, rows, workers)
        problem = _searched(candidate, posed(candidate, problem, rows), trial)
        return fit_as_posed(candidate, problem, workers)


def posed(candidate: Candidate, problem: Problem, rows: Matrix, factor: float = 1) -> Problem:
    """For the candidate's prepared rows, at `factor` times its kernel's typical gamma."""
    data = problem.data.described_by(rows, candidate.boosts)
    gamma = factor * resolve_gamma("scale", data, candidate.kernel())
    if candidate.against_all and data.n_classes > 2:
        code, decoder = match("ova", "auto", data.n_classes)
        problem = replace(problem, code=code, decoder=decoder)
    return replace(problem, data=data, kernels=[candidate.kernel(gamma)])


def fit_as_posed(candidate: Candidate, problem: Problem, workers: Workers) -> Fitted:
    solutions = _solutions(problem, workers)
    _, margins = held_out_margins(solutions, problem.scheme)
    return _calibrated(candidate, problem, _machines(solutions), margins, workers)


def _searched(candidate: Candidate, problem: Problem, trial: Fitted | None) -> Problem:
    """Only the Gaussian kernel cares enough about gamma to have it searched."""
    (kernel,) = problem.kernels
    costs = Axis.of(_COSTS if candidate.boosts is None else _BALANCED_COSTS)
    if not isinstance(kernel, GaussianKernel):
        if trial is not None:
            return replace(problem, C=trial.C)
        gammas = Axis.of([kernel.gamma])
    elif trial is None:
        gammas = Axis.for_gamma_in_an_ensemble(kernel.gamma, problem.data.n_classes, _FIRST_GAMMAS)
    else:  # more rows bear a narrower kernel
        costs, gammas = Axis.of([trial.C]), Axis.of(trial.gamma * k for k in (1, 2, 4))
    seconds = problem.settings.stopping.deadline - time.monotonic()
    search = Search(study_of(problem, _BY_LOG_LOSS), costs, gammas, False, seconds)
    best = search.run(checks_c=False)
    _check_time(problem)
    if best is None:
        raise UnfinishedError("did not converge")
    return replace(problem, C=best.C, kernels=[replace(kernel, gamma=best.gamma)])


def _with_widths(candidate: Candidate, problem: Problem, rows: Floats, workers: Workers) -> Fitted:
    """Widths that have seen a row's label would flatter its held-out margin.

    So each fold's margins come from machines with widths that were fitted on the other folds. The
    model takes the mean of those widths.
    """
    data, deadline = problem.data, problem.settings.stopping.deadline

    def weighted_by(weights: Floats) -> Problem:
        own = posed(candidate, problem, rows * weights, _GAMMA_OF_WIDTHS)
        return replace(own, C=_COST_OF_WIDTHS)

    # With groups the other members have folds too, and these must not train on fewer rows.
    n_folds = _FOLDS_OF_WIDTHS if data.groups is None else DEFAULT_FOLDS
    margins, by_fold = empty_margins(len(data), problem.code.shape[1]), []
    for train, test in make_splits(data, n_folds, problem.seed):
        if len(train) == 0:
            raise UnfinishedError("too few rows")
        points = rows[data.rows[train]]
        by_fold.append(feature_weights(points, data.labels[train], workers, deadline))
        _check_time(problem)
        solutions = _solutions(weighted_by(by_fold[-1]), workers)
        _, pieces = held_out_pieces(solutions, replace(problem.scheme, splits=[(train, test)]))
        ((samples, values),) = pieces
        margins[test] = values[np.searchsorted(samples, test)]
        _check_converged(solutions.trainer)

    weights = np.mean(by_fold, axis=0)
    final = weighted_by(weights)
    widths: Scaler = Scaling(np.zeros(len(weights)), 1 / weights)
    candidate = replace(candidate, preparation=(*candidate.preparation, widths))
    return _calibrated(candidate, final, _machines(_solutions(final, workers)), margins, workers)


def _solutions(problem: Problem, workers: Workers) -> Solutions:
    trainer = Trainer(problem.data, problem.kernels[0], problem.code, problem.settings, workers)
    return Solutions(trainer, problem.C)


def _machines(solutions: Solutions) -> Machines:
    machines = solutions.trainer.machines(solutions.full)
    _check_converged(solutions.trainer)
    return machines


def _calibrated(
    candidate: Candidate, problem: Problem, machines: Machines, margins: Floats, workers: Workers
) -> Fitted:
    assert problem.decoder is not None
    decoder = problem.decoder.fit(problem.data.held_out(margins, problem.code), workers)
    member = Member(machines, decoder, preparation=candidate.preparation)
    return Fitted(candidate, member, problem.C, by_blocks(decoder.log_proba, margins, workers))


def _check_time(problem: Problem) -> None:
    if time.monotonic() > problem.settings.stopping.deadline:
        raise UnfinishedError(Outcome.OUT_OF_TIME.value)


def _check_converged(trainer: Trainer) -> None:
    if Outcome.OUT_OF_TIME in trainer.outcomes:
        raise UnfinishedError(Outcome.OUT_OF_TIME.value)
    if trainer.outcomes != {Outcome.CONVERGED}:
        raise UnfinishedError("did not converge")
