"""Cholesky's elimination in blocks, so that nearly all of its work is matrix products.

With A = U'U, the spans need only inner products of columns U'^-1 b. A is cut into columns of one
width, down to the diagonal. Each in turn becomes a *panel*, whose transpose takes a column b one
block further towards U'^-1 b. LAPACK reaches a quarter of this speed on a few hundred rows, and
gives threads no share of one matrix.
"""

import numpy as np

from suresvm.runtime.arrays import Floats
from suresvm.runtime.jit import jit, jit_inner, use_widest_vectors
from suresvm.solver.span import RIDGE


@jit
def shape_of_panels(n: int) -> tuple[int, int]:
    """Their count and width, for `n` rows. Wider ones would leave more to the plain loops."""
    width = n if n <= 16 else 16 if n <= 128 else 32 if n <= 512 else 64 if n <= 2048 else 128
    return (n + width - 1) // width, width


@jit
def panel_at(panels: Floats, index: int, width: int) -> Floats:
    """They lie one after another, each a block taller than the last."""
    start = index * (index + 1) // 2 * width * width
    return panels[start : start + (index + 1) * width * width].reshape(-1, width)


@jit
def shift(column: Floats, n_rows: int, constant: float) -> None:
    """Turn kernel values into A's. The rows that only fill the last block become 0."""
    values, n_values = column.reshape(-1), min(n_rows, len(column)) * column.shape[1]
    for k in range(n_values):
        values[k] += values.dtype.type(constant)
    values[n_values:] = 0


@jit
def make_panel(column: Floats, n_rows: int) -> bool:
    """Of a column that the earlier panels were applied to. False if A is not definite."""
    width = column.shape[1]
    top = len(column) - width
    above, block, used = column[:top], column[top:], min(width, n_rows - top)
    explained = np.dot(above.T, above)
    rows = np.zeros((width, 2 * width))  # [what is left of the block | I]
    for i in range(used):
        for j in range(used):
            rows[i, j] = np.float64(block[i, j]) - explained[i, j]
        rows[i, i] += RIDGE * block[i, i]
        rows[i, width + i] = 1
    if not _eliminate(rows, used):
        return False
    for i in range(width):
        for j in range(width):
            block[i, j] = rows[j, width + i]
    product, target = np.dot(above, block).reshape(-1), above.reshape(-1)
    for k in range(len(target)):
        target[k] = -product[k]
    return True


@jit_inner
def _eliminate(rows: Floats, used: int) -> bool:
    """Multiply the first rows by U'^-1, where their first columns are U'U."""
    use_widest_vectors()
    width = np.uint64(len(rows))  # unsigned: no wrap-around
    for i in range(used):
        if not rows[i, i] > 0:
            return False
        scale, first = 1 / np.sqrt(rows[i, i]), np.uint64(i + 1)
        for j in range(first, first + width):
            rows[i, j] *= scale
        for k in range(i + 1, used):
            factor = rows[i, k]
            for j in range(first, first + width):
                rows[k, j] -= factor * rows[i, j]
    return True


@jit
def apply_panel(panel: Floats, column: Floats, first: int) -> None:
    """To a column that is 0 above row `first`."""
    bottom = len(panel)
    product = np.dot(panel[first:].T, column[first:bottom]).reshape(-1)
    target = column[bottom - panel.shape[1] : bottom].reshape(-1)
    for k in range(len(target)):
        target[k] = product[k]


@jit
def substitute(panels: Floats, width: int, column: Floats, first: int) -> None:
    """Multiply by U'^-1 a column that is 0 above row `first`, the start of a block."""
    for index in range(first // width, len(column) // width):
        apply_panel(panel_at(panels, index, width), column, first)


@jit
def solved_ones(panels: Floats, width: int, n_rows: int) -> Floats:
    """U'^-1 1."""
    ones = np.zeros(((n_rows + width - 1) // width * width, 1), panels.dtype)
    shift(ones, n_rows, 1.0)
    substitute(panels, width, ones, 0)
    return ones.reshape(-1)


@jit
def free_spans(
    panels: Floats, width: int, ones: Floats, phantom: bool, first: int, out: Floats
) -> None:
    """S^2 of the free vectors of the block that starts at `first`."""
    units = np.zeros((len(ones), width), panels.dtype)
    for j in range(len(out)):
        units[first + j, j] = 1
    substitute(panels, width, units, first)
    squares, with_ones = _inner_products(units[first:], ones[first:])
    border = _border(ones, phantom)
    for j in range(len(out)):
        out[j] = 1 / max(squares[j] - border * with_ones[j] * with_ones[j], 1e-30)


@jit
def bounded_spans(
    panels: Floats, width: int, ones: Floats, phantom: bool, column: Floats, own: Floats
) -> None:
    """Turn `own`, some bounded vectors' diagonal of A, into S^2. `column` is the rest of A."""
    substitute(panels, width, column, 0)
    squares, with_ones = _inner_products(column, ones)
    border = _border(ones, phantom)
    for j in range(len(own)):
        off = 1 - with_ones[j]
        own[j] = max(own[j] + border * off * off - squares[j], 0)


@jit_inner
def _inner_products(column: Floats, ones: Floats) -> tuple[Floats, Floats]:
    squares, with_ones = np.zeros(column.shape[1]), np.zeros(column.shape[1])
    for i in range(len(column)):
        one = np.float64(ones[i])
        for j in range(column.shape[1]):
            value = np.float64(column[i, j])
            squares[j] += value * value
            with_ones[j] += value * one
    return squares, with_ones


@jit_inner
def _border(ones: Floats, phantom: bool) -> float:
    """The weight of the constraint that a free bias brings."""
    return 0.0 if phantom else 1 / np.float64(np.dot(ones, ones))
