"""The kinds of array that pass between the layers, and small conversions of them."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The names tell the reader what is inside. NumPy's own annotations lose the element type in most
# arithmetic, so narrower aliases would only fill the code with casts.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]

Labels: TypeAlias = Annotated[NDArray[Any], "labels"]
"""Of any type. In a model file, all other arrays hold numbers."""

Matrix: TypeAlias = Annotated[Any, "matrix"]
"""Samples by features: a float array or a SciPy CSR matrix."""

# From this share of nonzero values, an array takes at most three times the memory and is faster.
_FULL = 0.2

JsonValue: TypeAlias = str | int | float | bool | None

_ABSENT_TYPES = ("NoneType", "NAType", "NaTType")


def is_sparse(matrix: object) -> bool:
    """Like `scipy.sparse.issparse`, for callers that should not pay for importing SciPy."""
    return hasattr(matrix, "tocsr")


def to_dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def dense_if_full(matrix: Matrix) -> Matrix:
    """A sparse matrix as an array, if it has too few zeros to gain from being sparse."""
    n_rows, n_columns = matrix.shape
    return matrix.toarray() if matrix.nnz > _FULL * n_rows * n_columns else matrix


def flattened(matrix: Array) -> tuple[Array, int]:
    """All the memory that contiguous rows span, and the step from row to row.

    Numba vectorises only what it knows to be contiguous.
    """
    assert matrix.shape[1] == 1 or matrix.strides[1] == matrix.itemsize
    stride = matrix.strides[0] // matrix.itemsize
    length = (len(matrix) - 1) * stride + matrix.shape[1]
    return np.lib.stride_tricks.as_strided(matrix, [length], [matrix.itemsize]), stride


def effective_size(weights: Floats) -> float:
    """What unequal weights leave of the number of rows."""
    return float(weights.sum() ** 2 / (weights @ weights))


def blocks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut `start:stop` into nearly equal slices of at most `size`."""
    length = stop - start
    count = -(-length // max(size, 1))
    return [
        slice(start + length * k // count, start + length * (k + 1) // count) for k in range(count)
    ]


def distinct_by_column(matrix: Array) -> Integers:
    """How many different values each column has."""
    return 1 + np.count_nonzero(np.diff(np.sort(matrix, axis=0), axis=0), axis=0)


def in_order(positions: Sequence[Any], parts: Sequence[Array]) -> Array:
    """The parts as one array. Each is of the rows at its positions, which together are all."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts)[np.argsort(np.concatenate(positions))]


def json_values(array: Array) -> list[JsonValue]:
    """Numbers, booleans and text stay what they are. NaN is None, and anything else is text."""
    return [_json_value(value) for value in array]


def _json_value(value: Any) -> JsonValue:
    if isinstance(value, np.datetime64 | np.timedelta64):  # `item` may give a count of nanoseconds
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in _ABSENT_TYPES or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
