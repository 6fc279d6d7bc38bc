"""The compiled loops behind `indexing`."""

import numpy as np

from suresvm.numerics.jit import jit
from suresvm.runtime.arrays import Floats, Integers


@jit
def copy_columns(matrix: Floats, columns: Integers, out: Floats) -> None:
    for i in range(len(matrix)):
        row, target = matrix[i], out[i]
        for k in range(len(columns)):
            target[k] = row[np.uint64(columns[k])]  # unsigned: no wrap-around


@jit
def add_rows(flat: Floats, stride: int, rows: Integers, values: Floats) -> None:
    for i in range(len(rows)):
        row, target = values[i], flat[rows[i] * stride :]
        for k in range(len(row)):
            target[k] += row[k]
