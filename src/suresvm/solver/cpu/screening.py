"""Solve a large problem on the samples near its margins, and only check the others.

A pilot on a subsample shows which samples are near, the solver works on those, and any other that
then violates its conditions joins them. It ends with a check of every sample: nothing is looser.
The checks store nothing, so they cost more than the plain solver's stored rows do, if those fit.

Machines that train on all samples may still have few support vectors in common, as in one against
all. Then each works on samples of its own, and only the checks of all samples are made together.

A sample's *slack* is y f - 1, the least over the machines that train on it.
"""

import numpy as np

from suresvm.kernels.base import KernelOverflowError
from suresvm.kernels.coefficients import Coefficients
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu.duals import FALL, RISE, Duals
from suresvm.solver.cpu.products import add_products
from suresvm.solver.cpu.rounds import solve
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.solution import Outcome, worst_of
from suresvm.solver.tolerances import Stopping

# With fewer samples than this, the pilot costs more than screening can save.
FEWEST_SAMPLES = 20_000
# The pilot takes every sixteenth sample of a class, and its first few so that no machine is empty.
_PILOT_STEP, _FEWEST_A_CLASS = 16, 30
_GROWTH = 5  # about how many times the pilot's support vectors the whole problem has
# As shares of the samples. With fewer support vectors than the first, screening always pays; with
# more than the second, never; in between, if the free ones' rows would crowd the store.
_TINY_SHARE, _LARGEST_SHARE = 0.02, 0.25
# Samples with less slack than this will probably violate next, and join the violators: twice as
# many as those at most, and as many more as the pilot has.
_NEAR = 0.1
# While the solution still moves, it is enough to check the samples with less slack than this, and
# of those at most one in four of all.
_WATCHED, _WATCHED_STEP = 0.5, 4
_FEW = 0.05  # newcomers a support vector: too few to move the solution much


def solve_screened(
    duals: Duals, store: RowStore, stopping: Stopping, class_starts: Integers
) -> Outcome:
    """Like `solve`, to which it leaves the problems that screening would not speed up."""
    n = len(duals.costs)
    if n < FEWEST_SAMPLES:
        return solve(duals, store, stopping)
    rank_in_class = np.arange(n) - class_starts[:-1].repeat(np.diff(class_starts))
    core = rank_in_class < _FEWEST_A_CLASS
    is_warm = duals.coefficient.any()  # then the start takes the pilot's place
    pilot = core | (rank_in_class % _PILOT_STEP == 0)
    if not is_warm:
        _solve_on(pilot, duals, store, stopping)
    parts = _parts_to_screen(duals, store, stopping, growth=1 if is_warm else _GROWTH)
    if not parts:
        if not is_warm:
            duals.clear()
        return solve(duals, store, stopping)
    if not is_warm:
        _check(~pilot, np.ones(duals.n_machines, bool), duals, store)
    with progress.task("Screening samples"):
        return _grow([_Screen(part, core) for part in parts], duals, store, stopping)


def _parts_to_screen(
    duals: Duals, store: RowStore, stopping: Stopping, growth: float
) -> list[Duals]:
    """All machines together, or each by itself, or nothing if screening would not pay."""
    n, n_vectors = len(duals.costs), growth * _is_vector(duals).sum()
    if n_vectors < _TINY_SHARE * n:
        return [duals]
    if n_vectors >= _LARGEST_SHARE * n:
        return []
    # A deadline would leave the machines that come last with the pilot's solution.
    if len(store.widths) == 1 and n_vectors * n > store.capacity and stopping.deadline == np.inf:
        own_vectors = growth * duals.count_by_machine(duals.coefficient != 0)
        if own_vectors @ own_vectors < n_vectors**2:  # their squares hold less than a shared one
            return [duals.of_machine(m) for m in range(duals.n_machines)]
    n_free = growth * duals.count_by_machine(duals.room == RISE | FALL)
    return [duals] if (n_free * np.diff(duals.first)).max() > store.capacity / 2 else []


