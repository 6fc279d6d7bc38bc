"""Cholesky's factorisation, and spans from it, on panels of columns (`numerics.simd`).

With A = U'U, the spans need only inner products of columns U'^-1 b. For each group of `ROWS` rows,
the *factor* holds the two matrices of a step of forward substitution: [-U above the diagonal; I],
and the inverse of U's diagonal block. Neither side of those products needs packing, which takes
half of BLAS's time on a few hundred rows; and LAPACK gives our threads no share of one matrix.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_inner, jit_leaf, not_literal, use_widest_vectors
from suresvm.numerics.simd import PANEL_BYTES, ROWS, multiply
from suresvm.runtime.arrays import Floats


@jit
def sizes(n_rows: int, itemsize: int) -> tuple[int, int, int]:
    """The rows of a panel and of the factor, and how many columns of a panel hold vectors."""
    groups = -(-n_rows // ROWS)
    return groups * ROWS, ROWS * groups * (groups + 3) // 2, PANEL_BYTES // itemsize // ROWS * ROWS


@jit_leaf
def _start_of_group(top: int) -> int:
    return top * (top // ROWS + 3) // 2


@jit
def shift(panel: Floats, n_rows: int, n_columns: int, constant: float) -> None:
    """Turn a corner of kernel values into A's. The last column, which is spare, becomes ones."""
    use_widest_vectors()
    added, zero = panel.dtype.type(constant), panel.dtype.type(0)
    for i in range(len(panel)):
        used = n_columns if i < n_rows else 0
        for j in range(PANEL_BYTES // panel.itemsize):
            panel[i, j] = panel[i, j] + added if j < used else zero
        panel[i, -1] = i < n_rows


@jit
def substitute(factor: Floats, panel: Floats, first: int, start: int, stop: int) -> None:
    """Take the steps for the rows from `start` to `stop`, in a panel that is 0 above `first`."""
    use_widest_vectors()
    for top in range(start, stop, ROWS):
        at = _start_of_group(top)
        multiply(factor[at + first :], top + ROWS - first, panel[first:], panel[top:])
        multiply(factor[at + top + ROWS :], ROWS, panel[top:], panel[top:])


@jit
def extend(factor: Floats, panel: Floats, first: int, n_rows: int, ridge: float) -> bool:
    """Add the groups of a panel of A's columns from `first` on, down to the diagonal.

    The steps above `first` must have been taken. False if A is not definite.
    """
    use_widest_vectors()
    block = np.empty((ROWS, 2 * ROWS))  # [what is left of the diagonal block | I]
    for top in range(first, len(panel), ROWS):
        at, left, used = _start_of_group(top), top - first, min(ROWS, n_rows - top)
        for i in range(top):
            for j in range(ROWS):
                factor[at + i, j] = -panel[i, np.uint64(left + j)]  # unsigned: no wrap-around
        for i in range(ROWS):
            for j in range(ROWS):
                factor[at + top + i, j] = i == j
                block[i, j] = ridge * panel[top + i, left + i] * (i == j)
                block[i, ROWS + j] = i == j
        multiply(factor[at:], top + ROWS, panel, panel[top:])
        for i in range(ROWS):
            for j in range(ROWS):
                block[i, j] += panel[top + i, left + j]
        if not _eliminate(block, used):
            return False
        for i in range(ROWS):
            for j in range(ROWS):
                factor[at + top + ROWS + i, j] = block[j, ROWS + i]
        multiply(factor[at + top + ROWS :], ROWS, panel[top:], panel[top:])
    return True


@jit_leaf
def _eliminate(block: Floats, used: int) -> bool:
    """Multiply the first rows by U'^-1, where their first columns are U'U."""
    for i in range(used):
        if not block[i, i] > 0:
            return False
        scale = 1 / np.sqrt(block[i, i])
        for j in range(2 * ROWS):
            block[i, j] *= scale
        for k in range(i + 1, used):
            multiple = block[i, k]
            for j in range(2 * ROWS):
                block[k, j] -= multiple * block[i, j]
    return True


@jit
def free_spans(
    factor: Floats, ones: Floats, border: float, panel: Floats, first: int, out: Floats
) -> None:
    """S^2 of the free vectors from `first` on. The panel is scratch."""
    use_widest_vectors()
    for i in range(first, len(panel)):
        for j in range(PANEL_BYTES // panel.itemsize):
            panel[i, j] = 0
    for j in range(len(out)):
        panel[first + j, j] = 1
    squares, with_ones = _inner_products(factor, ones, panel, first)
    for j in range(len(out)):
        out[j] = 1 / max(squares[j] - border * with_ones[j] * with_ones[j], 1e-30)


@jit
def bounded_spans(factor: Floats, ones: Floats, border: float, panel: Floats, own: Floats) -> None:
    """Turn `own`, some bounded vectors' diagonal of A, into S^2. The panel is the rest of A."""
    squares, with_ones = _inner_products(factor, ones, panel, not_literal(0))
    for j in range(len(own)):
        off = 1 - with_ones[j]
        own[j] = max(own[j] + border * off * off - squares[j], 0.0)


@jit_inner
def _inner_products(
    factor: Floats, ones: Floats, panel: Floats, first: int
) -> tuple[Floats, Floats]:
    """Of each column of U'^-1 x a panel that is 0 above `first`: with itself, and with `ones`."""
    use_widest_vectors()
    substitute(factor, panel, first, first, len(panel))
    width = PANEL_BYTES // panel.itemsize
    squares, with_ones = np.zeros(width), np.zeros(width)
    for i in range(first, len(panel)):
        one = ones[i]
        for j in range(width):
            value = np.float64(panel[i, j])
            squares[j] += value * value
            with_ones[j] += value * one
    return squares, with_ones


@jit
def solved_ones(last_panel: Floats, phantom: bool) -> tuple[Floats, float]:
    """U'^-1 1, from the factor's last panel; and the weight of a free bias's constraint."""
    ones, square = np.empty(len(last_panel)), 0.0
    for i in range(len(ones)):
        ones[i] = last_panel[i, -1]
        square += ones[i] * ones[i]
    return ones, 0.0 if phantom else 1 / square
