"""Gaussian kernel values in one pass: the product, the exponential and their use, within the cache.

With z = sqrt(2 gamma) (x - centre), the exponent is z.z' - |z|^2 / 2 - |z'|^2 / 2. Centring keeps
its terms small enough to cancel, but it fills in the zeros of images and one-hot codes. So a row
enters as z + offset, which has those zeros again and skips them, and a column takes offset.z' off
its own term. A value does not depend on which others are computed with it.
"""

from typing import NamedTuple

import numpy as np

from suresvm.numerics.jit import jit, jit_inner, jit_leaf, jit_reordered, use_widest_vectors
from suresvm.numerics.simd import (
    PANEL_BYTES,
    ROWS,
    VECTOR_BYTES,
    empty_panel,
    exponentiate,
    multiply,
    transpose,
)
from suresvm.runtime.arrays import Floats, Integers

# So many rows' values against a panel stay in the processor's nearest cache.
_BLOCK = 8 * ROWS


class Points(NamedTuple):
    columns: Floats
    """(z, 1, -|z|^2 / 2 - offset.z), and zeros up to a whole number of vectors."""
    reaches: Floats
    """|z|^2 / 2"""
    offset: Floats


@jit_reordered
def lay_out(rows: Floats, centre: Floats, scale: float, points: Points, first: int) -> None:
    """Make `rows` the points from `first` on."""
    n_features = len(centre)
    for i in range(len(rows)):
        z, square, shift = points.columns[first + i], 0.0, 0.0
        for k in range(n_features):
            z[k] = (rows[i, k] - centre[k]) * scale
            square += np.float64(z[k]) * z[k]
            shift += np.float64(z[k]) * points.offset[k]
        z[n_features], z[n_features + 1] = 1, -square / 2 - shift
        for k in range(n_features + 2, len(z)):
            z[k] = 0
        points.reaches[first + i] = square / 2


class _Work(NamedTuple):
    """Rows in groups of `ROWS`, each with the features that it uses; and room for two panels."""

    factors: Floats
    used: Integers
    n_used: Integers
    numbers: Integers
    panel: Floats
    block: Floats


@jit_inner
def _pack_rows(points: Points, rows: Integers) -> _Work:
    z, n_features, n_groups = points.columns, len(points.offset), -(-len(rows) // ROWS)
    factors = np.empty((n_groups, n_features + 2, ROWS), z.dtype)
    used, n_used = np.empty((n_groups, n_features + 2), np.int64), np.empty(n_groups, np.int64)
    panel, block = empty_panel(z.shape[1], z), empty_panel(_BLOCK, z)
    numbers = np.empty(panel.shape[1], np.int64)
    for group in range(n_groups):
        for i in range(ROWS):
            numbers[i] = rows[min(group * ROWS + i, len(rows) - 1)]
        count = 0
        for k in range(n_features):
            is_used = False
            for i in range(ROWS):
                value = z[np.uint64(numbers[i]), k] + points.offset[k]
                factors[group, np.uint64(count), i] = value
                is_used |= value != 0
            used[group, np.uint64(count)] = k
            count += is_used
        for i in range(ROWS):
            factors[group, count, i], factors[group, count + 1, i] = -points.reaches[numbers[i]], 1
        used[group, count], used[group, count + 1] = n_features, n_features + 1
        n_used[group] = count + 2
    return _Work(factors, used, n_used, numbers, panel, block)


@jit_leaf
def _pack_columns(points: Points, columns: Integers, first: int, work: _Work) -> None:
    use_widest_vectors()
    for j in range(len(work.numbers)):
        work.numbers[j] = columns[min(first + j, len(columns) - 1)]
    for j in range(0, len(work.numbers), VECTOR_BYTES // work.panel.itemsize):
        transpose(points.columns, work.numbers[j:], work.panel, j)


@jit_leaf
def _fill_block(work: _Work, top: int) -> None:
    """The kernel between the rows from `top` on and the packed columns."""
    use_widest_vectors()
    first = top // ROWS
    n_groups = min(len(work.n_used) - first, _BLOCK // ROWS)
    for k in range(n_groups):
        used = work.used[first + k, : work.n_used[first + k]]
        multiply(work.factors[first + k], used, work.panel, work.block[k * ROWS :])
    exponentiate(work.block[: n_groups * ROWS])


@jit
def fill(points: Points, rows: Integers, columns: Integers, out: Floats, stride: int) -> None:
    """K[rows, columns], into a flat array whose rows lie `stride` apart."""
    use_widest_vectors()
    work, width = _pack_rows(points, rows), PANEL_BYTES // out.itemsize
    for left in range(0, len(columns), width):
        _pack_columns(points, columns, left, work)
        for top in range(0, len(rows), _BLOCK):
            _fill_block(work, top)
            for i in range(min(_BLOCK, len(rows) - top)):
                start = np.uint64((top + i) * stride + left)  # unsigned: no wrap-around
                for j in range(np.uint64(min(width, len(columns) - left))):
                    out[start + j] = work.block[i, j]


@jit_reordered
def subtract_rows(
    points: Points, rows: Integers, weights: Floats, columns: Integers, out: Floats
) -> None:
    """Subtract `weights @ K[rows, columns]` from `out`, in float64."""
    use_widest_vectors()
    work, width = _pack_rows(points, rows), PANEL_BYTES // points.columns.itemsize
    sums = np.empty(width)
    for left in range(0, len(columns), width):
        _pack_columns(points, columns, left, work)
        for j in range(width):
            sums[j] = 0
        for top in range(0, len(rows), _BLOCK):
            _fill_block(work, top)
            for i in range(min(_BLOCK, len(rows) - top)):
                weight = weights[top + i]
                for j in range(width):
                    sums[j] += weight * work.block[i, j]
        for j in range(min(width, len(columns) - left)):
            out[left + j] -= sums[j]


@jit
def add_products(
    points: Points, rows: Integers, weights: Floats, columns: Integers, out: Floats, at: Integers
) -> None:
    """Add row k of `weights.T @ K[rows, columns]` to the flat array `out`, from `at[k]` on."""
    use_widest_vectors()
    work, width = _pack_rows(points, rows), PANEL_BYTES // points.columns.itemsize
    n_groups, product = -(-len(at) // ROWS), empty_panel(ROWS, work.block)
    factors = np.empty((n_groups, len(rows), ROWS), work.block.dtype)
    for k in range(n_groups * ROWS):
        for i in range(len(rows)):
            factors[k // ROWS, i, k % ROWS] = weights[i, k] if k < len(at) else 0
    for left in range(0, len(columns), width):
        _pack_columns(points, columns, left, work)
        for top in range(0, len(rows), _BLOCK):
            _fill_block(work, top)
            for group in range(n_groups):
                multiply(factors[group, top:], min(_BLOCK, len(rows) - top), work.block, product)
                for k in range(min(ROWS, len(at) - group * ROWS)):
                    start = np.uint64(at[group * ROWS + k] + left)
                    for j in range(np.uint64(min(width, len(columns) - left))):
                        out[start + j] += product[k, j]
