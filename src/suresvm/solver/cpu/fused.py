"""The Gaussian kernel of many dense samples, by compiled loops in place of BLAS."""

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.gaussian import LARGEST_REACH, VALUES_A_PASS, DecayingBasis, GaussianKernel
from suresvm.kernels.inner import DenseBasis
from suresvm.numerics import fused_gaussian
from suresvm.numerics.simd import ROWS, VECTOR_BYTES
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, flattened, is_sparse

_ROWS_A_CALL = 1024
# Wider vectors get through more. A feature that a group of rows skips must still be packed.
_FEW_FEATURES, _COST_IF_SKIPPED = 56 if VECTOR_BYTES == 64 else 28, 0.125


def fastest_basis(
    kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike, workers: Workers
) -> Basis:
    if type(kernel) is GaussianKernel and not is_sparse(matrix):
        basis = FusedBasis(kernel, matrix, rows, dtype, workers)
        if basis.reaches().max(initial=0) < LARGEST_REACH:
            return basis
    return kernel.basis(matrix, rows, dtype)


class FusedBasis(DecayingBasis, DenseBasis):
    """For training only: it has no values for outside rows."""

    def __init__(
        self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike, workers: Workers
    ) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        sample, centre, scale = self.sample(), self.sample_mean(), float(np.sqrt(2 * kernel.gamma))
        # Where most values are zero, their mean is less than their spread, and so is the offset.
        zeros = np.count_nonzero(sample == 0, axis=0) / max(len(sample), 1)
        is_sparse_feature = zeros > 0.5
        n_skipped = np.sum(is_sparse_feature * zeros**ROWS)
        self.is_cheap = bool(len(zeros) - (1 - _COST_IF_SKIPPED) * n_skipped <= _FEW_FEATURES)
        """Whether computing a value again takes no longer than storing and reading it."""
        lanes = VECTOR_BYTES // self.dtype.itemsize
        width = -(-(matrix.shape[1] + 2) // lanes) * lanes
        with np.errstate(over="ignore", invalid="ignore"):
            offset = np.where(is_sparse_feature, centre * scale, 0).astype(self.dtype)
        self.points = fused_gaussian.Points(
            columns=np.empty((len(rows), width), self.dtype),
            reaches=np.empty(len(rows), self.dtype),
            offset=offset,
        )

        def lay_out(part: slice) -> None:
            some = np.ascontiguousarray(matrix[rows[part]], np.float64)
            fused_gaussian.lay_out(some, centre, scale, self.points, part.start)

        workers.map(lay_out, blocks(len(rows), VALUES_A_PASS // matrix.shape[1] + 1))

    def reaches(self) -> Floats:
        return self.points.reaches

    def select(self, points: Columns, dtype: DTypeLike) -> Basis:
        return fastest_basis(self.kernel, self.matrix, self.rows[points], dtype, Workers(1))

    def take(self, points: Integers) -> Probe:
        return _numbers(points)

    def embed(self, outside: Matrix) -> Probe:
        raise NotImplementedError

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        across = _numbers(columns)
        if out is None:
            out = np.empty((len(probe), len(across)), self.dtype)
        if out.size:
            fused_gaussian.fill(self.points, probe, across, *flattened(out))
        return out

    def add_products(
        self, vectors: Integers, coefficients: Coefficients, columns: Columns, out: Floats
    ) -> None:
        """Add coefficients' x K[vectors, columns] to `out`, whose rows are contiguous."""
        down, across, (flat, stride) = _numbers(vectors), _numbers(columns), flattened(out)
        for start, stop, machines in coefficients.groups:
            for part in blocks(stop, _ROWS_A_CALL, start):
                weights = coefficients.values[part]
                at = machines * stride
                fused_gaussian.add_products(self.points, down[part], weights, across, flat, at)


def _numbers(points: Columns) -> Integers:
    if isinstance(points, slice):
        return np.arange(points.start, points.stop)
    return np.ascontiguousarray(points, np.int64)
