"""What a table's cell means: a number, a word, or nothing."""

import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np

from suresvm.runtime.arrays import Array, Floats, Mask

MISSING_WORDS = frozenset(
    ["", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>", "missing"]
)
"""Ways to write "no value" in a column of numbers."""
ERROR_WORDS = frozenset(["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"])
"""What a spreadsheet shows for a formula that failed."""


def fold(text: object) -> str:
    """A name or word without the differences that people do not mean: case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def is_typo(n_rows: int, n_usual: int) -> bool:
    """Whether a spelling is too rare to learn from, beside the usual one."""
    return n_rows < 5 and 10 * n_rows <= n_usual


def spell(value: Any) -> str:
    """A cell as text: empty if missing, and 3 whether it came as 3, 3.0 or "3"."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        return f"{value:f}"  # and not 0E-8
    return unicodedata.normalize("NFC", str(value)).strip()


def to_words(column: Any) -> tuple[Array, Array]:
    """A column's distinct spellings, and each cell's position among them."""
    import pandas as pd

    cells = column if hasattr(column, "dtype") else np.asarray(column, dtype=object)
    try:
        positions, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):
        raise _refusal_of_nesting(column) from None
    if cells.dtype == object and any(type(own) is not str and own in (0, 1) for own in values):
        # True equals 1, but is spelt otherwise.
        positions, values = pd.factorize(np.array(list(map(spell, cells)), object))
    if np.asarray(values[:0]).dtype.kind == "f" and values.dtype.kind not in "iu":
        values = np.asarray(values)  # as Python's float, a float32 0.1 is 0.10000000149
    # A missing cell has position -1: the last word.
    words, merged = np.unique(np.array([*map(spell, values), ""], object), return_inverse=True)
    used, positions = np.unique(merged[positions], return_inverse=True)
    return words[used], positions


def raw_spellings(column: Any) -> tuple[str, ...]:
    """The distinct strings of a frame's column, spaces and all."""
    return tuple(sorted(cell for cell in column.unique() if isinstance(cell, str)))


def filled_words(column: Any) -> tuple[Array, Array]:
    """The distinct spellings, but for the missing ones, and how many cells have each."""
    words, positions = to_words(column)
    is_filled = np.array([word.casefold() not in MISSING_WORDS for word in words])
    return words[is_filled], np.bincount(positions)[is_filled]


def _refusal_of_nesting(column: Any) -> ValueError:
    name, where = getattr(column, "name", "of the labels"), ""
    if hasattr(column, "items"):
        rows = (row for row, cell in column.items() if not isinstance(cell, Hashable))
        where = next((f", as in row {row}" for row in rows), "")
    return ValueError(f"Column {name!r} holds lists or records{where}. Give each value a column.")


def to_numbers(column: Any) -> tuple[Floats, Mask]:
    """A column's numbers, NaN where there is none; and which cells hold a word instead."""
    if column.dtype.kind in "biuf":
        if not isinstance(column, np.ndarray):
            column = column.to_numpy(float, na_value=np.nan)
        return column.astype(np.float64), np.zeros(len(column), bool)
    words, positions = to_words(column)
    numbers = np.array([number_of(word) for word in words], np.float64)
    is_missing = np.array([word.casefold() in MISSING_WORDS for word in words], bool)
    is_word = np.isnan(numbers) & ~is_missing
    return numbers[positions], is_word[positions]


def in_seconds(column: Any) -> Any:
    """A frame's column of durations as numbers; any other as it is."""
    return column.dt.total_seconds() if column.dtype.kind == "m" else column


def is_text(n_numbers: int, n_words: int) -> bool:
    """Whether a column with so many of each holds categories, and not numbers with a typo."""
    return bool(n_words > max(0.2 * n_numbers, 1) or (n_words and n_numbers < 2))


def category_of(word: str) -> str:
    """Spellings that one reader keeps and another changes (NA and nothing, 07 and 7.0) are one."""
    if word.casefold() in MISSING_WORDS:
        return ""
    if word.isdecimal():
        return word.lstrip("0") or "0"
    is_decimal = "." in word and word.lstrip("+-").replace(".", "", 1).isdecimal()
    return spell(float(word)) if is_decimal else " ".join(word.split())


def number_of(word: str) -> float:
    """NaN if it is none."""
    try:
        return np.nan if "_" in word else float(word)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(word.casefold(), np.nan)
