"""The kernels that are functions of the inner product x.z."""

from abc import abstractmethod

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.kernels.inner import DenseBasis, SparseBasis
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense
from suresvm.runtime.lazy import cached_property


class ProductKernel(Kernel):
    @abstractmethod
    def from_products(self, values: Floats) -> Floats:
        """Turn inner products into kernel values, in place. Callers check for overflow."""

    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        kind = _Sparse if is_sparse(matrix) else _Dense
        return kind(self, matrix, rows, dtype)


class LinearKernel(ProductKernel):
    """x.z"""

    name = "linear"

    def from_products(self, values: Floats) -> Floats:
        return values


class PolynomialKernel(ProductKernel):
    """(gamma x.z + coef0) ^ degree"""

    name = "poly"
    settings = ("degree", "gamma", "coef0")

    def from_products(self, values: Floats) -> Floats:
        if self.degree == 0:
            values.fill(1)
            return values
        values *= self.gamma
        values += self.coef0
        # Squaring and multiplying, by the degree's binary digits, is far faster than `power`.
        base = values.copy()
        for digit in f"{self.degree:b}"[1:]:
            values *= values
            if digit == "1":
                values *= base
        return values


class SigmoidKernel(ProductKernel):
    """tanh(gamma x.z + coef0)"""

    name = "sigmoid"
    settings = ("gamma", "coef0")

    def from_products(self, values: Floats) -> Floats:
        values *= self.gamma
        values += self.coef0
        return np.tanh(values, out=values)


class _Dense(DenseBasis):
    kernel: ProductKernel

    def __init__(self, kernel: Kernel, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        super().__init__(kernel, matrix, rows, dtype)
        self._points = self.embed(matrix[rows])

    def take(self, points: Integers) -> Floats:
        return self._points[points]

    def embed(self, outside: Matrix) -> Floats:
        with np.errstate(over="ignore"):
            return to_dense(outside).astype(self.dtype, copy=False)

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            products = self.products(probe, self._points[columns], out)
            return self.kernel.from_products(products)


class _Sparse(SparseBasis):
    kernel: ProductKernel

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows, _ = probe
        with np.errstate(over="ignore", invalid="ignore"):
            return self.kernel.from_products(self.products(rows, columns, out))

    @cached_property
    def diagonal(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.kernel.from_products(self.sizes.copy())
