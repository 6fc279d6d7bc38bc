"""The dates that a cell may mean, and a column's format, century and time zone.

pandas guesses no format with a year of two digits, and dateutil's century follows the clock.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from suresvm.runtime.lazy import cached_property

EPOCH = datetime(1970, 1, 1)
CLOCK, UNIX = "%H:%M", "%s"

Readings = dict[str, datetime]
"""By the format of the date, as `strftime` writes it. The time of day needs none."""

_LONGEST = 80
_YEARS = range(1600, 2200)  # others, as in 9999-12-31, are how databases write "never"
_MOST_YEARS_AHEAD = 30
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTH_NUMBERS = {name[:n]: k for k, name in enumerate(_MONTHS, 1) for n in (3, 4, None)}
# Those of RFC 5322, and others that have one meaning. Any other name leaves the zone unknown.
_HOURS_AHEAD = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5},
    **{"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "WET": 0, "WEST": 1, "BST": 1, "CET": 1},
    **{"CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
_USUAL_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney"),
)
_ISO = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d)([T ].*)?", re.A)
_TIME = re.compile(
    r"(?:^|(?<=\d)[T:_]|(?<=-\d\d)-(?=\d\d\.)|[\s,]+(?:at |- )?)(?P<hour>\d\d?)"
    # With points, as Oracle and DB2 write it, a time must follow a date.
    r"(?:(?::|(?<=\d.\d\d)\.(?=\d\d\.\d\d))(?P<minute>\d\d)|(?=\s?[APap][Mm]\b))"
    r"(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?\s?(?:(?P<half>[APap])\.?[Mm]\b\.?)?"
    rf"\s?(?!(?i:{'|'.join(name[:3] for name in _MONTHS)})\b)"
    r"(?P<zone>[A-Z]{1,4}\b|[A-Z]\w+/[\w/]+)?"
    r"\s?(?:(?P<offset>[-+]\d\d?(?::?\d\d)?\b)(?: [A-Z]{3,4}\b)?)?(?: \(.*\)|\[.*\])?"
)
_NOISE = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(?<=\d)(st|nd|rd|th)\b( of)?|,")
_FIELD = re.compile(r"[0-9]+|[a-z]+")
_LAYOUT = re.compile(r"(#[-/._'年月日\s]*){2,3}")
_MONTH_ALONE = re.compile(r"\d{4}([-/]\d\d|年.*)|\d\d/\d{4}|[a-z]+-\d\d")
# These are read only in a column of their own kind.
_UNUSUAL = re.compile("%H:%M|%s|%b-%y|%y.?%b.?%d")
_ORDERS = {
    "Ynn": ["Ymd"],
    "nnY": ["dmY", "mdY"],
    "nnn": ["dmy", "mdy", "ymd"],
    **{kinds: [kinds.replace("n", "d")] for kinds in ("nbY", "bnY", "Ybn", "bY", "Yb")},
    **{"nbn": ["dby", "ybd"], "bn": ["by"], "bnn": ["bdy"], "Yn": ["Ym"], "nY": ["mY"]},
}
"""By the kinds of a date's fields: a month's name, four digits, or one or two."""


def readings(word: str, first_year: int = 1969) -> Readings:
    """A year of two digits is in the century from `first_year`. A time alone is on the `EPOCH`."""
    with suppress(ValueError, OverflowError):
        found = _readings(word, first_year) if len(word) <= _LONGEST else {}
        return {form: moment for form, moment in found.items() if moment.year in _YEARS}
    return {}


def _readings(word: str, first_year: int) -> Readings:
    word = word.removesuffix(".0") if len(word) == 10 else word  # 20240331.0 was a float
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", word):
        seconds = float(word) / (1000 if word.isdecimal() and len(word) > 10 else 1)
        return {UNIX: EPOCH.replace(tzinfo=UTC) + timedelta(seconds=seconds)}
    if _ISO.fullmatch(word):
        with suppress(ValueError):
            return {"%Y-%m-%d" if word[4] == "-" else "%Y%m%d": datetime.fromisoformat(word)}
    word = re.sub(r"^(\d{4}):(\d\d):", r"\1/\2/", word)  # as cameras write it
    found = _TIME.search(word)
    clock = _clock(found) if found else time()
    rest = f"{word[: found.start()]} {word[found.end() :]}" if found else word
    days = {CLOCK: EPOCH} if found and not rest.strip() else _days(rest.lower(), first_year)
    return {form: datetime.combine(day, clock) for form, day in days.items()}


def _clock(found: re.Match[str]) -> time:
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].upper() == "P")
    name, zone = found["zone"] or "", None
    if found["offset"] or "/" in name:
        zone = zone_named(found["offset"] or name)
    elif name in _HOURS_AHEAD:
        zone = timezone(timedelta(hours=_HOURS_AHEAD[name]))
    return time(hour, minute, second, int((found["fraction"] or "").ljust(6, "0")[:6]), zone)


def _offset(text: str) -> timezone:
    digits = text[1:].replace(":", "")
    hours, minutes = (digits, 0) if len(digits) < 3 else (digits[:-2], int(digits[-2:]))
    return timezone(timedelta(hours=int(hours), minutes=minutes) * (-1 if text[0] == "-" else 1))


@lru_cache(2**15)
def _days(text: str, first_year: int) -> dict[str, date]:
    text = " ".join(_NOISE.sub(" ", text).split())
    fields, layout = _FIELD.findall(text), _FIELD.sub("#", text)
    if "#" in text or not _LAYOUT.fullmatch(layout):
        return {}
    kinds = "".join(map(_kind_of, fields))
    if kinds in ("Yn", "nY", "bn") and not _MONTH_ALONE.fullmatch(text):
        return {}  # 2024.5 is a number, and May 12 a day
    days = {}
    for order in _ORDERS.get(kinds, ()):
        own = dict(zip(order, fields, strict=True))
        if len(own.get("y", "00")) == 2:
            year = int(own["Y"]) if "Y" in own else first_year + (int(own["y"]) - first_year) % 100
            month = _MONTH_NUMBERS[own["b"]] if "b" in own else int(own["m"])
            form = layout.replace("#", "%{}").format(*order)
            with suppress(ValueError):
                days[form] = date(year, month, int(own.get("d", 1)))
    return days


def _kind_of(field: str) -> str:
    if field.isdigit():
        return {1: "n", 2: "n", 4: "Y"}.get(len(field), "?")
    return "b" if field in _MONTH_NUMBERS else "?"


def looks_like_a_date(word: str) -> bool:
    """Even where nobody has said that it is one. 1.2.10 is as likely a version's number."""
    is_a_code = re.fullmatch(r"[\d.]+|\d+-\d+-\d+", word) and not re.fullmatch(
        r"\d\d[-.]\d\d[-.]\d\d|\d{4}[-.]\d+[-.]\d+|\d+[-.]\d+[-.]\d{4}", word
    )
    return not is_a_code and bool(readings(word))


