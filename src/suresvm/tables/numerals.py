"""Numbers as people write them: decimal commas, thousands marks, per cent, currencies and units.

Arrow matches whole columns with the same patterns, so they keep to what RE2 understands.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

CURRENCY = "[$¢£¤¥\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c1\ufdfc\uffe5\uffe6]"
MINUS = "[-\u2212\u2013]"
_SIGN, _SPACES = "[-+\u2212\u2013]", " \xa0\u202f\u2009"


def _pattern(mark: str, thousands: str) -> str:
    lakhs = "(?:,[0-9]{2})*" * (thousands == ",")
    grouped = f"[1-9][0-9]{{0,2}}(?:{lakhs}[{thousands}'\u2019{_SPACES}][0-9]{{3}})+"
    fraction, space = f"(?:[{mark}][0-9]*)?", f"[{_SPACES}]?"
    plain = f"(?:[0-9]+{fraction}|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    digits = f"(?:{plain}|{grouped}{fraction}){space}(?:%|{CURRENCY})?"
    before = f"{CURRENCY}?{space}"
    signed = f"(?:{_SIGN}?{before}|{before}{_SIGN}){digits}"
    # Accountants put a loss in brackets, and bookkeeping programs put its minus last.
    return rf"^(?:{signed}|{before}\({before}{digits}\)|{before}{digits}{MINUS})$"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""By the decimal mark."""
NEGATIVE = rf"^[^0-9]*(?:{MINUS}|\()|{MINUS}$"
NO_DIGITS = {mark: f"^[^0-9.,]+|[^0-9]+$|[^-+0-9eE{mark}]" for mark in NUMBER}
"""What must go from a `NUMBER` to leave its size."""
CODE = "^(?:0[0-9]+|[0-9]{19,})$"
"""As a number it would lose something: a leading zero, or digits that a float cannot hold."""

# Of these, mega is in use too.
_MILLI = re.compile(r"m(?:Wh?|J|Pa|Hz|N|V|[\u03a9\u2126])(?![^\W\d])")
_AMOUNT = re.compile(
    rf"([^0-9]*?)({_SIGN}?(?:[0-9]|(?<![^\W\d])[.,](?=[0-9]))"
    rf"(?:[0-9]|[.,'\u2019{_SPACES}](?=[0-9]))*+)(.*)"
)


class Readings(NamedTuple):
    """A word's value if the decimal mark is a point, and if it is a comma; None if it has none."""

    point: float | None
    comma: float | None

    @property
    def mark(self) -> str | None:
        """The one that it shows, if the other cannot read it."""
        if (self.point is None) == (self.comma is None):
            return None
        return "." if self.comma is None else ","


@lru_cache(4096)
def readings(word: str) -> Readings:
    word, values = word.strip(), list[float | None]()
    for mark, pattern in NUMBER.items():
        if re.match(pattern, word):
            size = float(re.sub(NO_DIGITS[mark], "", word).replace(",", "."))
            sign = -1 if re.search(NEGATIVE, word) else 1
            values.append(sign * size / (100 if "%" in word else 1))
        else:
            is_infinite = word.lower().lstrip("+-") in ("inf", "infinity")
            values.append(math.inf * (-1 if word[0] == "-" else 1) if is_infinite else None)
    return Readings(*values)


_MATCHES_A_NUMBER = re.compile("|".join([*NUMBER.values(), "(?i:[-+]?inf(inity)?$)"])).match


def is_number(word: str) -> bool:
    return _MATCHES_A_NUMBER(word.strip()) is not None


def split_unit(word: str) -> tuple[str, str] | None:
    """The number in a word such as "Rs. 450" or "12 m2", and its unit: "rs#" or "#m2".

    Spaces, full stops and a plural's s make no other unit, nor does case, except as in mW and MW.
    A bare number has the unit "#".
    """
    if is_number(word):
        return word, "".join(re.findall(CURRENCY, word)) + "#"
    if word.startswith("(") and word.endswith(")"):
        word = f"-{word[1:-1]}"
    sign = "-" * bool(re.match(MINUS, word))  # as in -R$ 5
    if (found := _AMOUNT.fullmatch(word[len(sign) :])) is None:
        return None
    before, number, after = found.groups()
    if before[-1:].isalnum() and not number[0].isdigit():  # the dash of AB-12 is no minus
        before, number = before + number[0], number[1:]
    before, after = (re.sub(r"[\s.]", "", text) for text in (before, after))
    before, after = before.casefold(), after if _MILLI.match(after) else after.casefold()
    unit = f"{before}#{re.sub('(?<=..)((?<=ch)e)?s$', '', after)}"
    return (sign + number, unit) if is_number(sign + number) else None
