"""Find where a table begins among the first rows of a sheet or a text file."""

from collections import Counter
from collections.abc import Sequence

from suresvm.io.readers.base import ReadOptions
from suresvm.io.readers.numbers import is_number, readings
from suresvm.preparation.cells import MISSING_WORDS, fold

Row = Sequence[str]

_MOST_TITLE_ROWS = 50
_LABEL_NAMES = ("class", "label", "target", "y", "category", "type", "outcome")


def find_start(rows: Sequence[Row], options: ReadOptions) -> tuple[int, bool]:
    """The position of the table's first row among non-empty `rows`, and if it is a header."""
    top = rows[:_MOST_TITLE_ROWS]
    if options.header is not False and options.expected:
        expected = set(map(fold, options.expected))
        hits = [len(expected.intersection(map(fold, row))) for row in top]
        if 2 * max(hits) > len(expected):
            return hits.index(max(hits)), True

    body = rows[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    typical = sorted(map(_filled, body))[len(body) // 2]
    numeric = [k for k in range(width) if _holds_numbers([row[k] for row in body])]
    wide = [k for k, row in enumerate(top) if 2 * _filled(row) > typical] or [0]
    first_data = next((k for k in wide if _is_data(rows[k], numeric)), None)
    above = [k for k in wide if first_data is None or k < first_data]
    if options.header is False:
        return (wide[0] if first_data is None else first_data), False
    if numeric and above:
        start = max(above, key=lambda k: _filled(rows[k]))
        names_numbers = any(_is_word(cell) for k, cell in enumerate(rows[start]) if k in numeric)
        return start, options.header or names_numbers or _names_columns(
            rows[start], rows[start + 1 :], []
        )
    start = wide[0] if numeric else next((k for k in wide if _filled(rows[k]) >= typical), wide[0])
    return start, options.header or _names_columns(rows[start], rows[start + 1 :], numeric)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_WORDS


def _holds_numbers(cells: Row) -> bool:
    cells = cells[:40]
    return sum(map(is_number, cells)) > sum(map(_is_word, cells))


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = [row[k] for k in numeric if k < len(row)]
    return sum(map(is_number, cells)) > sum(map(_is_word, cells)) and len(row) > numeric[-1]


def _names_columns(first: Row, rest: Sequence[Row], numeric: list[int]) -> bool:
    """For a first row that its types do not give away: all is text, or the names are numbers."""
    rest = [row for row in rest if len(row) == len(first)]
    recurs = [any(row[k] == cell for row in rest) for k, cell in enumerate(first)]
    if not numeric:
        return 2 * sum(r for r, cell in zip(recurs, first, strict=True) if _is_word(cell)) < sum(
            map(_is_word, first)
        )
    if any(fold(first[k]) in _LABEL_NAMES and not recurs[k] for k in (0, -1)):
        return True
    if any(_is_word(first[k]) for k in (0, len(first) - 1) if k in numeric):
        return True
    values = [v for k in numeric if k < len(first) and (v := readings(first[k]).point) is not None]
    if len(values) > 2 and values == list(range(len(values))):  # pandas' default names
        return True
    # Years or wavelengths in order, and then a word that is none of the few labels below it.
    is_ordered = len(values) > 1 and sorted(set(values)) in (values, values[::-1])
    few_labels = 10 * len({row[-1] for row in rest}) < len(rest)
    return is_ordered and _is_word(first[-1]) and not recurs[-1] and few_labels
