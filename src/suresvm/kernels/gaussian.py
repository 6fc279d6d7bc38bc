"""The Gaussian kernel, exp(-gamma |x - z|^2)."""

from abc import abstractmethod

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.kernels.inner import DenseBasis, SparseBasis
from suresvm.numerics import LOWEST_EXPONENT, LOWEST_EXPONENT_IN_FLOAT64
from suresvm.numerics.primitives import clipped_exp
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, is_sparse, to_dense
from suresvm.runtime.lazy import cached_property

# Terms of the exponent beyond this no longer cancel, even in float64.
LARGEST_REACH = 1e7
# Points are laid out so many values at a time, which stay in the processor's cache.
VALUES_A_PASS = 2**16
# In an estimate of rounding, the one farthest point counts for this much beside the mean.
_WEIGHT_OF_FARTHEST = 1 / 16


class GaussianKernel(Kernel):
    name = "rbf"
    settings = ("gamma",)
    measures_similarity = True

    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        kind = _Sparse if is_sparse(matrix) else _Dense
        return kind(self, matrix, rows, dtype)


class DecayingBasis(Basis):
    """exp(-exponent), from terms that cancel. A point's *reach* is the size of its own term."""

    @abstractmethod
    def reaches(self) -> Floats: ...

    @cached_property
    def diagonal(self) -> Floats:
        return np.ones(len(self), self.dtype)

    @cached_property
    def rounding(self) -> float:
        reaches = self.reaches()
        mean = reaches.sum(dtype=np.float64) / max(len(reaches), 1)
        typical = mean + reaches.max(initial=0) * _WEIGHT_OF_FARTHEST
        return float(np.finfo(self.dtype).eps * (0.5 + typical))


class _Dense(DecayingBasis, DenseBasis):
    """With z = sqrt(2 gamma) (x - centre), the exponent is z.z' - |z|^2 / 2 - |z'|^2 / 2.

    A point is laid out as (z, 1, -|z|^2 / 2) and a probe as (z, -|z|^2 / 2, 1), so that a single
    matrix product gives the whole exponent. Centring keeps its terms small enough to cancel.
    """

    def __init__(self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        self._centre = self.sample_mean()
        self._centre[self.mostly_zero] = 0  # so that their zeros can be skipped
        self._points = np.empty((len(rows), matrix.shape[1] + 2), self.dtype)
        for part in blocks(len(rows), VALUES_A_PASS // self._points.shape[1] + 1):
            self._lay_out_as_probe(matrix[rows[part]], self._points[part])
        self._points[:, -1] = self._points[:, -2]
        self._points[:, -2] = 1
        self._largest_reach = -float(self._points[:, -1].min(initial=0))

    def _lay_out_as_probe(self, rows: Floats, out: Floats) -> Floats:
        z = out[:, :-2]
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(rows - self._centre, np.sqrt(2 * self.kernel.gamma), out=z)
            out[:, -2] = -0.5 * np.vecdot(z, z)
        out[:, -1] = 1
        return out

    def reaches(self) -> Floats:
        return -self._points[:, -1]

    def take(self, points: Integers) -> Floats:
        probe = self._points.take(points, axis=0)
        probe[:, -2] = probe[:, -1]
        probe[:, -1] = 1
        return probe

    def embed(self, outside: Matrix) -> Floats:
        probe = np.empty((outside.shape[0], self._points.shape[1]), self.dtype)
        return self._lay_out_as_probe(to_dense(outside), probe)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        points = self._points[columns]
        reach = max(self._largest_reach, -float(probe[:, -2].min(initial=0)))
        if reach < LARGEST_REACH:
            exponent = self.products(probe, points, out)
        else:
            exponent = self.deliver(_exponent_by_subtraction(probe[:, :-2], points[:, :-2]), out)
        lowest = LOWEST_EXPONENT if self.dtype == np.float32 else LOWEST_EXPONENT_IN_FLOAT64
        return clipped_exp(exponent, lowest, 0)


def _exponent_by_subtraction(first: Floats, second: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    exponent = -0.5 * cdist(first, second, "sqeuclidean")
    return exponent.clip(min=LOWEST_EXPONENT_IN_FLOAT64)


class _Sparse(DecayingBasis, SparseBasis):
    def reaches(self) -> Floats:
        return self.kernel.gamma * self.sizes

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows, squares = probe
        with np.errstate(over="ignore", invalid="ignore"):
            exponent = self.products(rows, columns, out)
            exponent -= 0.5 * squares[:, None]
            exponent -= 0.5 * self.sizes[columns]
            exponent *= 2 * self.kernel.gamma
        return clipped_exp(exponent, LOWEST_EXPONENT, 0)
