"""The outer step: measure each machine's gap and choose its next working set.

The set holds the free coefficients, those that moved last round (without them, data of few
dimensions take hundreds of rounds) and a batch of the worst violators on either side.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_inner, jit_leaf
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu.duals import FALL, RISE, Duals

# The bits of `Duals.history`.
KEPT, ADDED = 1, 2

GROWTH_IF_STORED, GROWTH_IF_COMPUTED = (16, 0.0), (64, 1.0)
"""The first batch, and later ones as a share of the set. A newcomer that does not move wastes a
whole row of the store; where values are computed as needed, only a row of the set's square."""

_SOLVED_WHOLE = 256  # samples: up to here, another round costs more than unused rows do
_LARGEST_FIXED_BATCH = 1024
_ROUNDS_PER_DOUBLING = 4
_CHEAP_VALUES = 500_000
_BATCH_PER_KEPT = 0.3
# Samples this close to violating, as a share of the gap, will probably violate next round.
_NEAR = 0.1


@jit
def choose_working_sets(
    duals: Duals, machines: Integers, largest: Integers, growth: tuple[int, float], tol: float
) -> None:
    """Set `gap` and `bias`, and where the gap exceeds `tol` a set of at most `largest[m]`."""
    first_batch, share_of_kept = growth
    for m in machines:
        begin, end = duals.first[m], duals.first[m + 1]
        residual, room = duals.residual[begin:end], duals.room[begin:end]
        history, chosen = duals.history[begin:end], duals.working_set[begin:end]
        gap, bias = _gap_and_bias(residual, room, duals.coefficient[begin:end], duals.phantom)
        duals.gap[m], duals.bias[m] = gap, bias
        if not gap > tol:
            continue
        if len(room) <= min(_SOLVED_WHOLE, largest[m]):
            for k in range(len(room)):
                chosen[k] = k
            duals.set_size[m] = len(room)
            continue

        last_size = duals.set_size[m] if duals.rounds[m] else 0
        now_bounded = 0
        for k in chosen[:last_size]:
            is_bounded = room[k] != RISE | FALL and duals.coefficient[begin + k] != 0
            now_bounded += history[k] == ADDED and is_bounded
        kept, is_crowded = _keep(
            history, room, chosen, duals.change[begin:end], last_size, largest[m]
        )
        # Slow progress earns a larger batch, unless rows are so long that a wasted one costs more
        # than a round. So do newcomers that go straight to their bound: more like them will follow.
        doublings = min(duals.rounds[m] // _ROUNDS_PER_DOUBLING, 10)
        batch = max(min(first_batch << doublings, _CHEAP_VALUES // len(room)), first_batch)
        batch = min(max(batch, now_bounded, int(share_of_kept * kept)), _LARGEST_FIXED_BATCH)
        batch = max(batch, int(_BATCH_PER_KEPT * kept))
        if is_crowded:
            batch = largest[m] // 4
        if largest[m] < len(room):
            batch = min(batch, (largest[m] - kept) // 2)
        _add_worst(residual, room, history, 1.0, bias - _NEAR * gap, batch)
        _add_worst(residual, room, history, -1.0, -bias - _NEAR * gap, batch)

        size = 0
        for k in range(len(history)):
            if history[k]:
                chosen[size] = k
                size += 1
        duals.set_size[m] = size


@jit_leaf
def _gap_and_bias(
    residual: Floats, room: Integers, coefficient: Floats, phantom: bool
) -> tuple[float, float]:
    top, bottom, free_sum, n_free, check = -np.inf, np.inf, 0.0, 0, 0.0
    for k in range(len(residual)):
        r = residual[k]
        top = max(top, r if room[k] & RISE else -np.inf)
        bottom = min(bottom, r if room[k] & FALL else np.inf)
        check += r
        if room[k] == RISE | FALL:
            free_sum += r
            n_free += 1
    if not np.isfinite(check):
        return np.nan, np.nan
    if phantom:
        total = 0.0
        for k in range(len(coefficient)):
            total += coefficient[k]
        return max(top, total) - min(bottom, total), total
    if n_free:
        return top - bottom, free_sum / n_free
    if top > -np.inf and bottom < np.inf:
        return top - bottom, (top + bottom) / 2
    # A fold has left the machine with one sign or none, and so with a constant answer.
    return 0.0, top if top > -np.inf else bottom if bottom < np.inf else 0.0


@jit_leaf
def _keep(
    history: Integers, room: Integers, last_set: Integers, change: Floats, size: int, largest: int
) -> tuple[int, bool]:
    """Mark the entries that stay in the set. Returns their count, and if some had to go."""
    wanted = 0
    for k in range(len(room)):
        wanted += room[k] == RISE | FALL
    for position in range(size):
        wanted += change[position] != 0 and room[last_set[position]] != RISE | FALL
    if largest >= len(room) or wanted <= largest * 7 // 8:
        for k in range(len(room)):
            history[k] = KEPT if room[k] == RISE | FALL else 0
        for position in range(size):
            if change[position] != 0:
                history[last_set[position]] = KEPT
        return wanted, False
    # They do not all fit: last round's newcomers stay, and the rest compete as violators.
    kept = 0
    for k in range(len(room)):
        stays = history[k] == ADDED and kept < largest // 2
        history[k] = KEPT if stays else 0
        kept += stays
    return kept, True


@jit_inner
def _add_worst(
    residual: Floats, room: Integers, history: Integers, sign: float, floor: float, count: int
) -> None:
    """Mark up to `count` outsiders that can move towards `sign`: the largest sign x residual."""
    direction = RISE if sign > 0 else FALL
    keys, entries = np.full(count, floor), np.full(count, -1)  # a heap, least key first
    for k in range(len(residual)):
        key = sign * residual[k]
        if (key > keys[0]) & (room[k] & direction != 0) & (history[k] == 0):
            hole, child = 0, 1
            while child < count:
                if child + 1 < count and keys[child + 1] < keys[child]:
                    child += 1
                if keys[child] >= key:
                    break
                keys[hole], entries[hole] = keys[child], entries[child]
                hole, child = child, 2 * child + 1
            keys[hole], entries[hole] = key, k
    for k in entries:
        if k >= 0:
            history[k] = ADDED


@jit
def mark_needed_rows(duals: Duals, machines: Integers, needed: Mask) -> None:
    """Mark the pieces of kernel rows (segments x samples) that the working sets will read."""
    for m in machines:
        begin = duals.first[m]
        for segment in duals.segments[duals.first_segment[m] : duals.first_segment[m + 1]]:
            for k in duals.working_set[begin : begin + duals.set_size[m]]:
                needed[segment, duals.sample[begin + k]] = True
