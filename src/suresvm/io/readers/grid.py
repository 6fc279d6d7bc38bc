"""Rows of text cells, from a text file or a sheet, to data frames."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.readers.header import find_start
from suresvm.io.readers.numbers import NumberReader
from suresvm.preparation.cells import spell
from suresvm.runtime import progress

NumberedRow = tuple[int, list[str]]

_SAMPLE_ROWS = 200


def read_grid(rows: Iterable[NumberedRow], options: ReadOptions, separator: str) -> Iterator[Batch]:
    import pandas as pd

    filled = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("There are no rows.")
    start, has_header = find_start([cells for _, cells in sample], options)
    if start:
        progress.notice(f"The table begins at row {sample[start][0]}; the rows above are skipped.")
    header = sample[start][1] if has_header else None
    body = sample[start + has_header :]
    if not body:
        raise ValueError("There is a header, but there are no rows under it.")
    names = _names(header, [cells for _, cells in body])
    columns = pd.Index(names) if has_header else pd.RangeIndex(len(names))
    verbatim = options.verbatim(columns)

    numbers = NumberReader(options.decimal, separator)
    remaining = _aligned(chain(body, filled), header, len(names))
    while some := list(islice(remaining, max(CELLS_PER_BATCH // len(names), 256))):
        index = np.array([number for number, _ in some])
        cells = np.array([cells for _, cells in some], object)
        frame = pd.DataFrame(dict(enumerate(numbers.convert(cells, index, names, verbatim))), index)
        yield Batch(frame.set_axis(columns, axis=1))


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
