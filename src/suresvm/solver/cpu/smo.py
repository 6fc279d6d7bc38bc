"""The inner step: second-order SMO on a working set, and the residuals' update after it.

LLVM does not vectorise an argmax over floats, but it does vectorise a maximum over integers. So a
candidate's *key* is its score's float32 bit pattern with the lowest bits replaced by its position,
and bounds enter as added infinities. Ten bits of the score survive, which is plenty for choosing a
pair; the step itself, and the test of optimality, use the exact values.
"""

import numpy as np

from suresvm.numerics.fused_gaussian import Points, fill, subtract_rows
from suresvm.numerics.jit import jit, jit_inner, jit_leaf, not_literal, use_widest_vectors
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu.duals import FALL, RISE, Duals
from suresvm.solver.cpu.store import Pieces

_POSITION = 2**13 - 1
LARGEST_SET = _POSITION  # the last position is the phantom's


@jit
def optimise_working_sets(
    duals: Duals,
    machines: Integers,
    allowed_steps: Integers,
    goals: Floats,
    pieces: Pieces,
    points: Points | None,
    diagonal: Floats,
    square: Floats,
    is_filled: bool,
    updates: bool,
) -> None:
    """Improve each machine's coefficients within its set, and record their `change`.

    `square` is room for a set's kernel values, and `is_filled` if `fill_square` has put them there.
    """
    for m in machines:
        begin, size = duals.first[m], duals.set_size[m]
        n = size + duals.phantom
        stored = _rows_of_set(duals, m, pieces)
        samples = stored[-1]
        b, lower, upper = np.empty(n), np.empty(n), np.empty(n)
        r, k_diagonal = np.empty(n, square.dtype), np.empty(n, square.dtype)
        for p in range(size):
            entry = begin + duals.working_set[begin + p]
            bound = duals.sign[entry] * duals.costs[samples[p]]
            b[p], lower[p], upper[p] = duals.coefficient[entry], min(bound, 0), max(bound, 0)
            r[p] = duals.residual[entry] - duals.bias[m]  # near zero, where floats are densest
            k_diagonal[p] = diagonal[samples[p]]
        if duals.phantom:
            b[size], lower[size], upper[size], r[size], k_diagonal[size] = 0, -np.inf, np.inf, 0, 1

        rows = square[: n * n].reshape(n, n)
        copied = np.zeros(n, np.bool_)
        if points is not None and not is_filled:
            fill(points, samples, samples, square, n)
        for p in range(size):
            copied[p] = is_filled or points is not None
            if duals.phantom:
                rows[p, size] = 0
        kernel = (k_diagonal, rows, copied, stored)
        duals.steps[m] += _smo(b, lower, upper, r, *kernel, goals[m], allowed_steps[m])
        duals.rounds[m] += 1

        moved = False
        for p in range(size):
            entry = begin + duals.working_set[begin + p]
            duals.change[begin + p] = b[p] - duals.coefficient[entry]
            duals.coefficient[entry] = b[p]
            duals.room[entry] = RISE * (b[p] < upper[p]) + FALL * (b[p] > lower[p])
            moved |= duals.change[begin + p] != 0
        if not moved:
            duals.set_size[m] = 0
        elif updates:
            _update(duals, m, not_literal(0), not_literal(1), pieces, points)


SetRows = tuple[Pieces, Integers, Integers, Integers]
"""The store; then a set's segments, where each one's samples begin, and its samples."""


@jit_inner
def _rows_of_set(duals: Duals, m: int, pieces: Pieces) -> SetRows:
    begin, size = duals.first[m], duals.set_size[m]
    samples = np.empty(size, np.int64)
    for p in range(size):
        samples[p] = duals.sample[begin + duals.working_set[begin + p]]
    segments = duals.segments[duals.first_segment[m] : duals.first_segment[m + 1]]
    cuts = np.zeros(len(segments) + 1, np.int64)
    for s in range(len(segments)):
        cuts[s + 1] = cuts[s]
        while cuts[s + 1] < size and samples[cuts[s + 1]] < pieces.starts[segments[s] + 1]:
            cuts[s + 1] += 1
    return pieces, segments, cuts, samples


@jit
def fill_square(
    duals: Duals, m: int, part: slice, pieces: Pieces, points: Points | None, square: Floats
) -> None:
    """Some of the rows of a machine's set."""
    stored, n = _rows_of_set(duals, m, pieces), duals.set_size[m] + duals.phantom
    if points is not None:
        fill(points, stored[-1][part], stored[-1], square[part.start * n :], n)
        return
    for position in range(part.start, part.stop):
        _copy_row(stored, position, square[position * n : (position + 1) * n])


