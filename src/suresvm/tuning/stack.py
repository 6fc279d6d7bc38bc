"""From numbers in any units to a pool of SVMs. See docs/auto.md."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suresvm.decoders.base import by_blocks
from suresvm.decoders.skill import Losses, shortfall
from suresvm.model.model import Model
from suresvm.preparation.parts import rescaled
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix, is_sparse
from suresvm.runtime.threads import Workers
from suresvm.training.fit import Fit, fit_model
from suresvm.training.problem import Options, Problem, seconds_allowed
from suresvm.training.splits import calibration_scheme
from suresvm.training.targets import Targets
from suresvm.tuning.candidates import (
    WITH_WIDTHS,
    WITHOUT_WIDTHS,
    Candidate,
    other_candidates,
    plain_candidate,
)
from suresvm.tuning.importance import importances
from suresvm.tuning.members import Fitted, UnfinishedError, fit_as_posed, fit_candidate, posed
from suresvm.tuning.pool import Pool, log_loss, those_that_pay, those_with_a_say
from suresvm.tuning.tune import SearchOptions, Tuning, tune

# With more samples than this, the other members must first prove their worth on a subsample.
_LARGE, _SUBSAMPLE = 2500, 1000
# The share of the loss that one must then save, for each fit that is still to be made.
_LEAST_GAIN = 0.01
# Beyond so many held-out margins, the pairs' machines cost far more than one against all.
_MOST_MARGINS_OF_PAIRS = 5 * 10**7
_SHARE_OF_PLAIN_SEARCH = 0.4  # of max_time

KEPT, UNPAID, UNPAID_ON_SUBSAMPLE = "kept", "does not pay", "does not pay on a subsample"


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
    plain = plain_candidate(raw[targets.training_set(raw, workers).rows], is_prescaled)
    problem = _shared_problem(options, rescaled(raw, plain.preparation), targets, seed, workers)
    data = problem.data

    tuning, of_plain = _tuned(plain, problem, raw, seconds * _SHARE_OF_PLAIN_SEARCH)
    fit = fit_model(of_plain, workers)
    first = _as_member(plain, fit, tuning.C, workers)

    stopping = replace(problem.settings.stopping, deadline=deadline)
    problem = replace(problem, settings=replace(problem.settings, stopping=stopping))
    others = other_candidates(plain, raw[data.rows], data.weights, data.labels)
    contest = _Contest(problem, raw, workers)
    pool = contest.run(first, of_plain, others)

    model = _pooled_model(fit.model, first, pool, raw.shape[1])
    log_proba = pool.log_proba
    by_row = np.exp(log_proba)[data.sample_of_row]
    if len(absent := np.flatnonzero(data.sample_of_row < 0)):
        by_row[absent] = np.exp(model.log_proba(raw[absent], options.n_jobs))
    alone = replace(fit.model, n_features=raw.shape[1], members=(first.member,))
    widths = contest.latest.get(WITH_WIDTHS)
    return Stack(
        model=model,
        held_out_proba=by_row,
        shortfall=shortfall(np.asarray, data.held_out(log_proba, problem.code), workers),
        members=[contest.account(candidate, pool) for candidate in (plain, *others)],
        importances=importances(None if widths is None else widths.member, raw, data.rows, workers),
        tuning=tuning,
        problem=of_plain,
        fit=replace(fit, model=alone),
    )


def _shared_problem(
    options: Options, rows: Matrix, targets: Targets, seed: int | None, workers: Workers
) -> Problem:
    """Its samples, twins and folds are all members'. It has no deadline."""
    n_pairs = math.comb(len(targets.classes), 2)
    code = "ova" if n_pairs * np.count_nonzero(targets.weights) > _MOST_MARGINS_OF_PAIRS else "auto"
    # The samples' order follows from their bits, and so must not see a change of unit's rounding.
    rounded = rows.astype(np.float32)
    return Problem.of(replace(options, code=code, max_time=None), rounded, targets, seed, workers)


def _tuned(
    plain: Candidate, problem: Problem, raw: Matrix, seconds: float
) -> tuple[Tuning, Problem]:
    """The plain member's search, and its problem at the best point."""
    problem = posed(plain, problem, rescaled(raw, plain.preparation))
    max_time = None if math.isinf(seconds) else seconds
    options = SearchOptions(None, None, "auto", "global", "auto", max_time, is_for_pool=True)
    tuning = tune(problem, options)
    cv = tuning.folds or "auto"
    scheme = calibration_scheme(cv, raw, problem.targets, problem.data, problem.seed)
    kernel = replace(problem.kernels[0], gamma=float(tuning.gamma))
    return tuning, replace(problem, C=tuning.C, kernels=[kernel], scheme=scheme)


