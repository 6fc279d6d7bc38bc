"""Find where a table begins among the first rows of a sheet or a text file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from suresvm.data.numbers import is_number, readings
from suresvm.data.readers.base import ReadOptions
from suresvm.preparation.cells import MISSING_WORDS, fold

Row = Sequence[str]

_MOST_TITLE_ROWS = 50
# So many cells are enough to tell a column of numbers from one of words.
_CELLS_JUDGED = 40
_LABEL_NAMES = ("class", "label", "target", "y", "category", "type", "outcome")
# A column of words is one of labels if each has at least this many rows, on average.
_ROWS_A_LABEL = 10


class Start(NamedTuple):
    position: int
    is_header: bool


@dataclass(frozen=True)
class _Body:
    """What the rows are like in the sample's second half, which is surely data."""

    n_filled: int
    """Cells of a typical row."""
    numeric: list[int]
    """The columns that hold numbers."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        half = rows[len(rows) // 2 :]
        width = Counter(map(len, half)).most_common(1)[0][0]
        even = [row for row in half if len(row) == width]
        columns = zip(*even[:_CELLS_JUDGED], strict=True)
        numeric = [k for k, cells in enumerate(columns) if _are_mostly_numbers(cells)]
        return cls(sorted(map(_n_filled, even))[len(even) // 2], numeric)

    def is_like(self, row: Row) -> bool:
        """Whether the row has numbers where the body has."""
        if not self.numeric or len(row) <= self.numeric[-1]:
            return False
        return _are_mostly_numbers([row[k] for k in self.numeric])


def find_start(rows: Sequence[Row], options: ReadOptions) -> Start:
    """The table's first row, among `rows` that are not empty."""
    top = rows[:_MOST_TITLE_ROWS]
    if options.header is not False and (named := _row_naming(options.expected, top)) is not None:
        return Start(named, is_header=True)

    body = _Body.of(rows)
    # A title fills few cells. The header, if any, is among the wide rows above the first numbers.
    wide = [k for k, row in enumerate(top) if _n_filled(row) > body.n_filled / 2] or [0]
    first_data = next((k for k in wide if body.is_like(rows[k])), None)
    if options.header is False:
        return Start(wide[0] if first_data is None else first_data, is_header=False)
    above = [k for k in wide if first_data is None or k < first_data]

    if not body.numeric:
        start = next((k for k in wide if _n_filled(rows[k]) >= body.n_filled), wide[0])
        is_header = _has_new_words(rows[start], rows[start + 1 :])
    elif above:
        start = max(above, key=lambda k: _n_filled(rows[k]))
        over_numbers = [cell for k, cell in enumerate(rows[start]) if k in body.numeric]
        is_header = any(map(_is_word, over_numbers)) or _has_new_words(
            rows[start], rows[start + 1 :]
        )
    else:
        start = wide[0]
        is_header = _names_by_numbers(rows[start], rows[start + 1 :], body.numeric)
    return Start(start, options.header or is_header)


def _row_naming(expected: Sequence[str], rows: Sequence[Row]) -> int | None:
    """The row with most of the expected names, if it has over half of them."""
    if not expected:
        return None
    names = set(map(fold, expected))
    hits = [len(names.intersection(map(fold, row))) for row in rows]
    return hits.index(max(hits)) if max(hits) > len(names) / 2 else None


def _has_new_words(first: Row, rest: Sequence[Row]) -> bool:
    """Categories recur in their column, and names do not."""
    words = [k for k, cell in enumerate(first) if _is_word(cell)]
    n_recurring = sum(_recurs(first, rest, k) for k in words)
    return n_recurring < len(words) / 2


def _names_by_numbers(first: Row, rest: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a first row that is mostly numbers is a header all the same."""
    last = len(first) - 1
    for k in (0, last):
        if fold(first[k]) in _LABEL_NAMES and not _recurs(first, rest, k):
            return True
        if k in numeric and _is_word(first[k]):
            return True

    found = (readings(first[k]).point for k in numeric)
    values = [value for value in found if value is not None]
    if len(values) > 2 and values == list(range(len(values))):  # pandas' default names
        return True

    # Years or wavelengths in order, and then a word that is none of the few labels below it.
    is_ordered = len(values) > 1 and sorted(set(values)) in (values, values[::-1])
    labels = [row[last] for row in rest if len(row) == len(first)]
    are_few = _ROWS_A_LABEL * len(set(labels)) < len(labels)
    return is_ordered and are_few and _is_word(first[last]) and first[last] not in labels


def _recurs(first: Row, rest: Sequence[Row], column: int) -> bool:
    return any(len(row) == len(first) and row[column] == first[column] for row in rest)


def _are_mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > sum(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_WORDS


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
