"""A column of numbers. Missing ones are imputed by the median."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Mask
from suresvm.tables.cells import MISSING_WORDS, in_seconds, number_of, spell, to_numbers
from suresvm.tables.columns.base import PLAIN_TYPES, Column, RawColumn, UnusableColumnError

_FEWEST_COUNTED, _BY_CHANCE = 30, 1e-4
_MOST_COPIES = 20  # of each row, in the mean


@dataclass(frozen=True)
class NumberColumn(Column):
    type_name = "numeric"
    holds_numbers = True

    fill: float | None = None
    """What stands for a missing number; None makes one an error."""
    marks_missing: bool = False
    """Whether one more 0/1 feature marks a missing number."""

    @classmethod
    def detect(cls, raw: RawColumn) -> Self:
        numbers, is_word = raw.numbers
        if is_word.any():
            advice = "Correct it, or name the column as categorical (--categorical)."
            raise raw.error_at_first(is_word, f"is not a number. {advice}")
        if np.isnan(numbers).all():
            raise UnusableColumnError("is empty")
        marks_missing = raw.enrich and raw.indicators.is_informative(np.isnan(numbers))
        if marks_missing:
            progress.detail(f"Column {raw.name!r}: whether a value is missing is a feature too.")
        return cls(raw.name, _median(numbers), marks_missing)

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        return cls(raw.name, _median(to_numbers(in_seconds(raw.cells))[0]))

    @property
    def feature_names(self) -> list[str]:
        return [self.name, f"{self.name}=(missing)"] if self.marks_missing else [self.name]

    @property
    def role(self) -> str:
        return "numbers, and whether missing" if self.marks_missing else "numbers"

    def recognises(self, word: str) -> bool:
        return not math.isnan(number_of(word))

    def encode(self, cells: Any, rows: Any) -> Floats:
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
        return np.column_stack([numbers, missing]) if self.marks_missing else numbers[:, None]

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """Without arrays, which take ten times as long. Faults are left for `encode` to name."""
        if not PLAIN_TYPES.issuperset(map(type, values)):
            return super().encode_values(values)
        encoded = []
        for word in map(spell, values):
            if math.isfinite(number := number_of(word)):
                encoded.append([number, 0.0] if self.marks_missing else [number])
            elif self.fill is not None and word.casefold() in MISSING_WORDS:
                encoded.append([self.fill, 1.0] if self.marks_missing else [self.fill])
                self._report_filling()
            else:
                return super().encode_values(values)
        return encoded

    def _report_filling(self) -> None:
        progress.detail(f"Column {self.name!r}: missing values are filled with {self.fill:g}.")


def _median(numbers: Floats) -> float:
    finite = numbers[np.isfinite(numbers)]
    return float(np.median(finite)) if len(finite) else 0.0


def counts_rows(numbers: Floats, is_original: Callable[[], Mask]) -> bool:
    """Whole numbers that all differ, though measurements that lie so densely would repeat.

    A row that was copied whole does not count, nor do a few slips in a plain count.
    """
    is_present = np.abs(numbers) < 2**53
    if (numbers[is_present] % 1).any():
        return False
    n_rows, distinct = np.count_nonzero(is_present), np.unique(numbers[is_present])
    if len(distinct) < _FEWEST_COUNTED:
        return False
    has_slips = len(distinct) >= 0.98 * n_rows and np.ptp(distinct) < 2 * n_rows
    if len(distinct) < n_rows / _MOST_COPIES:
        return False
    if len(distinct) < n_rows and not has_slips and len(distinct) < is_original()[is_present].sum():
        return False
    numbers, gaps = distinct, np.diff(distinct).astype(np.int64)
    gaps //= np.gcd.reduce(gaps)
    # The birthday bound: values are likeliest to differ if they are uniform over their range.
    log_chance = np.log1p(-np.arange(len(numbers)) / (gaps.sum() + 1)).sum()
    # For runs that lie far apart: two measurements tie at least half as often as they are adjacent.
    log_chance_in_runs = (gaps == 1).sum() * math.log(2 / 3)
    return bool(min(log_chance, log_chance_in_runs) < math.log(_BY_CHANCE))
