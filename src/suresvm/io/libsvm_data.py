"""Data files as LIBSVM's own programs read them."""

from suresvm.io.readers.sparse_text import read_strictly, wrong_format
from suresvm.io.source import open_source
from suresvm.io.text import lines_of
from suresvm.runtime.arrays import Floats, Matrix


def read_data(path: str, classes: bool = False) -> tuple[Floats, Matrix]:
    """Column k holds index k. Labels that are to be `classes` must be C's whole numbers."""
    with open_source(path) as source:
        labels, rows = read_strictly(lines_of(source))
        bad = (labels % 1 != 0) | (abs(labels) >= 2**31)
        if classes and bad.any():
            cause = f"the label {labels[bad][0]:g} is not a 32-bit whole number"
            raise wrong_format(int(bad.argmax()) + 1, cause)
    return labels, rows
