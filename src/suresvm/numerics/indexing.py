"""Two uses of index arrays that are several times as fast compiled as in NumPy.

Importing Numba takes longer than a small prediction, so they are compiled only where it is loaded.
"""

import sys

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, flattened, has_contiguous_rows


def take_columns(matrix: Floats, columns: Integers) -> Floats:
    if "numba" not in sys.modules:
        return matrix.take(columns, axis=1)
    from suresvm.numerics.indexing_loops import copy_columns

    out = np.empty((len(matrix), len(columns)), matrix.dtype)
    copy_columns(np.ascontiguousarray(matrix), columns, out)
    return out


def add_to_rows(matrix: Floats, rows: Integers, values: Floats) -> None:
    """`matrix[rows] += values`, for distinct rows."""
    if "numba" not in sys.modules or values.size < 4096 or not has_contiguous_rows(matrix):
        matrix[rows] += values
        return
    from suresvm.numerics.indexing_loops import add_rows

    # The loop checks no index, and these may come from a file.
    if not 0 <= rows.min() <= rows.max() < len(matrix):
        raise IndexError("A row is out of range.")
    add_rows(*flattened(matrix), rows, values)
