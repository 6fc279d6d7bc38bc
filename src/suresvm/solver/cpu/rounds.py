"""The solver's main loop: choose working sets, fetch their rows together, optimise, update."""

import math
import time

import numpy as np

from suresvm.kernels.base import KernelOverflowError
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.solver.cpu.batches import WORK_PER_CALL, batches, task_count
from suresvm.solver.cpu.duals import Duals
from suresvm.solver.cpu.selection import (
    GROWTH_IF_COMPUTED,
    GROWTH_IF_STORED,
    choose_working_sets,
    mark_needed_rows,
)
from suresvm.solver.cpu.smo import LARGEST_SET, fill_square, optimise_working_sets, update_residuals
from suresvm.solver.cpu.store import FEWEST_ROWS, RowStore
from suresvm.solver.solution import Outcome
from suresvm.solver.tolerances import SHARE_OF_GAP, SHARE_OF_TOL, Stopping, largest_norm

# The rest of the store is slack: without it, every round would have to evict rows.
_SHARE_IN_USE = 0.8
# In elementary operations: choosing a set, for each sample; and a step, beyond one for each member.
_WORK_OF_CHOOSING, _OVERHEAD_OF_STEP = 10, 32
# A set's first round gets this many steps a member, and that doubles every other round.
_FIRST_STEPS_A_MEMBER, _MOST_DOUBLINGS = 10, 30
# Below this gap a set hardly changes any more, so its steps go on to this share of the gap.
_SETTLED_GAP, _SETTLED_SHARE = 0.1, 0.01
_LARGE_UPDATE = 4e6  # kernel values: more than a processor's cache holds
_ROWS_A_COPY = 128


class _Scratch:
    """For the square of a lone machine, round after round: new pages cost more than their use."""

    def __init__(self, store: RowStore) -> None:
        self._values = np.empty(0, store.basis.dtype)
        self._largest = store.budget.scratch // self._values.itemsize

    def of_size(self, size: int) -> Floats:
        if len(self._values) < size:
            self._values = np.empty(max(size, min(4 * size, self._largest)), self._values.dtype)
        return self._values


