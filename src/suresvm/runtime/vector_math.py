"""exp and log1p as plain arithmetic, which the compiler turns into vector instructions.

NumPy's float64 functions are scalar on most processors. These err by about as much as the rounding
of their argument does.
"""

import math

import numpy as np

from suresvm.arrays import Floats
from suresvm.runtime.jit import jit_reordered

_LOG2_E = 1 / math.log(2)
# Taylor's series of 2^f for |f| <= 1/2, highest power first.
_SERIES_64 = tuple(math.log(2) ** k / math.factorial(k) for k in reversed(range(13)))
_SERIES_32 = tuple(map(np.float32, _SERIES_64[-8:]))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in reversed(range(16)))


@jit_reordered
def exp(x: float) -> float:
    """For |x| < 700."""
    t = x * _LOG2_E
    whole, total = np.rint(t), 0.0
    for term in _SERIES_64:
        total = total * (t - whole) + term
    # Added to 2^52, a whole number sits in the lowest bits, from where it moves to the exponent.
    bits = np.float64(whole + (2.0**52 + 1023)).view(np.int64) << 52
    return total * np.int64(bits).view(np.float64)


@jit_reordered
def log1p(x: float) -> float:
    """For 0 <= x <= 1."""
    s, total = x / (2 + x), 0.0
    for term in _ATANH_SERIES:
        total = total * (s * s) + term
    return s * total


@jit_reordered
def exp_rows_64(flat: Floats, stride: int, width: int, low: float, high: float) -> None:
    for start in range(0, len(flat), stride):
        row = flat[start : start + width]
        for k in range(len(row)):
            row[k] = exp(low if row[k] < low else high if row[k] > high else row[k])


@jit_reordered
def exp_rows_32(flat: Floats, stride: int, width: int, low: float, high: float) -> None:
    least, most = np.float32(low), np.float32(high)
    for start in range(0, len(flat), stride):
        row = flat[start : start + width]
        for k in range(len(row)):
            t = (least if row[k] < least else most if row[k] > most else row[k]) * np.float32(_LOG2_E)
            whole, total = np.rint(t), np.float32(0)
            for term in _SERIES_32:
                total = total * (t - whole) + term
            bits = np.float32(whole + np.float32(2**23 + 127)).view(np.int32) << 23
            row[k] = total * np.int32(bits).view(np.float32)
