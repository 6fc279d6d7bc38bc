"""Array operations that are several times as fast compiled as in NumPy.

Each has both forms, which agree to rounding. `may_use_numba` chooses.
"""

import numpy as np

from suresvm.numerics import FEATURES_A_PASS
from suresvm.runtime.arrays import Floats, Integers, blocks, flattened
from suresvm.runtime.imports import may_use_numba

# NumPy takes about as long for so many terms as importing Numba takes.
_MOST_TERMS_IN_NUMPY = 4 * 10**8
_TERMS_IN_CACHE = 2**16


def clipped_exp(values: Floats, low: float, high: float) -> Floats:
    """Overwrite a matrix with exp(values.clip(low, high)). The limits must keep it normal."""
    has_rows = values.itemsize in values.strides and min(values.strides) > 0
    if not may_use_numba() or values.size < 1024 or not has_rows:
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
    if not may_use_numba():
        return matrix.take(columns, axis=1)
    from suresvm.numerics.loops import copy_columns

    out = np.empty((len(matrix), len(columns)), matrix.dtype)
    copy_columns(np.ascontiguousarray(matrix), columns, out)
    return out


class DifferenceSums:
    """Sums of |x - z| or of (x - z)^2 over the features, between two sets of dense points.

    The compiled loop is many times as fast, so it takes over in any case once NumPy has cost as
    much as loading Numba.
    """

    def __init__(self, power: int) -> None:
        self._is_squared = power == 2
        self._n_terms = 0

    def __call__(self, down: Floats, across: Floats) -> Floats:
        self._n_terms += len(down) * across.size
        if not may_use_numba() and self._n_terms < _MOST_TERMS_IN_NUMPY:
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
