"""A table's column as features. Here are numbers and categories; see also `dates` and `texts`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.preparation.cells import category_of, fold, in_seconds, to_numbers, to_words
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed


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

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array(self.encode(cells, rows))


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
            progress.notice(f"Column {self.name!r}: missing values are filled with {self.fill:g}.")
        return np.column_stack([numbers, missing]) if self.marks_others else numbers[:, None]

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        if not self.categories:
            return super().encode_sparsely(cells, rows)
        features = self._features_set(cells)
        known = np.flatnonzero(features >= 0)
        shape = (len(features), len(self.categories) + self.marks_others)
        return csr_array((np.ones(len(known)), (known, features[known])), shape)

    def _features_set(self, cells: Any) -> Integers:
        """For each cell, the one that is 1; or -1."""
        words, positions = to_words(cells)
        found = np.array([self.position_of(word) for word in words], np.int64)
        if self.marks_others:
            found[found < 0] = len(self.categories)
        if (found < 0).any():
            new = listed(word or "(missing)" for word in words[found < 0])
            progress.notice(f"Column {self.name!r}: {new} not seen in training, so ignored.")
        return found[positions]
