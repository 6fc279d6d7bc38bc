"""A column of strings as 0/1 features.

Standard operators can look a string up, but cannot trim it, and fold its case only by the system's
locale. So the graph lists each category's likely spellings, and `Column` says what they mean.
"""

import unicodedata

import numpy as np

from suresvm.preparation.cells import MISSING_WORDS
from suresvm.preparation.columns import Column
from suresvm.storage.onnx.graph import ML_DOMAIN
from suresvm.storage.onnx.tensor import Tensor

_MOST_ZEROS = 8  # before a whole number, or after a decimal one


def one_hot(column: Column, cells: Tensor) -> Tensor:
    """Rows x features, from rows x 1."""
    words = {"NaN", *MISSING_WORDS, *column.categories}
    spellings = sorted({spelling for word in words for spelling in _spellings(word)})
    positions = {word: at for word in spellings if (at := column.position_of(word)) >= 0}
    found = cells.apply(
        "LabelEncoder",
        gives=np.int64,
        domain=ML_DOMAIN,
        keys_strings=list(positions),
        values_int64s=list(positions.values()),
        default_int64=len(column.categories),  # the feature for the others, if there is one
    )
    return found.equals(np.arange(len(column.feature_names))).astype(np.float64)


def _spellings(word: str) -> set[str]:
    forms = {word, word.lower(), word.upper(), word.title(), word.capitalize()}
    forms |= {unicodedata.normalize("NFD", word), *_with_zeros(word)}
    return {spaced for form in forms for spaced in (form, f" {form}", f"{form} ", f" {form} ")}


def _with_zeros(word: str) -> list[str]:
    """Training keeps 007 as 7, and 1.50 as 1.5."""
    whole, point, decimals = word.removeprefix("-").partition(".")
    if not (whole + decimals).isdecimal():
        return []
    runs = ["0" * count for count in range(1, _MOST_ZEROS + 1)]
    if point:
        return [word + zeros for zeros in runs]
    return [form for zeros in runs for form in (zeros + word, f"{word}.{zeros}")]
