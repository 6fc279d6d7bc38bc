"""Cholesky's elimination in blocks, so that nearly all of its work is matrix products.

With A = U'U, the spans need only inner products of columns U'^-1 b. A is cut into columns of one
width, down to the diagonal. Each in turn becomes a *panel*, whose transpose takes a column b one
block further towards U'^-1 b. LAPACK is slower on a few hundred rows, and gives our threads no
share of one matrix.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_inlined, not_literal, use_widest_vectors
from suresvm.runtime.arrays import Floats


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
    for i in range(len(column)):
        for j in range(column.shape[1]):
            column[i, j] = column[i, j] + column.dtype.type(constant) if i < n_rows else 0


@jit
def make_panel(column: Floats, n_rows: int, ridge: float) -> bool:
    """Of a column that the earlier panels were applied to. False if A is not definite."""
    width = column.shape[1]
    top = len(column) - width
    above, block, used = column[:top], column[top:], min(width, n_rows - top)
    explained = np.dot(above.T, above)
    rows = np.zeros((width, 2 * width))  # [what is left of the block | I]
    for i in range(used):
        for j in range(used):
            rows[i, j] = np.float64(block[i, j]) - explained[i, j]
        rows[i, i] += ridge * block[i, i]
        rows[i, width + i] = 1
    if not _eliminate(rows, used):
        return False
    for i in range(width):
        for j in range(width):
            block[i, j] = rows[j, width + i]
    product = np.dot(above, block)
    for i in range(top):
        for j in range(width):
            above[i, j] = -product[i, j]
    return True


@jit_inlined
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
def apply_panels(panels: Floats, width: int, column: Floats, first: int, rows: slice) -> None:
    """Those of the blocks in `rows`, to a column that is 0 above row `first`."""
    for top in range(rows.start, rows.stop, width):
        panel = panel_at(panels, top // width, width)
        product = np.dot(panel[first:].T, column[first : top + width])
        for i in range(width):
            for j in range(column.shape[1]):
                column[top + i, j] = product[i, j]


@jit
def inner_products(
    panels: Floats, width: int, column: Floats, first: int, ones: Floats
) -> tuple[Floats, Floats]:
    """Multiply by U'^-1 a column that is 0 above row `first`, the start of a block.

    Returns the products of each of its vectors with itself, and with `ones`.
    """
    apply_panels(panels, width, column, first, slice(first, len(column)))
    squares, with_ones = np.zeros(column.shape[1]), np.zeros(column.shape[1])
    for i in range(first, len(column)):
        one = np.float64(ones[i, 0])
        for j in range(column.shape[1]):
            value = np.float64(column[i, j])
            squares[j] += value * value
            with_ones[j] += value * one
    return squares, with_ones


@jit_inlined
def solved_ones(panels: Floats, width: int, n_rows: int, phantom: bool) -> tuple[Floats, float]:
    """U'^-1 1, and the weight of the constraint that a free bias brings."""
    ones = np.zeros(((n_rows + width - 1) // width * width, 1), panels.dtype)
    shift(ones, n_rows, 1.0)
    squares, _ = inner_products(panels, width, ones, not_literal(0), ones)
    return ones, 0.0 if phantom else 1 / squares[0]


@jit_inlined
def free_spans(
    panels: Floats, width: int, ones: Floats, border: float, first: int, out: Floats
) -> None:
    """S^2 of the free vectors of the block that starts at `first`."""
    units = np.zeros((len(ones), width), panels.dtype)
    for j in range(len(out)):
        units[first + j, j] = 1
    squares, with_ones = inner_products(panels, width, units, first, ones)
    for j in range(len(out)):
        out[j] = 1 / max(squares[j] - border * with_ones[j] * with_ones[j], 1e-30)


@jit_inlined
def bounded_spans(
    panels: Floats, width: int, ones: Floats, border: float, column: Floats, own: Floats
) -> None:
    """Turn `own`, some bounded vectors' diagonal of A, into S^2. `column` is the rest of A."""
    squares, with_ones = inner_products(panels, width, column, not_literal(0), ones)
    for j in range(len(own)):
        off = 1 - with_ones[j]
        own[j] = max(own[j] + border * off * off - squares[j], 0)
