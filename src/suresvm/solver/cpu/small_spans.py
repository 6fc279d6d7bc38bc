"""The spans of many small machines in one compiled call; `solver/span.py` has the method.

For a machine of a few dozen vectors, calling LAPACK from Python costs ten times the arithmetic.
"""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.jit import jit
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.span import RIDGE, TRUSTED_MULTIPLE

_MOST_WORK = 2**21  # free vectors squared, times all vectors
# The machines are dealt into this many calls, unless a call would then not be worth a thread.
_CALLS, _FEWEST_A_CALL = 16, 24


def small_spans(
    store: RowStore, samples: Integers, is_free: Mask, cuts: Integers, phantom: bool
) -> tuple[Floats, Integers]:
    """S^2 of the support vectors, of which machine m has `samples[cuts[m]:cuts[m + 1]]`.

    Also returns the machines that it left: those that are large, or hard in any way.
    """
    n_free = np.diff(np.append(0, is_free.cumsum())[cuts])
    done = (n_free >= 2) & (n_free**2.0 * np.diff(cuts) <= _MOST_WORK)
    spans, small = np.empty(len(samples)), np.flatnonzero(done)
    segments = np.searchsorted(store.starts, samples, side="right") - 1
    own = store.basis.diagonal[samples].astype(np.float64)
    vectors = (samples, segments, samples - store.starts[segments], own, is_free)
    noise = TRUSTED_MULTIPLE * store.basis.rounding if store.values.itemsize == 4 else 0.0
    rows = (store.values, store.addresses)
    store.workers.map(
        lambda part: _eliminate(small[part], cuts, *vectors, *rows, phantom, noise, spans, done),
        blocks(len(small), max(len(small) // _CALLS, _FEWEST_A_CALL)),
    )
    return spans, np.flatnonzero(~done)


@jit
def _eliminate(
    machines: Integers,
    cuts: Integers,
    samples: Integers,
    segments: Integers,
    offsets: Integers,
    own: Floats,
    is_free: Mask,
    values: Floats,
    addresses: Integers,
    phantom: bool,
    noise: float,
    spans: Floats,
    done: Mask,
) -> None:
    """Cholesky's elimination multiplies the rows [A | the bounded's K + 1 | 1 | I] by V'."""
    for m in machines:
        n, f, constant = cuts[m + 1] - cuts[m], 0, 0.0
        order = np.empty(n, np.int64)  # the free vectors first
        for v in range(cuts[m], cuts[m + 1]):
            order[f if is_free[v] else n - 1 - (v - cuts[m] - f)] = v
            constant = max(constant, abs(own[v]) * is_free[v])
            f += is_free[v]
        constant = 1.0 if phantom or constant == 0 else constant

        width = n + 1 + f
        w = np.zeros(f * width)
        for i in range(f):
            row = w[i * width : i * width + n + 2 + i]
            for j in range(i, n):
                address = addresses[segments[order[j]], samples[order[i]]]
                done[m] &= address >= 0
                row[j] = values[max(address, 0) + offsets[order[j]]] + constant
            row[i], row[n], row[-1] = row[i] * (1 + RIDGE), 1, 1
            for k in range(i):
                factor, above = w[k * width + i], w[k * width + i : k * width + n + 2 + k]
                rest = row[i:]
                for j in range(len(above)):
                    rest[j] -= factor * above[j]
            done[m] &= row[i] > 0
            scale = 1 / np.sqrt(row[i])
            for j in range(len(row)):
                row[j] *= scale

        squares, with_ones = np.zeros(width), np.zeros(width)
        for i in range(f):
            row, one = w[i * width : (i + 1) * width], w[i * width + n]
            for j in range(width):
                squares[j] += row[j] * row[j]
                with_ones[j] += row[j] * one
        border = 0.0 if phantom else 1 / squares[n]
        for j in range(n):
            if j < f:
                along = with_ones[n + 1 + j]
                precision = squares[n + 1 + j] - border * along * along
                done[m] &= precision * noise <= 1
                spans[order[j]] = 1 / max(precision, 1e-30)
            else:
                off = 1 - with_ones[j]
                spans[order[j]] = max(own[order[j]] + constant + border * off * off - squares[j], 0)
