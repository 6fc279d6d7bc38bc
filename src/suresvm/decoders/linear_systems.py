"""Compiled solvers of Wu, Lin and Weng's systems: by elimination, and for many classes by conjugate
gradients, to rounding and without forming the matrix.

Divided by its diagonal, the matrix has all but a few eigenvalues near 1. So a few dozen products
do, whatever the number of classes, where elimination takes as long as a product for every class.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_leaf, jit_reordered, use_widest_vectors
from suresvm.runtime.arrays import Floats

_ROUNDING = 1e-16
# Their matrices stay in the processor's cache.
_COLUMNS_A_PASS = 128


@jit
def solve_columns(odds: Floats, out: Floats) -> None:
    """For each column of `odds` (r_jk / r_kj in `ovo`'s order), the x with (Q + 1) x = 1.

    The matrices are positive definite, so their upper triangles suffice and need no pivoting.
    """
    use_widest_vectors()
    size, count = out.shape
    q = np.empty((size, size + 1, _COLUMNS_A_PASS))  # with x as its last column
    factor = np.empty(_COLUMNS_A_PASS)
    for first in range(0, count, _COLUMNS_A_PASS):
        n, pair = min(_COLUMNS_A_PASS, count - first), 0
        for j in range(size):
            for i in range(n):
                q[j, j, i] = q[j, size, i] = 1
        for j in range(size):
            for k in range(j + 1, size):
                own = odds[pair, first:]
                for i in range(n):
                    against = 1 / (1 + own[i])
                    q[j, k, i] = 1 - own[i] * against * against
                    factor[i] = against
                for i in range(n):
                    q[j, j, i] += factor[i] * factor[i]
                for i in range(n):
                    q[k, k, i] += (own[i] * factor[i]) * (own[i] * factor[i])
                pair += 1
        _eliminate(q, factor[:n])
        for j in range(size):
            for i in range(n):
                out[j, first + i] = q[j, size, i]


@jit_leaf
def _eliminate(q: Floats, factor: Floats) -> None:
    use_widest_vectors()
    size, n = len(q), len(factor)
    for k in range(size):
        for j in range(k + 1, size):
            for i in range(n):
                factor[i] = q[k, j, i] / q[k, k, i]
            for column in range(j, size + 1):
                target, source = q[j, column], q[k, column]
                for i in range(n):
                    target[i] -= factor[i] * source[i]
    for k in range(size - 1, -1, -1):
        x = q[k, size]
        for j in range(k + 1, size):
            for i in range(n):
                x[i] -= q[k, j, i] * q[j, size, i]
        for i in range(n):
            x[i] /= q[k, k, i]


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
