"""Read a NumPy array without allocating on its header's word."""

import math
from typing import IO

from numpy.lib import format as npy

from suresvm.runtime.arrays import Array


def read_npy(file: IO[bytes], n_bytes: int, name: str) -> Array:
    """From the start of a file that has `n_bytes`. Pickled objects are never read."""
    read_header = npy.read_array_header_2_0
    if npy.read_magic(file) == (1, 0):
        read_header = npy.read_array_header_1_0
    try:
        shape, _, dtype = read_header(file)
    except Exception as error:  # NumPy lets its tokenizer's errors through
        raise ValueError(f"the header of {name} is unreadable") from error
    claimed, held = math.prod(shape) * dtype.itemsize, n_bytes - file.tell()
    if dtype.hasobject or not dtype.itemsize:
        raise ValueError(f"{name} does not hold what its header says, or holds pickled objects")
    if claimed > held:
        raise ValueError(
            f"{name} does not hold what its header says: the shape {shape} takes {claimed:,} "
            f"bytes, and the limit is the {held:,} that follow"
        )
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
