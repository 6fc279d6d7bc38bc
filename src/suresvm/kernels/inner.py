"""Inner products of dense and of sparse points, on which the built-in kernels rest."""

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.numerics.primitives import take_columns
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix

# With more features than this the product outweighs the passes over a tile.
_MANY_FEATURES = 100
_LARGE_TILE = (1024, 1024)  # on which BLAS is faster

_SAMPLE_ROWS = 256
# A feature is mostly zero if fewer than one in so many of the sampled rows have it.
_RARELY_USED = 20
# Leaving out a tile's unused features copies the rest. That pays from this share of mostly zero
# features, and from tiles of this side.
_MANY_MOSTLY_ZERO = 0.25
_SMALLEST_NARROWED_TILE = 128
# BLAS on zeros beats a sparse product from this density, while a dense tile stays this narrow.
_DENSE_ENOUGH = 0.04
_WIDEST_DENSE_TILE = 4096


class DenseBasis(Basis):
    """Skips the features that are zero throughout a tile: images' margins, or rare categories."""

    def __init__(self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        self.costly = matrix.shape[1] > _MANY_FEATURES
        if self.costly:
            self.tile = _LARGE_TILE
        sample = self.sample()
        self.mostly_zero = _RARELY_USED * np.count_nonzero(sample, axis=0) < len(sample)
        self._narrows_tiles = self.costly and self.mostly_zero.mean() > _MANY_MOSTLY_ZERO

    def sample(self) -> Floats:
        """Evenly spaced ones of the points."""
        return self.matrix[self.rows[:: len(self) // _SAMPLE_ROWS + 1]]

    def sample_mean(self) -> Floats:
        sample = self.sample()
        return sample.sum(axis=0, dtype=np.float64) / max(len(sample), 1)

    def products(self, probe: Floats, points: Floats, out: Floats | None) -> Floats:
        if self._narrows_tiles and min(len(probe), len(points)) >= _SMALLEST_NARROWED_TILE:
            probe, points = _without_unused_features(probe, points)
        return np.matmul(probe, points.T, out=out)


def _without_unused_features(probe: Floats, points: Floats) -> tuple[Floats, Floats]:
    used = np.flatnonzero(_is_used(probe) & _is_used(points))
    return take_columns(probe, used), take_columns(points, used)


def _is_used(rows: Floats) -> Mask:
    """`rows.any(axis=0)`, without turning each value into a truth value first."""
    return np.bitwise_or.reduce(rows.view(f"i{rows.itemsize}"), axis=0) != 0


class SparseBasis(Basis):
    """CSR points, narrowed to the features that they use. Only a tile is ever made dense.

    A probe is its narrowed rows, and their *sizes* before that.
    """

    tile = (512, 1024)
    always_in_float64 = False

    def __init__(self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        points = matrix[rows]
        self._used = np.unique(points.indices)
        self.points, self.sizes = self.embed(points)
        density = points.nnz / max(len(rows) * len(self._used), 1)
        self._tiles_go_dense = density > _DENSE_ENOUGH and len(self._used) <= _WIDEST_DENSE_TILE

    def sizes_of(self, rows: Matrix) -> Floats:
        """Their squared lengths."""
        return rows.multiply(rows).sum(axis=1)

    def take(self, points: Integers) -> Probe:
        return self.points[points], self.sizes[points]

    def embed(self, outside: Matrix) -> Probe:
        from scipy.sparse import csr_array

        rows = csr_array(outside, dtype=np.float64 if self.always_in_float64 else self.dtype)
        with np.errstate(over="ignore"):
            sizes = self.sizes_of(rows)
        position = np.searchsorted(self._used, rows.indices)
        known = np.append(self._used, -1)[position] == rows.indices
        starts = np.append(0, known.cumsum())[rows.indptr]
        shape = (rows.shape[0], max(len(self._used), 1))
        return csr_array((rows.data[known], position[known], starts), shape=shape), sizes

    def products(self, rows: Matrix, columns: Columns, out: Floats | None) -> Floats:
        points = self.points[columns]
        if self._tiles_go_dense:
            return np.matmul(rows.toarray(), points.toarray().T, out=out)
        products = (rows @ points.T).toarray()
        return products if out is None else self.deliver(products, out)
