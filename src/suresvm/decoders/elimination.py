"""Many small linear systems at once, where LAPACK's cost for each call outweighs the arithmetic."""

import numpy as np

from suresvm.runtime.arrays import Floats
from suresvm.runtime.jit import jit


@jit
def eliminate(q: Floats, x: Floats) -> None:
    """Overwrite each `x[:, i]` with `q[:, :, i]`'s inverse times it, and `q` with scratch.

    The matrices are positive definite, so their upper triangles suffice and need no pivoting.
    """
    size, count = x.shape
    factor = np.empty(count)
    for k in range(size):
        for j in range(k + 1, size):
            for i in range(count):
                factor[i] = q[k, j, i] / q[k, k, i]
                x[j, i] -= factor[i] * x[k, i]
            for column in range(j, size):
                target, source = q[j, column], q[k, column]
                for i in range(count):
                    target[i] -= factor[i] * source[i]
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            for i in range(count):
                x[k, i] -= q[k, j, i] * x[j, i]
        for i in range(count):
            x[k, i] /= q[k, k, i]
