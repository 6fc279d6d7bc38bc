"""The kernels that fall with a plain distance: exp(-gamma |x - z|_1) and exp(-gamma |x - z|_2).

Both have a cusp at 0, so their machines can follow sharper edges than the Gaussian's, and they
care little about gamma. The L1 distance also treats each feature apart, as trees do.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.kernels.gaussian import DecayingBasis
from suresvm.kernels.inner import DenseBasis, SparseBasis
from suresvm.numerics import LOWEST_EXPONENT
from suresvm.numerics.primitives import DifferenceSums, clipped_exp
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense

_PAIRS_MEASURED = 1000
# Of two sparse rows' lengths. A smaller difference is what their terms failed to cancel.
_CANCELLED = 8 * np.finfo(np.float64).eps


class DistanceKernel(Kernel):
    settings = ("gamma",)
    measures_similarity = True
    power: ClassVar[int]

    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        kind = _Sparse if is_sparse(matrix) else _Dense
        return kind(self, matrix, rows, dtype)

    def own_scale(self, matrix: Matrix, rows: Integers) -> float:
        """The mean distance between rows."""
        first, second = np.random.default_rng(0).choice(rows, (2, _PAIRS_MEASURED))
        with np.errstate(over="ignore", invalid="ignore"):
            differences = matrix[first].astype(np.float64) - matrix[second]
            return float(self.lengths(differences).mean())

    def lengths(self, rows: Matrix) -> Floats:
        return (abs(rows) ** self.power).sum(axis=1) ** (1 / self.power)

    def from_sums(self, sums: Floats, factor: float) -> Floats:
        """Turn the sums of the differences' powers into exp(-factor x distance), in place."""
        if self.power == 2:
            np.sqrt(sums, out=sums)
        sums *= -factor
        return clipped_exp(sums, LOWEST_EXPONENT, 0)


class LaplacianKernel(DistanceKernel):
    """exp(-gamma |x - z|_1)"""

    name = "laplacian"
    power = 1


class ExponentialKernel(DistanceKernel):
    """exp(-gamma |x - z|_2)"""

    name = "exponential"
    power = 2


class _Dense(DecayingBasis, DenseBasis):
    """It subtracts. From inner products, the root would leave near points half of their digits."""

    kernel: DistanceKernel

    def __init__(self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        self.tile = Basis.tile  # larger ones only suit BLAS
        self._centre = self.sample_mean()
        self._points = self.embed(matrix[rows])
        self._sums = DifferenceSums(self.kernel.power)

    def reaches(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.kernel.lengths(self._points)

    def take(self, points: Integers) -> Floats:
        return self._points[points]

    def embed(self, outside: Matrix) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (to_dense(outside) - self._centre) * self.kernel.gamma
            return np.ascontiguousarray(scaled, self.dtype)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        sums = self._sums(probe, self._points[columns])
        return self.deliver(self.kernel.from_sums(sums, 1), out)


class _Sparse(DecayingBasis, SparseBasis):
    """A sum is the two rows' own, less twice what they have in common. So it needs float64."""

    kernel: DistanceKernel
    always_in_float64 = True

    def reaches(self) -> Floats:
        return np.zeros(len(self))

    def sizes_of(self, rows: Matrix) -> Floats:
        return (abs(rows) ** self.kernel.power).sum(axis=1)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows, sizes = probe
        with np.errstate(over="ignore", invalid="ignore"):
            own = sizes[:, None] + self.sizes[columns]
            sums = own - 2 * self._in_common(rows, columns)
            sums[sums < _CANCELLED * own] = 0
            return self.deliver(self.kernel.from_sums(sums, self.kernel.gamma), out)

    def _in_common(self, rows: Matrix, columns: Columns) -> Floats:
        if self.kernel.power == 2:
            return self.products(rows, columns, None)
        from suresvm.numerics.loops import add_overlaps

        points = self.points[columns].tocsc()
        overlaps = np.zeros((rows.shape[0], points.shape[0]))
        add_overlaps(_arrays_of(rows), _arrays_of(points), overlaps)
        return overlaps


def _arrays_of(matrix: Matrix) -> tuple[Integers, Integers, Floats]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
