"""From numbers in any units to an ensemble. See docs/develop/ensemble.md."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from suresvm.ensemble import LEARNERS
from suresvm.ensemble.base import Learner, Task
from suresvm.ensemble.entries import Entry
from suresvm.ensemble.features import Features, Texts, range_scaling
from suresvm.ensemble.selection import select
from suresvm.ensemble.svms import FEWEST_FOR_SPAN, TOO_FEW, Plain
from suresvm.ensemble.weights import Weighted, log_loss
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.reviewing.shapley import background_among
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.solver.solution import Outcome
from suresvm.tables.scaling import Selection, scaled_by
from suresvm.tables.tree_features import TreeFeatures
from suresvm.training.calibration import HeldOutRows
from suresvm.training.held_out import calibration_scheme
from suresvm.training.problem import Options, Problem, seconds_allowed
from suresvm.training.targets import Targets

# Beyond so many held-out margins, the pairs' machines cost far more than one against all.
_MOST_MARGINS_OF_PAIRS = 5 * 10**7
_SHARE_FOR_MEMBERS = 0.9  # of max_time; the rest is for their weights and importances


@dataclass(frozen=True, eq=False)
class Candidates:
    """What may join the plain member."""

    learners: Sequence[type[Learner]] = field(default_factory=lambda: LEARNERS)
    has_trees: bool = False
    texts: Texts = field(default_factory=Texts)


@dataclass(frozen=True, eq=False)
class Ensemble:
    model: Model
    held_out: HeldOutRows
    """Its margins are the model's log-probabilities."""
    log_loss: float
    members: list[dict[str, Any]]
    """See `AutoSVC.members_`."""
    importances: Floats
    is_guess: bool
    """Whether time ran out before any C and gamma were judged."""
    outcomes: set[Outcome]
    """Of the plain member, the only one that may be kept without converging."""


def fit_ensemble(
    options: Options,
    raw: Matrix,
    targets: Targets,
    seed: int | None,
    is_prescaled: bool,
    candidates: Candidates,
    workers: Workers,
) -> Ensemble:
    """Of `options`, it chooses C, gamma, the kernel and the code itself."""
    deadline = time.monotonic() + _SHARE_FOR_MEMBERS * seconds_allowed(options.max_time)
    ranges = () if is_prescaled else range_scaling(raw[targets.training_set(raw, workers).rows])
    problem = _shared_problem(options, scaled_by(raw, ranges), targets, seed, workers)
    data, task = problem.data, Task(raw, problem, workers)
    samples = raw[data.rows]
    for_trees = TreeFeatures.of(samples, data.labels) if candidates.has_trees else None
    texts = candidates.texts
    usable = np.arange(raw.shape[1]) if for_trees is None else for_trees.for_kernels
    if is_prescaled and 0 < len(usable := np.setdiff1d(usable, texts.embeddings)) < raw.shape[1]:
        ranges = (Selection(raw.shape[1], usable),)
    features = Features(samples, data.weights, data.labels, ranges, for_trees, texts)

    plain, learners = Plain(features), [kind(features) for kind in candidates.learners]
    entries = [Entry(plain), *(Entry(own) for own in learners if own.applies())]
    kept = select(entries, task, deadline)

    model, log_proba = _model_of(kept, task), kept.log_proba
    samples = data.held_out(log_proba, problem.code)
    return Ensemble(
        model=model,
        held_out=HeldOutRows.of(
            data, samples, lambda rows: model.log_proba(raw[rows], options.n_jobs)
        ),
        log_loss=log_loss(log_proba, data),
        members=[entry.summary() for entry in entries],
        importances=_importances(entries, task),
        is_guess=plain.is_guess,
        outcomes=plain.outcomes,
    )


def _shared_problem(
    options: Options, rows: Matrix, targets: Targets, seed: int | None, workers: Workers
) -> Problem:
    """Its samples, duplicates and folds are all members'. It has no deadline."""
    n_pairs = math.comb(len(targets.classes), 2)
    code = "ova" if n_pairs * np.count_nonzero(targets.weights) > _MOST_MARGINS_OF_PAIRS else "auto"
    # The samples' order follows from their bits, and so must not see a change of unit's rounding.
    rounded = rows.astype(np.float32)
    problem = Problem.of(
        replace(options, code=code, max_time=None), rounded, targets, seed, workers
    )
    if len(problem.data) >= FEWEST_FOR_SPAN:
        return problem
    return replace(problem, scheme=calibration_scheme(TOO_FEW, rows, targets, problem.data, seed))


def _model_of(kept: Weighted, task: Task) -> Model:
    members = tuple(
        replace(member, weight=weight / len(own.members))
        for own, weight in zip(kept.members, kept.weights.tolist(), strict=True)
        for member in own.members
    )
    # The first scalings distort distances least.
    if reference := next((own.for_novelty for own in kept.members if own.has_kernel), None):
        members = (reference, *members)
    svms = {k: own for k, own in enumerate(members) if isinstance(own, KernelMember)}
    vectors = [sample for own in svms.values() for sample in own.machines.samples]
    data, targets = task.problem.data, task.problem.targets
    return Model(
        classes=targets.classes,
        n_features=task.raw.shape[1],
        members=members,
        is_log_pool=True,
        reference=min(svms, default=0),
        support=data.support_rows(np.array(vectors, np.int64), targets.weights),
        fingerprints=Fingerprints.of(task.raw, targets.labels, targets.weights > 0),
        background=background_among(task.raw, data.rows),
    )


def _importances(entries: list[Entry], task: Task) -> Floats:
    """From the learner that can tell and has seen the most rows, kept or not."""
    fits = [(own.learner, own.fitted) for own in entries if own.fitted]
    fits.sort(key=lambda pair: -len(pair[1].log_proba))
    found = (learner.importances(fitted, task) for learner, fitted in fits)
    return next((own for own in found if own is not None), np.full(task.raw.shape[1], np.nan))
