"""Rows of a text table as one run of bytes, so that a cell need not become a Python string."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.runtime.arrays import Array, Integers, Mask
from suresvm.runtime.lazy import cached_property

_QUOTE, _NEWLINE, _RETURN, _SPACE = b'"\n\r '
# Below the limits that Python sets to a cell and to the digits of an integer.
LONGEST_CELL = 4000
STRIPPED = "\0\x1a\ufeff"
"""From the ends of a line that is split. Old DOS programs end a file with Ctrl-Z."""


@dataclass(frozen=True, eq=False)
class Packed:
    data: bytes
    """CSV in UTF-8."""
    separator: str
    starts: Integers
    """Rows x columns: where each cell begins in `data`, within its quotes if it has them."""
    ends: Integers

    @classmethod
    def of(cls, data: bytes, separator: str, width: int) -> Self | None:
        """None unless it is surely rows of `width` cells, each of which ends with a line feed."""
        if any(mark[:1] in data and mark in data for mark in map(str.encode, STRIPPED)):
            return None
        codes = np.frombuffer(data, np.uint8)
        is_end = codes == _NEWLINE
        n_rows = np.count_nonzero(is_end)
        is_end |= codes == ord(separator)
        ends = np.flatnonzero(is_end)
        quotes = np.flatnonzero(codes == _QUOTE) if _QUOTE in data else ends[:0]
        if quotes.size:
            ends = ends[np.searchsorted(quotes, ends) & 1 == 0]
        row_ends = ends[width - 1 :: width]
        if len(ends) != n_rows * width or (codes[row_ends] != _NEWLINE).any():
            return None
        starts = np.empty_like(ends)
        starts[0] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        if _RETURN in data:
            has_return = codes[row_ends - 1] == _RETURN
            if np.count_nonzero(codes == _RETURN) > has_return.sum():
                return None
            ends[width - 1 :: width] -= has_return
        if _SPACE in data:
            starts += codes[starts] == _SPACE
            if (codes[starts] == _SPACE).any():
                return None
        if quotes.size:
            is_quoted = codes[starts] == _QUOTE
            if not _enclose(quotes, starts[is_quoted], ends[is_quoted]):
                return None
            starts, ends = starts + is_quoted, ends - is_quoted
        has_long_row = (row_ends - starts[::width]).max() > LONGEST_CELL
        if has_long_row and (ends - starts).max() > LONGEST_CELL:
            return None
        return cls(data, separator, starts.reshape(-1, width), ends.reshape(-1, width))

    def __getitem__(self, where: Any) -> Array:
        """The text of some cells of one row or one column."""
        spans = zip(self.starts[where].tolist(), self.ends[where].tolist(), strict=True)
        cells = [self.data[start:end].decode(errors="surrogatepass") for start, end in spans]
        return np.array([cell.replace('""', '"') for cell in cells], object)

    @property
    def codes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def is_empty(self) -> Mask:
        return self.starts == self.ends

    @cached_property
    def initials(self) -> Array:
        """Each cell's first byte; 0 if it has none."""
        return self.codes.take(self.starts) * ~self.is_empty

    def may_have_empty_rows(self) -> bool:
        is_visible = (self.initials > _SPACE) & (self.initials <= ord("~"))
        return not is_visible.any(axis=1).all()

    def has_row(self, cells: list[str]) -> bool:
        initials = [(cell + "\0").encode(errors="surrogatepass")[0] for cell in cells]
        if len(initials) != self.initials.shape[1]:
            return False
        alike = np.flatnonzero((self.initials == np.array(initials, np.uint8)).all(axis=1))
        return any(self[row].tolist() == cells for row in alike)


def written(rows: Sequence[list[str]], separator: str) -> bytes:
    """Rows that have been split already, as lines to pack."""
    return "".join(_line(cells, separator) for cells in rows).encode(errors="surrogatepass")


def _line(cells: list[str], separator: str) -> str:
    text = "".join(cells)
    if any(character in text for character in (separator, '"', " ", "\n", "\r")):
        cells = ['"' + cell.replace('"', '""') + '"' for cell in cells]
    return separator.join(cells) + "\n"


def _enclose(quotes: Integers, starts: Integers, ends: Integers) -> bool:
    """Whether each quotation mark is at an edge of one of these cells, or doubled within it."""
    opening, closing = quotes[::2], quotes[1::2]
    is_single = opening[1:] != closing[: len(opening) - 1] + 1
    return np.array_equal(opening[np.r_[True, is_single]], starts) and np.array_equal(
        closing[np.r_[is_single, True]], ends - 1
    )
