"""A column of numbers. Missing ones are imputed by the median."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.runtime.wording import listed
from suresvm.tables.cells import (
    MISSING_WORDS,
    fold,
    in_seconds,
    number_of,
    spell,
    to_numbers,
    to_words,
)
from suresvm.tables.columns.base import PLAIN_TYPES, Column, RawColumn, UnusableColumnError
from suresvm.tables.columns.categories import MANY_CATEGORIES
from suresvm.tables.numerals import is_number, readings, split_unit
from suresvm.tables.units import Amounts, order_tells_more

_FEWEST_COUNTED, _BY_CHANCE = 30, 1e-4
_MOST_COPIES = 20  # of each row, in the mean


@dataclass(frozen=True)
class NumberColumn(Column):
    type_name = "numeric"
    holds_numbers = True

    fill: float | None = None
    """What a missing number is imputed as; None makes one an error."""
    marks_missing: bool = False
    """Whether one more 0/1 feature marks a missing number."""
    unit: str = ""
    """Such as "$#" or "#kg", or "#" for none, if its training cells were text."""
    decimal: str | None = None
    """The mark in a text such as 1,234. None makes that an error."""
    notes: tuple[str, ...] = ()
    """Folded words that stand for a missing number."""

    @classmethod
    def detect(cls, raw: RawColumn) -> Self:
        return cls(raw.name, decimal=raw.decimal).fitted_on(raw)

    @classmethod
    def with_unit(cls, raw: RawColumn, labels: Integers | None) -> Self | None:
        """If the cells are numbers that only people write so, such as "1,5" or "12 kg"."""
        if raw.cells.dtype.name == "category" or (amounts := _amounts_in(raw)) is None:
            return None
        if not (raw.enrich or len(amounts.found) > MANY_CATEGORIES):
            return None
        if not amounts.is_plain:
            numbers = cls(raw.name, unit=amounts.unit, decimal=".").numbers_in(raw.cells)[0]
            if labels is None or not order_tells_more(numbers, labels):
                return None
        return cls._of_amounts(raw, amounts).fitted_on(raw)

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        amounts = _amounts_in(raw)
        column = cls._of_amounts(raw, amounts) if amounts else cls(raw.name, decimal=raw.decimal)
        return replace(column, fill=_median(column.numbers_in(raw.cells)[0]))

    @classmethod
    def _of_amounts(cls, raw: RawColumn, amounts: Amounts) -> Self:
        shown = amounts.decimal_marks
        decimal = shown.pop() if len(shown) == 1 else raw.decimal
        if not (decimal or shown or all(point == comma for point, comma in amounts.found)):
            decimal = "."
            progress.notice(
                f"Column {raw.name!r}: a point is read as the decimal mark, and commas as "
                "thousands marks (see --decimal)."
            )
        if amounts.notes:
            progress.notice(f"Column {raw.name!r}: {listed(amounts.notes)} counts as missing.")
        return cls(raw.name, unit=amounts.unit, decimal=decimal, notes=amounts.notes)

    def fitted_on(self, raw: RawColumn) -> Self:
        numbers, is_word = self.numbers_in(raw.cells) if self.unit else raw.numbers
        if is_word.any():
            advice = "Correct it, or name the column as categorical (--categorical)."
            raise raw.error_at_first(is_word, f"is not {self._a_number}. {advice}")
        if np.isnan(numbers).all():
            raise UnusableColumnError("is empty")
        marks_missing = raw.enrich and raw.indicators.is_informative(np.isnan(numbers))
        if marks_missing:
            progress.detail(f"Column {raw.name!r}: whether a value is missing is a feature too.")
        return replace(self, fill=_median(numbers), marks_missing=marks_missing)

    @property
    def _a_number(self) -> str:
        return f"a number in {self.unit.strip('#')!r}" if len(self.unit) > 1 else "a number"

    def numbers_in(self, cells: Any) -> tuple[Floats, Mask]:
        numbers, is_word = to_numbers(cells := in_seconds(cells))
        if cells.dtype.kind in "biuf" or not (self.unit or is_word.any()):
            return numbers, is_word
        values = np.asarray(cells, object)
        is_spelt = np.array([isinstance(value, str) for value in values], bool)
        words, positions = to_words(values[is_spelt])
        numbers[is_spelt] = np.array(list(map(self.number_in, words)), float)[positions]
        is_note = np.array([fold(word) in self.notes for word in words], bool)
        is_word[is_spelt] &= ~is_note[positions]
        return numbers, is_word & np.isnan(numbers)

    def number_in(self, value: Any) -> float:
        number = number_of(word := spell(value))
        if not isinstance(value, str) or not (self.unit or math.isnan(number)):
            return number
        if (amount := split_unit(word)) is None:
            return number
        if amount[1] not in ("#", self.unit) and (self.unit or not is_number(word)):
            return math.nan
        found = readings(amount[0])
        mark = "." if found.point == found.comma else found.mark or self.decimal
        chosen = {".": found.point, ",": found.comma, None: None}[mark]
        return number if chosen is None else chosen

    @property
    def feature_names(self) -> list[str]:
        return [self.name, f"{self.name}=(missing)"] if self.marks_missing else [self.name]

    @property
    def role(self) -> str:
        numbers = f"numbers in {self.unit.strip('#')!r}" if self.unit.strip("#") else "numbers"
        return f"{numbers}, and whether missing" if self.marks_missing else numbers

    def recognises(self, word: str) -> bool:
        return not math.isnan(self.number_in(word))

    def encode(self, cells: Any, rows: Any) -> Floats:
        numbers, is_word = self.numbers_in(cells)
        missing = np.isnan(numbers)
        bad = is_word | np.isinf(numbers) | (missing & (self.fill is None))
        if bad.any():
            at = int(bad.argmax())
            cause = "the value is missing (NaN)" if missing[at] else "the value is infinite"
            if is_word[at]:
                cause = self._complaint(np.asarray(cells, dtype=object)[at])
            raise ValueError(f"Row {rows[at]}, column {self.name!r}: {cause}.")
        if missing.any():
            numbers[missing] = self.fill
            self._report_imputation()
        return np.column_stack([numbers, missing]) if self.marks_missing else numbers[:, None]

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """Without arrays, which take ten times as long. Faults are left for `encode` to name."""
        if not PLAIN_TYPES.issuperset(map(type, values)):
            return super().encode_values(values)
        encoded = []
        for value in values:
            if math.isfinite(number := self.number_in(value)):
                encoded.append([number, 0.0] if self.marks_missing else [number])
            elif self.fill is not None and spell(value).casefold() in MISSING_WORDS:
                encoded.append([self.fill, 1.0] if self.marks_missing else [self.fill])
                self._report_imputation()
            else:
                return super().encode_values(values)
        return encoded

    def _complaint(self, value: Any) -> str:
        if None not in readings(spell(value)) and self.decimal is None:
            return f"{value!r} is ambiguous. Write it without a comma, or train with --decimal"
        return f"{value!r:.60} is not {self._a_number}"

    def _report_imputation(self) -> None:
        progress.detail(f"Column {self.name!r}: missing values are imputed as {self.fill:g}.")


def _amounts_in(raw: RawColumn) -> Amounts | None:
    if raw.cells.dtype.kind != "O" or not raw.numbers[1].any():
        return None
    # The sample declines most columns cheaply, but may lack a note.
    of_sample = Amounts.among(*raw.sample)
    is_whole = len(raw.sample[0]) == len(raw.words[0])
    return of_sample if is_whole or of_sample is None else Amounts.among(*raw.words)


def _median(numbers: Floats) -> float:
    finite = numbers[np.isfinite(numbers)]
    return float(np.median(finite)) if len(finite) else 0.0


def counts_rows(numbers: Floats, is_original: Callable[[], Mask]) -> bool:
    """Whole numbers that all differ, though measurements that lie so densely would repeat.

    A row that was copied whole does not count, nor do a few typos in a plain count.
    """
    is_present = np.abs(numbers) < 2**53
    if (numbers[is_present] % 1).any():
        return False
    n_rows, distinct = np.count_nonzero(is_present), np.unique(numbers[is_present])
    if len(distinct) < max(_FEWEST_COUNTED, n_rows / _MOST_COPIES):
        return False
    has_typos = len(distinct) >= 0.98 * n_rows and np.ptp(distinct) < 2 * n_rows
    if len(distinct) < n_rows and not has_typos and len(distinct) < is_original()[is_present].sum():
        return False
    steps = np.diff(distinct).astype(np.int64)
    steps //= np.gcd.reduce(steps)
    # The birthday bound: values are likeliest to differ if they are uniform over their range.
    log_chance = np.log1p(-np.arange(len(distinct)) / (steps.sum() + 1)).sum()
    # For runs that lie far apart: two measurements tie at least half as often as they are adjacent.
    log_chance_in_runs = (steps == 1).sum() * math.log(2 / 3)
    return bool(min(log_chance, log_chance_in_runs) < math.log(_BY_CHANCE))
