"""Some columns of a matrix, several times as fast as NumPy takes them."""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers
from suresvm.runtime.jit import jit


@jit
def copy_columns(matrix: Floats, columns: Integers, out: Floats) -> None:
    for i in range(len(matrix)):
        row, target = matrix[i], out[i]
        for k in range(len(columns)):
            target[k] = row[np.uint64(columns[k])]  # unsigned: no wrap-around
