"""Cells of text to a frame, with numbers wherever that loses nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from suresvm.data.numbers import readings
from suresvm.data.readers.base import Cells
from suresvm.preparation.cells import MISSING_WORDS, is_text, to_words
from suresvm.preparation.frames import Frame, column_names
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers

# As numbers these would lose something: a leading zero, or digits that a float cannot hold.
_CODE = re.compile(r"(?:^|\n) *(?:0\d+|\d{19,}) *(?:\n|$)|_")


@dataclass(frozen=True, eq=False)
class _Spelt:
    """A column of numbers that Python cannot simply read: its distinct words, and each cell's."""

    words: Array
    positions: Integers


class Converter:
    """Converts one file's batches, and learns its decimal marks as it goes.

    "1,5" and "1.5" can each mean one thing only. "1,234" follows such cells of its own column,
    else those of the whole file. With none of them it is an error, unless the separator settles it.
    """

    def __init__(self, verbatim: Collection[int]) -> None:
        self._verbatim = verbatim
        self._marks: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def frame(self, cells: Cells) -> Frame:
        import pandas as pd

        columns = dict(enumerate(cells.text.T))
        columns |= self._numbers(cells)
        frame = pd.DataFrame(columns, cells.row_numbers)
        if cells.nominal:  # a declared category stays one, even if its values look like numbers
            frame = frame.astype(dict.fromkeys(cells.nominal, "category"))
        return frame.set_axis(cells.columns, axis=1)

    def _numbers(self, cells: Cells) -> dict[int, Array]:
        """By position, the columns that are no text."""
        kept_as_text = {*self._verbatim, *cells.nominal}
        numbers: dict[int, Array] = {}
        spelt: dict[int, _Spelt | None] = {}
        for k, column in enumerate(cells.text.T):
            if k in kept_as_text:
                continue
            if (plain := _plain(column)) is not None:
                numbers[k] = plain
            else:
                spelt[k] = self._survey(k, column)
        if self._points_may_mark_thousands(cells):
            for k in [k for k, plain in numbers.items() if plain.dtype.kind == "f"]:
                del numbers[k]
                spelt[k] = self._survey(k, cells.text[:, k])
        # Only now are all of the batch's marks known.
        names = column_names(cells.columns)
        for k, own in sorted(spelt.items()):
            if own is not None:
                numbers[k] = self._read(own, k, names[k], cells)
        return numbers

    def _points_may_mark_thousands(self, cells: Cells) -> bool:
        if cells.decimal is not None:
            return cells.decimal == ","
        return cells.separator == ";" or any(self._marks.values())

    def _survey(self, column: int, text: Array) -> _Spelt | None:
        """Note the column's decimal marks. None if it is text, and so is left as it is."""
        words, positions = to_words(text)
        found = [readings(word) for word in words]
        counts = np.bincount(positions)
        numeric = np.array([reading != (None, None) for reading in found])
        blank = np.array([word.casefold() in MISSING_WORDS for word in words])
        if not numeric.any() or is_text(counts[numeric].sum(), counts[~numeric & ~blank].sum()):
            return None
        if _CODE.search("\n".join(words[numeric])):
            return None
        for point, comma in found:
            if (point is None) != (comma is None):
                self._marks[column]["." if comma is None else ","] += 1
        return _Spelt(words, positions)

    def _read(self, spelt: _Spelt, column: int, name: str, cells: Cells) -> Array:
        """A stray word stays, so that whoever needs a number there can name it."""
        values: list[float | str | None] = []
        for position, word in enumerate(spelt.words):
            point, comma = readings(word)
            if point is None and comma is None:
                values.append(np.nan if word.casefold() in MISSING_WORDS else word)
            elif point is None or comma is None or point == comma:  # one reading only
                values.append(comma if point is None else point)
            elif mark := self._decimal_mark(word, column, name, cells):
                values.append(point if mark == "." else comma)
            else:
                row = cells.row_numbers[np.argmax(spelt.positions == position)]
                raise ValueError(
                    f"Row {row}, column {name!r}: {word!r} is ambiguous; it may be {point:g} or "
                    f"{comma:g}. Name the decimal mark with --decimal . or --decimal ,"
                )
        has_words = any(isinstance(value, str) for value in values)
        return np.array(values, object if has_words else np.float64)[spelt.positions]

    def _decimal_mark(self, word: str, column: int, name: str, cells: Cells) -> str | None:
        """For a word that either mark could read. None if nothing settles it."""
        if cells.decimal is not None:
            return cells.decimal
        seen = self._marks[column] or sum(self._marks.values(), Counter())
        if seen:
            return next(iter(seen)) if len(seen) == 1 else None
        if cells.separator != ";" and "," not in word:
            return "."
        if cells.separator == ",":
            progress.notice(f"Column {name!r}: commas are read as thousands marks (see --decimal).")
            return "."
        return None


def _plain(cells: Array) -> Array | None:
    """The column as Python itself reads numbers, if all of it is such."""
    for kind in (np.int64, np.float64):
        try:
            numbers = cells.astype(kind)
        except (ValueError, OverflowError):
            continue
        return None if _CODE.search("\n".join(set(cells))) else numbers
    return None
