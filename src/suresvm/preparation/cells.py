"""What a table's cell means: a number, a word, or nothing."""

import unicodedata
from typing import Any

import numpy as np

from suresvm.arrays import Array, Floats, Mask

MISSING_WORDS = frozenset(
    ["", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>", "missing"]
)
"""Ways to write "no value" in a column of numbers."""


def fold(text: object) -> str:
    """A name or word without the differences that people do not mean: case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def spell(value: Any) -> str:
    """A cell as text: empty if missing, and 3 whether it came as 3, 3.0 or "3"."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    return unicodedata.normalize("NFC", str(value)).strip()


def to_words(column: Any) -> tuple[Array, Array]:
    """A column's distinct spellings, and each cell's position among them."""
    import pandas as pd

    positions, values = pd.factorize(np.asarray(column, dtype=object))
    # A missing cell has position -1: the last word.
    words, merged = np.unique(np.array([*map(spell, values), ""], object), return_inverse=True)
    used, positions = np.unique(merged[positions], return_inverse=True)
    return words[used], positions


def to_numbers(column: Any) -> tuple[Floats, Mask]:
    """A column's numbers, NaN where there is none; and which cells hold a word instead."""
    if column.dtype.kind in "biuf":
        numbers = (
            column if isinstance(column, np.ndarray) else column.to_numpy(float, na_value=np.nan)
        )
        return numbers.astype(np.float64), np.zeros(len(numbers), bool)
    words, positions = to_words(column)
    numbers = np.array([_number(word) for word in words], np.float64)
    is_word = np.isnan(numbers) & [word.casefold() not in MISSING_WORDS for word in words]
    return numbers[positions], is_word[positions]


def _number(word: str) -> float:
    try:
        return np.nan if "_" in word else float(word)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(word.casefold(), np.nan)
