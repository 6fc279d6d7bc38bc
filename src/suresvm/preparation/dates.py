"""A column of dates or time stamps: their trend, and their place in the year, week and day."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np

from suresvm.preparation.cells import MISSING_WORDS, to_words
from suresvm.preparation.columns import BaseColumn, Cell
from suresvm.preparation.moments import EPOCH, day_and_month, moment_of
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers
from suresvm.runtime.wording import listed

PERIODS = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}
"""In days. On a circle, December lies beside January, and 23:59 beside midnight."""
PARTS = ("trend", *PERIODS, "missing")


@dataclass(frozen=True)
class DateColumn(BaseColumn):
    parts: tuple[str, ...]
    """Some of `PARTS`. A circle is two features, which are 0 for a missing date."""
    day_first: bool | None
    """In a date such as 03/04/2024. None if training did not show it."""
    earliest: float
    median: float
    latest: float
    """In days from 1970. The trend stops at both ends: nothing is known of what lies beyond."""

    def __post_init__(self) -> None:
        is_ordered = self.earliest <= self.median <= self.latest
        if not (self.parts and set(self.parts) <= set(PARTS) and is_ordered):
            raise ValueError(f"The date column {self.name!r} is impossible.")

    @classmethod
    def of(cls, name: str, days: Floats, day_first: bool | None) -> Self:
        """With the parts that vary among these days. Within one turn, a circle adds nothing."""
        days = days[~np.isnan(days)]
        parts = ["trend"]
        for part, period in PERIODS.items():
            if np.ptp(days) >= period and np.ptp(_turns(days, part)) > 0:
                parts.append(part)
        if (np.floor(days) == 0).all():  # times of day
            parts = ["hour"]
        low, median, high = np.quantile(days, [0, 0.5, 1]).tolist()
        return cls(name, tuple(parts), day_first, low, median, high)

    @property
    def feature_names(self) -> list[str]:
        names = []
        for part in self.parts:
            names += [f"{part} cos", f"{part} sin"] if part in PERIODS else [part]
        return [f"{self.name}: {name}" for name in names]

    @property
    def role(self) -> str:
        order = {None: "", True: ", day first", False: ", month first"}[self.day_first]
        return f"dates{order}: {', '.join(self.parts)}".replace("missing", "whether missing")

    @property
    def needs_scaling(self) -> bool:
        return True

    def judge(self, word: str) -> Cell:
        return Cell.KNOWN if moment_of(word, bool(self.day_first)) else Cell.MISSING

    def encode(self, cells: Any, rows: Any) -> Floats:
        days = days_of(self.name, *to_words(cells), rows, self.day_first)
        missing = np.isnan(days)
        days[missing] = self.median
        features = []
        for part in self.parts:
            if part == "trend":
                features.append(days.clip(self.earliest, self.latest))
            elif part == "missing":
                features.append(missing)
            else:
                angles = 2 * np.pi * _turns(days, part)
                features += [np.cos(angles) * ~missing, np.sin(angles) * ~missing]
        # So that the sine of a half turn is 0, and is not scaled up as a feature.
        return np.column_stack(features).round(9)


def _turns(days: Floats, part: str) -> Floats:
    return (days if part == "hour" else np.floor(days)) / PERIODS[part] % 1


def days_of(
    name: str, words: Array, positions: Integers, rows: Any, day_first: bool | None
) -> Floats:
    """Each cell's days from 1970, from the column's distinct words. NaN where it is no date."""
    days = np.full(len(words), np.nan)
    for k, word in enumerate(words):
        if fault := _fault_of_order(word, day_first):
            row = rows[int(np.argmax(positions == k))]
            raise ValueError(f"Row {row}, column {name!r}: {word!r} {fault}")
        if moment := moment_of(word, bool(day_first)):
            days[k] = (moment - EPOCH) / timedelta(days=1)
    if strange := [word for word in words[np.isnan(days)] if word.casefold() not in MISSING_WORDS]:
        progress.notice(
            f"Warning: column {name!r} holds dates, so {listed(strange, 3)} counts as missing."
        )
    return days[positions]


def _fault_of_order(word: str, day_first: bool | None) -> str | None:
    """One date in the wrong order shows that others would be misread."""
    numbers = day_and_month(word)
    if numbers is None or min(numbers) > 12 or min(numbers) == 0:
        return None
    first, second = numbers
    if day_first is None:
        if first == second or max(numbers) > 12:
            return None
        return (
            "is ambiguous: the day or the month may come first. Write it as year-month-day, or "
            "train with --day-first or --month-first."
        )
    if (second if day_first else first) <= 12:
        return None
    expected = "day" if day_first else "month"
    return f"does not have the {expected} first, as this column should. Write year-month-day."
