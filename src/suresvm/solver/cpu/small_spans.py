"""The spans of many small machines in one compiled call; `solver/span.py` has the method.

It takes the same steps as `span`, whose calls from Python would cost more than the arithmetic.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_inlined, not_literal
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu import panels
from suresvm.solver.cpu.batches import batches
from suresvm.solver.cpu.store import Pieces, RowStore, gather
from suresvm.solver.span import RIDGE, TRUSTED_MULTIPLE

_MOST_WORK = 2**30  # free vectors squared, times all vectors
# Matrix products do so many of those in the time of one elementary operation.
_SPEED_OF_PRODUCTS = 8
_OVERHEAD_OF_MACHINE = 5000
_BOUNDED_AT_ONCE = 128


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
    vectors = (cuts, samples, is_free)
    store.workers.map(
        lambda some: _estimate(some, *vectors, store.pieces, phantom, noise, spans, done),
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
        done[m] = _to_hull(pieces, own_samples[:n_free], own_samples[n_free:], phantom, values)
        for k in range(size):
            spans[places[k]] = values[k]
            done[m] &= k >= n_free or values[k] >= noise


@jit_inlined
def _to_hull(
    pieces: Pieces, free: Integers, bounded: Integers, phantom: bool, spans: Floats
) -> bool:
    """False if a kernel value is not stored, or A is not definite."""
    n, constant = len(free), 0.0
    for k in range(n):
        constant = max(constant, abs(spans[k]))
    constant = 1.0 if phantom or constant == 0 else constant
    count, width = panels.shape_of_panels(n)
    factor = np.zeros(count * (count + 1) // 2 * width * width, pieces.values.dtype)
    for index in range(count):
        column, top = panels.panel_at(factor, index, width), index * width
        if not gather(pieces, free[: top + width], free[top : top + width], column):
            return False
        panels.shift(column, n, constant)
        panels.apply_panels(factor, width, column, not_literal(0), slice(0, top))
        if not panels.make_panel(column, n, RIDGE):
            return False

    ones, border = panels.solved_ones(factor, width, n, phantom)
    of_free, of_bounded = spans[:n], spans[n:]
    for first in range(0, n, width):
        panels.free_spans(factor, width, ones, border, first, of_free[first : first + width])
    for first in range(0, len(bounded), _BOUNDED_AT_ONCE):
        own = of_bounded[first : first + _BOUNDED_AT_ONCE]
        column = np.empty((len(ones), len(own)), factor.dtype)
        if not gather(pieces, free, bounded[first : first + len(own)], column):
            return False
        panels.shift(column, n, constant)
        for k in range(len(own)):
            own[k] += constant
        panels.bounded_spans(factor, width, ones, border, column, own)
    return True
