"""From numbers in any units to a pool of SVMs. See docs/reference/auto.md."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suresvm.decoders.base import by_blocks
from suresvm.ensemble.candidates import (
    AS_GIVEN,
    WITH_WIDTHS,
    Candidate,
    other_candidates,
    plain_candidate,
)
from suresvm.ensemble.importance import importances
from suresvm.ensemble.members import Fitted, posed
from suresvm.ensemble.selection import Entry, hold_contest
from suresvm.model.predictor import Member, Model
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.search.tune import SearchOptions, Tuning, tune
from suresvm.tables.scaling import scaled_by
from suresvm.training.calibration import Losses, shortfall
from suresvm.training.fit import Fit, fit_model
from suresvm.training.held_out import AutoFolds, calibration_scheme
from suresvm.training.problem import Options, Problem, seconds_allowed
from suresvm.training.targets import Targets

# Beyond so many held-out margins, the pairs' machines cost far more than one against all.
_MOST_MARGINS_OF_PAIRS = 5 * 10**7
_SHARE_OF_PLAIN_SEARCH = 0.4  # of max_time
# On fewer samples the members' spans share their luck, above all if the rows are wide: on 40 rows
# of noise the pool would claim two thirds of its real loss.
_FEWEST_FOR_SPAN = 100
_TOO_FEW = AutoFolds(f"there are fewer than {_FEWEST_FOR_SPAN} different rows")


@dataclass(frozen=True, eq=False)
class Stack:
    model: Model
    held_out_proba: Floats
    """By row."""
    shortfall: Losses | None
    members: list[dict[str, Any]]
    """Each candidate's settings and fate; see `AutoSVC.members_`."""
    importances: Floats
    tuning: Tuning
    """This and the next two are the plain member's."""
    problem: Problem
    fit: Fit


def fit_stack(
    options: Options,
    raw: Matrix,
    targets: Targets,
    seed: int | None,
    is_prescaled: bool,
    workers: Workers,
) -> Stack:
    """Of `options`, it chooses C, gamma, the kernel and the code itself."""
    seconds = seconds_allowed(options.max_time)
    deadline = time.monotonic() + seconds
    candidate = AS_GIVEN
    if not is_prescaled:
        candidate = plain_candidate(raw[targets.training_set(raw, workers).rows])
    rows = scaled_by(raw, candidate.preparation)
    problem = _shared_problem(options, rows, targets, seed, workers)
    data = problem.data

    tuning, plain_problem = _tuned(candidate, problem, rows, seconds * _SHARE_OF_PLAIN_SEARCH)
    plain_fit = fit_model(plain_problem, workers)
    plain = _as_member(candidate, plain_fit, tuning.C, workers)

    stopping = replace(problem.settings.stopping, deadline=deadline)
    problem = replace(problem, settings=replace(problem.settings, stopping=stopping))
    others = other_candidates(candidate, raw[data.rows], data.weights, data.labels)
    pool, entries = hold_contest(plain, plain_problem, others, problem, raw, workers)

    alone = replace(plain_fit.model, n_features=raw.shape[1], members=(plain.member,))
    model = _pooled(alone, entries)
    log_proba = pool.log_proba
    by_row = np.exp(log_proba)[data.sample_of_row]
    if len(absent := np.flatnonzero(data.sample_of_row < 0)):
        by_row[absent] = np.exp(model.log_proba(raw[absent], options.n_jobs))
    return Stack(
        model=model,
        held_out_proba=by_row,
        shortfall=shortfall(np.asarray, data.held_out(log_proba, problem.code), workers),
        members=[entry.account() for entry in entries],
        importances=importances(_with_widths(entries), raw, data.rows, workers),
        tuning=tuning,
        problem=plain_problem,
        fit=replace(plain_fit, model=alone),
    )


def _shared_problem(
    options: Options, rows: Matrix, targets: Targets, seed: int | None, workers: Workers
) -> Problem:
    """Its samples, twins and folds are all members'. It has no deadline."""
    n_pairs = math.comb(len(targets.classes), 2)
    code = "ova" if n_pairs * np.count_nonzero(targets.weights) > _MOST_MARGINS_OF_PAIRS else "auto"
    # The samples' order follows from their bits, and so must not see a change of unit's rounding.
    rounded = rows.astype(np.float32)
    problem = Problem.of(
        replace(options, code=code, max_time=None), rounded, targets, seed, workers
    )
    if len(problem.data) >= _FEWEST_FOR_SPAN:
        return problem
    return replace(problem, scheme=calibration_scheme(_TOO_FEW, rows, targets, problem.data, seed))


def _tuned(
    plain: Candidate, problem: Problem, rows: Matrix, seconds: float
) -> tuple[Tuning, Problem]:
    """The plain member's search, and its problem at the best point."""
    problem = posed(plain, problem, rows)
    max_time = None if math.isinf(seconds) else seconds
    options = SearchOptions(None, None, "auto", "global", "auto", max_time, is_for_ensemble=True)
    tuning = tune(problem, options)
    if len(problem.data) < _FEWEST_FOR_SPAN:
        tuning = replace(tuning, folds=_TOO_FEW)
    cv = tuning.folds or "auto"
    scheme = calibration_scheme(cv, rows, problem.targets, problem.data, problem.seed)
    kernel = replace(problem.kernels[0], gamma=float(tuning.gamma))
    return tuning, replace(problem, C=tuning.C, kernels=[kernel], scheme=scheme)


def _as_member(plain: Candidate, fit: Fit, C: float, workers: Workers) -> Fitted:
    assert fit.calibration is not None
    decoder, margins = fit.calibration.decoder, fit.calibration.held_out.samples.margins
    member = replace(fit.model.members[0], preparation=plain.preparation)
    return Fitted(plain, member, C, by_blocks(decoder.log_proba, margins, workers))


def _pooled(alone: Model, entries: list[Entry]) -> Model:
    """The plain member stays even at weight 0: it gives the margins, and measures novelty."""
    plain, *others = entries
    kept = [plain, *(entry for entry in others if entry.status == "kept")]
    members = [replace(own.fitted.member, weight=own.weight) for own in kept if own.fitted]
    return replace(alone, members=tuple(members), is_log_pool=True)


def _with_widths(entries: list[Entry]) -> Member | None:
    """Kept or not."""
    fitted = next((own.fitted for own in entries if own.candidate.name == WITH_WIDTHS), None)
    return None if fitted is None else fitted.member
