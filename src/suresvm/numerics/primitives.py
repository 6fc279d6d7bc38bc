"""Array operations that are several times as fast compiled as in NumPy.

Importing Numba takes longer than a small prediction, so they are compiled only where it is loaded.
"""

import sys

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, blocks, flattened, has_contiguous_rows

FEATURES_A_PASS = 8
# NumPy takes about as long for so many terms as importing Numba takes.
_MOST_TERMS_IN_NUMPY = 4 * 10**8
_TERMS_IN_CACHE = 2**16


def clipped_exp(values: Floats, low: float, high: float) -> Floats:
    """Overwrite a matrix with exp(values.clip(low, high)). The limits must keep it normal.

    The compiled loop is several times as fast as NumPy's. But importing Numba takes longer than a
    small prediction, so it runs only where Numba is loaded already. The two agree to rounding.
    """
    has_rows = values.itemsize in values.strides and min(values.strides) > 0
    if "numba" not in sys.modules or values.size < 1024 or not has_rows:
        return np.exp(values.clip(low, high, out=values), out=values)
    from suresvm.numerics.vector_math import exp_rows_32, exp_rows_64

    rows = values if values.strides[1] == values.itemsize else values.T
    if rows.flags.c_contiguous:
        flat, stride, width = rows.reshape(-1), rows.size, rows.size
    else:
        (flat, stride), width = flattened(rows), rows.shape[1]
    exp_rows = exp_rows_32 if values.itemsize == 4 else exp_rows_64
    exp_rows(flat, stride, width, float(low), float(high))
    return values


def take_columns(matrix: Floats, columns: Integers) -> Floats:
    if "numba" not in sys.modules:
        return matrix.take(columns, axis=1)
    from suresvm.numerics.loops import copy_columns

    out = np.empty((len(matrix), len(columns)), matrix.dtype)
    copy_columns(np.ascontiguousarray(matrix), columns, out)
    return out


def add_to_rows(matrix: Floats, rows: Integers, values: Floats) -> None:
    """`matrix[rows] += values`, for distinct rows."""
    if "numba" not in sys.modules or values.size < 4096 or not has_contiguous_rows(matrix):
        matrix[rows] += values
        return
    from suresvm.numerics.loops import add_rows

    # The loop checks no index, and these may come from a file.
    if not 0 <= rows.min() <= rows.max() < len(matrix):
        raise IndexError("A row is out of range.")
    add_rows(*flattened(matrix), rows, values)


class DifferenceSums:
    """The compiled loop is many times as fast, but a small prediction should not wait for Numba.

    So it takes over where Numba is loaded already, or once NumPy has cost as much as loading it.
    """

    def __init__(self, power: int) -> None:
        self._is_squared = power == 2
        self._n_terms = 0

    def __call__(self, down: Floats, across: Floats) -> Floats:
        self._n_terms += len(down) * across.size
        if "numba" not in sys.modules and self._n_terms < _MOST_TERMS_IN_NUMPY:
            return self._in_numpy(down, across)
        from suresvm.numerics.loops import add_differences

        # Zeros fill the last pass over the features.
        n_features = down.shape[1]
        width = -(-n_features // FEATURES_A_PASS) * FEATURES_A_PASS
        by_row = np.zeros((len(down), width), down.dtype)
        by_feature = np.zeros((width, len(across)), down.dtype)
        by_row[:, :n_features], by_feature[:n_features] = down, across.T
        sums = np.zeros((len(down), len(across)), down.dtype)
        add_differences(by_row, by_feature, self._is_squared, sums)
        return sums

    def _in_numpy(self, down: Floats, across: Floats) -> Floats:
        sums = np.empty((len(down), len(across)), down.dtype)
        by_feature = np.ascontiguousarray(across.T)
        with np.errstate(over="ignore", invalid="ignore"):
            for part in blocks(len(down), _TERMS_IN_CACHE // max(across.size, 1)):
                terms = down[part, :, None] - by_feature
                (np.square if self._is_squared else np.abs)(terms, out=terms)
                terms.sum(axis=1, out=sums[part])
        return sums
