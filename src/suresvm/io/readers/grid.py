"""Rows of text cells, from a text file or a sheet, as a table."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from suresvm.io.expected import Expected
from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, Cells, ReadOptions
from suresvm.io.readers.header import find_start, is_word, n_filled
from suresvm.io.readers.packed import Packed, written
from suresvm.io.text import Lines
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers
from suresvm.runtime.wording import counted
from suresvm.tables.cells import spell
from suresvm.tables.inference import MOST_FEATURES

NumberedRow = tuple[int, list[str]]
Item = TypeVar("Item")

# The header is found, and the width settled, on this many rows.
_SAMPLE_ROWS = 200
# A batch of a very wide table still has enough rows to tell numbers from text.
_FEWEST_ROWS = 16
# In a smaller batch, what pandas spends on each column outweighs what it saves on its cells.
_FEWEST_PACKED_ROWS = 100


def read_grid(
    rows: Iterable[NumberedRow],
    options: ReadOptions,
    separator: str | None,
    lines: Lines | None = None,
) -> Iterator[Batch]:
    """A sheet has no separator. A short row in it is one whose last cells are empty.

    `lines` are those that `rows` have yet to be split from, if they may be packed instead.
    """
    import pandas as pd

    empty: deque[NumberedRow] = deque()
    filled = _set_aside(rows, empty) if options.keeps_empty_rows else _not_empty(rows)
    sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("There are no rows.")
    if separator is None:
        width = max(len(cells) for _, cells in sample)
        padded = ((n, cells + [""] * (width - len(cells))) for n, cells in chain(sample, filled))
        sample, filled = list(islice(padded, _SAMPLE_ROWS)), padded
    start, has_header = find_start([cells for _, cells in sample], options)
    _report_start(sample[start], start, has_header, options)
    header = sample[start][1] if has_header else None
    body = [cells for _, cells in sample[start + has_header :]]
    if not body and not any(cells for _, cells in empty):
        raise ValueError("There is a header, but there are no rows under it.")
    if header is None:
        columns = pd.RangeIndex(_unnamed_width(body, options.expected))
    else:
        columns = pd.Index(_names(header, body, options.expected))
    check_width(len(columns))
    remaining = _aligned(
        chain(sample[start + has_header :], filled), header, len(columns), separator
    )
    if options.keeps_empty_rows:
        is_first_line = not (start or has_header or separator is None)
        while empty and empty[0][0] < sample[start][0] and not is_first_line:
            empty.popleft()
        remaining = _with_empty_rows(remaining, empty, len(columns), is_sheet=separator is None)
    file = TrainingFile(separator, has_header)
    size = _rows_per_batch(len(columns))
    may_pack = separator is not None and min(size, len(sample)) >= _FEWEST_PACKED_ROWS
    # The sample's rows are split already. So is each batch's first, which shows that there is one.
    while some := _up_to(sample[-1][0], islice(remaining, size)):
        batch = None
        if lines and separator and may_pack:
            batch = _with_next_lines(some, lines, size, separator, header)
        if batch is None:
            some += islice(remaining, size - len(some))
            batch = _joined(some, may_pack)
        yield Batch(Cells(*batch, columns, options.decimal, separator), file=file)


def _up_to(number: int, rows: Iterable[NumberedRow]) -> list[NumberedRow]:
    """Through the first that has reached that number."""
    some = []
    for row in rows:
        some.append(row)
        if row[0] >= number:
            break
    return some


def _with_next_lines(
    rows: list[NumberedRow], lines: Lines, size: int, separator: str, header: list[str] | None
) -> tuple[Array | Packed, Integers] | None:
    """None if a line needs a closer look: it is empty, uneven or the header again."""
    numbers, text = zip(*rows, strict=True)
    next_number, n_lines = lines.n_taken + 1, size - len(rows)

    def pack(parts: list[bytes]) -> Packed | None:
        data = b"".join([written(text, separator), *parts])
        packed = Packed.of(data, separator, len(text[0]))
        if packed is None or packed.may_have_empty_rows() or (header and packed.has_row(header)):
            return None
        return packed

    if (packed := lines.take(n_lines, pack)) is None:
        return None
    return packed, np.r_[numbers, next_number + np.arange(len(packed.starts) - len(rows))]


def _joined(rows: list[NumberedRow], may_pack: bool) -> tuple[Array | Packed, Integers]:
    numbers, text = zip(*rows, strict=True)
    packed = None
    if may_pack and text[0] != [""]:  # pandas finds no column under a blank first line
        packed = Packed.of(written(text, ","), ",", len(text[0]))
    return packed or np.array(text, object), np.array(numbers)


def _report_start(first: NumberedRow, n_above: int, has_header: bool, options: ReadOptions) -> None:
    number, cells = first
    is_doubtful = not options.expected.table.named if options.expected else _has_few_words(cells)
    if n_above:
        progress.notice(
            f"The table begins at row {number}; skipped {counted(n_above, 'row')} above it."
        )
    if options.header is None and not has_header:
        progress.notice("No header was found, so the first row is data (see --header).")
    elif options.header is None and is_doubtful:
        progress.notice(f"Row {number} is taken for a header (see --no-header).")


def _has_few_words(cells: list[str]) -> bool:
    return sum(map(is_word, cells)) < n_filled(cells) / 2


def in_batches(rows: Iterator[Item], cells_each: int) -> Iterator[list[Item]]:
    while some := list(islice(rows, _rows_per_batch(cells_each))):
        yield some


def _rows_per_batch(cells_each: int) -> int:
    return max(CELLS_PER_BATCH // cells_each, _FEWEST_ROWS)


def check_width(n_columns: int) -> None:
    if not 0 < n_columns <= MOST_FEATURES:
        raise ValueError(f"There are {n_columns:,} columns; the limit is 1 to {MOST_FEATURES:,}.")


def _not_empty(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Blank lines at the end are no rows at all."""
    n_skipped = n_blank = 0
    for number, cells in rows:
        if any(map(str.strip, cells)):
            n_skipped, n_blank = n_skipped + n_blank, 0
            yield number, cells
        elif cells:
            n_skipped += 1
        else:
            n_blank += 1
    if n_skipped:
        progress.notice(f"Skipped {counted(n_skipped, 'empty row')}.")


