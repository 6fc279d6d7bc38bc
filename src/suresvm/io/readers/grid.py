"""Rows of text cells, from a text file or a sheet, as a table: its columns and its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from suresvm.io.expected import Expected
from suresvm.io.readers.base import Cells, NumberedRow, ReadOptions, check_width, in_batches
from suresvm.io.readers.header import find_start, is_word, n_filled, usual_width
from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers, Mask
from suresvm.runtime.wording import counted
from suresvm.tables.cells import spell

SAMPLE_ROWS = 200
# A last column without a name, and filled in fewer rows, holds what spilt over from the others.
_SELDOM = 0.1


def sample_of(rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    """Enough of the first to find the header and the width."""
    sample, n_wanted = [], SAMPLE_ROWS
    try:
        while n_wanted and (row := next(rows, None)):
            sample.append(row)
            n_wanted -= any(map(str.strip, row[1]))
    except ValueError:  # it comes again when that row's turn comes, unless only a block ended
        if n_wanted >= SAMPLE_ROWS - 1:
            raise
    return sample


class Grid:
    """A sheet has no separator. A short row in it is one whose last cells are empty."""

    def __init__(self, sample: list[NumberedRow], options: ReadOptions, separator: str | None):
        self._keeps_empty_rows, self._separator = options.keeps_empty_rows, separator
        self._n_empty = self._n_repeats = self._n_spilt = 0
        if not (filled := [row for row in sample if any(map(str.strip, row[1]))]):
            raise ValueError("There are no rows.")
        width = 0 if separator else max(len(cells) for _, cells in filled)
        rows = [cells + [""] * (width - len(cells)) for _, cells in filled]
        start, has_header = find_start(rows, options)
        self.first_row = number = filled[start][0]
        _report_start(number, rows[start], start, has_header, options)
        self.header, body = rows[start] if has_header else [], rows[start + has_header :]
        if has_header:
            below = [own for own, _ in sample if own > number]
            if not (body or (below and options.keeps_empty_rows)):
                raise ValueError("There is a header, but there are no rows under it.")
            self.first_row, self.columns = below[0], _names(self.header, body, options.expected)
        else:
            self.first_row = 1 if separator and not start else number
            self.columns = pd.RangeIndex(_unnamed_width(body, options.expected))
        check_width(len(self.columns))
        self.n_fields = max(len(self.columns), usual_width(body))

    def are_usual(self, table: Any) -> Mask:
        """Of `n_fields`: those that are surely not empty, nor the header, nor too long."""
        last, is_usual = len(self.columns) - 1, np.zeros(len(table), bool)
        for k in (0, last):
            unusual = pc.cast(["", *map(str.strip, self.header[k : k + 1])], "string")
            is_usual |= ~pc.is_in(pc.utf8_trim_whitespace(table[k]), unusual).to_numpy()
        for beyond in table.columns[last + 1 :]:
            is_usual &= pc.equal(beyond, "").to_numpy()
        return is_usual

    def cells(self, usual: Any, numbers: Integers) -> Cells:
        return Cells(usual.select(range(len(self.columns))), numbers, self.columns)

    def tables_of(self, rows: Iterable[NumberedRow]) -> Iterator[Cells]:
        for some in in_batches(self._aligned(rows), len(self.columns)):
            cells = Cells.of(some, self.columns)
            if self._separator is None:
                typed = [[getattr(cell, "value", np.nan) for cell in row] for _, row in some]
                cells = replace(cells, typed=np.array(typed))
            yield cells

    def _aligned(self, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
        width, header = len(self.columns), list(filter(None, self.header))
        may_repeat = any(map(is_word, header))  # numbers may be data
        for number, cells in rows:
            if not any(map(str.strip, cells)):
                # To `predict`, a blank line is a row only where a row has no separators.
                is_row = bool(cells) or width == 1 or not self._separator
                self._n_empty += is_row or not self._keeps_empty_rows
                if is_row and self._keeps_empty_rows:
                    yield number, [""] * width
            elif may_repeat and list(filter(None, cells)) == header:
                self._n_repeats += 1
            elif (len(cells) >= width or not self._separator) and not n_filled(cells[width:]):
                yield number, cells[:width] + [""] * (width - len(cells))
            elif len(cells) > width and not n_filled(cells[max(width, len(self.header)) :]):
                self._n_spilt += 1
                yield number, cells[:width]
            elif self._separator == "\t" and n_filled(cells) == width:  # lined up by a further tab
                progress.warn(f"Row {number} has too many tabs; repeated ones count as one.")
                yield number, list(filter(str.strip, cells))
            else:
                raise ValueError(
                    f"Row {number} has {counted(len(cells), 'field')}, but the table has "
                    f"{counted(width, 'column')}. It begins with {cells[0][:40]!r}."
                )

    def report(self) -> None:
        if self._n_empty:
            done = "Answered" if self._keeps_empty_rows else "Skipped"
            progress.notice(f"{done} {counted(self._n_empty, 'empty row')}.")
        if self._n_repeats:
            progress.notice(f"Skipped {counted(self._n_repeats, 'repeat')} of the header.")
        if self._n_spilt:
            progress.warn(
                f"Cells in the last columns, which have no names, are skipped in "
                f"{counted(self._n_spilt, 'row')}. Name the columns to keep them."
            )


def _report_start(
    number: int, cells: list[str], n_above: int, has_header: bool, options: ReadOptions
) -> None:
    if n_above:
        skipped = counted(n_above, "row")
        progress.notice(f"The table begins at row {number}; skipped {skipped} above it.")
    has_few_words = sum(map(is_word, cells)) < n_filled(cells) / 2
    is_doubtful = not options.expected.table.named if options.expected else has_few_words
    if options.header is None and not has_header:
        progress.notice("No header was found, so the first row is data (see --header).")
    elif options.header is None and is_doubtful:
        progress.notice(f"Row {number} is taken for a header (see --no-header).")


def _ends(body: list[list[str]]) -> list[int]:
    """Each row's width without its empty last cells, in rising order."""
    return sorted(next(k for k in range(len(row), 0, -1) if row[k - 1].strip()) for row in body)


def _unnamed_width(body: list[list[str]], expected: Expected | None) -> int:
    likenesses = filter(None, map(expected.likeness, body) if expected else ())
    return max((one.width for one in likenesses), default=min(_ends(body)[-1], len(body[0])))


def _names(header: list[str], body: list[list[str]], expected: Expected | None) -> Any:
    names, ends = list(map(spell, header)), _ends(body) or [0]
    trained = expected.table.layout if expected else ()
    if 1 < len(names) < ends[-1] and all(len(row) == len(names) + 1 for row in body):
        are_distinct = len({row[0] for row in body}) == len(body)
        if are_distinct and (len(body) > 2 or "Unnamed: 0" in trained):
            names.insert(0, "")  # R gives its row names no heading
    used = ends[-1 - int(_SELDOM * len(ends))]
    while len(names) > used and not names[-1] and f"Unnamed: {len(names) - 1}" not in trained:
        names.pop()
    return pd.Index([name or f"Unnamed: {k}" for k, name in enumerate(names)])
