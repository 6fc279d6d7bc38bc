"""Rows of text cells, from a text file or a sheet, as a table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from suresvm.data.readers.base import CELLS_PER_BATCH, Batch, Cells, ReadOptions
from suresvm.data.readers.header import find_start
from suresvm.preparation.cells import spell
from suresvm.preparation.inference import MOST_FEATURES
from suresvm.runtime import progress

NumberedRow = tuple[int, list[str]]

# The header is found, and the width settled, on this many rows.
_SAMPLE_ROWS = 200
# A batch of a very wide table still has enough rows to tell numbers from text.
_FEWEST_ROWS = 16


def read_grid(
    rows: Iterable[NumberedRow], options: ReadOptions, separator: str, pads: bool = False
) -> Iterator[Batch]:
    """With `pads`, a short row is one whose last cells are empty, and not a damaged one."""
    filled = _not_empty(rows)
    sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("There are no rows.")
    if pads:
        width = max(len(cells) for _, cells in sample)
        padded = ((n, cells + [""] * (width - len(cells))) for n, cells in chain(sample, filled))
        sample, filled = list(islice(padded, _SAMPLE_ROWS)), padded
    start, has_header = find_start([cells for _, cells in sample], options)
    if start:
        progress.notice(f"The table begins at row {sample[start][0]}; the rows above are skipped.")
    if not has_header and options.header is None:
        progress.notice("No header was found, so the first row is data (see --header).")
    header = sample[start][1] if has_header else None
    body = sample[start + has_header :]
    if not body:
        raise ValueError("There is a header, but there are no rows under it.")
    names = _names(header, [cells for _, cells in body])
    yield from batches_of_cells(chain(body, filled), header, names, separator, options.decimal)


def batches_of_cells(
    rows: Iterable[NumberedRow],
    header: list[str] | None,
    names: list[str],
    separator: str,
    decimal: str | None,
    nominal: Sequence[int] = (),
) -> Iterator[Batch]:
    import pandas as pd

    if not 0 < len(names) <= MOST_FEATURES:
        raise ValueError(f"There are {len(names):,} columns; there may be 1 to {MOST_FEATURES:,}.")
    columns = pd.RangeIndex(len(names)) if header is None else pd.Index(names)
    remaining = _aligned(rows, header, len(names))
    while some := list(islice(remaining, max(CELLS_PER_BATCH // len(names), _FEWEST_ROWS))):
        row_numbers = np.array([number for number, _ in some])
        text = np.array([cells for _, cells in some], object)
        yield Batch(Cells(text, row_numbers, columns, separator, decimal, nominal))


def _not_empty(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    is_first = True
    for number, cells in rows:
        if any(map(str.strip, cells)):
            yield number, cells
        elif len(cells) > 1 and is_first:
            is_first = False
            progress.notice(
                f"Rows whose cells are all empty are skipped; the first is row {number}."
            )


def _names(header: list[str] | None, body: list[list[str]]) -> list[str]:
    """Columns at the right with neither a name nor a value do not count."""
    used = max(max(k for k, cell in enumerate(row) if cell.strip()) for row in body) + 1
    if header is None:
        return [f"x{k + 1}" for k in range(min(used, len(body[0])))]
    names = [spell(name) for name in header]
    if len(names) > 1 and used == len(names) + 1 and all(len(row) == used for row in body):
        firsts = [row[0] for row in body]
        if len(body) > 2 and len(set(firsts)) == len(body):  # R gives its row names no heading
            names.insert(0, "")
    while len(names) > used and not names[-1]:
        names.pop()
    return [name or f"Unnamed: {k}" for k, name in enumerate(names)]


def _aligned(
    rows: Iterable[NumberedRow], header: list[str] | None, width: int
) -> Iterator[NumberedRow]:
    for number, cells in rows:
        if cells == header:
            progress.notice("The header is repeated further down; the repeats are skipped.")
        elif len(cells) == width:
            yield number, cells
        elif len(cells) > width and not any(map(str.strip, cells[width:])):
            yield number, cells[:width]
        else:
            raise ValueError(
                f"Row {number} has {len(cells)} fields, but the table has {width} columns. "
                f"It begins with {cells[0][:40]!r}."
            )
