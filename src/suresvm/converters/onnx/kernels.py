"""Kernel values between rows and a block's support vectors: one function a kernel.

All results are rows x vectors, and nothing larger is made on the way.
"""

import math
from collections.abc import Callable

import numpy as np

from suresvm.converters.onnx.graph import Graph, refusal
from suresvm.converters.onnx.loops import fold
from suresvm.converters.onnx.tensor import Tensor, full, full_for
from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.kernels.precomputed import PrecomputedKernel
from suresvm.kernels.products import LinearKernel, PolynomialKernel, SigmoidKernel
from suresvm.model.machines import KernelBlock
from suresvm.numerics import LOWEST_EXPONENT, LOWEST_EXPONENT_IN_FLOAT64
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense

# Sparse vectors stay sparse if none has more than this share of the features. Fuller ones are
# faster as a matrix, and at most a few times larger.
_THIN = 0.1
# A squared distance from inner products errs by 1e-16 of the squared lengths, and its root by the
# root of that. Up to this squared length, that is at most 1e-6.
_LARGEST_SQUARE = 1e4


def _inner_products(rows: Tensor, vectors: Matrix) -> Tensor:
    if _are_thin(vectors):
        return _sum_over_nonzeros(lambda own, value: own * value, rows, vectors)
    return rows @ _dense(rows.graph, vectors).T


def sums_of_differences(rows: Tensor, vectors: Matrix, power: int, scale: float) -> Tensor:
    """Of |scale (x - z)| ^ power, where the power is 1 or 2."""
    size = Tensor.square if power == 2 else Tensor.__abs__
    if _are_thin(vectors):
        rows, vectors = rows * scale, vectors.astype(np.float64) * scale
        change = _sum_over_nonzeros(lambda own, value: size(own - value) - size(own), rows, vectors)
        return (size(rows).sum(axis=1) + change).at_least(0)

    # Centred, the terms stay small enough to cancel, whatever the data's offset.
    points = _dense(rows.graph, vectors)
    centre = points.mean(axis=0)
    rows, points = (rows - centre) * scale, (points - centre) * scale
    squares = np.vecdot(points, points)
    if power == 2 and squares.max() <= _LARGEST_SQUARE:
        return (rows @ (-2 * points.T) + squares + rows.square().sum(axis=1)).at_least(0)
    return _sum_over_features(lambda own, value: size(own - value), rows, points)


def _are_thin(vectors: Matrix) -> bool:
    return is_sparse(vectors) and np.diff(vectors.indptr).max() <= _THIN * vectors.shape[1]


def _dense(graph: Graph, vectors: Matrix) -> Floats:
    n_vectors, n_features = vectors.shape
    graph.check_room(8 * n_vectors * n_features)
    return to_dense(vectors).astype(np.float64, copy=False)


def _sum_over_features(
    term: Callable[[Tensor, Tensor], Tensor], rows: Tensor, vectors: Floats
) -> Tensor:
    """Of `term(a row's value, a vector's value)`, one feature at a time."""

    def add(total: Tensor, of_rows: Tensor, of_vectors: Tensor) -> Tensor:
        return total + term(of_rows, of_vectors)

    by_feature = rows.transpose(1, 0).with_axis(2)
    return fold(add, full_for(rows, len(vectors), 0), by_feature, rows.alike(vectors.T), ndim=2)


def _sum_over_nonzeros(
    term: Callable[[Tensor, Tensor], Tensor], rows: Tensor, vectors: Matrix
) -> Tensor:
    """Likewise, if the term is 0 where the vector is. Step k takes each vector's kth nonzero."""
    by_feature = rows.transpose(1, 0)  # so that taking a feature copies one run of memory

    def add(total: Tensor, features: Tensor, values: Tensor) -> Tensor:
        return total + term(by_feature.take(features), values.with_axis(1))

    features, values = _padded_nonzeros(rows.graph, vectors)
    start = full(rows.indices([vectors.shape[0]]), rows.length(0), 0)
    return fold(add, start, rows.indices(features), rows.alike(values), ndim=2).transpose(1, 0)


def _padded_nonzeros(graph: Graph, vectors: Matrix) -> tuple[Integers, Floats]:
    """Features and values, with one column a vector. The shorter vectors end in zeros."""
    vectors = vectors.copy()
    vectors.sum_duplicates()
    counts = np.diff(vectors.indptr)
    depth = max(int(counts.max()), 1)
    graph.check_room(2 * 8 * depth * len(counts))
    is_stored = np.arange(depth) < counts[:, None]
    features, values = np.zeros(is_stored.shape, np.int64), np.zeros(is_stored.shape)
    features[is_stored], values[is_stored] = vectors.indices, vectors.data
    return features.T, values.T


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
    return _inner_products(rows, block.vectors)


def _polynomial(block: KernelBlock, rows: Tensor) -> Tensor:
    return _shifted_products(block, rows).apply("Pow", block.kernel.degree)


def _sigmoid(block: KernelBlock, rows: Tensor) -> Tensor:
    return _shifted_products(block, rows).apply("Tanh")


def _shifted_products(block: KernelBlock, rows: Tensor) -> Tensor:
    """gamma x.z + coef0. A runtime may round a factor beside a product to float32."""
    vectors = block.vectors.astype(np.float64) * block.kernel.gamma
    return _inner_products(rows, vectors) + block.kernel.coef0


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
