"""The exponential of a whole tile, where most kernels and decoders spend their time."""

import sys

import numpy as np

from suresvm.runtime.arrays import Floats, flattened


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
