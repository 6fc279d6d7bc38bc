"""One machine's spans, on any number of threads. `solver/span.py` has the method."""

from collections.abc import Callable
from functools import partial

import numpy as np

from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.solver.cpu import panels
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.interface import SingularSpanError
from suresvm.solver.span import CENTROID_SAMPLE, RIDGE, TRUSTED_MULTIPLE

Block = Callable[[Integers, Integers], Floats]

_BLOCK_VALUES = 2**19
# Panels hold inverses. Where nearly all vectors depend on others, their rounding can exceed the
# first ridge; the second is far above it, and still far below any span that matters.
_RIDGES = (RIDGE, 100 * RIDGE)


def squared_spans(
    store: RowStore, free: Integers, bounded: Integers, phantom: bool, workers: Workers
) -> tuple[Floats, Floats]:
    """S^2 of one machine's free and of its bounded support vectors (ascending sample numbers)."""
    diagonal = store.basis.diagonal
    if len(free) < 2 and not phantom:
        return _to_centroid(store, free, bounded)
    if len(free) == 0:
        return np.empty(0), diagonal[bounded] + 1.0
    if store.basis.dtype == np.float64:
        return _to_hull(store.block, diagonal, free, bounded, phantom, 0, workers)
    try:
        noise = TRUSTED_MULTIPLE * store.basis.rounding
        return _to_hull(store.block, diagonal, free, bounded, phantom, noise, workers)
    except SingularSpanError:  # too near singular for the stored values: compute better ones
        exact = store.basis.select(np.append(free, bounded), np.float64)
        free, bounded = np.split(np.arange(len(exact)), [len(free)])

        def block(rows: Integers, columns: Integers) -> Floats:
            return exact.values(exact.take(rows), columns)

        return _to_hull(block, exact.diagonal, free, bounded, phantom, 0, workers)


def _to_hull(
    block: Block,
    diagonal: Floats,
    free: Integers,
    bounded: Integers,
    phantom: bool,
    noise: float,
    workers: Workers,
) -> tuple[Floats, Floats]:
    """A free span below `noise` cannot be trusted."""
    n = len(free)
    constant = 1.0 if phantom else float(np.abs(diagonal[free]).max()) or 1.0
    count, width = panels.shape_of_panels(n)
    factor = np.zeros(count * (count + 1) // 2 * width**2, diagonal.dtype)
    columns = [panels.panel_at(factor, index, width) for index in range(count)]

    def fill(column: Floats, vectors: Integers) -> Floats:
        rows = free[: len(column)]
        column[: len(rows), len(vectors) :] = 0
        column[: len(rows), : len(vectors)] = block(rows, vectors)
        panels.shift(column, n, constant)
        return column

    for ridge in _RIDGES if factor.dtype == np.float64 else _RIDGES[:1]:
        workers.map(lambda column: fill(column, free[len(column) - width : len(column)]), columns)
        if _factorise(factor, columns, n, ridge, workers):
            break
    else:
        raise SingularSpanError
    ones, border = panels.solved_ones(factor, width, n, phantom)
    solved = (factor, width, ones, border)

    of_free = np.empty(n)
    workers.map(
        lambda first: panels.free_spans(*solved, first, of_free[first : first + width]),
        range(0, n, width),
    )
    if not of_free.min() >= noise:
        raise SingularSpanError

    def estimate_bounded(part: slice) -> None:
        column = np.empty((len(ones), part.stop - part.start), factor.dtype)
        panels.bounded_spans(*solved, fill(column, bounded[part]), of_bounded[part])

    of_bounded = diagonal[bounded].astype(np.float64) + constant
    workers.map(estimate_bounded, blocks(len(bounded), max(_BLOCK_VALUES // n, width)))
    return of_free, of_bounded


def _factorise(
    factor: Floats, columns: list[Floats], n_rows: int, ridge: float, workers: Workers
) -> bool:
    """Turn its columns into panels, unless A is not definite.

    One thread makes the next panel while the others apply the last.
    """
    width = len(columns[0])

    def advance(block: slice, column: Floats) -> bool:
        panels.apply_panels(factor, width, column, 0, block)
        return len(column) > block.stop + width or panels.make_panel(column, n_rows, ridge)

    if not panels.make_panel(columns[0], n_rows, ridge):
        return False
    for index, panel in enumerate(columns):
        block = slice(len(panel) - width, len(panel))
        if not all(workers.map(partial(advance, block), columns[index + 1 :])):
            return False
    return True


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