def _day_first(form: str) -> bool | None:
    """None unless the day and the month could be taken for each other."""
    return {"dmy": True, "mdy": False}.get(_letters(form))


def _may_have_year_first(form: str) -> bool:
    return "%y" in form and _letters(form) in ("dmy", "mdy", "ymd", "dby", "ybd")


def _letters(form: str) -> str:
    return "".join(re.findall("%(.)", form)).lower()


def _swapped(form: str) -> str:
    return form.translate(str.maketrans("dm", "md"))


@dataclass(frozen=True)
class DateFormat:
    forms: tuple[str, ...]
    """Those of the training cells, the commonest first. A model of format 1 or 2 has none."""
    day_first: bool | None
    first_year: int
    zone: str | None
    """A name or an offset; empty if the training cells had none. None leaves times as written."""

    @classmethod
    def of(cls, words: Sequence[str], day_first: bool | None, zone: str | None) -> Self:
        """An error's message completes "Column x ...". `zone` is that of typed dates."""
        found = {word: own for word in words if (own := readings(word))}
        if not found:
            raise ValueError("holds no date, such as 2024-03-31 or 2024-03-31 14:05.")
        is_year_first = day_first is None and _is_year_first(found)
        for own in found.values():
            for form in list(filter(_may_have_year_first, own)):
                if form.startswith("%y") != is_year_first:
                    del own[form]
        day_first = _order_shown(found) if day_first is None else day_first
        chosen = [
            (form, moment)
            for own in found.values()
            for form, moment in own.items()
            if _day_first(form) in (None, day_first)
        ]
        forms = [form for form, _ in Counter(form for form, _ in chosen).most_common()]
        # A stray time or long number among dates is none.
        forms = forms[:1] + [form for form in forms[1:] if not _UNUSUAL.fullmatch(form)]
        first_year = _first_year(chosen or [("", EPOCH)])
        zone = zone or _zone_of([moment for form, moment in chosen if form in forms])
        return cls(tuple(forms), day_first, first_year, zone)

    def read(self, word: str) -> datetime | None:
        """In a form of its own, or else if it can mean only one date."""
        found = readings(word, self.first_year)
        moments = {moment for form, moment in found.items() if self._is_own(form)}
        moments = moments or {found[form] for form in found if not _UNUSUAL.fullmatch(form)}
        if len(moments) != 1:
            return None
        moment = moments.pop()
        may_be_elsewhere = self.zone and moment.tzinfo is None and (own := _TIME.search(word))
        return None if may_be_elsewhere and own and own["zone"] else moment

    def has_other_order(self, word: str) -> bool:
        """One such date shows that others would be misread."""
        forms = [] if self.day_first is None else list(readings(word, self.first_year))
        is_swapped = any(
            self._is_own(_swapped(own)) for own in forms if _day_first(own) is not None
        )
        return is_swapped and not any(map(self._is_own, forms))

    def _is_own(self, form: str) -> bool:
        if (is_own := self._own.get(form)) is None:
            # A spreadsheet may shorten a year that comes last.
            is_own = form[:-1] + form[-1].upper() in [f[:-1] + f[-1].upper() for f in self.forms]
            if self.day_first is not None and all(_day_first(own) is None for own in self.forms):
                is_own |= _day_first(form) == self.day_first  # all that is known is the order
            is_own |= not self.forms and form in (CLOCK, UNIX)
            self._own[form] = is_own
        return is_own

    @cached_property
    def _own(self) -> dict[str, bool]:
        return {}

    def on_its_clock(self, moment: datetime) -> datetime:
        """Without a zone. One that had none is taken to be in the column's."""
        if moment.tzinfo is not None and self.zone is not None:
            moment = moment.astimezone(zone_named(self.zone))
        return moment.replace(tzinfo=None)


