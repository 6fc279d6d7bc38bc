"""Numbers as people write them: decimal commas, thousands marks, per cent and currency signs."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from suresvm.arrays import Array, Integers
from suresvm.preparation.cells import MISSING_WORDS, is_text, to_words
from suresvm.runtime import progress

_DECORATED = re.compile(
    r"([-+]?)[$€£¥]? ?([-+]?)([\d.,' ]*\d[.,]?)([eE][-+]?\d+)? ?(%|[$€£¥])?", re.A
)
_PLAIN = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}((,\d\d)*[{group}' ]\d{{3}})+)(\{mark}\d*)?")
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\xa0\u202f\u2009", "--'   ")
# As numbers these would lose something: a leading zero, or digits that a float cannot hold.
_CODE = re.compile(r"(?:^|\n) *(?:0\d+|\d{19,}) *(?:\n|$)|_")


class Readings(NamedTuple):
    """A word's value if the decimal mark is a point, and if it is a comma; None if it has none."""

    point: float | None
    comma: float | None


@lru_cache(4096)
def readings(word: str) -> Readings:
    word = word.translate(_TYPOGRAPHY).strip()
    if word.startswith("(") and word.endswith(")"):  # an accountant's minus
        word = "-" + word[1:-1]
    if word.endswith("-"):  # and a bookkeeping program's
        word = "-" + word[:-1]
    if word.lower().lstrip("+-") in ("inf", "infinity"):
        return Readings(float(word.lstrip("+-")), float(word.lstrip("+-")))
    match = _DECORATED.fullmatch(word)
    if not match or (match[1] and match[2]):
        return Readings(None, None)
    sign, digits, exponent = match[1] + match[2], match[3], match[4] or ""
    values = []
    for mark, pattern in _PLAIN.items():
        bare = re.sub(rf"[^\d{mark}]", "", digits).replace(mark, ".")
        fits = pattern.fullmatch(digits) and not (exponent and len(bare) < len(digits))
        values.append(
            float(sign + bare + exponent) / (100 if match[5] == "%" else 1) if fits else None
        )
    return Readings(*values)


def is_number(word: str) -> bool:
    return readings(word) != (None, None)


class NumberReader:
    """Converts a file's columns, batch by batch.

    "1,5" and "1.5" can each mean one thing only. "1,234" follows such cells of its own column,
    else those of the whole file. With none of them it is an error, unless the separator settles it.
    """

    def __init__(self, decimal: str | None, separator: str) -> None:
        self._decimal = decimal
        self._separator = separator
        self._marks: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def convert(
        self, cells: Array, rows: Integers, names: list[str], verbatim: Collection[int]
    ) -> list[Array]:
        """Text cells (rows x columns) as one array a column: numbers where that loses nothing."""
        columns = {k: cells[:, k] for k in range(cells.shape[1])}
        plain = {k: _plain(column) for k, column in columns.items() if k not in verbatim}
        hard = {k: self._survey(k, columns[k]) for k, numbers in plain.items() if numbers is None}
        has_commas = any(marks for marks in self._marks.values()) or self._decimal == ","
        if self._decimal != "." and (has_commas or self._separator == ";"):
            for k, numbers in plain.items():
                if numbers is not None and numbers.dtype.kind == "f":  # its points may be thousands
                    hard[k] = self._survey(k, columns[k])
        for k, numbers in plain.items():
            if k not in hard and numbers is not None:
                columns[k] = numbers
            elif survey := hard[k]:
                words, positions = survey
                where = rows[np.unique(positions, return_index=True)[1]]
                values = [
                    self._value(w, k, names[k], at) for w, at in zip(words, where, strict=True)
                ]
                has_words = any(isinstance(value, str) for value in values)
                columns[k] = np.array(values, object if has_words else np.float64)[positions]
        return list(columns.values())

    def _survey(self, column: int, cells: Array) -> tuple[Array, Integers] | None:
        """Note the column's decimal marks. None if it is text, and so is left as it is."""
        words, positions = to_words(cells)
        found = [readings(word) for word in words]
        counts = np.bincount(positions)
        numeric = np.array([reading != (None, None) for reading in found])
        blank = np.array([word.casefold() in MISSING_WORDS for word in words])
        if not numeric.any() or is_text(counts[numeric].sum(), counts[~numeric & ~blank].sum()):
            return None
        if _CODE.search("\n".join(words[numeric])):
            return None
        self._marks[column].update(
            "." if comma is None else ","
            for point, comma in found
            if (point is None) != (comma is None)
        )
        return words, positions

    def _value(self, word: str, column: int, name: str, row: int) -> float | str:
        point, comma = readings(word)
        if point is None or comma is None or point == comma:
            if point is None and comma is None:
                return np.nan if word.casefold() in MISSING_WORDS else word
            return point if point is not None else comma or 0.0
        marks = self._marks[column] or sum(self._marks.values(), Counter())
        mark = self._decimal or (next(iter(marks)) if len(marks) == 1 else None)
        if mark is None and not marks and self._separator != ";" and "," not in word:
            mark = "."
        if mark is None and not marks and self._separator == ",":
            progress.notice(f"Column {name!r}: commas are read as thousands marks (see --decimal).")
            mark = "."
        if mark is None:
            raise ValueError(
                f"Row {row}, column {name!r}: {word!r} is ambiguous; it may be {point:g} or "
                f"{comma:g}. Name the decimal mark with --decimal . or --decimal ,"
            )
        return point if mark == "." else comma


def _plain(cells: Array) -> Array | None:
    """The column as Python itself reads numbers, if all of it is such."""
    for kind in (np.int64, np.float64):
        try:
            numbers = cells.astype(kind)
        except (ValueError, OverflowError):
            continue
        return None if _CODE.search("\n".join(set(cells))) else numbers
    return None
