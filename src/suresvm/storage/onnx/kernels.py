"""Kernel values between rows and a block's support vectors: one function a kernel."""

import math
from collections.abc import Callable

import numpy as np

from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import LOWEST_EXPONENT, LOWEST_EXPONENT_IN_FLOAT64, GaussianKernel
from suresvm.kernels.precomputed import PrecomputedKernel
from suresvm.kernels.products import LinearKernel, PolynomialKernel, SigmoidKernel
from suresvm.model.machines import KernelBlock
from suresvm.runtime.arrays import is_sparse
from suresvm.storage.onnx.errors import refusal
from suresvm.storage.onnx.sums import inner_products, sums_of_differences
from suresvm.storage.onnx.tensor import Tensor


def kernel_values(block: KernelBlock, rows: Tensor) -> Tensor:
    """Rows x vectors."""
    if type(block.kernel) not in _BY_KIND:
        raise refusal(f"the kernel {block.kernel.name!r}")
    return _BY_KIND[type(block.kernel)](block, rows)


def _gaussian(block: KernelBlock, rows: Tensor) -> Tensor:
    exponent = -sums_of_differences(rows, block.vectors, 2, math.sqrt(block.kernel.gamma))
    # The floor is the model's own, since a threshold of novelty may lie anywhere above it.
    goes_lower = block.precision == "float64" and not is_sparse(block.vectors)
    return exponent.at_least(LOWEST_EXPONENT_IN_FLOAT64 if goes_lower else LOWEST_EXPONENT).exp()


def _laplacian(block: KernelBlock, rows: Tensor) -> Tensor:
    distances = sums_of_differences(rows, block.vectors, 1, block.kernel.gamma)
    return (-distances).at_least(LOWEST_EXPONENT).exp()


def _exponential(block: KernelBlock, rows: Tensor) -> Tensor:
    distances = sums_of_differences(rows, block.vectors, 2, block.kernel.gamma).apply("Sqrt")
    return (-distances).at_least(LOWEST_EXPONENT).exp()


def _linear(block: KernelBlock, rows: Tensor) -> Tensor:
    return inner_products(rows, block.vectors)


def _polynomial(block: KernelBlock, rows: Tensor) -> Tensor:
    return _shifted_products(block, rows).apply("Pow", block.kernel.degree)


def _sigmoid(block: KernelBlock, rows: Tensor) -> Tensor:
    return _shifted_products(block, rows).apply("Tanh")


def _shifted_products(block: KernelBlock, rows: Tensor) -> Tensor:
    """gamma x.z + coef0. A runtime may round a factor beside a product to float32."""
    vectors = block.vectors.astype(np.float64) * block.kernel.gamma
    return inner_products(rows, vectors) + block.kernel.coef0


def _precomputed(block: KernelBlock, rows: Tensor) -> Tensor:
    return rows.take(block.vectors, axis=1)


_BY_KIND: dict[type[Kernel], Callable[[KernelBlock, Tensor], Tensor]] = {
    GaussianKernel: _gaussian,
    LaplacianKernel: _laplacian,
    ExponentialKernel: _exponential,
    LinearKernel: _linear,
    PolynomialKernel: _polynomial,
    SigmoidKernel: _sigmoid,
    PrecomputedKernel: _precomputed,
}
