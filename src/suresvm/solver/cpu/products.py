"""Margins: coefficients times kernel values, from the store where that is faster."""

from dataclasses import dataclass

import numpy as np

from suresvm.kernels.base import Columns
from suresvm.kernels.coefficients import Coefficients
from suresvm.numerics.jit import jit
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.progress import Advance
from suresvm.solver.cpu.fused import FusedBasis
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.solution import Solution, empty_margins

# Segments narrower than this make tiles so small that computing whole ones is faster.
_NARROWEST_SEGMENT = 128
# A tile is made wider where there are few vectors, but as for no fewer than this.
_FEWEST_VECTORS_A_TILE = 64

_MARGINS_A_TASK = 2**20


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
        if isinstance(basis, FusedBasis):
            basis.add_products(self.vectors, self.coefficients, columns, out)
            return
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


def margins(
    solution: Solution, store: RowStore, class_starts: Integers, samples: Integers | None
) -> Floats:
    """Every machine's margins on some samples (ascending; by default all)."""
    n_wanted = len(solution.costs) if samples is None else len(samples)
    out = empty_margins(n_wanted, solution.n_machines)
    parts = blocks(solution.n_machines, _MARGINS_A_TASK // max(n_wanted, 1))
    if not solution.code.all():  # a machine has no residuals for the classes that it omits
        store.workers.map(lambda part: np.copyto(out[:, part], solution.bias[part]), parts)
        vectors, coefficients = solution.coefficients_by_sample(class_starts)
        add_products(store, vectors, coefficients, out.T, samples)

    row_of_sample = np.full(len(solution.costs), -1)
    row_of_sample[slice(None) if samples is None else samples] = np.arange(n_wanted)
    entries = (solution.first, solution.sample, solution.sign, solution.residual)
    known = (*entries, solution.bias, row_of_sample)
    store.workers.map(lambda part: _fill_from_residuals(part, *known, out.T), parts)
    return out


@jit
def _fill_from_residuals(
    machines: slice,
    first: Integers,
    sample: Integers,
    sign: Integers,
    residual: Floats,
    bias: Floats,
    row_of_sample: Integers,
    out: Floats,
) -> None:
    for m in range(machines.start, machines.stop):
        for entry in range(first[m], first[m + 1]):
            row = row_of_sample[sample[entry]]
            if row >= 0:
                out[m, row] = sign[entry] - residual[entry] + bias[m]
