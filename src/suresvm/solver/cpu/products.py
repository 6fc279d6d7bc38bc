"""Coefficients times kernel values, from the store where that is faster. Nothing is stored."""

from dataclasses import dataclass

from suresvm.kernels.basis import Columns
from suresvm.kernels.coefficients import Coefficients
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.progress import Advance
from suresvm.solver.cpu.store import RowStore

# Segments narrower than this make tiles so small that computing whole ones is faster.
_NARROWEST_SEGMENT = 128
# A tile is made wider where there are few vectors, but as for no fewer than this.
_FEWEST_VECTORS_A_TILE = 64


def add_products(
    store: RowStore,
    vectors: Integers,
    coefficients: Coefficients,
    out: Floats,
    samples: Integers | None = None,
) -> None:
    """Add coefficients' x K[vectors, samples] to `out` (machines x samples; by default all)."""
    terms = _Terms(store, vectors, coefficients)
    reading_pays = store.basis.costly and store.widths.mean() >= _NARROWEST_SEGMENT
    with progress.task("Computing margins", out.shape[1]) as advance:
        if samples is None and reading_pays:
            _add_by_segment(terms, out, advance)
        else:
            _add_computed(terms, out, samples, advance)


@dataclass(frozen=True, eq=False)
class _Terms:
    """Some vectors' share in the margins. Each `out` holds just the columns asked for."""

    store: RowStore
    vectors: Integers
    coefficients: Coefficients

    def select(self, kept: Mask) -> "_Terms":
        if kept.all():
            return self
        return _Terms(self.store, self.vectors[kept], self.coefficients.select(kept))

    def compute(self, columns: Columns, out: Floats) -> None:
        basis = self.store.basis
        for down in self._tiles(out):
            tile = basis.values(basis.take(self.vectors[down]), columns)
            self.coefficients.add_tile(tile, down.start, out)

    def read(self, segment: int, part: slice, out: Floats) -> None:
        for down in self._tiles(out):
            tile = self.store.stored(self.vectors[down], segment, part)
            self.coefficients.add_tile(tile, down.start, out)

    def _tiles(self, out: Floats) -> list[slice]:
        height, width = self.store.basis.tile
        return blocks(len(self.vectors), height * width // out.shape[1])


def _add_by_segment(terms: _Terms, out: Floats, advance: Advance) -> None:
    """Read the pieces that training left in the store, and compute the others."""
    store = terms.store

    def add(task: tuple[int, slice]) -> None:
        segment, part = task
        columns = store.columns(segment, part)
        is_stored = store.addresses[segment, terms.vectors] >= 0
        terms.select(is_stored).read(segment, part, out[:, columns])
        terms.select(~is_stored).compute(columns, out[:, columns])
        advance(part.stop - part.start)

    tasks = []
    for segment, length in enumerate(store.widths.tolist()):
        tasks += [(segment, part) for part in blocks(length, store.basis.tile[1])]
    store.workers.map(add, tasks)


def _add_computed(terms: _Terms, out: Floats, samples: Integers | None, advance: Advance) -> None:
    def add(part: slice) -> None:
        terms.compute(part if samples is None else samples[part], out[:, part])
        advance(part.stop - part.start)

    height, width = terms.store.basis.tile
    widest = height * width // max(len(terms.vectors), _FEWEST_VECTORS_A_TILE)
    terms.store.workers.map(add, blocks(out.shape[1], max(width, widest)))
