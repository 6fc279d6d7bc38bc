"""The columns of packed rows that hold plain numbers and gaps, as pandas' C reader reads them.

A column is taken only if that gives just what reading it cell by cell would.
"""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from suresvm.io.readers.packed import Packed
from suresvm.runtime.arrays import Array, Mask
from suresvm.runtime.lazy import cached_property
from suresvm.tables.cells import MISSING_WORDS
from suresvm.tables.frames import Frame

_GAPS = sorted({"NaN", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)})
# Well below 19 digits, which make a code, and below where the readers part on what is an integer.
LARGEST = 1e17
_PLUS, _MINUS, _POINT, _ZERO = b"+-.0"


class PlainColumns:
    def __init__(self, cells: Packed, wanted: Iterable[int]) -> None:
        self._cells = cells
        self.numbers: dict[int, Array] = {}
        """By position: integers if all cells are, and otherwise floats with NaN in the gaps."""
        self.gapped: set[int] = set()
        """Those with a gap that Python does not read as a number: any but "nan"."""

        initials = cells.initials
        self._is_numeral = begins_numeral(initials)
        is_padded = (initials == _ZERO) & is_digit(cells.codes[1:].take(cells.starts, mode="clip"))
        may_be_plain = self._is_numeral.any(axis=0) & ~is_padded.any(axis=0)
        all_numerals = np.asarray(self._is_numeral.all(axis=0))
        for k, numbers in _parsed(cells, [k for k in wanted if may_be_plain[k]]).items():
            if numbers.dtype.kind not in "if":
                continue
            size = np.abs(numbers, dtype=np.float64).max()
            if all_numerals[k] and size < LARGEST:
                self.numbers[k] = numbers
            elif np.isnan(size):
                self._add_gapped(k, numbers)

    def _add_gapped(self, k: int, numbers: Array) -> None:
        is_gap, is_empty = np.isnan(numbers), self._cells.is_empty[:, k]
        is_plain = (np.abs(numbers) < LARGEST) & self._is_numeral[:, k]
        words = set(self._cells[is_gap & ~is_empty, k])
        if is_gap.all() or not (is_gap | is_plain).all() or not words.issubset(_GAPS):
            return
        # pandas reads -0 among integers as 0, and only then makes floats of them.
        signed = np.copysign(numbers, 0.5 - (self._cells.initials[:, k] == _MINUS))
        self.numbers[k] = np.where(is_gap, np.nan, signed)
        if is_empty.any() or any(word.lower() != "nan" for word in words):
            self.gapped.add(k)

    def examples(self, k: int) -> list[str] | None:
        """Cells that tell as much of the decimal mark as the whole column does.

        One like 1.5, which only a point can read, and one like 1.234, if there are such. None if
        the column has a number whose form is hidden by a space after it, or a zero as in -01.234.
        """
        has_point, has_three_decimals, is_clear = (form[:, k] for form in self._forms)
        size = np.abs(self.numbers[k])
        is_number = ~np.isnan(size)
        if (is_number & ~is_clear).any():
            return None
        is_ambiguous = has_three_decimals & (size >= 1) & (size < 1000)
        kinds = (is_number & has_point & ~is_ambiguous, is_ambiguous)
        return list(self._cells[[kind.argmax() for kind in kinds if kind.any()], k])

    @cached_property
    def _forms(self) -> tuple[Mask, Mask, Mask]:
        codes, starts, ends = self._cells.codes, self._cells.starts, self._cells.ends
        has_point = np.logical_or.reduceat(codes == _POINT, starts.ravel()).reshape(starts.shape)
        last, second, third, fourth = (codes.take(ends - n, mode="clip") for n in (1, 2, 3, 4))
        has_three_decimals = (fourth == _POINT) & is_digit(third) & is_digit(second)
        is_padded = (codes[1:].take(starts, mode="clip") == _ZERO) & ~is_digit(self._cells.initials)
        is_padded &= is_digit(codes[2:].take(starts, mode="clip")) & has_three_decimals
        return has_point, has_three_decimals, (is_digit(last) | (last == _POINT)) & ~is_padded


def is_digit(codes: Array) -> Mask:
    return (codes >= _ZERO) & (codes <= ord("9"))


def begins_numeral(codes: Array) -> Mask:
    return is_digit(codes) | (codes == _MINUS) | (codes == _PLUS) | (codes == _POINT)


def _parsed(cells: Packed, positions: list[int]) -> dict[int, Array]:
    if not positions:
        return {}
    frame = exact_csv(
        io.BytesIO(cells.data),
        sep=cells.separator,
        usecols=positions,
        na_values=_GAPS,
        keep_default_na=False,
        skipinitialspace=b" " in cells.data,  # which slows it
        skip_blank_lines=False,
        low_memory=False,
        encoding_errors="replace",
    )
    return {k: column.to_numpy() for k, column in frame.items()}


def exact_csv(file: Path | IO[bytes], **options: Any) -> Frame:
    import pandas as pd

    # Before 3.1, pandas is exact to the last bit only on request; since then, it warns of one.
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"
    return pd.read_csv(file, header=None, **options)
