"""Whether a column of text holds amounts, such as "Rs. 450" or "12 kg", or codes that look so."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.runtime.arrays import Array, Integers
from suresvm.tables.cells import fold, is_text
from suresvm.tables.date_formats import looks_like_a_date
from suresvm.tables.numerals import CODE, CURRENCY, Readings, readings, split_unit
from suresvm.tables.word_test import rows_to_judge, words_tell_more

_MOST_CODES = 20  # so few values next to a letter, as in Q1 or 4G, are categories
_MOST_NOTES = 3
# Others are found by their thousands marks, their cents, or what they tell.
_IN_LETTERS = "usd|eur|gbp|chf|jpy|cny|inr|aud|cad|brl|mxn|sek|nok|dkk|pln|zar|aed|rs|rp|rm|kr"
_MONEY = re.compile(rf"{CURRENCY}|^({_IN_LETTERS})#")
_WITH_MARKS = re.compile(r"\D\s.*\d([.,]\d\d|[.,'\s]\d{3})$")
_ONE_WORD = re.compile(r"\d(\s*)(?:[%°]|[^\W\d]|/\d+$)\S*$")


@dataclass(frozen=True, eq=False)
class Amounts:
    unit: str
    """As `split_unit` gives it."""
    found: list[Readings]
    notes: tuple[str, ...]
    """Folded words that stand in place of a number, such as "on request"."""
    is_plain: bool
    """Whether no code is spelt so."""

    @classmethod
    def among(cls, words: Array, counts: Integers) -> Self | None:
        """None unless the same text stands around a number throughout these distinct words."""
        split = {word: split_unit(word) for word in words if re.search("[0-9]", word)}
        units = Counter(own[1] for own in split.values() if own and own[0] != "0")
        unit = max(units, key=units.__getitem__, default=None)
        amounts = {word: own[0] for word, own in split.items() if own and own[1] in (unit, "#")}
        notes = tuple(sorted({fold(word) for word in words if word not in split}))
        has_many = len(amounts) > _MOST_CODES
        fits = np.array([word in amounts for word in words], bool)  # `np.isin` is quadratic here
        if unit is None or (unit == "#" and notes) or not 1 < len(amounts) == len(split):
            return None
        if is_text(counts[fits].sum(), counts[~fits].sum()) or len(notes) > _MOST_NOTES * has_many:
            return None
        examples = [word for word, own in split.items() if own and own[1] == unit]
        if any(re.match(CODE, own) for own in amounts.values()) or looks_like_a_date(examples[0]):
            return None
        is_plain = _is_plain(unit, examples, has_many)
        found = list(map(readings, amounts.values()))
        return cls(unit, found, notes, is_plain) if is_plain or has_many else None

    @property
    def decimal_marks(self) -> set[str]:
        """Those that its cells show."""
        if shown := {own.mark for own in self.found if own.mark}:
            return shown
        # Three decimals, always, would be there after whole numbers too, and not all be zeros.
        pointed = [point for point, comma in self.found if point and comma and comma > point]
        has_whole = len(pointed) < len(self.found) or not any(own % 1 for own in pointed)
        return {","} if len(pointed) > 4 and has_whole else set()


def _is_plain(unit: str, examples: list[str], has_many: bool) -> bool:
    if unit == "#" or _MONEY.search(unit):
        return True
    if unit.endswith("#"):
        return 2 * sum(bool(_WITH_MARKS.search(own)) for own in examples) > len(examples)
    if (after := _ONE_WORD.search(examples[0])) is None or re.match(r"[^\W\d]+\d", examples[0]):
        return False
    has_one_length = len(set(map(len, examples))) == 1 and len(examples[0]) > 5
    return bool(after[1] or re.search("[%°/]", unit) or (has_many and not has_one_length))


def order_tells_more(numbers: Array, labels: Integers) -> bool:
    """Whether, on held-out rows, their ranges predict the labels better than their values do."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero(~np.isnan(numbers))
    rows = rows[rows_to_judge(len(rows))]
    values, positions = np.unique(numbers[rows], return_inverse=True)
    ranks = np.arange(len(values))
    ranges = np.hstack([ranks[:, None] * n // len(values) == np.arange(n) for n in (2, 4, 8)])
    return words_tell_more(csr_array(ranges), positions, labels[rows])