def _as_member(plain: Candidate, fit: Fit, C: float, workers: Workers) -> Fitted:
    assert fit.calibration is not None
    decoder, margins = fit.calibration.decoder, fit.calibration.held_out.samples.margins
    member = replace(fit.model.members[0], preparation=plain.preparation)
    return Fitted(plain, member, C, by_blocks(decoder.log_proba, margins, workers))


class _Contest:
    """Finds which candidates pay, and remembers what became of each."""

    def __init__(self, problem: Problem, raw: Matrix, workers: Workers) -> None:
        self._problem = problem
        self._raw = raw
        self._workers = workers
        self._fates: dict[str, str] = {}
        self._losses: dict[str, float] = {}
        self.latest: dict[str, Fitted] = {}

    def run(self, plain: Fitted, of_plain: Problem, others: list[Candidate]) -> Pool:
        data, code = self._problem.data, self._problem.code
        if is_large := len(data) > _LARGE:
            others = self._after_trial(plain, of_plain, others)
        elif not is_sparse(data.matrix):  # beside its twin with widths it only splits their weight
            others = [candidate for candidate in others if candidate.name != WITHOUT_WIDTHS]
        self.latest[plain.candidate.name] = plain
        members = [plain, *self._fit_each(others, self._problem)]
        self._losses = {own.candidate.name: log_loss(own.log_proba, data) for own in members}
        self._fates |= dict.fromkeys(self._losses, UNPAID)
        if is_large:
            return those_that_pay(members, dict.fromkeys(self._losses, _LEAST_GAIN), data, code)
        return those_with_a_say(members, data, code)

    def _after_trial(
        self, plain: Fitted, of_plain: Problem, others: list[Candidate]
    ) -> list[Candidate]:
        data = self._problem.data
        some = replace(self._problem, data=data.select(data.subsample(_SUBSAMPLE)))
        with progress.task(f"Trying other kernels on {len(some.data):,} rows"):
            members = self._fit_each(others, some)
            if not members:
                return []
            of_some = replace(of_plain, data=some.data.described_by(of_plain.data.matrix))
            try:
                first = fit_as_posed(plain.candidate, of_some, self._workers)
            except UnfinishedError:  # then it is no yardstick
                return others
        gains = {own.candidate.name: _LEAST_GAIN * own.candidate.n_fits for own in members}
        self._fates |= dict.fromkeys(gains, UNPAID_ON_SUBSAMPLE)
        pool = those_that_pay([first, *members], gains, some.data, some.code)
        paying = [own.candidate.name for own in pool.members]
        return [candidate for candidate in others if candidate.name in paying]

    def _fit_each(self, candidates: list[Candidate], problem: Problem) -> list[Fitted]:
        finished = []
        for candidate in candidates:
            name, trial = candidate.name, self.latest.get(candidate.name)
            try:
                fitted = fit_candidate(candidate, problem, self._raw, trial, self._workers)
            except UnfinishedError as error:
                self._fates[name] = str(error)
            else:
                self.latest[name] = fitted
                finished.append(fitted)
        return finished

    def account(self, candidate: Candidate, pool: Pool) -> dict[str, Any]:
        name, fitted = candidate.name, self.latest.get(candidate.name)
        is_kept = fitted in pool.members
        return {
            "name": name,
            "kernel": candidate.kernel.name,
            "scaling": candidate.scaling,
            "balanced": candidate.boosts is not None,
            "C": None if fitted is None else fitted.C,
            "gamma": None if fitted is None else fitted.gamma,
            "log_loss": self._losses.get(name),
            "weight": _weight_in(pool, fitted),
            "status": KEPT if is_kept else self._fates.get(name, "widths take its place"),
        }


def _weight_in(pool: Pool, fitted: Fitted | None) -> float:
    return float(pool.weights[pool.members.index(fitted)]) if fitted in pool.members else 0.0


def _pooled_model(of_plain: Model, plain: Fitted, pool: Pool, n_features: int) -> Model:
    """The plain member stays even at weight 0: it gives the margins, and measures novelty."""
    kept = [plain, *(fitted for fitted in pool.members if fitted is not plain)]
    members = [replace(fitted.member, weight=_weight_in(pool, fitted)) for fitted in kept]
    return replace(of_plain, n_features=n_features, members=tuple(members), pools_logs=True)
