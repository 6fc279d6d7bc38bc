"""Numbers as people write them: decimal commas, thousands marks, per cent and currency signs."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

_DECORATED = re.compile(
    r"([-+]?)[$€£¥]? ?([-+]?)([\d.,' ]*\d[.,]?)([eE][-+]?\d+)? ?(%|[$€£¥])?", re.A
)
_PLAIN = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}((,\d\d)*[{group}' ]\d{{3}})+)(\{mark}\d*)?")
    for mark, group in (".,", ",.")
}
_SIMPLE = re.compile(r"-?\d+(\.\d+)?([eE][-+]\d+)?", re.A)  # told much sooner than it is read
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\xa0\u202f\u2009", "--'   ")


class Readings(NamedTuple):
    """A word's value if the decimal mark is a point, and if it is a comma; None if it has none."""

    point: float | None
    comma: float | None


@lru_cache(4096)
def readings(word: str) -> Readings:
    word = word.translate(_TYPOGRAPHY).strip()
    if word.startswith("(") and word.endswith(")"):  # an accountant's minus
        word = "-" + word[1:-1]
    if word.endswith("-"):  # and a bookkeeping program's
        word = "-" + word[:-1]
    if word.lower().lstrip("+-") in ("inf", "infinity"):
        value = -math.inf if word.startswith("-") else math.inf
        return Readings(value, value)
    match = _DECORATED.fullmatch(word)
    if not match or (match[1] and match[2]):
        return Readings(None, None)
    sign, digits, exponent = match[1] + match[2], match[3], match[4] or ""
    values = []
    for mark, pattern in _PLAIN.items():
        bare = re.sub(rf"[^\d{mark}]", "", digits).replace(mark, ".")
        fits = pattern.fullmatch(digits) and not (exponent and len(bare) < len(digits))
        values.append(
            float(sign + bare + exponent) / (100 if match[5] == "%" else 1) if fits else None
        )
    return Readings(*values)


def is_number(word: str) -> bool:
    return bool(_SIMPLE.fullmatch(word)) or readings(word) != (None, None)
