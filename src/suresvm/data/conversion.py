"""Cells of text to a frame, with numbers wherever that loses nothing."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.data.decimals import ADVICE, DecimalMarks
from suresvm.data.numbers import Readings, readings
from suresvm.data.readers.base import Cells, TypedNumber
from suresvm.data.roles import Places
from suresvm.preparation.cells import MISSING_WORDS, is_text, to_words
from suresvm.preparation.frames import Frame, column_names
from suresvm.runtime.arrays import Array, Integers

# As numbers these would lose something: a leading zero, or digits that a float cannot hold.
_CODE = re.compile(r"(?:^|\n) *(?:0\d+|\d{19,}) *(?:\n|$)|_")


@dataclass(frozen=True, eq=False)
class _Spelt:
    """A column that Python cannot simply read as numbers: its distinct words, and each cell's."""

    words: Array
    readings: list[Readings]
    positions: Integers
    typed: dict[int, float]
    """By row, the cells that came as numbers. Their word is 0."""

    @classmethod
    def of(cls, text: Array) -> Self:
        typed = {k: float(cell) for k, cell in enumerate(text) if type(cell) is TypedNumber}
        text = text.copy()
        text[list(typed)] = "0"
        words, positions = to_words(text)
        return cls(words, list(map(readings, words)), positions, typed)

    def holds_numbers(self) -> bool:
        counts = np.bincount(self.positions)
        numeric = np.array([reading != (None, None) for reading in self.readings])
        other = ~numeric & np.array([word.casefold() not in MISSING_WORDS for word in self.words])
        if not numeric.any() or is_text(counts[numeric].sum(), counts[other].sum()):
            return False
        return not _CODE.search("\n".join(self.words[numeric]))


def to_frame(cells: Cells, places: Places, marks: DecimalMarks) -> Frame:
    import pandas as pd

    text = cells.text if cells.separator else np.vectorize(str, [object])(cells.text)
    columns = dict(enumerate(text.T)) | _numbers(cells, places, marks)
    for k in cells.nominal:  # a declared category stays one, even if it looks like a number
        columns[k] = pd.Categorical(columns[k])
    return pd.DataFrame(columns, cells.row_numbers).set_axis(cells.columns, axis=1)


def _numbers(cells: Cells, places: Places, marks: DecimalMarks) -> dict[int, Array]:
    """By position, the columns that are no text."""
    names = column_names(cells.columns)
    numbers: dict[int, Array] = {}
    spelt: dict[int, _Spelt] = {}

    def survey(k: int) -> None:
        column = _Spelt.of(cells.text[:, k])
        if k in (places.numbers or ()) or column.holds_numbers():
            spelt[k] = column
            marks.note(names[k], column.readings)

    for k in sorted(set(range(len(names))) - {*places.verbatim, *cells.nominal, *cells.strings}):
        if (plain := _plain(cells.text[:, k])) is not None:
            numbers[k] = plain
        else:
            survey(k)
    pointed = [k for k, plain in numbers.items() if plain.dtype.kind == "f"]
    if marks.doubts_points:
        for k in pointed:
            del numbers[k]
            survey(k)
    elif any("." in "".join(cells.text[:, k]) for k in pointed):
        marks.has_plain_fractions = True
    for k in sorted(spelt):  # only now are all of the batch's marks known
        if places.numbers is None or k in places.numbers:
            numbers[k] = _read(spelt[k], names[k], cells.row_numbers, marks)
    return numbers


def _read(column: _Spelt, name: str, row_numbers: Integers, marks: DecimalMarks) -> Array:
    """A stray word stays, so that whoever needs a number there can name it."""
    has_typed_fractions = any(number % 1 for number in column.typed.values())
    values: list[float | str | None] = []
    for word, (point, comma) in zip(column.words, column.readings, strict=True):
        if point is None and comma is None:
            values.append(np.nan if word.casefold() in MISSING_WORDS else word)
        elif point is None or comma is None or point == comma:  # one reading only
            values.append(comma if point is None else point)
        elif mark := marks.choose(name, word, has_typed_fractions):
            values.append(point if mark == "." else comma)
        else:
            row = row_numbers[np.argmax(column.words[column.positions] == word)]
            raise ValueError(
                f"Row {row}, column {name!r}: {word!r} is ambiguous; it may be {point:g} or "
                f"{comma:g}. {ADVICE}"
            )
    has_words = any(isinstance(value, str) for value in values)
    numbers = np.array(values, object if has_words else np.float64)[column.positions]
    numbers[list(column.typed)] = list(column.typed.values())
    return numbers


def _plain(cells: Array) -> Array | None:
    """The column as Python itself reads numbers, if all of it is such."""
    for kind in (np.int64, np.float64):
        try:
            numbers = cells.astype(kind)
        except (ValueError, OverflowError):
            continue
        return None if _CODE.search("\n".join(set(cells))) else numbers
    return None
