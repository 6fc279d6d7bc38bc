"""Compiled solvers of Wu, Lin and Weng's systems: by elimination, and for many classes by conjugate
gradients, to rounding and without forming the matrix.

Divided by its diagonal, the matrix has all but a few eigenvalues near 1. So a few dozen products
do, whatever the number of classes, where elimination takes as long as a product for every class.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_reordered, use_widest_vectors
from suresvm.runtime.arrays import Floats

_ROUNDING = 1e-16


@jit
def eliminate(q: Floats, x: Floats) -> None:
    """Overwrite each `x[:, i]` with `q[:, :, i]`'s inverse times it, and `q` with scratch.

    The matrices are positive definite, so their upper triangles suffice and need no pivoting.
    """
    size, count = x.shape
    factor = np.empty(count)
    for k in range(size):
        for j in range(k + 1, size):
            for i in range(count):
                factor[i] = q[k, j, i] / q[k, k, i]
                x[j, i] -= factor[i] * x[k, i]
            for column in range(j, size):
                target, source = q[j, column], q[k, column]
                for i in range(count):
                    target[i] -= factor[i] * source[i]
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            for i in range(count):
                x[k, i] -= q[k, j, i] * x[j, i]
        for i in range(count):
            x[k, i] /= q[k, k, i]


@jit_reordered
def solve_rows(odds: Floats, out: Floats) -> None:
    """For each row of `odds` (r_jk / r_kj in `ovo`'s order), the x with (Q + 1) x = 1."""
    size = out.shape[1]
    products, diagonal = np.empty(odds.shape[1]), np.empty(size)
    residual, direction, image = np.empty(size), np.empty(size), np.empty(size)
    for i in range(len(odds)):
        _entries(odds[i], products, diagonal)
        x, last, first = out[i], np.inf, 0.0
        x[:], residual[:], direction[:] = 0, 1, 0
        for _ in range(10 * size):
            error = 0.0
            for j in range(size):
                error += residual[j] * residual[j] / (diagonal[j] + 1)
            first = max(first, error)
            if error <= _ROUNDING**2 * first:
                break
            for j in range(size):
                direction[j] = residual[j] / (diagonal[j] + 1) + error / last * direction[j]
            step = error / _multiply(products, diagonal, direction, image)
            for j in range(size):
                x[j] += step * direction[j]
                residual[j] -= step * image[j]
            last = error


@jit_reordered
def _entries(odds: Floats, products: Floats, diagonal: Floats) -> None:
    """Each pair's r_jk r_kj, and Q's diagonal."""
    use_widest_vectors()
    diagonal[:] = 0
    start = 0
    for j in range(len(diagonal)):
        later, own = diagonal[j + 1 :], 0.0
        some_odds, some_products = odds[start:], products[start:]
        for k in range(len(later)):
            against = 1 / (1 + some_odds[k])
            in_favour = some_odds[k] * against
            some_products[k] = in_favour * against
            own += against * against
            later[k] += in_favour * in_favour
        diagonal[j] += own
        start += len(later)


@jit_reordered
def _multiply(products: Floats, diagonal: Floats, x: Floats, out: Floats) -> float:
    """Set `out` to (Q + 1) x. Returns x times that."""
    total, curvature, start = 0.0, 0.0, 0
    for j in range(len(x)):
        total += x[j]
    for j in range(len(x)):
        out[j] = diagonal[j] * x[j] + total
    for j in range(len(x)):
        row, later_x, later_out = products[start:], x[j + 1 :], out[j + 1 :]
        own, along = x[j], 0.0
        for k in range(len(later_x)):
            along += row[k] * later_x[k]
            later_out[k] -= row[k] * own
        out[j] -= along
        curvature += own * out[j]
        start += len(later_x)
    return curvature