class _Screen:
    """Some machines, and the samples that they work on."""

    def __init__(self, duals: Duals, core: Mask) -> None:
        self.duals = duals
        self.active = core | _is_vector(duals)
        self.slack = _slack(duals)
        self.checked = ~self.active
        """Whose residuals are true. Only those may become active."""

    def settle(self, store: RowStore, stopping: Stopping) -> Outcome:
        """Solve and check the watched samples in turn, until none of those violates."""
        duals, n = self.duals, len(self.active)
        steps_at_full_check = duals.steps.copy()
        while True:
            n_violators = int(np.count_nonzero(self.slack[~self.active] < 0))
            near = _least(self.slack, _NEAR, most=2 * n_violators + n // _PILOT_STEP)
            self.active |= self.checked & ((self.slack < 0) | near)
            outcome = _solve_on(self.active, duals, store, stopping)
            self.checked = np.zeros(n, bool)
            if outcome is not Outcome.CONVERGED or n_violators <= _FEW * _is_vector(duals).sum():
                return outcome
            of_inactive = np.where(self.active, np.inf, self.slack)
            watched = _least(of_inactive, _WATCHED, n // _WATCHED_STEP)
            _check(watched, duals.steps > steps_at_full_check, duals, store)
            if not self.finds_violators(watched):
                return outcome

    def finds_violators(self, checked: Mask) -> bool:
        """Among samples that have just been checked."""
        self.checked = checked
        self.slack[checked] = _slack(self.duals)[checked]
        return bool((self.slack[checked] < 0).any())


def _grow(screens: list[_Screen], duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    while screens:
        steps_at_full_check = duals.steps.copy()
        outcome = worst_of([screen.settle(store, stopping) for screen in screens])
        is_known = np.logical_and.reduce([screen.active | screen.checked for screen in screens])
        _check(~is_known, duals.steps > steps_at_full_check, duals, store)
        if outcome is not Outcome.CONVERGED:
            return outcome
        screens = [screen for screen in screens if screen.finds_violators(~screen.active)]
    return Outcome.CONVERGED


def _solve_on(active: Mask, duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    entries, smaller = duals.select(active)
    own_store = store.hand_over(np.flatnonzero(active))
    outcome = solve(smaller, own_store, stopping)
    duals.adopt(entries, smaller)
    if own_store.basis.dtype != store.basis.dtype:
        store.reset(store.basis.in_float64())
    return outcome


def _check(samples: Mask, machines: Mask, duals: Duals, store: RowStore) -> None:
    """Compute some samples' residuals in some machines from the coefficients."""
    nonzero = np.flatnonzero(duals.coefficient != 0)
    owners = duals.machine_of(nonzero)
    # Each of a machine's segments is one run of entries.
    run_machine = np.arange(duals.n_machines).repeat(np.diff(duals.first_segment))
    run_first = np.append(0, store.widths[duals.segments].cumsum())
    for segment, first in enumerate(store.starts[:-1]):
        offsets = np.flatnonzero(samples[first : store.starts[segment + 1]])
        runs = np.flatnonzero((duals.segments == segment) & machines[run_machine])
        if len(offsets) == 0 or len(runs) == 0:
            continue
        used = np.isin(owners, run_machine[runs])
        vectors, position = np.unique(duals.sample[nonzero[used]], return_inverse=True)
        coefficients = Coefficients.from_entries(
            position,
            np.searchsorted(run_machine[runs], owners[used]),
            duals.coefficient[nonzero[used]],
            np.array([0, len(vectors)]),
            np.ones((1, len(runs)), bool),
        )
        products = np.zeros((len(runs), len(offsets)))
        add_products(store, vectors, coefficients, products, first + offsets)
        entries = run_first[runs, None] + offsets
        duals.residual[entries] = duals.sign[entries] - products


def _is_vector(duals: Duals) -> Mask:
    is_vector = np.zeros(len(duals.costs), bool)
    is_vector[duals.sample[np.flatnonzero(duals.coefficient != 0)]] = True
    return is_vector


def _slack(duals: Duals) -> Floats:
    slack, bias = np.full(len(duals.costs), np.inf), duals.bias.repeat(np.diff(duals.first))
    np.minimum.at(slack, duals.sample, duals.sign * (bias - duals.residual))
    if np.isnan(slack).any():
        raise KernelOverflowError
    return np.where(duals.costs > 0, slack, np.inf)


def _least(slack: Floats, limit: float, most: int) -> Mask:
    """Those below `limit`, or the `most` lowest of them."""
    if most < len(slack):
        limit = min(limit, np.partition(slack, most)[most])
    return slack < limit
