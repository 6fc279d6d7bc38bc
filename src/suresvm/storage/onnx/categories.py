"""A column of strings as 0/1 features.

Standard operators can look a string up, but cannot trim it, and fold its case only by the system's
locale. So the graph lists each category's likely spellings, and `Column` says what they mean.
"""

import unicodedata

import numpy as np

from suresvm.preparation.cells import MISSING_WORDS
from suresvm.preparation.columns import Cell, Column
from suresvm.storage.onnx.graph import ML_DOMAIN
from suresvm.storage.onnx.tensor import Tensor

_MOST_ZEROS = 8  # before a whole number, or after a decimal one


def one_hot(column: Column, cells: Tensor) -> Tensor:
    """Rows x features, from rows x 1."""
    positions = {word: at for word in _known(column) if (at := column.position_of(word)) >= 0}
    found = _looked_up(cells, positions, len(column.categories))  # the others' feature, if any
    return found.equals(np.arange(len(column.feature_names))).astype(np.float64)


def judged(column: Column, cells: Tensor) -> Tensor:
    """Each one's `Cell`."""
    verdicts = {word: int(column.judge(word.strip())) for word in _known(column)}
    return _looked_up(cells, verdicts, int(Cell.UNSEEN))


def _looked_up(cells: Tensor, values: dict[str, int], default: int) -> Tensor:
    return cells.apply(
        "LabelEncoder",
        gives=np.int64,
        domain=ML_DOMAIN,
        keys_strings=list(values),
        values_int64s=list(values.values()),
        default_int64=default,
    )


def _known(column: Column) -> list[str]:
    words = {"NaN", *MISSING_WORDS, *column.categories}
    return sorted({spelling for word in words for spelling in _spellings(word)})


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