@jit_inner
def _smo(
    b: Floats,
    lower: Floats,
    upper: Floats,
    r: Floats,
    diagonal: Floats,
    rows: Floats,
    copied: Mask,
    stored: SetRows,
    goal: float,
    allowed_steps: int,
) -> int:
    """Move pairs of `b` until the gap is below `goal`. Kernel `rows` are copied on first use."""
    n, real = len(b), r.dtype.type
    no_rise, no_fall = np.empty(n, r.dtype), np.empty(n, r.dtype)
    scale = 1e-30
    for p in range(n):
        no_rise[p] = 0 if b[p] < upper[p] else -np.inf
        no_fall[p] = 0 if b[p] > lower[p] else -np.inf
        scale = max(scale, abs(diagonal[p]))
    # Duplicates and indefinite kernels have pairs with no curvature: those step to a bound.
    flat = real(1e-12 * scale)

    i = _step_and_pick_first(r, real(0), diagonal, diagonal, no_rise, real(0))
    for steps in range(allowed_steps):
        if not copied[i]:
            copied[i] = _copy_row(stored, i, rows[i])
        j, gap = _pick_second(r, i, rows[i], diagonal, no_fall, flat, real(scale))
        if not (gap > goal and r[i] > r[j] and b[i] < upper[i] and b[j] > lower[j]):
            return steps
        if not copied[j]:
            copied[j] = _copy_row(stored, j, rows[j])

        curvature = max((rows[i, i] - rows[i, j]) + (rows[j, j] - rows[j, i]), flat)
        room_i, room_j = upper[i] - b[i], b[j] - lower[j]
        step = min(np.float64(r[i] - r[j]) / curvature, room_i, room_j)
        # Land exactly on a bound that rounding would miss by a hair.
        b[i] = upper[i] if step >= room_i * (1 - 1e-12) else b[i] + step
        b[j] = lower[j] if step >= room_j * (1 - 1e-12) else b[j] - step
        for p in (i, j):
            no_rise[p] = 0 if b[p] < upper[p] else -np.inf
            no_fall[p] = 0 if b[p] > lower[p] else -np.inf
        i = _step_and_pick_first(r, real(step), rows[i], rows[j], no_rise, r[i])
    return allowed_steps


@jit_leaf
def _copy_row(stored: SetRows, position: int, out: Floats) -> bool:
    (values, addresses, starts), segments, cuts, samples = stored
    if position == len(samples):  # the phantom
        for p in range(len(out)):
            out[p] = p == position
        return True
    for s in range(len(segments)):
        offset = addresses[segments[s], samples[position]] - starts[segments[s]]
        for p in range(np.uint64(cuts[s]), np.uint64(cuts[s + 1])):  # unsigned: no wrap-around
            out[p] = values[np.uint64(offset + samples[p])]
    return True


@jit_leaf
def _key(bits: np.int32, position: int) -> np.int32:
    """Without each of these casts the loops would work in 64 bits, at half the speed."""
    return np.int32(np.int32(bits & ~_POSITION) | np.int32(position))


@jit_leaf
def _step_and_pick_first(
    r: Floats, step: float, row_i: Floats, row_j: Floats, no_rise: Floats, near: float
) -> int:
    """Apply a step to `r`, and find the largest residual that can rise; it is `near` this one."""
    use_widest_vectors()
    best = np.int32(-(2**31))
    for p in range(len(r)):
        r[p] -= step * (row_i[p] - row_j[p])
        bits = np.float32(r[p] - near + no_rise[p]).view(np.int32)
        ordered = np.int32(bits ^ 0x7FFFFFFF) if bits < 0 else bits  # negatives sort backwards
        best = max(best, _key(ordered, p))
    return int(best & _POSITION)


@jit_leaf
def _pick_second(
    r: Floats, i: int, row: Floats, diagonal: Floats, no_fall: Floats, flat: float, scale: float
) -> tuple[int, float]:
    """The partner of `i` that gains most, and the gap."""
    use_widest_vectors()
    best, widest = np.int32(0), np.int32(0)
    top, own, zero = r[i], diagonal[i], r.dtype.type(0)
    for p in range(len(r)):
        slope = max(top - r[p] + no_fall[p], zero)
        curvature = max((own - row[p]) + (diagonal[p] - row[p]), flat)
        gain = np.float32(slope * slope * scale / curvature).view(np.int32)
        best = max(best, _key(gain, p))
        widest = max(widest, np.float32(slope).view(np.int32))
    return int(best & _POSITION), float(np.int32(widest).view(np.float32))


@jit
def update_residuals(
    duals: Duals, machines: Integers, share: int, shares: int, pieces: Pieces, points: Points | None
) -> None:
    """Subtract K x change from one of several equal `shares` of each machine's residuals."""
    for m in machines:
        _update(duals, m, share, shares, pieces, points)


@jit_inner
def _update(
    duals: Duals, m: int, share: int, shares: int, pieces: Pieces, points: Points | None
) -> None:
    use_widest_vectors()
    values, addresses, starts = pieces
    begin = duals.first[m]
    # Padded with zero changes: four rows a pass quarter the traffic to the residuals.
    samples = np.empty(duals.set_size[m] + 3, np.int64)
    changes = np.zeros(duals.set_size[m] + 3)
    count = 0
    for p in range(duals.set_size[m]):
        if duals.change[begin + p] != 0:
            samples[count] = duals.sample[begin + duals.working_set[begin + p]]
            changes[count] = duals.change[begin + p]
            count += 1
    if points is not None:
        size = duals.first[m + 1] - begin
        own = slice(begin + size * share // shares, begin + size * (share + 1) // shares)
        subtract_rows(points, samples[:count], changes, duals.sample[own], duals.residual[own])
        return
    for p in range(count, count + 3):
        samples[p] = samples[0]
    for segment in duals.segments[duals.first_segment[m] : duals.first_segment[m + 1]]:
        width, at = starts[segment + 1] - starts[segment], addresses[segment]
        low, high = width * share // shares, width * (share + 1) // shares
        r = duals.residual[begin + low : begin + high]
        for p in range(0, count, 4):
            k0, k1 = values[at[samples[p]] + low :], values[at[samples[p + 1]] + low :]
            k2, k3 = values[at[samples[p + 2]] + low :], values[at[samples[p + 3]] + low :]
            c0, c1, c2, c3 = changes[p], changes[p + 1], changes[p + 2], changes[p + 3]
            for k in range(len(r)):
                r[k] -= (c0 * k0[k] + c1 * k1[k]) + (c2 * k2[k] + c3 * k3[k])
        begin += width