def _set_aside(rows: Iterable[NumberedRow], empty: deque[NumberedRow]) -> Iterator[NumberedRow]:
    """The filled rows. The others wait in `empty`, since they say nothing of the table's form."""
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            empty.append(row)


def _with_empty_rows(
    rows: Iterable[NumberedRow], empty: deque[NumberedRow], width: int, is_sheet: bool
) -> Iterator[NumberedRow]:
    """A blank line is a row only before another row, and only where a row has no separators."""
    for row in rows:
        while empty and empty[0][0] < row[0]:
            number, cells = empty.popleft()
            if cells or is_sheet or width == 1:
                yield number, [""] * width
        yield row
    while empty and not empty[-1][1]:
        empty.pop()
    yield from ((number, [""] * width) for number, cells in empty if cells or width == 1)


def _n_used(body: list[list[str]]) -> int:
    """Columns at the right without a value do not count."""
    return max((k + 1 for row in body for k, cell in enumerate(row) if cell.strip()), default=0)


def _unnamed_width(body: list[list[str]], expected: Expected | None) -> int:
    likenesses = filter(None, map(expected.likeness, body) if expected else ())
    return max((one.width for one in likenesses), default=min(_n_used(body), len(body[0])))


def _names(header: list[str], body: list[list[str]], expected: Expected | None) -> list[str]:
    names, used = [spell(name) for name in header], _n_used(body)
    if len(names) > 1 and all(len(row) == len(names) + 1 for row in body) and used > len(names):
        had_row_names = expected is not None and "Unnamed: 0" in expected.table.layout
        are_distinct = len({row[0] for row in body}) == len(body)
        if are_distinct and (len(body) > 2 or had_row_names):  # R gives its row names no heading
            names.insert(0, "")
    while len(names) > used and not names[-1]:
        names.pop()
    return [name or f"Unnamed: {k}" for k, name in enumerate(names)]


def _aligned(
    rows: Iterable[NumberedRow], header: list[str] | None, width: int, separator: str | None
) -> Iterator[NumberedRow]:
    repeatable = header if header and any(map(is_word, header)) else None  # numbers may be data
    n_repeats = 0
    for number, cells in rows:
        if cells == repeatable:
            n_repeats += 1
        elif len(cells) == width:
            yield number, cells
        elif len(cells) > width and not any(map(str.strip, cells[width:])):
            yield number, cells[:width]
        elif separator == "\t" and n_filled(cells) == width:  # lined up by a further tab
            progress.warn(f"Row {number} has too many tabs; repeated ones count as one.")
            yield number, [cell for cell in cells if cell.strip()]
        else:
            raise ValueError(
                f"Row {number} has {len(cells)} fields, but the table has {width} columns. "
                f"It begins with {cells[0][:40]!r}."
            )
    if n_repeats:
        progress.notice(f"Skipped {counted(n_repeats, 'repeat')} of the header.")
