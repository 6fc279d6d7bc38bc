"""The solver's main loop: choose working sets, fetch their rows together, optimise, update."""

import math
import time

import numpy as np

from suresvm.kernels.base import KernelOverflowError
from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers, Mask
from suresvm.solver.cpu.duals import Duals
from suresvm.solver.cpu.selection import choose_working_sets, mark_needed_rows
from suresvm.solver.cpu.smo import LARGEST_SET, optimise_working_sets, update_residuals
from suresvm.solver.cpu.store import FEWEST_ROWS, RowStore
from suresvm.solver.precision import largest_norm
from suresvm.solver.solution import Outcome
from suresvm.solver.stopping import Stopping

# One compiled call does at most about this many elementary operations, so that Ctrl-C is heard.
_WORK_PER_CALL = 4e8
# Less work than this is done sooner than another thread wakes.
_WORK_PER_THREAD = 1e6
# The rest of the store is slack: without it, every round would have to evict rows.
_SHARE_IN_USE = 0.8
# In elementary operations: choosing a set, for each sample; and a step, beyond one for each member.
_WORK_OF_CHOOSING, _OVERHEAD_OF_STEP = 10, 32
# A set's first round gets this many steps a member, and that doubles every other round.
_FIRST_STEPS_A_MEMBER, _MOST_DOUBLINGS = 10, 30
# More tasks than threads, so that unequal ones even out.
_TASKS_A_THREAD = 4


def solve(duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    """Improve `duals` in place, from wherever they stand, until every gap is below `tol`."""
    outcome = _run_rounds(duals, store, stopping)
    if outcome is not Outcome.IMPRECISE:
        return outcome
    store.reset(store.basis.in_float64())
    has_overflowed = np.isnan(duals.gap)
    duals.coefficient[has_overflowed.repeat(np.diff(duals.first))] = 0
    duals.set_costs(duals.costs)
    _recompute_residuals(duals, store)
    return _run_rounds(duals, store, stopping)


def _run_rounds(duals: Duals, store: RowStore, stopping: Stopping) -> Outcome:
    sizes = np.diff(duals.first)
    largest = _largest_sets(sizes, store)
    most_steps, most_rounds = stopping.most_steps(sizes), stopping.most_rounds(sizes, largest)
    duals.rounds[:] = 0
    unfinished = wave = np.arange(duals.n_machines)

    with progress.task("Training machines", duals.n_machines) as advance:
        report = progress.by_totals(advance)
        while True:
            store.workers.map(
                lambda some: choose_working_sets(duals, some, largest, stopping.tol),
                _batches(wave, _WORK_OF_CHOOSING * sizes[wave], store),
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
            _optimise(duals, wave, most_steps - duals.steps, store, stopping.tol)
            _update(duals, wave, store)
            stuck = wave[duals.set_size[wave] == 0]
            most_rounds[stuck] = 0

    return stopping.outcome(unsolved, duals.steps, store.basis.dtype == np.float32)


def _recompute_residuals(duals: Duals, store: RowStore) -> None:
    """After a change of kernel: start from zero, and apply each coefficient as if it were new."""
    largest = _largest_sets(np.diff(duals.first), store)
    duals.residual[:] = duals.sign
    pending = np.flatnonzero(duals.coefficient)
    while len(pending):
        is_in_set = _pose_as_changes(duals, pending, largest)
        wave = _next_wave(duals, np.flatnonzero(duals.set_size), store)
        _fetch_rows(duals, wave, store)
        _update(duals, wave, store)
        is_applied = is_in_set & np.isin(duals.machine_of(pending), wave)
        pending = pending[~is_applied]


def _pose_as_changes(duals: Duals, entries: Integers, largest: Integers) -> Mask:
    """Make working sets of as many of the entries (ascending) as fit. Returns which those are."""
    machines = duals.machine_of(entries)
    place_in_set = np.arange(len(entries)) - np.searchsorted(machines, machines)
    fits = place_in_set < largest[machines]
    entries, machines = entries[fits], machines[fits]
    places = duals.first[machines] + place_in_set[fits]
    duals.set_size[:] = np.bincount(machines, minlength=duals.n_machines)
    duals.working_set[places] = entries - duals.first[machines]
    duals.change[places] = duals.coefficient[entries]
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
    needed = np.zeros(store.addresses.shape, bool)
    mark_needed_rows(duals, wave, needed)
    store.fetch(needed)


def _optimise(
    duals: Duals, wave: Integers, steps_left: Integers, store: RowStore, tol: float
) -> None:
    rows = (store.values, store.addresses, store.starts)
    # A hard set gets more steps each round, rather than being chosen afresh again and again.
    width = duals.set_size + _OVERHEAD_OF_STEP
    patience = _FIRST_STEPS_A_MEMBER * width * 2.0 ** np.minimum(duals.rounds / 2, _MOST_DOUBLINGS)
    allowed = np.minimum(np.minimum(patience, _WORK_PER_CALL / width), steps_left).astype(np.int64)
    square_bytes = int(width[wave].max()) ** 2 * store.values.itemsize
    store.workers.map(
        lambda some: optimise_working_sets(duals, some, allowed, tol, *rows, store.basis.diagonal),
        _batches(wave, (allowed * width)[wave], store),
        at_once=store.budget.tasks_at_once(square_bytes),
    )


def _update(duals: Duals, wave: Integers, store: RowStore) -> None:
    rows = (store.values, store.addresses, store.starts)
    work = (duals.set_size * np.diff(duals.first))[wave]
    batches = _batches(wave, work, store)
    shares = max(_task_count(work.sum(), store) // len(batches), 1)
    store.workers.map(
        lambda task: update_residuals(duals, task[0], task[1], shares, *rows),
        [(some, share) for some in batches for share in range(shares)],
    )


def _task_count(work: float, store: RowStore) -> int:
    wanted = min(_TASKS_A_THREAD * store.workers.count, work / _WORK_PER_THREAD)
    return math.ceil(max(wanted, work / _WORK_PER_CALL, 1))


def _batches(machines: Integers, work: Integers, store: RowStore) -> list[Integers]:
    """Deal the machines, heaviest first, into compiled calls of about equal work."""
    count = min(_task_count(work.sum(), store), len(machines))
    by_work = machines[np.argsort(-work)]
    return [by_work[k::count].copy() for k in range(count)]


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
