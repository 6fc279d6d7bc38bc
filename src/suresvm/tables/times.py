"""The column that says when each row arose."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers
from suresvm.tables.cells import in_seconds, spell, to_numbers
from suresvm.tables.columns.base import Column, MissingIndicators, RawColumn
from suresvm.tables.columns.dates import DateColumn
from suresvm.tables.date_formats import EPOCH, readings
from suresvm.tables.frames import Frame

_OF_BIRTH = re.compile(r"birth|(?<![a-z])(born|dob)(?![a-z])", re.IGNORECASE)
_OF_AN_END = re.compile(r"expir|until|deadline|(?<![a-z])(due|end)(?![a-z])", re.IGNORECASE)
_OF_A_TIME = re.compile(r"date|time|(?<![a-z])(day|ts|at|epoch)$", re.IGNORECASE)
# With fewer filled cells, a column dates an event that only some rows have.
_MOSTLY = 0.7


@dataclass(frozen=True, eq=False)
class Times:
    column: str
    values: Floats
    """Days from 1970, or plain numbers such as years. NaN where a row has none."""
    are_dates: bool

    @classmethod
    def of(cls, name: str, cells: Any, fitted: Column | None, day_first: bool | None) -> Self:
        """`fitted` is the column as a feature, if it is one."""
        if isinstance(fitted, DateColumn):
            with progress.silenced():  # encoding it has told of its faults
                days = fitted.days_of(cells, cells.index)
            return cls(name, days, True)
        numbers, is_word = to_numbers(in_seconds(cells))
        if not (is_word.any() or _are_dates_in_digits(_raw(name, cells, day_first))):
            return cls(name, np.where(np.isfinite(numbers), numbers, np.nan), False)
        return cls.of(name, cells, DateColumn.fit(_raw(name, cells, day_first)), day_first)

    def take(self, rows: Integers) -> Self:
        return replace(self, values=self.values[rows])

    def periods(self, most: int) -> Integers:
        """For each row, one of so many in order, of about equal size; -1 if it has no time.

        Rows of one time are never parted, so there may be fewer.
        """
        has_time, periods = ~np.isnan(self.values), np.full(len(self.values), -1)
        _, positions, counts = np.unique(
            self.values[has_time], return_inverse=True, return_counts=True
        )
        middles = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
        _, period_of_time = np.unique((middles * most).astype(int), return_inverse=True)
        periods[has_time] = period_of_time[positions]
        return periods

    def span(self) -> dict[str, str]:
        """Its "start" and "end", as text."""
        start, end = (self._spelt(own(self.values)) for own in (np.nanmin, np.nanmax))
        return {"start": start, "end": end}

    def _spelt(self, value: float) -> str:
        if not self.are_dates:
            return spell(value)
        moment = EPOCH + timedelta(seconds=round(value * 86400))
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def find_times(frame: Frame, fitted: Mapping[str, Column], day_first: bool | None) -> Times | None:
    """Among the columns of dates, features or not: the one that the rows are sorted by; failing
    that one that is not named as an end; and failing that the one with the latest dates."""
    found = []
    for name, cells in frame.items():
        column = fitted.get(name)
        if not isinstance(column, DateColumn):
            with suppress(ValueError), progress.silenced():
                raw = _raw(name, cells, day_first)
                is_in_digits = _are_dates_in_digits(raw)
                column = DateColumn.fit(raw) if is_in_digits else DateColumn.detect(raw)
        if isinstance(column, DateColumn) and "trend" in column.parts:
            times = Times.of(name, cells, column, day_first)
            if np.isfinite(times.values).mean() >= _MOSTLY and not _OF_BIRTH.search(name):
                found.append(times)

    def merit(times: Times) -> tuple[bool, bool, float]:
        return _is_sorted(times), not _OF_AN_END.search(times.column), np.nanmedian(times.values)

    return max(found, key=merit, default=None)


def _are_dates_in_digits(raw: RawColumn) -> bool:
    """Such as 20240331 or Unix time, if the name says so too."""
    if not (raw.has_numeric_dtype and _OF_A_TIME.search(raw.name)):
        return False
    return all(len(word) >= 8 and readings(word) for word in raw.sample[0])


def _raw(name: str, cells: Any, day_first: bool | None) -> RawColumn:
    return RawColumn(name, cells, True, day_first, MissingIndicators(None))


def _is_sorted(times: Times) -> bool:
    """Either way, and but for a few rows."""
    steps = np.sign(np.diff(times.values[~np.isnan(times.values)]))
    return bool(abs(steps.sum()) > 0.8 * np.abs(steps).sum())
