"""Find where a table begins among the first rows of a sheet or a text file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from suresvm.io.expected import Expected, Likeness, Row
from suresvm.io.readers.base import ReadOptions
from suresvm.tables.cells import MISSING_WORDS, fold
from suresvm.tables.numerals import is_number, readings

_TOP_ROWS = 51  # titles, and then the first row of the table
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

    usually_filled: int
    """Cells of a typical row."""
    numeric: list[int]
    """The columns that hold numbers."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        width = usual_width(rows)
        even = [row for row in rows[len(rows) // 2 :] if len(row) == width]
        columns = zip(*even[:_CELLS_JUDGED], strict=True)
        numeric = [k for k, cells in enumerate(columns) if _are_mostly_numbers(cells)]
        return cls(sorted(map(n_filled, even))[len(even) // 2], numeric)

    def is_like(self, row: Row, rows: Sequence[Row]) -> bool:
        """Whether it has numbers where the body has, or words that other rows have among them."""
        if not self.numeric or len(row) <= self.numeric[-1]:
            return False
        others = _without(row, rows)
        words = [k for k in self.numeric if is_word(row[k])]
        n_known = sum(_recurs(row, others, k) for k in words[:_CELLS_JUDGED])
        return sum(is_number(row[k]) for k in self.numeric) + n_known > len(words) - n_known


def find_start(rows: Sequence[Row], options: ReadOptions) -> Start:
    """The table's first row, among `rows` that are not empty."""
    start = options.expected and _start_for(options.expected, rows, options.header)
    return start or _guessed_start(rows, options.header)


def _start_for(expected: Expected, rows: Sequence[Row], header: bool | None) -> Start | None:
    """None if the rows are nothing like the model's. One that fits it is never a title."""
    top = rows[:_TOP_ROWS]
    n_names, named = expected.names_among([] if header is False else top)
    if n_names:
        half = min(len(expected.table.columns), _CELLS_JUDGED) / 2
        if not any(
            one and one.is_perfect and one.good > half
            for one in map(expected.likeness, top[:named])
        ):
            return Start(named, is_header=True)

    width = usual_width(rows)
    for position, row in enumerate(top):
        if (one := expected.likeness(row)) is None or _is_title(row, one, width):
            continue
        rest = rows[position + 1 :]
        if header is None:
            return Start(position, bool(rest) and _is_other_header(expected, row, one, rest))
        are_unwanted_names = not header and rest and one.good == 0 and one.misplaced_words > 1
        if not are_unwanted_names:
            return Start(position, header)
    return None


def _is_title(row: Row, likeness: Likeness, width: int) -> bool:
    if len(row) != width:
        return likeness.score <= 0
    is_unlike = likeness.good == 0 or likeness.misplaced_words > likeness.good
    return is_unlike and n_filled(row) < likeness.width / 2


def _is_other_header(expected: Expected, row: Row, likeness: Likeness, rest: Sequence[Row]) -> bool:
    """Whether the first row is a header, although it lacks the model's names."""
    if likeness.good:  # only a model from an array leaves it open whether names like 0, 1 are usual
        is_open = expected.file.has_header is None and not expected.table.named
        return is_open and _names_by_numbers(row, rest, _Body.of(rest).numeric)
    if likeness.misplaced_words:
        return True
    fit_below = any(one and one.score > 0 for one in map(expected.likeness, rest))
    return likeness.new_words > 1 and fit_below and _has_new_words(row, rest)


def _guessed_start(rows: Sequence[Row], header: bool | None) -> Start:
    body = _Body.of(rows)
    # A title fills few cells. The header, if any, is among the wide rows above the first numbers.
    top = rows[:_TOP_ROWS]
    wide = [k for k, row in enumerate(top) if n_filled(row) > body.usually_filled / 2] or [0]
    first_data = next((k for k in wide if body.is_like(rows[k], rows)), None)
    above = [k for k in wide if first_data is None or k < first_data]

    if header is False:
        start, is_header = wide[0] if first_data is None else first_data, False
    elif not body.numeric:
        start = next((k for k in wide if n_filled(rows[k]) >= body.usually_filled), wide[0])
        is_header = _has_new_words(rows[start], rows[start + 1 :])
    elif above:
        start = max(above, key=lambda k: n_filled(rows[k]))
        over_numbers = [cell for k, cell in enumerate(rows[start]) if k in body.numeric]
        names_numbers = any(map(is_word, over_numbers))
        is_header = names_numbers or _has_new_words(rows[start], rows[start + 1 :])
    else:
        start = wide[0]
        is_header = _names_by_numbers(rows[start], rows[start + 1 :], body.numeric)
    if header or is_header:
        return Start(start, is_header=True)
    while start and _is_data(rows[start - 1], rows[start:], body.numeric):
        start -= 1
    return Start(start, is_header=False)


def _is_data(row: Row, rest: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a row with missing values or typos belongs to the headerless table below it."""
    if len(row) != len(rest[0]):
        return False
    filled = [k for k, cell in enumerate(row) if cell.strip()][:_CELLS_JUDGED]
    like = {k for k in filled if _recurs(row, rest, k) or (k in numeric and not is_word(row[k]))}
    return len(like) > sum(k in numeric for k in filled if k not in like)


def _has_new_words(first: Row, rest: Sequence[Row]) -> bool:
    """Categories recur in their column, and names do not."""
    words = [k for k, cell in enumerate(first) if is_word(cell)]
    n_recurring = sum(_recurs(first, rest, k) for k in words)
    return n_recurring < len(words) / 2


def _names_by_numbers(first: Row, rest: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a first row that is mostly numbers is a header all the same."""
    last, others = len(first) - 1, _without(first, rest)
    words = [k for k, cell in enumerate(first) if is_word(cell)]
    if words and 2 * sum(_recurs(first, others, k) for k in words) >= len(words):
        return False
    for k in (0, last):
        if fold(first[k]) in _LABEL_NAMES and not _recurs(first, rest, k):
            return True
        if k in numeric and is_word(first[k]):
            return True

    found = (readings(first[k]).point for k in numeric if k <= last)
    values = [value for value in found if value is not None]
    if len(values) > 2 and values == list(range(len(values))):  # pandas' default names
        return True

    # Years or wavelengths in order, and then a word that is none of the few labels below it.
    is_ordered = len(values) > 1 and sorted(set(values)) in (values, values[::-1])
    labels = [row[last] for row in rest if len(row) == len(first)]
    are_few = _ROWS_A_LABEL * len(set(labels)) < len(labels)
    return is_ordered and are_few and is_word(first[last]) and first[last] not in labels


def _without(row: Row, rows: Sequence[Row]) -> list[Row]:
    """A header that is repeated further down must not vouch for itself."""
    return [other for other in rows if other != row]


def usual_width(rows: Sequence[Row]) -> int:
    """In the second half, which is surely data."""
    return Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0] if rows else 0


def _recurs(first: Row, rest: Sequence[Row], column: int) -> bool:
    return first[column] in [row[column] for row in rest if len(row) == len(first)]


def _are_mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_WORDS


def n_filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))
