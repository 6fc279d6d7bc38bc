"""What a cell says as a date or a time. It is the time on the writer's clock: zones are ignored."""

import re
from datetime import datetime, timedelta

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


def looks_like_a_date(word: str) -> bool:
    """Even where nobody has said that it is one."""
    has_its_form = _PLAIN.fullmatch(word) or _DAY_AND_MONTH.fullmatch(word)
    return bool(has_its_form and moment_of(word, day_first=False))


def day_and_month(word: str) -> tuple[int, int] | None:
    """The first two numbers of a date such as 03/04/2024, in the order written."""
    found = _DAY_AND_MONTH.fullmatch(word) or _SHORT_YEAR.fullmatch(word)
    return None if found is None else (int(found[1]), int(found[2]))


def outer_numbers(word: str) -> tuple[int, int] | None:
    """The first and the last number of a date whose year has two digits, such as 03/04/24."""
    found = re.match(r"(\d\d?)[-/.]\d\d?[-/.](\d\d)(?!\d)", word)
    return None if found is None else (int(found[1]), int(found[2]))


def moment_of(word: str, day_first: bool) -> datetime | None:
    """None if it is no date. A time alone is on the `EPOCH`, and a month alone on its first day."""
    moment = _parsed(word, day_first)
    return moment if moment is not None and moment.year in _YEARS else None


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
