"""What every column type must say about itself, and what it is fitted on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from types import NoneType
from typing import Any, ClassVar, Self

import numpy as np

from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix
from suresvm.runtime.lazy import cached_property
from suresvm.tables.cells import (
    MISSING_WORDS,
    filled_words,
    in_seconds,
    number_of,
    spell,
    to_numbers,
)

# A frame would change what some others mean: a duration, for one, becomes seconds.
PLAIN_TYPES = frozenset([str, int, float, bool, NoneType, np.str_, np.int64, np.float64, np.bool_])

_WORDS_JUDGED = 2000
FEWEST_MISSING, _BY_CHANCE = 3, 0.01


class Cell(IntEnum):
    """What a column makes of a cell that is no number."""

    KNOWN = 0
    MISSING = 1
    UNSEEN = 2
    """A category that has no feature of its own."""
    NO_KNOWN_WORD = 3


class UnusableColumnError(Exception):
    """A column is of this type, but gives no feature. The message completes "Column x ..."."""


class MissingIndicators:
    """Decides which of one table's columns get a feature that marks their missing values."""

    def __init__(self, labels: Integers | None) -> None:
        self._labels = labels
        self._marked: set[bytes] = set()

    def is_informative(self, missing: Mask) -> bool:
        """Whether it says something of the label that an earlier column's does not repeat.

        Without labels, any may.
        """
        pattern = np.packbits(missing).tobytes()
        if min(missing.sum(), (~missing).sum()) < FEWEST_MISSING or pattern in self._marked:
            return False
        if self._labels is not None and _chance_of(missing, self._labels) > _BY_CHANCE:
            return False
        self._marked.add(pattern)
        return True


def _chance_of(missing: Mask, labels: Integers) -> float:
    """The p-value of the G-test that missing values fall alike in all classes."""
    from scipy.special import chdtrc, rel_entr

    counts = np.array([np.bincount(labels, missing), np.bincount(labels, ~missing)])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(labels)
    return float(chdtrc(max(counts.shape[1] - 1, 1), 2 * rel_entr(counts, expected).sum()))


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column of the training table, with the options that bear on it."""

    name: str
    cells: Any
    """A pandas series."""
    enrich: bool
    day_first: bool | None
    indicators: MissingIndicators
    decimal: str | None = None
    text_model: str | None = None

    @property
    def has_numeric_dtype(self) -> bool:
        return self.cells.dtype.kind in "biuf"

    @cached_property
    def numbers(self) -> tuple[Floats, Mask]:
        """NaN where a cell holds none; and which cells hold a word instead."""
        return to_numbers(self.cells)

    @cached_property
    def words(self) -> tuple[Array, Integers]:
        return filled_words(self.cells)

    @property
    def sample(self) -> tuple[Array, Integers]:
        """Enough of `words` to show what they are."""
        words, counts = self.words
        step = len(words) // _WORDS_JUDGED + 1
        return words[::step], counts[::step]

    def error_at_first(self, is_bad: Mask, complaint: str) -> ValueError:
        row, cell = self.cells.index[is_bad.argmax()], np.asarray(self.cells, object)[is_bad][0]
        return ValueError(f"Row {row}, column {self.name!r}: {cell!r:.60} {complaint}")


@dataclass(frozen=True)
class Column(ABC):
    """A fitted column. A model file holds its fields, and checks them by their annotations."""

    type_name: ClassVar[str]
    """As users give it in `column_types`."""
    holds_numbers: ClassVar[bool] = False
    """If not, its cells must reach it as they are spelt."""
    needs_scaling: ClassVar[bool] = True
    is_sparse: ClassVar[bool] = False
    """Whether its features are too many for a dense matrix."""
    may_be_unique: ClassVar[bool] = False
    """Whether every row may have a value of its own. Such a type is also tried on a column that
    looks like an identifier; but without `enrich`, only on one that is of no use otherwise."""
    unrecognised: ClassVar[Cell] = Cell.MISSING
    """What the input checks count a cell as, if the column does not recognise it."""

    name: str

    @classmethod
    @abstractmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        """Fitted, if the cells look like this type."""

    @classmethod
    @abstractmethod
    def fit(cls, raw: RawColumn) -> Self:
        """For a column that the user says is of this type."""

    @property
    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def role(self) -> str:
        """What it holds, for users."""

    @abstractmethod
    def recognises(self, word: str) -> bool:
        """Whether a cell with this text is of use to it."""

    @abstractmethod
    def encode(self, cells: Any, rows: Any) -> Floats:
        """Cells x features. `rows` names the rows in messages."""

    def numbers_in(self, cells: Any) -> tuple[Floats, Mask]:
        """If it `holds_numbers`: NaN where a cell has none; and which cells hold a word instead."""
        return to_numbers(in_seconds(cells))

    def number_in(self, value: Any) -> float:
        """Likewise, for one value of the `PLAIN_TYPES`."""
        return number_of(spell(value))

    def judge(self, word: str) -> Cell:
        if word.casefold() in MISSING_WORDS:
            return Cell.MISSING
        return Cell.KNOWN if self.recognises(word) else self.unrecognised

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array(self.encode(cells, rows))

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """What `encode` gives, for the values of a few records."""
        import pandas as pd

        return self.encode(pd.Series(values, name=self.name), range(len(values))).tolist()