def solve(duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    """Improve `duals` in place, from wherever they stand, until every gap is below `tol`."""
    outcome = _run_rounds(duals, store, stopping)
    if outcome is not Outcome.IMPRECISE:
        return outcome
    store.reset(store.basis.in_float64())
    has_overflowed = np.isnan(duals.gap)
    duals.coefficient[has_overflowed.repeat(np.diff(duals.first))] = 0
    duals.set_costs(duals.costs)
    duals.residual[:] = duals.sign
    apply_changes(duals.coefficient, duals, store)
    return _run_rounds(duals, store, stopping)


def _run_rounds(duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    sizes = np.diff(duals.first)
    largest = _largest_sets(sizes, store)
    most_steps, most_rounds = stopping.most_steps(sizes), stopping.most_rounds(sizes, largest)
    duals.rounds[:] = 0
    unfinished = wave = np.arange(duals.n_machines)
    growth = GROWTH_IF_STORED if store.points is None else GROWTH_IF_COMPUTED
    scratch = _Scratch(store)

    with progress.task("Training the SVMs", duals.n_machines) as advance:
        report = progress.by_totals(advance)
        while True:
            store.workers.map(
                lambda some: choose_working_sets(duals, some, largest, growth, stopping.tol),
                batches(wave, _WORK_OF_CHOOSING * sizes[wave], store.workers),
            )
            if _needs_float64(duals, store, stopping.tol):
                return Outcome.IMPRECISE
            if np.isnan(duals.gap).any():
                raise KernelOverflowError
            unsolved = duals.gap > stopping.tol
            can_go_on = unsolved & (duals.steps < most_steps) & (duals.rounds < most_rounds)
            unfinished = unfinished[can_go_on[unfinished]]
            report(stopping.machines_done(duals.gap))
            if time.monotonic() > stopping.deadline:
                unfinished = unfinished[duals.steps[unfinished] == 0]  # each gets one round
            if len(unfinished) == 0:
                break

            wave = _next_wave(duals, unfinished, store)
            _fetch_rows(duals, wave, store)
            _optimise(duals, wave, most_steps - duals.steps, store, scratch, stopping.tol)
            stuck = wave[duals.set_size[wave] == 0]
            most_rounds[stuck] = 0

    return stopping.outcome(unsolved, duals.steps, store.basis.dtype == np.float32)


def apply_changes(changes: Floats, duals: Duals, store: RowStore) -> None:
    """Update the residuals for a change of each coefficient."""
    largest = _largest_sets(np.diff(duals.first), store)
    pending = np.flatnonzero(changes)
    while len(pending):
        is_in_set = _pose_as_changes(changes, duals, pending, largest)
        wave = _next_wave(duals, np.flatnonzero(duals.set_size), store)
        _fetch_rows(duals, wave, store)
        _update(duals, wave, store)
        is_applied = is_in_set & np.isin(duals.machine_of(pending), wave)
        pending = pending[~is_applied]


def _pose_as_changes(changes: Floats, duals: Duals, entries: Integers, largest: Integers) -> Mask:
    """Make working sets of as many of the entries (ascending) as fit. Returns which those are."""
    machines = duals.machine_of(entries)
    place_in_set = np.arange(len(entries)) - np.searchsorted(machines, machines)
    fits = place_in_set < largest[machines]
    entries, machines = entries[fits], machines[fits]
    places = duals.first[machines] + place_in_set[fits]
    duals.set_size[:] = np.bincount(machines, minlength=duals.n_machines)
    duals.working_set[places] = entries - duals.first[machines]
    duals.change[places] = changes[entries]
    return fits


def _largest_sets(sizes: Integers, store: RowStore) -> Integers:
    """A set's rows must fit the store, and its square the scratch memory."""
    rows = sizes if store.holds_all else (_SHARE_IN_USE * store.capacity / sizes).astype(np.int64)
    side = math.isqrt(store.budget.scratch // store.basis.dtype.itemsize) - 1
    return np.minimum(np.maximum(rows, FEWEST_ROWS), min(side, LARGEST_SET))


def _next_wave(duals: Duals, unfinished: Integers, store: RowStore) -> Integers:
    """The first machines whose rows fit together. They finish before later ones take the room."""
    if store.holds_all:
        return unfinished
    demand = np.cumsum((duals.set_size * np.diff(duals.first))[unfinished])
    return unfinished[: max(1, int(np.searchsorted(demand, _SHARE_IN_USE * store.capacity)))]


def _fetch_rows(duals: Duals, wave: Integers, store: RowStore) -> None:
    if store.points is not None:
        return
    needed = np.zeros(store.addresses.shape, bool)
    mark_needed_rows(duals, wave, needed)
    store.fetch(needed)


def _optimise(
    duals: Duals,
    wave: Integers,
    steps_left: Integers,
    store: RowStore,
    scratch: _Scratch,
    tol: float,
) -> None:
    """Improve the coefficients of each machine's set, and update its residuals."""
    # A hard set gets more steps each round, rather than being chosen afresh again and again.
    width = duals.set_size + _OVERHEAD_OF_STEP
    patience = _FIRST_STEPS_A_MEMBER * width * 2.0 ** np.minimum(duals.rounds / 2, _MOST_DOUBLINGS)
    allowed = np.minimum(np.minimum(patience, WORK_PER_CALL / width), steps_left).astype(np.int64)
    goals = _goals(duals, tol)
    work_of_update = (duals.set_size * np.diff(duals.first))[wave]
    side, workers = int(duals.set_size[wave].max()) + 1, store.workers
    at_once = store.budget.tasks_at_once(side**2 * store.values.itemsize)
    # A machine's update is fastest right after its steps, which leave its rows in the cache. But
    # a large one's is better shared among the threads.
    updates = work_of_update.max() < _LARGE_UPDATE
    source = (store.pieces, store.points)

    def optimise(some: Integers) -> None:
        is_filled = len(wave) == 1 and not updates
        square = scratch.of_size(side**2) if is_filled else np.empty(side**2, store.basis.dtype)
        if is_filled:  # the other threads have nothing else to do
            parts = blocks(side - 1, _ROWS_A_COPY)
            workers.map(lambda part: fill_square(duals, wave[0], part, *source, square), parts)
        kernel = (*source, store.basis.diagonal, square, is_filled)
        optimise_working_sets(duals, some, allowed, goals, *kernel, updates)

    work = (allowed * width)[wave] + updates * work_of_update
    workers.map(optimise, batches(wave, work, workers), at_once)
    if not updates:
        _update(duals, wave, store)


def _goals(duals: Duals, tol: float) -> Floats:
    """The gap at which each machine's steps end for this round."""
    is_whole = duals.set_size == np.diff(duals.first)
    shares = np.where(duals.gap > _SETTLED_GAP, SHARE_OF_GAP, _SETTLED_SHARE)
    return np.maximum(SHARE_OF_TOL * tol, ~is_whole * shares * duals.gap)


def _update(duals: Duals, wave: Integers, store: RowStore) -> None:
    work = (duals.set_size * np.diff(duals.first))[wave]
    dealt = batches(wave, work, store.workers)
    shares = max(min(task_count(work.sum(), store.workers), store.workers.count) // len(dealt), 1)
    shares = max(shares, math.ceil(work.max() / WORK_PER_CALL))
    store.workers.map(
        lambda task: update_residuals(duals, task[0], task[1], shares, store.pieces, store.points),
        [(some, share) for some in dealt for share in range(shares)],
    )


def _needs_float64(duals: Duals, store: RowStore, tol: float) -> bool:
    """Whether float32 kernel values have overflowed, or err by more than `tol` in the margins."""
    if store.basis.dtype == np.float64:
        return False
    if np.isnan(duals.gap).any():
        return True
    allowed_norm = tol / max(store.basis.rounding, 1e-300)
    norm_at_bounds = duals.costs.max() * math.sqrt(np.diff(duals.first).max())
    if not norm_at_bounds > allowed_norm:  # which spares a pass over all coefficients
        return False
    return largest_norm(duals.coefficient, duals.first) > allowed_norm
