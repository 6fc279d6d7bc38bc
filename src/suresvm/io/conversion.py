"""Cells of text to a frame, with numbers wherever that loses nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from suresvm.io.decimals import ADVICE, DecimalMarks
from suresvm.io.numbers import Readings, readings
from suresvm.io.plain import PlainColumns
from suresvm.io.readers.base import Cells, TypedNumber
from suresvm.io.readers.packed import Packed
from suresvm.io.roles import Places
from suresvm.runtime.arrays import Array, Integers
from suresvm.tables.cells import MISSING_WORDS, is_text, to_words
from suresvm.tables.frames import Frame, column_names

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


@dataclass(frozen=True, eq=False)
class _Parsed:
    """A column as it reads with a decimal point, and the cells that stand for its spelling."""

    numbers: Array
    examples: list[str]

    def is_read_rightly(self, name: str, marks: DecimalMarks) -> bool:
        ambiguous = (word for word in self.examples if readings(word).comma is not None)
        return all(marks.choose(name, word, has_typed_fractions=False) == "." for word in ambiguous)


def to_frame(cells: Cells, places: Places, marks: DecimalMarks) -> Frame:
    import pandas as pd

    @cache
    def text(k: int) -> Array:
        return cells.text[:, k]

    def spelling(k: int) -> Array:
        return text(k) if cells.separator else np.vectorize(str, [object])(text(k))

    numbers = _numbers(cells, text, places, marks)
    columns = {k: numbers[k] if k in numbers else spelling(k) for k in range(len(cells.columns))}
    for k in cells.nominal:  # a declared category stays one, even if it looks like a number
        columns[k] = pd.Categorical(columns[k])
    return pd.DataFrame(columns, cells.row_numbers).set_axis(cells.columns, axis=1)


def _numbers(
    cells: Cells, text: Callable[[int], Array], places: Places, marks: DecimalMarks
) -> dict[int, Array]:
    """By position, the columns that are no text."""
    names = column_names(cells.columns)
    wanted = sorted(set(range(len(names))) - {*places.verbatim, *cells.nominal, *cells.strings})
    parsed = PlainColumns(cells.text, wanted) if isinstance(cells.text, Packed) else None
    numbers: dict[int, Array] = {}
    spelt: dict[int, _Spelt | _Parsed] = {}

    def survey(k: int) -> None:
        if parsed and k in parsed.numbers and (examples := parsed.examples(k)) is not None:
            spelt[k] = _Parsed(parsed.numbers[k], examples)
            marks.note(names[k], map(readings, examples))
            return
        column = _Spelt.of(text(k))
        if k in (places.numbers or ()) or column.holds_numbers():
            spelt[k] = column
            marks.note(names[k], column.readings)

    for k in wanted:
        if parsed and k in parsed.numbers:
            plain = None if k in parsed.gapped else parsed.numbers[k]
        else:
            plain = _plain(text(k))
        if plain is not None:
            numbers[k] = plain
        else:
            survey(k)
    pointed = [k for k, plain in numbers.items() if plain.dtype.kind == "f"]
    if marks.doubts_points:
        for k in pointed:
            del numbers[k]
            survey(k)
    elif not marks.has_plain_fractions:
        marks.has_plain_fractions = any("." in "".join(text(k)) for k in pointed)
    for k, column in sorted(spelt.items()):  # only now are all of the batch's marks known
        if places.numbers is not None and k not in places.numbers:
            continue
        if isinstance(column, _Spelt):
            numbers[k] = _read(column, names[k], cells.row_numbers, marks)
        elif column.is_read_rightly(names[k], marks):
            numbers[k] = column.numbers
        else:
            numbers[k] = _read(_Spelt.of(text(k)), names[k], cells.row_numbers, marks)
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
