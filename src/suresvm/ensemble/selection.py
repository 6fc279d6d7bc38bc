"""Fit a stack's candidates, and find which of them pay."""

from dataclasses import dataclass, replace
from typing import Any

from suresvm.ensemble.candidates import WITHOUT_WIDTHS, Candidate
from suresvm.ensemble.members import Fitted, UnfinishedError, fit_as_posed, fit_candidate
from suresvm.ensemble.weights import Pool, log_loss, those_that_pay, those_with_a_say
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Matrix, is_sparse
from suresvm.training.problem import Problem

# With more samples than this, the other members must first prove their worth on a subsample.
_LARGE, _SUBSAMPLE = 2500, 1000
# The share of the loss that one must then save, for each fit that is still to be made.
_LEAST_GAIN = 0.01


@dataclass(eq=False)
class Entry:
    """A candidate, and what has become of it."""

    candidate: Candidate
    fitted: Fitted | None = None
    """Its latest fit, which may be on a subsample."""
    log_loss: float | None = None
    """Held out, on all samples."""
    weight: float = 0.0
    status: str = "does not pay"
    is_out: bool = False

    def leave(self, status: str) -> None:
        self.status, self.is_out = status, True

    def account(self) -> dict[str, Any]:
        """See `AutoSVC.members_`."""
        return {
            "name": self.candidate.name,
            "kernel": self.candidate.kernel.name,
            "scaling": self.candidate.scaling,
            "balanced": self.candidate.boosts is not None,
            "C": None if self.fitted is None else self.fitted.C,
            "gamma": None if self.fitted is None else self.fitted.gamma,
            "log_loss": self.log_loss,
            "weight": self.weight,
            "status": self.status,
        }


def hold_contest(
    plain: Fitted,
    plain_problem: Problem,
    others: list[Candidate],
    problem: Problem,
    raw: Matrix,
    workers: Workers,
) -> tuple[Pool, list[Entry]]:
    """The pool, and an entry for each candidate, the plain one first.

    `plain_problem` gave `plain`, and `problem` has the samples and the deadline of the others.
    """
    data, entries = problem.data, [Entry(candidate) for candidate in others]
    is_large = len(data) > _LARGE
    if is_large:
        _hold_trial(plain.candidate, plain_problem, entries, problem, raw, workers)
    elif not is_sparse(data.matrix):
        for entry in entries:
            if entry.candidate.name == WITHOUT_WIDTHS:  # the two would only split their weight
                entry.leave("widths take its place")
    members = [plain, *_fit_each(entries, problem, raw, workers)]
    if is_large:
        gains = {own.candidate.name: _LEAST_GAIN for own in members}
        pool = those_that_pay(members, gains, data, problem.code)
    else:
        pool = those_with_a_say(members, data, problem.code)

    entries.insert(0, Entry(plain.candidate, plain))
    for entry in entries:
        if entry.fitted in members:
            entry.log_loss = log_loss(entry.fitted.log_proba, data)
        if entry.fitted in pool.members:
            entry.status = "kept"
            entry.weight = float(pool.weights[pool.members.index(entry.fitted)])
    return pool, entries


def _hold_trial(
    plain: Candidate,
    plain_problem: Problem,
    entries: list[Entry],
    problem: Problem,
    raw: Matrix,
    workers: Workers,
) -> None:
    """Those who do not pay on a subsample leave."""
    some = problem.data.select(problem.data.subsample(_SUBSAMPLE))
    with progress.task(f"Trying other kernels on {len(some):,} rows"):
        members = _fit_each(entries, replace(problem, data=some), raw, workers)
        if not members:
            return
        plain_on_some = replace(plain_problem, data=some.described_by(plain_problem.data.matrix))
        try:
            yardstick = fit_as_posed(plain, plain_on_some, workers)
        except UnfinishedError:
            return
    gains = {own.candidate.name: _LEAST_GAIN * own.candidate.n_fits for own in members}
    pool = those_that_pay([yardstick, *members], gains, some, problem.code)
    for entry in entries:
        if not entry.is_out and entry.fitted not in pool.members:
            entry.leave("does not pay on a subsample")


def _fit_each(
    entries: list[Entry], problem: Problem, raw: Matrix, workers: Workers
) -> list[Fitted]:
    """Those who are still in. One who does not finish leaves."""
    finished = []
    for entry in entries:
        if entry.is_out:
            continue
        try:
            entry.fitted = fit_candidate(entry.candidate, problem, raw, entry.fitted, workers)
        except UnfinishedError as error:
            entry.leave(str(error))
        else:
            finished.append(entry.fitted)
    return finished
