"""Loops over exp and log1p, written as plain arithmetic so that the compiler vectorises them.

NumPy's float64 functions are scalar on most processors. These err by about as much as the rounding
of their argument does.
"""

import math

import numpy as np

from suresvm.numerics.jit import jit_reordered, use_widest_vectors
from suresvm.runtime.arrays import Floats, Integers

_LOG_2 = math.log(2)
LOG2_E = 1 / _LOG_2
# A series of over 13 terms is not unrolled, and then the loop around it does not vectorise.
# Taylor's series of 2^f for |f| <= 1/2, highest power first.
SERIES = tuple(_LOG_2**k / math.factorial(k) for k in reversed(range(13)))
TERMS_IN_FLOAT32 = 8
_SERIES_32 = tuple(map(np.float32, SERIES[-TERMS_IN_FLOAT32:]))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in reversed(range(10)))


@jit_reordered
def _exp(x: float) -> float:
    """For |x| < 700."""
    t = x * LOG2_E
    whole, total = np.rint(t), 0.0
    for term in SERIES:
        total = total * (t - whole) + term
    # Added to 2^52, a whole number sits in the lowest bits, from where it moves to the exponent.
    bits = np.float64(whole + (2.0**52 + 1023)).view(np.int64) << 52
    return total * np.int64(bits).view(np.float64)


@jit_reordered
def _log1p(x: float) -> float:
    """For 0 <= x <= 1."""
    is_halved = x > 0.4142  # log((1 + x) / 2) is then nearer to 0
    s, total = (x - is_halved) / (x + 2 + is_halved), 0.0
    for term in _ATANH_SERIES:
        total = total * (s * s) + term
    return s * total + is_halved * _LOG_2


@jit_reordered
def exp_rows_64(flat: Floats, stride: int, width: int, low: float, high: float) -> None:
    use_widest_vectors()
    for start in range(0, len(flat), stride):
        row = flat[start : start + width]
        for k in range(len(row)):
            row[k] = _exp(low if row[k] < low else high if row[k] > high else row[k])


@jit_reordered
def exp_rows_32(flat: Floats, stride: int, width: int, low: float, high: float) -> None:
    use_widest_vectors()
    least, most = np.float32(low), np.float32(high)
    for start in range(0, len(flat), stride):
        row = flat[start : start + width]
        for k in range(len(row)):
            t = (least if row[k] < least else most if row[k] > most else row[k]) * np.float32(
                LOG2_E
            )
            whole, total = np.rint(t), np.float32(0)
            for term in _SERIES_32:
                total = total * (t - whole) + term
            bits = np.float32(whole + np.float32(2**23 + 127)).view(np.int32) << 23
            row[k] = total * np.int32(bits).view(np.float32)


@jit_reordered
def logistic_terms(
    first: Integers, inputs: Floats, targets: Floats, weights: Floats, point: Floats, out: Floats
) -> None:
    """For each run `first[m]:first[m + 1]`, the log-loss of 1 / (1 + exp(a x input + b)) at
    (a, b) = `point[:, m]`, its gradient, and the Hessian's aa, ab and bb."""
    use_widest_vectors()
    for m in range(len(first) - 1):
        run = slice(first[m], first[m + 1])
        f, t, w, a, b = inputs[run], targets[run], weights[run], point[0, m], point[1, m]
        loss = g_a = g_b = h_aa = h_ab = h_bb = 0.0
        for k in range(len(f)):
            z = a * f[k] + b
            small = _exp(-abs(z) if abs(z) < 300 else -300.0)
            larger = 1 / (1 + small)  # of p and 1 - p
            error = w[k] * (t[k] - (small * larger if z > 0 else larger))
            variance = w[k] * small * larger * larger
            loss += w[k] * (_log1p(small) + 0.5 * abs(z) + (t[k] - 0.5) * z)
            g_a, g_b = g_a + error * f[k], g_b + error
            h_aa, h_ab, h_bb = (
                h_aa + variance * f[k] * f[k],
                h_ab + variance * f[k],
                h_bb + variance,
            )
        out[0, m], out[1, m], out[2, m] = loss, g_a, g_b
        out[3, m], out[4, m], out[5, m] = h_aa, h_ab, h_bb
