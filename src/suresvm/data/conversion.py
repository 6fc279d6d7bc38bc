"""Cells of text to a frame, with numbers wherever that loses nothing."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from suresvm.data.numbers import readings
from suresvm.data.readers.base import Cells, TypedNumber
from suresvm.data.roles import Places
from suresvm.model.training_file import TrainingFile
from suresvm.preparation.cells import MISSING_WORDS, is_text, to_words
from suresvm.preparation.frames import Frame, column_names
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers

# As numbers these would lose something: a leading zero, or digits that a float cannot hold.
_CODE = re.compile(r"(?:^|\n) *(?:0\d+|\d{19,}) *(?:\n|$)|_")
_ADVICE = "Name the decimal mark with --decimal . or --decimal ,"


@dataclass(frozen=True, eq=False)
class _Spelt:
    """A column of numbers that Python cannot simply read: its distinct words, and each cell's."""

    words: Array
    positions: Integers
    typed: dict[int, float]
    """By row, the cells that came as numbers."""


class Converter:
    """Converts one file's batches, and learns its decimal marks as it goes.

    "1,5" and "1.5" can each mean one thing only. "1,234" follows such cells of its own column,
    else those of the whole file, else the training file. With none of them it is an error, unless
    the separator settles it.
    """

    def __init__(self, places: Places, training: TrainingFile | None) -> None:
        self._verbatim = places.verbatim
        self._known_numbers = places.numbers
        self._training = training
        self._seen: defaultdict[int, set[str]] = defaultdict(set)
        self._assumed: dict[int, str] = {}
        self._plain_points_in = ""

    @property
    def decimal_marks(self) -> str:
        """Those that numbers have been read with."""
        marks = set(self._assumed.values()).union(*self._seen.values())
        return "".join(sorted(marks | {"."} if self._plain_points_in == "text" else marks))

    def frame(self, cells: Cells) -> Frame:
        import pandas as pd

        text = cells.text if cells.separator else np.vectorize(str, [object])(cells.text)
        columns = dict(enumerate(text.T))
        columns |= self._numbers(cells)
        for k in cells.nominal:  # a declared category stays one, even if it looks like a number
            columns[k] = pd.Categorical(columns[k])
        return pd.DataFrame(columns, cells.row_numbers).set_axis(cells.columns, axis=1)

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
        pointed = [k for k, plain in numbers.items() if plain.dtype.kind == "f"]
        if self._points_may_mark_thousands(cells):
            for k in pointed:
                del numbers[k]
                spelt[k] = self._survey(k, cells.text[:, k])
        if any("." in "".join(cells.text[:, k]) for k in pointed if k in numbers):
            self._plain_points_in = "text" if cells.separator else "sheet"
        # Only now are all of the batch's marks known.
        names = column_names(cells.columns)
        for k, own in sorted(spelt.items()):
            if own is not None and (self._known_numbers is None or k in self._known_numbers):
                numbers[k] = self._read(own, k, names[k], cells)
        return numbers

    def _usual_marks(self, cells: Cells) -> set[str]:
        """The training file's, unless another separator shows that this one is from elsewhere."""
        if self._training is None or self._training.separator != cells.separator:
            return set()
        return set(self._training.decimal_marks)

    def _points_may_mark_thousands(self, cells: Cells) -> bool:
        if cells.decimal is not None:
            return cells.decimal == ","
        has_commas = "," in self._usual_marks(cells)
        return cells.separator == ";" or has_commas or any(self._seen.values())

    def _survey(self, column: int, text: Array) -> _Spelt | None:
        """Note the column's decimal marks. None if it is text, and so is left as it is."""
        typed = {k: float(cell) for k, cell in enumerate(text) if type(cell) is TypedNumber}
        if typed:
            text = text.copy()
            text[list(typed)] = "0"
        words, positions = to_words(text)
        found = [readings(word) for word in words]
        if column not in (self._known_numbers or ()):
            counts = np.bincount(positions)
            numeric = np.array([reading != (None, None) for reading in found])
            other = ~numeric & np.array([word.casefold() not in MISSING_WORDS for word in words])
            if not numeric.any() or is_text(counts[numeric].sum(), counts[other].sum()):
                return None
            if _CODE.search("\n".join(words[numeric])):
                return None
        for point, comma in found:
            if (point is None) != (comma is None):
                self._seen[column].add("." if comma is None else ",")
        return _Spelt(words, positions, typed)

    def _read(self, spelt: _Spelt, column: int, name: str, cells: Cells) -> Array:
        """A stray word stays, so that whoever needs a number there can name it."""
        earlier = self._assumed.get(column)
        if earlier and cells.decimal is None and self._seen[column] - {earlier}:
            raise ValueError(f"Column {name!r} seems to change its decimal mark. {_ADVICE}")
        has_fractions = any(number % 1 for number in spelt.typed.values())
        values: list[float | str | None] = []
        for position, word in enumerate(spelt.words):
            point, comma = readings(word)
            if point is None and comma is None:
                values.append(np.nan if word.casefold() in MISSING_WORDS else word)
            elif point is None or comma is None or point == comma:  # one reading only
                values.append(comma if point is None else point)
            elif mark := self._decimal_mark(word, column, name, cells, has_fractions):
                self._assumed[column] = mark
                values.append(point if mark == "." else comma)
            else:
                row = cells.row_numbers[np.argmax(spelt.positions == position)]
                raise ValueError(
                    f"Row {row}, column {name!r}: {word!r} is ambiguous; it may be {point:g} or "
                    f"{comma:g}. {_ADVICE}"
                )
        has_words = any(isinstance(value, str) for value in values)
        numbers = np.array(values, object if has_words else np.float64)[spelt.positions]
        numbers[list(spelt.typed)] = list(spelt.typed.values())
        return numbers

    def _decimal_mark(
        self, word: str, column: int, name: str, cells: Cells, has_fractions: bool
    ) -> str | None:
        """For a word that either mark could read. None if nothing settles it."""
        if cells.decimal is not None:
            return cells.decimal
        usual, marks = self._usual_marks(cells), self._seen[column]
        if not marks and len(usual) < 2:  # or else the other columns are no guide
            marks = set().union(*self._seen.values())
        if marks := marks or usual:
            return next(iter(marks)) if len(marks) == 1 else None
        if cells.separator != ";" and "," not in word:
            return "."
        if cells.separator == "," or (self._plain_points_in == "sheet" and not has_fractions):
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
