"""One machine's spans, on any number of threads. `solver/span.py` has the method."""

from collections.abc import Callable
from functools import partial

import numpy as np

from suresvm.numerics.simd import ROWS, empty_panel
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.solver.cpu import cholesky
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.interface import SingularSpanError
from suresvm.solver.span import CENTROID_SAMPLE, RIDGE, TRUSTED_MULTIPLE

Block = Callable[[Integers, Integers], Floats]

_BLOCK_VALUES = 2**19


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
    height, factor_height, width = cholesky.sizes(n, diagonal.itemsize)
    factor = np.empty((factor_height, ROWS), diagonal.dtype)

    def panel_of(vectors: Integers, n_rows: int) -> Floats:
        panel, rows = empty_panel(n_rows, factor[0]), free[:n_rows]
        panel[: len(rows), : len(vectors)] = block(rows, vectors)
        cholesky.shift(panel, n, len(vectors), constant)
        return panel

    def upper_panel(first: int) -> Floats:
        return panel_of(free[first : first + width], min(first + width, height))

    panels = workers.map(upper_panel, range(0, n, width))
    last_panel = _factorise(factor, panels, n, workers)
    solved = (factor, *cholesky.solved_ones(last_panel, phantom))
    of_free, of_bounded = np.empty(n), diagonal[bounded].astype(np.float64) + constant

    def estimate_free(first: int) -> None:
        scratch = empty_panel(height, factor[0])
        cholesky.free_spans(*solved, scratch, first, of_free[first : first + width])

    def estimate_bounded(part: slice) -> None:
        cholesky.bounded_spans(*solved, panel_of(bounded[part], height), of_bounded[part])

    workers.map(estimate_free, range(0, n, width))
    if not of_free.min() >= noise:
        raise SingularSpanError
    workers.map(estimate_bounded, blocks(len(bounded), width))
    return of_free, of_bounded


def _factorise(factor: Floats, panels: list[Floats], n_rows: int, workers: Workers) -> Floats:
    """One thread extends the factor by the next panel while the others apply the last.

    The list is emptied on the way, so that the factor takes its memory. Returns the last panel.
    """

    def advance(start: int, stop: int, panel: Floats) -> bool:
        cholesky.substitute(factor, panel, 0, start, stop)
        return panel is not panels[0] or cholesky.extend(factor, panel, stop, n_rows, RIDGE)

    start = stop = 0
    while panels:
        if not all(workers.map(partial(advance, start, stop), panels)):
            raise SingularSpanError
        finished = panels.pop(0)
        start, stop = stop, len(finished)
    return finished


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
