"""Sums of |x - z| or of (x - z)^2 over the features, between two sets of dense points."""

import sys

import numpy as np

from suresvm.runtime.arrays import Floats, blocks

FEATURES_A_PASS = 8
# NumPy takes about as long for so many terms as importing Numba takes.
_MOST_TERMS_IN_NUMPY = 4 * 10**8
_TERMS_IN_CACHE = 2**16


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
        from suresvm.numerics.difference_loops import add_differences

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
