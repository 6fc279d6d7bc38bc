"""Kernel values against a fixed set of points, a tile at a time.

A basis holds the points in whatever form makes a tile cheapest. The other side of a tile, the
*probe*, is either some of its own points (`take`) or outside rows (`embed`).
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from suresvm.arrays import Floats, Integers, Matrix, blocks, is_sparse
from suresvm.kernels.kernel import Kernel, KernelOverflowError
from suresvm.runtime.exponential import clipped_exp

Probe: TypeAlias = Any
Columns: TypeAlias = slice | Integers

# exp(-60) is as good as zero, and anything much smaller becomes a subnormal number, which slows
# every product that meets it.
LOWEST_EXPONENT = -60.0


class Basis(ABC):
    """The points `source[rows]` under one kernel, at one precision."""

    tile = (256, 512)
    """Probes by points: small enough to stay in the processor's cache between passes."""

    costly = True
    """Whether computing a value takes much longer than copying it."""

    def __init__(self, kernel: Kernel, source: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        self.kernel = kernel
        self.source = source
        self.rows = rows
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __len__(self) -> int:
        return len(self.rows)

    @abstractmethod
    def take(self, points: Integers) -> Probe: ...

    @abstractmethod
    def embed(self, outside: Matrix) -> Probe: ...

    @abstractmethod
    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        """The kernel between the probe (down) and some of the points (across)."""

    @cached_property
    def diagonal(self) -> Floats:
        parts = blocks(len(self), 64)
        squares = (self.values(self.take(np.arange(p.start, p.stop)), p) for p in parts)
        return np.concatenate([square.diagonal() for square in squares])

    @cached_property
    def rounding(self) -> float:
        """About the error of one value."""
        return float(np.finfo(self.dtype).eps * np.abs(self.diagonal).max(initial=0))

    def gaussian_rounding(self, reaches: Floats) -> float:
        """`rounding` of a Gaussian whose exponent is a sum of terms as large as `reaches`."""
        typical = reaches.sum(dtype=np.float64) / max(len(reaches), 1) + reaches.max(initial=0) / 16
        return float(np.finfo(self.dtype).eps * (0.5 + typical))

    def select(self, points: Columns, dtype: DTypeLike) -> "Basis":
        return make_basis(self.kernel, self.source, self.rows[points], dtype)

    def in_float64(self) -> "Basis":
        return self.select(slice(None), np.float64)


def make_basis(kernel: Kernel, source: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
    if kernel.function is not None:
        return _Callable(kernel, source, rows, dtype)
    if kernel.name == "precomputed":
        return _Precomputed(kernel, source, rows, dtype)
    if is_sparse(source):
        return _Sparse(kernel, source, rows, dtype)
    return (_DenseGaussian if kernel.name == "rbf" else _Dense)(kernel, source, rows, dtype)


class _Dense(Basis):
    """Kernels of the inner product."""

    def __init__(self, kernel: Kernel, source: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, source, rows, dtype)
        self.costly = source.shape[1] > 100
        if self.costly:  # the product outweighs the passes, and BLAS is faster on large tiles
            self.tile = (1024, 1024)
        sample = source[rows[:: len(rows) // 256 + 1]]
        # Such as the margins of images, or rare categories.
        self._mostly_zero = 20 * np.count_nonzero(sample, axis=0) < len(sample)
        self._has_gaps = self.costly and self._mostly_zero.mean() > 0.25
        self._points = self._lay_out(sample)

    def _lay_out(self, sample: Floats) -> Floats:
        return self.embed(self.source[self.rows])

    def take(self, points: Integers) -> Floats:
        return self._points[points]

    def embed(self, outside: Matrix) -> Floats:
        with np.errstate(over="ignore"):
            return _dense(outside).astype(self.dtype, copy=False)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.kernel.from_products(self._products(probe, self._points[columns], out))

    def _products(self, probe: Floats, points: Floats, out: Floats | None) -> Floats:
        if self._has_gaps and min(len(probe), len(points)) >= 128:
            used = np.flatnonzero(probe.any(axis=0) & points.any(axis=0))
            probe, points = probe.take(used, axis=1), points.take(used, axis=1)
        return np.matmul(probe, points.T, out=out)


class _DenseGaussian(_Dense):
    """With z = sqrt(2 gamma) (x - centre), the exponent is z.z' - |z|^2 / 2 - |z'|^2 / 2.

    A point is laid out as (z, 1, -|z|^2 / 2) and a probe as (z, -|z|^2 / 2, 1), so that a single
    matrix product gives the whole exponent. Centring keeps its terms small enough to cancel.
    """

    def _lay_out(self, sample: Floats) -> Floats:
        self._centre = sample.sum(axis=0, dtype=np.float64) / max(len(sample), 1)
        self._centre[self._mostly_zero] = 0
        points = np.empty((len(self), self.source.shape[1] + 2), self.dtype)
        for part in blocks(len(self), 2**16 // points.shape[1] + 1):
            self._standardise(self.source[self.rows[part]], points[part])
        points[:, -2:] = points[:, :-3:-1]
        self._reach = -float(points[:, -1].min(initial=0))
        return points

    def _standardise(self, rows: Floats, out: Floats) -> Floats:
        z = out[:, :-2]
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(rows - self._centre, np.sqrt(2 * self.kernel.gamma), out=z)
            out[:, -2] = -0.5 * np.vecdot(z, z)
        out[:, -1] = 1
        return out

    def take(self, points: Integers) -> Floats:
        probe = self._points[points]
        probe[:, -2:] = probe[:, :-3:-1]
        return probe

    def embed(self, outside: Matrix) -> Floats:
        probe = np.empty((outside.shape[0], self._points.shape[1]), self.dtype)
        return self._standardise(_dense(outside), probe)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        reach = max(self._reach, -float(probe[:, -2].min(initial=0)))
        if reach < 1e7:
            exponent = self._products(probe, self._points[columns], out)
        else:  # the terms no longer cancel even in float64, so subtract first
            from scipy.spatial.distance import cdist

            squares = cdist(probe[:, :-2], self._points[columns][:, :-2], "sqeuclidean")
            exponent = _deliver(-0.5 * squares.clip(max=1e3), self.dtype, out)
        lowest = LOWEST_EXPONENT * (1 if self.dtype == np.float32 else 5)
        return clipped_exp(exponent, lowest, 0)

    @cached_property
    def diagonal(self) -> Floats:
        return np.ones(len(self), self.dtype)

    @cached_property
    def rounding(self) -> float:
        return self.gaussian_rounding(-self._points[:, -1])


class _Sparse(Basis):
    """CSR points, narrowed to the features that they use. Only a tile is ever made dense."""

    def __init__(self, kernel: Kernel, source: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, source, rows, dtype)
        points = source[rows]
        self._used = np.unique(points.indices)
        self._points, self._squares = self.embed(points)
        density = points.nnz / max(len(rows) * len(self._used), 1)
        self._tiles_go_dense = density > 0.04 and len(self._used) <= 4096
        self.tile = (512, 1024)

    def take(self, points: Integers) -> Probe:
        return self._points[points], self._squares[points]

    def embed(self, outside: Matrix) -> Probe:
        from scipy.sparse import csr_array

        rows = csr_array(outside, dtype=self.dtype)
        with np.errstate(over="ignore"):
            squares = rows.multiply(rows).sum(axis=1)
        position = np.searchsorted(self._used, rows.indices)
        known = np.append(self._used, -1)[position] == rows.indices
        starts = np.append(0, known.cumsum())[rows.indptr]
        shape = (rows.shape[0], max(len(self._used), 1))
        return csr_array((rows.data[known], position[known], starts), shape=shape), squares

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows, squares = probe
        points = self._points[columns]
        with np.errstate(over="ignore", invalid="ignore"):
            if self._tiles_go_dense:
                values: Floats = np.matmul(rows.toarray(), points.toarray().T, out=out)
            else:
                values = _deliver((rows @ points.T).toarray(), self.dtype, out)
            if self.kernel.name != "rbf":
                return self.kernel.from_products(values)
            values -= 0.5 * squares[:, None]
            values -= 0.5 * self._squares[columns]
            values *= 2 * self.kernel.gamma
        return clipped_exp(values, LOWEST_EXPONENT, 0)

    @cached_property
    def diagonal(self) -> Floats:
        if self.kernel.name == "rbf":
            return np.ones(len(self), self.dtype)
        return self.kernel.from_products(self._squares.copy())

    @cached_property
    def rounding(self) -> float:
        if self.kernel.name != "rbf":
            return super().rounding
        return self.gaussian_rounding(self.kernel.gamma * self._squares)


class _Precomputed(Basis):
    """The source is the kernel matrix itself, and `rows` names the points' columns in it."""

    costly = False

    def take(self, points: Integers) -> Probe:
        return self.source, self.rows[points]

    def embed(self, outside: Matrix) -> Probe:
        return _dense(outside), np.arange(outside.shape[0])

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        matrix, rows = probe
        return _deliver(matrix[np.ix_(rows, self.rows[columns])], self.dtype, out)


class _Callable(Basis):
    def take(self, points: Integers) -> Probe:
        return self.source[self.rows[points]]

    def embed(self, outside: Matrix) -> Probe:
        return outside

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        assert self.kernel.function is not None
        points = self.source[self.rows[columns]]
        values = np.array(_dense(self.kernel.function(probe, points)), np.float64)
        expected = (probe.shape[0], points.shape[0])
        if values.shape != expected:
            raise ValueError(f"The kernel function returned shape {values.shape}, not {expected}.")
        if not np.isfinite(values).all():
            raise KernelOverflowError
        return _deliver(values, self.dtype, out)


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def _deliver(values: Floats, dtype: DTypeLike, out: Floats | None) -> Floats:
    with np.errstate(over="ignore"):
        if out is None:
            return values.astype(dtype, copy=False)
        out[...] = values
    return out
