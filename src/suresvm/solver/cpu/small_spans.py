"""The spans of many small machines in one compiled call; `solver/span.py` has the method.

It takes the same steps as `span`, whose calls from Python would cost more than the arithmetic.
"""

import numpy as np

from suresvm.numerics.fused_gaussian import Points
from suresvm.numerics.jit import jit, jit_inlined, not_literal
from suresvm.numerics.simd import ROWS, empty_panel
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu import cholesky
from suresvm.solver.cpu.batches import batches
from suresvm.solver.cpu.store import Pieces, RowStore, gather
from suresvm.solver.span import RIDGE, TRUSTED_MULTIPLE

_MOST_WORK = 2**30  # free vectors squared, times all vectors
# Matrix products do so many of those in the time of one elementary operation.
_SPEED_OF_PRODUCTS = 8
_OVERHEAD_OF_MACHINE = 5000


def small_spans(
    store: RowStore, samples: Integers, is_free: Mask, cuts: Integers, phantom: bool
) -> tuple[Floats, Integers]:
    """S^2 of the support vectors, of which machine m has `samples[cuts[m]:cuts[m + 1]]`.

    Also returns the machines that it left: those that are large, or hard in any way.
    """
    n_free = np.diff(np.append(0, is_free.cumsum())[cuts])
    work = n_free**2.0 * np.diff(cuts)
    done = (n_free >= 2) & (work <= _MOST_WORK)
    small, spans = np.flatnonzero(done), store.basis.diagonal[samples].astype(np.float64)
    noise = TRUSTED_MULTIPLE * store.basis.rounding if store.values.itemsize == 4 else 0.0
    vectors, source = (cuts, samples, is_free), (store.pieces, store.points)
    store.workers.map(
        lambda some: _estimate(some, *vectors, *source, phantom, noise, spans, done),
        batches(small, work[small] / _SPEED_OF_PRODUCTS + _OVERHEAD_OF_MACHINE, store.workers),
    )
    return spans, np.flatnonzero(~done)


@jit
def _estimate(
    machines: Integers,
    cuts: Integers,
    samples: Integers,
    is_free: Mask,
    pieces: Pieces,
    points: Points | None,
    phantom: bool,
    noise: float,
    spans: Floats,
    done: Mask,
) -> None:
    """`spans` holds K(x, x) at first."""
    for m in machines:
        size, n_free = cuts[m + 1] - cuts[m], 0
        for v in range(cuts[m], cuts[m + 1]):
            n_free += is_free[v]
        places, own_samples = np.empty(size, np.int64), np.empty(size, np.int64)
        values, next_free, next_bounded = np.empty(size), 0, n_free
        for v in range(cuts[m], cuts[m + 1]):  # the free vectors first
            k = next_free if is_free[v] else next_bounded
            places[k], own_samples[k], values[k] = v, samples[v], spans[v]
            next_free, next_bounded = next_free + is_free[v], next_bounded + (not is_free[v])
        free, bounded = own_samples[:n_free], own_samples[n_free:]
        done[m] = _to_hull(pieces, points, free, bounded, phantom, values)
        for k in range(size):
            spans[places[k]] = values[k]
            done[m] &= k >= n_free or values[k] >= noise


@jit_inlined
def _to_hull(
    pieces: Pieces,
    points: Points | None,
    free: Integers,
    bounded: Integers,
    phantom: bool,
    spans: Floats,
) -> bool:
    """False if a kernel value is not stored, or A is not definite."""
    n, constant = len(free), 0.0
    for k in range(n):
        constant = max(constant, abs(spans[k]))
    constant = 1.0 if phantom or constant == 0 else constant
    height, factor_height, width = cholesky.sizes(n, pieces.values.itemsize)
    factor = np.empty((factor_height, ROWS), pieces.values.dtype)
    panel = empty_panel(height, pieces.values)
    for first in range(0, n, width):
        upper, columns = panel[: first + width], free[first : first + width]
        if not gather(pieces, points, free[: first + width], columns, upper):
            return False
        cholesky.shift(upper, n, len(columns), constant)
        cholesky.substitute(factor, upper, not_literal(0), not_literal(0), first)
        if not cholesky.extend(factor, upper, first, n, RIDGE):
            return False

    ones, border = cholesky.solved_ones(panel, phantom)
    for first in range(0, n, width):
        own = spans[first : min(first + width, n)]
        cholesky.free_spans(factor, ones, border, panel, first, own)
    for first in range(0, len(bounded), width):
        own = spans[n + first : n + first + width]
        if not gather(pieces, points, free, bounded[first : first + width], panel):
            return False
        cholesky.shift(panel, n, len(own), constant)
        for k in range(len(own)):
            own[k] += constant
        cholesky.bounded_spans(factor, ones, border, panel, own)
    return True
