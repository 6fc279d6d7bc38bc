"""Triton's programs for kernel values. `points` has the layout, and `tiles` launches them.

A program works on one tile of one machine: DOWN of its rows by ACROSS of its columns. Rows and
columns are lists of points' numbers, one list a machine. Capitals are fixed at compilation.
"""

import triton
import triton.language as tl

# Triton would compile again for a count of 1, or for one that 16 divides.
_COUNTS = ("n_rows", "n_columns")


@triton.jit(do_not_specialize=_COUNTS)
def write_values(
    out: tl.tensor,
    row_features: tl.tensor,
    row_sizes: tl.tensor,
    rows: tl.tensor,
    n_rows: tl.int32,
    column_features: tl.tensor,
    column_sizes: tl.tensor,
    columns: tl.tensor,
    n_columns: tl.int32,
    coef0: tl.tensor,
    FORMULA: tl.constexpr,
    DEGREE: tl.constexpr,
    N_FEATURES: tl.constexpr,
    STEP: tl.constexpr,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
) -> None:
    """out[m, i, j] = K(rows[m, i], columns[m, j])"""
    n_down, n_across = (n_rows + DOWN - 1) // DOWN, (n_columns + ACROSS - 1) // ACROSS
    tile = tl.program_id(0)  # only the first axis of a grid may exceed 65,535
    m = (tile // (n_down * n_across)).to(tl.int64)
    i = tile // n_across % n_down * DOWN + tl.arange(0, DOWN)[:, None]
    j = tile % n_across * ACROSS + tl.arange(0, ACROSS)[None, :]
    row = tl.load(rows + m * n_rows + i, i < n_rows, 0)
    column = tl.load(columns + m * n_columns + j, j < n_columns, 0)
    down, across = (row_features, row_sizes, row), (column_features, column_sizes, column)
    values = _values(down, across, coef0, FORMULA, DEGREE, N_FEATURES, STEP, DOWN, ACROSS)
    tl.store(out + (m * n_rows + i) * n_columns + j, values, (i < n_rows) & (j < n_columns))


@triton.jit(do_not_specialize=_COUNTS)
def write_sums(
    out: tl.tensor,
    features: tl.tensor,
    sizes: tl.tensor,
    rows: tl.tensor,
    row_counts: tl.tensor,
    n_rows: tl.int32,
    columns: tl.tensor,
    column_counts: tl.tensor,
    n_columns: tl.int32,
    weights: tl.tensor,
    coef0: tl.tensor,
    FORMULA: tl.constexpr,
    DEGREE: tl.constexpr,
    N_FEATURES: tl.constexpr,
    STEP: tl.constexpr,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
) -> None:
    """out[m, i] = the sum over j of weights[m, j] K(rows[m, i], columns[m, j]), within the counts.

    It sums in float64, so that residuals do not drift over the rounds.
    """
    n_down = (n_rows + DOWN - 1) // DOWN
    m = (tl.program_id(0) // n_down).to(tl.int64)
    first_row = tl.program_id(0) % n_down * DOWN
    row_count, column_count = tl.load(row_counts + m), tl.load(column_counts + m)
    if first_row < row_count:
        i = first_row + tl.arange(0, DOWN)[:, None]
        down = (features, sizes, tl.load(rows + m * n_rows + i, i < row_count, 0))
        total = tl.zeros((DOWN, 1), tl.float64)
        first_column = 0
        while first_column < column_count:
            j = first_column + tl.arange(0, ACROSS)[None, :]
            across = (features, sizes, tl.load(columns + m * n_columns + j, j < column_count, 0))
            values = _values(down, across, coef0, FORMULA, DEGREE, N_FEATURES, STEP, DOWN, ACROSS)
            weight = tl.load(weights + m * n_columns + j, j < column_count, 0.0)
            total += tl.sum(values.to(tl.float64) * weight, 1, keep_dims=True)
            first_column += ACROSS
        tl.store(out + m * n_rows + i, total, i < row_count)


@triton.jit
def _values(
    down: tl.tuple,
    across: tl.tuple,
    coef0: tl.tensor,
    FORMULA: tl.constexpr,
    DEGREE: tl.constexpr,
    N_FEATURES: tl.constexpr,
    STEP: tl.constexpr,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
) -> tl.tensor:
    """Each side is the points' features and sizes, and the numbers of those in the tile."""
    row_features, row_sizes, row = down
    column_features, column_sizes, column = across
    width: tl.constexpr = 2 * N_FEATURES if STEP > 1 else N_FEATURES
    of_rows = row_features + row.to(tl.int64) * width
    of_columns = column_features + column.to(tl.int64) * width
    if STEP > 1:
        total = _split_products(of_rows, of_columns, N_FEATURES, STEP, DOWN, ACROSS)
        total = total * tl.load(row_sizes + 2 * row) * tl.load(column_sizes + 2 * column)
        if FORMULA == "gaussian":
            half_squares = tl.load(row_sizes + 2 * row + 1) + tl.load(column_sizes + 2 * column + 1)
            total = 2 * tl.maximum(half_squares - total, 0.0)
    else:
        total = _sums_by_feature(of_rows, of_columns, FORMULA, N_FEATURES, DOWN, ACROSS)

    if FORMULA == "gaussian":
        values = tl.exp(-0.5 * total)
    elif FORMULA == "laplacian":
        values = tl.exp(-total)
    elif FORMULA == "exponential":
        values = tl.exp(-tl.sqrt(total))
    elif FORMULA == "sigmoid":
        values = 1 - 2 / (tl.exp(2 * (total + tl.load(coef0))) + 1)
    else:
        values = tl.full((DOWN, ACROSS), 1, total.dtype)
        for _ in range(DEGREE):
            values *= total + tl.load(coef0)
    return values


@triton.jit
def _split_products(
    of_rows: tl.tensor,
    of_columns: tl.tensor,
    N_FEATURES: tl.constexpr,
    STEP: tl.constexpr,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
) -> tl.tensor:
    """The product of the two low halves is below float32's rounding, and is left out."""
    of_rows += tl.arange(0, STEP)[None, :]
    of_columns += tl.arange(0, STEP)[:, None]
    total = tl.zeros((DOWN, ACROSS), tl.float32)
    for high in range(0, N_FEATURES, STEP):
        low = N_FEATURES + high
        row_high, row_low = tl.load(of_rows + high), tl.load(of_rows + low)
        column_high, column_low = tl.load(of_columns + high), tl.load(of_columns + low)
        part = tl.dot(row_high, column_low, tl.dot(row_low, column_high))
        # Tensor cores truncate as they add, so the long sum is kept outside of them.
        total += tl.dot(row_high, column_high, part)
    return total


@triton.jit
def _sums_by_feature(
    of_rows: tl.tensor,
    of_columns: tl.tensor,
    FORMULA: tl.constexpr,
    N_FEATURES: tl.constexpr,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
) -> tl.tensor:
    """Distances by subtraction: from products, near points would keep few of their digits."""
    total = tl.zeros((DOWN, ACROSS), of_rows.dtype.element_ty)
    for feature in range(N_FEATURES):
        first, second = tl.load(of_rows + feature), tl.load(of_columns + feature)
        if FORMULA == "laplacian":
            total += tl.abs(first - second)
        elif FORMULA == "gaussian" or FORMULA == "exponential":
            difference = first - second
            total += difference * difference
        else:
            total += first * second
    return total