@lru_cache(64)
def zone_named(name: str) -> tzinfo:
    if name in ("", "UTC") or name[0] in "+-":
        return _offset(name) if name[:1] in ("+", "-") else UTC
    try:
        return ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError(f"This computer does not know the time zone {name!r}.") from None


def _is_year_first(found: dict[str, Readings]) -> bool:
    """As in 22/03/15, which may be of 2022. Days vary more than years do."""
    short = {word: own for word, own in found.items() if any(map(_may_have_year_first, own))}
    first = {word: moment for word in short for f, moment in short[word].items() if f[1] == "y"}
    n_last = sum(any(form[1] != "y" for form in own) for own in short.values())
    if first and len(first) == n_last == len(short):
        years, days = np.array([(own.year % 100, own.day) for own in first.values()]).T
        span_a_month = np.ptp(days) > 20 or len({own.month for own in first.values()}) == 1
        is_telling = years.max() > 12 or np.ptp(days) > 26
        if np.ptp(years) < np.ptp(days) and span_a_month and is_telling:
            raise ValueError(
                f"has ambiguous dates: in {next(iter(first))!r} the year may come first. If so, "
                "write it with four digits; if not, say --day-first or --month-first."
            )
    return len(first) > n_last


def _order_shown(found: dict[str, Readings]) -> bool | None:
    """Whether the day comes first. None if no date depends on that."""
    shown: dict[bool, str] = {}
    ambiguous = None
    for word, own in found.items():
        by_order = {order: own[form] for form in own if (order := _day_first(form)) is not None}
        if len(by_order) == 1:
            shown.setdefault(next(iter(by_order)), word)
        elif len(set(by_order.values())) == 2:
            ambiguous = ambiguous or word
    if len(shown) == 2:
        raise ValueError(
            f"has the day first in {shown[True]!r}, and the month in {shown[False]!r}. "
            "Write its dates one way."
        )
    if ambiguous and not shown:
        raise ValueError(
            f"has ambiguous dates: in {ambiguous!r} the day or the month may come first. "
            "Say which, with --day-first or --month-first."
        )
    return next(iter(shown), None)


def _first_year(dates: Iterable[tuple[str, datetime]]) -> int:
    """Of the century that has the dates in its middle."""
    is_short = {moment.year: "%y" in form for form, moment in dates}
    years = np.array(sorted(is_short))
    if any(is_short.values()):
        # They lie as close together as they can, neither all nor far in the future.
        ends = np.unique(years % 100)
        gaps = np.diff(ends, append=ends[0] + 100)
        limit = date.today().year + _MOST_YEARS_AHEAD
        last = limit - (limit - ends[gaps.argmax()]) % 100
        years = np.array([last - (100 - gaps.max()), last])
        years -= 100 * (years[0] > date.today().year + 1)
    return int(years[0] + years[-1]) // 2 - 49


def _zone_of(moments: list[datetime]) -> str:
    """The commonest offset, unless a zone with summer time has them all."""
    aware = [moment for moment in moments if moment.tzinfo is not None]
    offsets = Counter(moment.strftime("%z")[:5] for moment in aware)
    if len(offsets) == 2:
        sample, known = aware[:: len(aware) // 2000 + 1], available_timezones()
        for name in filter(known.__contains__, (*_USUAL_ZONES, *sorted(known))):
            zone = ZoneInfo(name)
            if all(own.astimezone(zone).utcoffset() == own.utcoffset() for own in sample):
                return name
    return max(offsets, key=offsets.__getitem__, default="")
