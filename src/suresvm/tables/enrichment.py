"""What else a raw column has to give: dates, free text, telling gaps, and common categories."""

from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Mask
from suresvm.tables.cells import MISSING_WORDS, to_words
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.dates import (
    DateColumn,
    day_and_month,
    days_of,
    looks_like_a_date,
    outer_numbers,
    parse_date,
)
from suresvm.tables.columns.text import TextColumn, count_words

MOST_CATEGORIES = 1000

_CELLS_JUDGED = 2000
_MOSTLY, _MAYBE = 0.95, 0.75
# A handful of dates or sentences are the levels of a factor, or a questionnaire's answers.
_FEWEST_DATES, _FEWEST_TEXTS = 6, 20
_FEWEST_WORDS = 2.5  # in the mean; a name has two
_FEW_COPIES = 10  # of each text, in the mean
# Among many categories, one of fewer rows can teach little, and together they show what to make of
# a new one.
_MANY_CATEGORIES, FEWEST_OF_CATEGORY = 20, 3
_FEWEST_GAPS, _BY_CHANCE = 3, 0.01


class Words:
    """A column's different words, but for the missing ones. A sample shows what they are."""

    def __init__(self, cells: Any) -> None:
        words, positions = to_words(cells)
        is_filled = np.array([word.casefold() not in MISSING_WORDS for word in words])
        words, counts = words[is_filled], np.bincount(positions)[is_filled]
        self._n_words, self._n_cells = len(words), counts.sum()
        step = len(words) // _CELLS_JUDGED + 1
        self._sample, self._counts = words[::step], counts[::step]

    def are_dates(self) -> bool:
        if self._n_words < _FEWEST_DATES:
            return False
        is_date = np.array([looks_like_a_date(word) for word in self._sample])
        # A note such as "unknown" may fill many cells, and slips may be many words.
        return bool(max(is_date.mean(), np.average(is_date, weights=self._counts)) >= _MOSTLY)

    def possible_date(self) -> str | None:
        """An example, if most of them would be read as dates on request."""
        unlike_numbers = [word for word in self._sample if not word.isdecimal()]
        dates = [word for word in unlike_numbers if parse_date(word, day_first=False)]
        return dates[0] if len(dates) >= max(_FEWEST_DATES, _MAYBE * len(self._sample)) else None

    def are_text(self) -> bool:
        is_varied = self._n_words > MOST_CATEGORIES or self._n_cells < _FEW_COPIES * self._n_words
        if self._n_words < _FEWEST_TEXTS or not is_varied:
            return False
        return bool(np.mean([count_words(text) for text in self._sample]) >= _FEWEST_WORDS)


def as_dates(name: str, cells: Any, day_first: bool | None, gaps: "Gaps") -> DateColumn:
    """It raises a `ValueError` if they cannot be read."""
    words, positions = to_words(cells)
    if not any(parse_date(word, day_first=False) for word in words):
        raise ValueError(f"Column {name!r} holds no date, such as 2024-03-31 or 2024-03-31 14:05.")
    if day_first is None:
        _check_year_is_last(name, words)
        day_first = _order_shown(name, words)
    days = days_of(name, words, positions, cells.index, day_first)
    column = DateColumn.of(name, days, day_first)
    if gaps.tell(np.isnan(days)):
        column = replace(column, parts=(*column.parts, "missing"))
    progress.notice(f"Column {name!r} is read as {column.role}.")
    return column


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


def as_text(name: str, cells: Any) -> TextColumn | None:
    column = TextColumn.of(name, cells)
    if column is not None:
        progress.notice(f"Column {name!r} is read as {column.role}, by TF-IDF.")
    return column


def with_rare_ones_pooled(column: Column, cells: Any) -> Column | None:
    """None if no category is common enough to keep."""
    if len(column.categories) <= _MANY_CATEGORIES:
        return column
    counts = column.encode_sparsely(cells, cells.index).sum(axis=0)
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    kept = np.sort(commonest[counts[commonest] >= FEWEST_OF_CATEGORY])
    if len(kept) + 1 >= len(counts) and len(counts) <= MOST_CATEGORIES:
        return column
    categories = tuple(column.categories[k] for k in kept)
    return Column(column.name, categories, marks_others=True) if categories else None


class Gaps:
    """Judges the missing cells of one table's columns."""

    def __init__(self, labels: Integers | None) -> None:
        self._labels = labels
        self._marked: set[bytes] = set()

    def tell(self, missing: Mask) -> bool:
        """Whether they say something of the label that an earlier column's do not repeat.

        Without labels, any may.
        """
        pattern = np.packbits(missing).tobytes()
        if min(missing.sum(), (~missing).sum()) < _FEWEST_GAPS or pattern in self._marked:
            return False
        if self._labels is not None and _chance_of(missing, self._labels) > _BY_CHANCE:
            return False
        self._marked.add(pattern)
        return True


def _chance_of(missing: Mask, labels: Integers) -> float:
    """The p-value of the G-test that gaps fall alike in all classes."""
    from scipy.special import chdtrc, rel_entr

    counts = np.array([np.bincount(labels, missing), np.bincount(labels, ~missing)])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(labels)
    return float(chdtrc(max(counts.shape[1] - 1, 1), 2 * rel_entr(counts, expected).sum()))
