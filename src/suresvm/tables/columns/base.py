"""A table's column as features. Here are numbers and categories; see also `dates` and `texts`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from types import NoneType
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.cells import (
    MISSING_WORDS,
    category_of,
    fold,
    in_seconds,
    number_of,
    spell,
    to_numbers,
    to_words,
)

# A frame would change what some others mean: a duration, for one, becomes seconds.
PLAIN_TYPES = frozenset([str, int, float, bool, NoneType, np.str_, np.int64, np.float64, np.bool_])


class Cell(IntEnum):
    """What a column makes of a cell that is no number."""

    KNOWN = 0
    MISSING = 1
    UNSEEN = 2
    """A category that has no feature of its own."""
    NO_KNOWN_WORD = 3


@dataclass(frozen=True)
class BaseColumn(ABC):
    name: str

    @property
    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def role(self) -> str:
        """What it holds, for users."""

    @property
    def holds_numbers(self) -> bool:
        """If not, its cells must reach it as they are spelt."""
        return False

    @property
    def needs_scaling(self) -> bool:
        return False

    @abstractmethod
    def encode(self, cells: Any, rows: Any) -> Floats:
        """Cells x features. `rows` names the rows in messages."""

    @abstractmethod
    def judge(self, word: str) -> Cell:
        """For a column that does not hold numbers."""

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array(self.encode(cells, rows))

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """What `encode` gives, for the values of a few records."""
        import pandas as pd

        return self.encode(pd.Series(values, name=self.name), range(len(values))).tolist()


@dataclass(frozen=True)
class Column(BaseColumn):
    categories: tuple[str, ...] = ()
    """One 0/1 feature each. Empty for a column of numbers."""
    fill: float | None = None
    """What stands for a missing number; None makes one an error."""
    marks_others: bool = False
    """Whether one more 0/1 feature marks any other category, or a missing number."""

    @property
    def feature_names(self) -> list[str]:
        if self.categories:
            words = [*self.categories, "(other)"] if self.marks_others else self.categories
            return [f"{self.name}={word}" for word in words]
        return [self.name, f"{self.name}=(missing)"] if self.marks_others else [self.name]

    @property
    def role(self) -> str:
        if self.categories:
            words = listed(word or "(missing)" for word in self.categories)
            return f"categories {words}" + ("; rare ones pooled" if self.marks_others else "")
        return "numbers, and whether missing" if self.marks_others else "numbers"

    @property
    def holds_numbers(self) -> bool:
        return not self.categories

    @property
    def needs_scaling(self) -> bool:
        return not self.categories

    def position_of(self, word: str) -> int:
        """Among the categories, or -1. Its own spelling comes first, since AA and Aa may differ.

        Single quotes are forgiven like case: a file with few of them does not show what they are.
        """
        exact, alike = self._positions
        for name in (" ".join(word.split()), category_of(word)):
            if (position := exact.get(name, alike.get(fold(name).strip("'")))) is not None:
                return position
        return -1

    def judge(self, word: str) -> Cell:
        if word.casefold() in MISSING_WORDS:
            return Cell.MISSING
        return Cell.UNSEEN if self.position_of(word) < 0 else Cell.KNOWN

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        exact = {category: k for k, category in enumerate(self.categories)}
        return exact, {fold(category).strip("'"): k for category, k in exact.items()}

    def encode(self, cells: Any, rows: Any) -> Floats:
        if self.categories:
            features = np.arange(len(self.categories) + self.marks_others)
            return np.asarray(self._features_set(cells)[:, None] == features, float)
        numbers, is_word = to_numbers(in_seconds(cells))
        missing = np.isnan(numbers)
        bad = is_word | np.isinf(numbers) | (missing & (self.fill is None))
        if bad.any():
            at = int(bad.argmax())
            value = np.asarray(cells, dtype=object)[at]
            cause = (
                f"{value!r} is not a number"
                if is_word[at]
                else "the value is " + ("missing (NaN)" if missing[at] else "infinite")
            )
            raise ValueError(f"Row {rows[at]}, column {self.name!r}: {cause}.")
        if missing.any():
            numbers[missing] = self.fill
            self._report_filling()
        return np.column_stack([numbers, missing]) if self.marks_others else numbers[:, None]

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        if not self.categories:
            return super().encode_sparsely(cells, rows)
        features = self._features_set(cells)
        known = np.flatnonzero(features >= 0)
        shape = (len(features), len(self.categories) + self.marks_others)
        return csr_array((np.ones(len(known)), (known, features[known])), shape)

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """Without arrays, which take ten times as long. Faults are left for `encode` to name."""
        if not PLAIN_TYPES.issuperset(map(type, values)):
            return super().encode_values(values)
        words = [spell(value) for value in values]
        if self.categories:
            return [self._indicators(feature) for feature in self._features_of_words(words)]
        encoded = []
        for word in words:
            if math.isfinite(number := number_of(word)):
                encoded.append([number, 0.0] if self.marks_others else [number])
            elif self.fill is not None and word.casefold() in MISSING_WORDS:
                encoded.append([self.fill, 1.0] if self.marks_others else [self.fill])
                self._report_filling()
            else:
                return super().encode_values(values)
        return encoded

    def _report_filling(self) -> None:
        progress.notice(f"Column {self.name!r}: missing values are filled with {self.fill:g}.")

    def _indicators(self, feature_set: int) -> list[float]:
        indicators = [0.0] * (len(self.categories) + self.marks_others)
        if feature_set >= 0:
            indicators[feature_set] = 1.0
        return indicators

    def _features_set(self, cells: Any) -> Integers:
        """For each cell, the one that is 1; or -1."""
        words, positions = to_words(cells)
        return np.array(self._features_of_words(words), np.int64)[positions]

    def _features_of_words(self, words: Iterable[str]) -> list[int]:
        features, new = [], set()
        for word in words:
            feature = self.position_of(word)
            if feature < 0 and self.marks_others:
                feature = len(self.categories)
            elif feature < 0:
                new.add(word)
            features.append(feature)
        if new:
            shown = listed(word or "(missing)" for word in sorted(new))
            progress.notice(f"Column {self.name!r}: {shown} not seen in training, so ignored.")
        return features
