"""One machine's spans, by LAPACK. `solver/span.py` has the method."""

from collections.abc import Callable

import numpy as np

from suresvm.runtime import lapack
from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.interface import SingularSpanError
from suresvm.solver.span import CENTROID_SAMPLE, RIDGE, TRUSTED_MULTIPLE

Block = Callable[[Integers, Integers], Floats]

_BLOCK_VALUES = 2**20


def squared_spans(
    store: RowStore, free: Integers, bounded: Integers, phantom: bool
) -> tuple[Floats, Floats]:
    """S^2 of one machine's free and of its bounded support vectors (ascending sample numbers)."""
    diagonal = store.basis.diagonal
    if len(free) < 2 and not phantom:
        return _to_centroid(store, free, bounded)
    if len(free) == 0:
        return np.empty(0), diagonal[bounded] + 1.0
    if store.basis.dtype == np.float64:
        return _to_hull(store.block, free, bounded, diagonal[bounded], phantom, 0)
    try:
        noise = TRUSTED_MULTIPLE * store.basis.rounding
        return _to_hull(store.block, free, bounded, diagonal[bounded], phantom, noise)
    except SingularSpanError:  # too near singular for the stored values: compute better ones
        exact = store.basis.select(np.append(free, bounded), np.float64)
        positions = np.arange(len(exact))
        return _to_hull(
            lambda rows, columns: exact.values(exact.take(rows), columns),
            positions[: len(free)],
            positions[len(free) :],
            exact.diagonal[len(free) :],
            phantom,
            0,
        )


def _to_hull(
    block: Block, free: Integers, bounded: Integers, own: Floats, phantom: bool, noise: float
) -> tuple[Floats, Floats]:
    """`own` is K(x, x) of the bounded vectors. A free span below `noise` cannot be trusted."""
    a = block(free, free)
    constant = 1.0 if phantom else float(np.abs(a.diagonal()).max()) or 1.0
    a += constant
    a.flat[:: len(a) + 1] *= 1 + RIDGE
    if not lapack.cholesky(a):
        raise SingularSpanError
    lapack.invert_upper(a)  # now V, with A^-1 = V V'

    ones = a.sum(axis=0)  # V'1
    border = 0.0 if phantom else 1 / float(ones @ ones)
    precision = np.vecdot(a, a) - border * (a @ ones) ** 2
    if precision.max() * noise > 1:
        raise SingularSpanError

    of_bounded = own.astype(np.float64) + constant
    for part in blocks(len(bounded), _BLOCK_VALUES // len(free)):
        v = block(free, bounded[part]) + constant
        lapack.multiply_by_transposed_upper(a, v)
        of_bounded[part] += border * (1 - ones @ v) ** 2 - np.einsum("ij,ij->j", v, v)
    return 1 / precision.clip(min=1e-30), of_bounded.clip(min=0)


def _to_centroid(store: RowStore, free: Integers, bounded: Integers) -> tuple[Floats, Floats]:
    vectors = np.sort(np.append(free, bounded))
    if len(vectors) == 0:
        return np.empty(0), np.empty(0)
    sample = vectors[:: len(vectors) // CENTROID_SAMPLE + 1]
    parts = blocks(len(vectors), _BLOCK_VALUES // len(sample))
    mean = np.concatenate([store.block(sample, vectors[part]).mean(axis=0) for part in parts])
    spans = store.basis.diagonal[vectors] - 2 * mean + mean[np.searchsorted(vectors, sample)].mean()
    spans = spans.clip(min=0)
    return spans[np.searchsorted(vectors, free)], spans[np.searchsorted(vectors, bounded)]
