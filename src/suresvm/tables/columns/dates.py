"""A column of dates or time stamps: their trend, and their place in the year, week and day.

A time is the one on the writer's clock: zones are ignored.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers
from suresvm.runtime.wording import listed
from suresvm.tables.cells import MISSING_WORDS, to_words
from suresvm.tables.columns.base import Column, RawColumn

EPOCH = datetime(1970, 1, 1)

_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AP]M)? ?(Z|UTC|GMT)? ?([-+]\d\d:?(\d\d)?)?"
_AND_TIME = rf"((T|,? +){_TIME})?"
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_WEEKDAY = r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
# Forms whose day and month cannot be mistaken for each other.
_PLAIN = re.compile(
    rf"(?:(1[6-9]|2[01])\d\d(-\d\d|[-/.]\d\d?[-/.]\d\d?)"
    rf"|{_WEEKDAY}({_DAY}[-. ]+{_MONTH}[-, ]+\d\d(\d\d)?|{_MONTH} ({_DAY},? )?\d{{4}})"
    rf"){_AND_TIME}|{_TIME}",
    re.IGNORECASE,
)
# With dashes or dots, a year of two digits is as likely a part's or a version's number.
_DAY_AND_MONTH = re.compile(
    rf"(\d\d?)[-/.](\d\d?)(?:[-/.](?:1[6-9]|2[01])|/)\d\d{_AND_TIME}", re.IGNORECASE
)
_SHORT_YEAR = re.compile(rf"(\d\d?)[-.](\d\d?)[-.]\d\d{_AND_TIME}", re.IGNORECASE)
# Other years, as in 9999-12-31, are how databases write "never".
_YEARS = range(1600, 2200)
_UNIX_SECONDS, _UNIX_MILLISECONDS = re.compile(r"\d{9,10}(\.\d+)?"), re.compile(r"\d{12,13}")

_MOSTLY, _MAYBE = 0.95, 0.75
_FEWEST_DATES = 6  # a handful are the levels of a factor

PERIODS = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}
"""In days. On a circle, December lies beside January, and 23:59 beside midnight."""
PARTS = ("trend", *PERIODS, "missing")


def looks_like_a_date(word: str) -> bool:
    """Even where nobody has said that it is one."""
    has_its_form = _PLAIN.fullmatch(word) or _DAY_AND_MONTH.fullmatch(word)
    return bool(has_its_form and parse_date(word, day_first=False))


def day_and_month(word: str) -> tuple[int, int] | None:
    """The first two numbers of a date such as 03/04/2024, in the order written."""
    found = _DAY_AND_MONTH.fullmatch(word) or _SHORT_YEAR.fullmatch(word)
    return None if found is None else (int(found[1]), int(found[2]))


def outer_numbers(word: str) -> tuple[int, int] | None:
    """The first and the last number of a date whose year has two digits, such as 03/04/24."""
    found = re.match(r"(\d\d?)[-/.]\d\d?[-/.](\d\d)(?!\d)", word)
    return None if found is None else (int(found[1]), int(found[2]))


def parse_date(word: str, day_first: bool) -> datetime | None:
    """None if it is no date. A time alone is on the `EPOCH`, and a month alone on its first day."""
    date = _parsed(word, day_first)
    return date if date is not None and date.year in _YEARS else None


def _parsed(word: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    if re.fullmatch(r"\d{8}\.0", word):  # 20240331, from a column of floats
        word = word[:8]
    if _UNIX_SECONDS.fullmatch(word):
        return EPOCH + timedelta(seconds=float(word))
    if _UNIX_MILLISECONDS.fullmatch(word):
        return EPOCH + timedelta(milliseconds=int(word))
    try:
        return datetime.fromisoformat(word).replace(tzinfo=None)  # fifty times as fast
    except ValueError:
        has_order = day_and_month(word) is not None
    if not (has_order or _PLAIN.fullmatch(word)):
        return None
    try:
        return parser.parse(word, default=EPOCH, ignoretz=True, dayfirst=has_order and day_first)
    except (ValueError, OverflowError):
        return None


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

    def __post_init__(self) -> None:
        is_ordered = self.earliest <= self.median <= self.latest
        if not (self.parts and set(self.parts) <= set(PARTS) and is_ordered):
            raise ValueError(f"The date column {self.name!r} is impossible.")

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
        name, day_first = raw.name, raw.day_first
        words, positions = to_words(raw.cells)
        if not any(parse_date(word, day_first=False) for word in words):
            raise ValueError(
                f"Column {name!r} holds no date, such as 2024-03-31 or 2024-03-31 14:05."
            )
        if day_first is None:
            _check_year_is_last(name, words)
            day_first = _order_shown(name, words)
        days = days_of(name, words, positions, raw.cells.index, day_first)
        column = cls._of_days(name, days, day_first)
        if raw.indicators.is_informative(np.isnan(days)):
            column = replace(column, parts=(*column.parts, "missing"))
        progress.detail(f"Column {name!r} is read as {column.role}.")
        return column

    @classmethod
    def _of_days(cls, name: str, days: Floats, day_first: bool | None) -> Self:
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

    def recognises(self, word: str) -> bool:
        return parse_date(word, bool(self.day_first)) is not None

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


def _are_dates(words: Array, counts: Integers) -> bool:
    if len(words) < _FEWEST_DATES:
        return False
    is_date = np.array([looks_like_a_date(word) for word in words])
    # A note such as "unknown" may fill many cells, and slips may be many words.
    return bool(max(is_date.mean(), np.average(is_date, weights=counts)) >= _MOSTLY)


def _possible_date(words: Array) -> str | None:
    """An example, if most of them would be read as dates on request."""
    dates = [word for word in words if not word.isdecimal() and parse_date(word, day_first=False)]
    return dates[0] if len(dates) >= max(_FEWEST_DATES, _MAYBE * len(words)) else None


def _check_year_is_last(name: str, words: Array) -> None:
    """22/03/15 may be of 2022. Days vary more than years do."""
    short = [word for word in words if outer_numbers(word)]
    if not short:
        return
    firsts, lasts = np.array([outer_numbers(word) for word in short]).T
    may_end_in_days = lasts.min() >= 1 and lasts.max() <= 31
    first_varies_less = np.ptp(firsts) < np.ptp(lasts)
    may_begin_with_years = firsts.max() > 31 or (firsts.max() > 12 and first_varies_less)
    if may_end_in_days and may_begin_with_years:
        raise ValueError(
            f"Column {name!r} has ambiguous dates: in {short[0]!r} the year may come "
            "first. If so, write it with four digits; if not, say --day-first."
        )


def _order_shown(name: str, words: Array) -> bool | None:
    """Whether the day comes first. None if no date depends on that."""
    pairs = {word: numbers for word in words if (numbers := day_and_month(word))}
    days_first = [word for word, (first, second) in pairs.items() if first > 12 >= second > 0]
    months_first = [word for word, (first, second) in pairs.items() if second > 12 >= first > 0]
    if days_first and months_first:
        raise ValueError(
            f"Column {name!r} has the day first in {days_first[0]!r}, and the month in "
            f"{months_first[0]!r}. Write its dates one way."
        )
    if days_first or months_first:
        return bool(days_first)
    for word, (first, second) in pairs.items():
        if first != second and max(first, second) <= 12:
            raise ValueError(
                f"Column {name!r} has ambiguous dates: in {word!r} the day or the month may come "
                "first. Say which, with --day-first or --month-first."
            )
    return None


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
        if date := parse_date(word, bool(day_first)):
            days[k] = (date - EPOCH) / timedelta(days=1)
    if strange := [word for word in words[np.isnan(days)] if word.casefold() not in MISSING_WORDS]:
        progress.warn(f"Column {name!r} holds dates, so {listed(strange, 3)} counts as missing.")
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
