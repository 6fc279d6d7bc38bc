"""A column of dates or time stamps: their trend, and their place in the year, week and day."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.cells import MISSING_WORDS, to_words
from suresvm.tables.columns.base import Column, RawColumn
from suresvm.tables.date_formats import EPOCH, DateFormat, looks_like_a_date, readings, zone_named

_MOSTLY, _MAYBE = 0.95, 0.75
_FEWEST_DATES = 6  # a handful are the levels of a factor

PERIODS = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}
"""In days. On a circle, December lies beside January, and 23:59 beside midnight."""
PARTS = ("trend", *PERIODS, "missing")


@dataclass(frozen=True)
class DateColumn(Column):
    type_name = "dates"
    may_be_unique = True

    parts: tuple[str, ...]
    """Some of `PARTS`. A circle is two features, which are 0 for a missing date."""
    day_first: bool | None
    """In a date such as 03/04/2024. None if training did not show it."""
    earliest: float
    median: float
    latest: float
    """In days from 1970. The trend stops at both ends: nothing is known of what lies beyond."""
    forms: tuple[str, ...] = ()
    first_year: int = 1976
    zone: str | None = None
    """These three are a `DateFormat`'s. The defaults read as versions 0.1 and 0.2 did."""

    def __post_init__(self) -> None:
        is_ordered = self.earliest <= self.median <= self.latest
        if not (self.parts and set(self.parts) <= set(PARTS) and is_ordered):
            raise ValueError(f"The date column {self.name!r} is impossible.")
        zone_named(self.zone or "")

    @cached_property
    def _format(self) -> DateFormat:
        return DateFormat(self.forms, self.day_first, self.first_year, self.zone)

    @classmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        if raw.has_numeric_dtype:
            return None
        if not _are_dates(*raw.sample):
            if example := _possible_date(raw.sample[0]):
                progress.notice(
                    f"Column {raw.name!r} may hold dates, such as {example!r}. "
                    "If so, say so (--date)."
                )
            return None
        try:
            return cls.fit(raw)
        except ValueError as error:
            advice = "If they are no dates, name the column with --categorical or --drop."
            raise ValueError(f"{error} {advice}") from None

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        name, typed = raw.name, getattr(next(iter(raw.cells.dropna()), None), "tzinfo", None)
        zone = getattr(typed, "key", None) or getattr(typed, "zone", None)  # or pytz's name
        try:
            found = DateFormat.of(to_words(raw.cells)[0].tolist(), raw.day_first, zone)
        except ValueError as error:
            raise ValueError(f"Column {name!r} {error}") from None
        column = cls(name, ("trend",), earliest=0, median=0, latest=0, **vars(found))
        column = column._with_days(days := column.days_of(raw.cells, raw.cells.index))
        if raw.indicators.is_informative(np.isnan(days)):
            column = replace(column, parts=(*column.parts, "missing"))
        progress.detail(f"Column {name!r} is read as {column.role}.")
        return column

    def _with_days(self, days: Floats) -> Self:
        """With the parts that vary among these days. Within one turn, a circle adds nothing."""
        days = days[~np.isnan(days)]
        parts = ["trend"]
        for part, period in PERIODS.items():
            if np.ptp(days) >= period and np.ptp(_turns(days, part)) > 0:
                parts.append(part)
        if (np.floor(days) == 0).all():  # times of day
            parts = ["hour"]
        low, median, high = np.quantile(days, [0, 0.5, 1]).tolist()
        return replace(self, parts=tuple(parts), earliest=low, median=median, latest=high)

    @property
    def feature_names(self) -> list[str]:
        names = []
        for part in self.parts:
            names += [f"{part} cos", f"{part} sin"] if part in PERIODS else [part]
        return [f"{self.name}: {name}" for name in names]

    @property
    def role(self) -> str:
        order = {None: "", True: ", day first", False: ", month first"}[self.day_first]
        century = f", years from {self.first_year}" * any("%y" in form for form in self.forms)
        parts = ", ".join(self.parts).replace("missing", "whether missing")
        return f"dates{order}{century}{f', in {self.zone}' * bool(self.zone)}: {parts}"

    def recognises(self, word: str) -> bool:
        return self._format.read(word) is not None

    def days_of(self, cells: Any, rows: Any) -> Floats:
        """From 1970, on the column's clock. NaN where a cell is no date."""
        words, positions = to_words(cells)
        days, has_zones = np.full(len(words), np.nan), False
        for k, word in enumerate(words):
            if self._format.has_other_order(word):
                expected = "day" if self.day_first else "month"
                raise ValueError(
                    f"Row {rows[int(np.argmax(positions == k))]}, column {self.name!r}: {word!r} "
                    f"does not have the {expected} first, as this column should. "
                    "Write year-month-day."
                )
            if moment := self._format.read(word):
                days[k] = (self._format.on_its_clock(moment) - EPOCH) / timedelta(days=1)
                has_zones = has_zones or bool(moment.utcoffset())
        if has_zones and self.zone == "":
            progress.warn(f"Column {self.name!r} had no time zone in training, so UTC is used.")
        unread = [word for word in words[np.isnan(days)] if word.casefold() not in MISSING_WORDS]
        if unread:
            message = f"Column {self.name!r} holds dates, so {listed(unread, 3)} counts as missing."
            if any(len(readings(word)) > 1 for word in unread):
                message += " It is ambiguous: write year-month-day."
            progress.warn(message)
        return days[positions]

    def encode(self, cells: Any, rows: Any) -> Floats:
        days = self.days_of(cells, rows)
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


def _are_dates(words: Array, counts: Integers) -> bool:
    if len(words) < _FEWEST_DATES:
        return False
    is_date = np.array([looks_like_a_date(word) for word in words])
    # A note such as "unknown" may fill many cells, and typos may be many words.
    return bool(max(is_date.mean(), np.average(is_date, weights=counts)) >= _MOSTLY)


def _possible_date(words: Array) -> str | None:
    """An example, if most of them would be read as dates on request."""
    dates = [word for word in words if not word.isdecimal() and readings(word)]
    return dates[0] if len(dates) >= max(_FEWEST_DATES, _MAYBE * len(words)) else None


def _turns(days: Floats, part: str) -> Floats:
    return (days if part == "hour" else np.floor(days)) / PERIODS[part] % 1
