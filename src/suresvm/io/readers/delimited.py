"""CSV, TSV and their kin, split by Arrow a block at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from suresvm.io.readers.base import Batch, Cells, ReadOptions, check_width
from suresvm.io.readers.dialect import SEPARATORS, Dialect, dialect_of
from suresvm.io.readers.grid import SAMPLE_ROWS, Grid, sample_of
from suresvm.io.source import Source
from suresvm.io.text import LONGEST_LINE, head_of
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers

BLOCK_BYTES = 2**22
_AT_THE_END = "\n \0\x1a"  # DOS ends a file with Ctrl-Z


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("This is an old or encrypted Excel file. Save it as .xlsx or .csv.")
    if "\0" in head_of(source).rstrip("\0") and options.encoding is None:
        raise ValueError(
            "This is not text, nor any other format of data that suresvm reads: it has NUL bytes. "
            "If it is text, name its encoding with --encoding."
        )
    text = options.text_of(source)
    blocks, first = text.blocks(BLOCK_BYTES), ""
    while first.count("\n") < SAMPLE_ROWS and (block := next(blocks, "")):
        first += block
    lines = first.rstrip(_AT_THE_END).split("\n")
    check_width(max(map(max(lines, key=len).count, options.separator or SEPARATORS)) + 1)
    dialect = dialect_of(lines, options)
    if dialect.is_lined_up and dialect.separator == "\t":
        progress.notice("The columns are lined up with tabs, so repeated ones count as one.")
    grid = Grid(sample_of(dialect.split(enumerate(lines, 1))), options, dialect.separator)
    for cells in _rows(chain([first.split("\n", grid.first_row - 1)[-1]], blocks), dialect, grid):
        file = TrainingFile(dialect.separator, bool(grid.header), "", dialect.quote, text.encoding)
        yield Batch(cells, file=file)
    grid.report()


def _rows(blocks: Iterable[str], dialect: Dialect, grid: Grid) -> Iterator[Cells]:
    number, rest = grid.first_row, ""
    for block, following in pairwise(chain(blocks, [""])):
        text = (rest + block).rstrip(_AT_THE_END)
        lines = text.split("\n")
        table, own_lines, last_start = _parsed(text, len(lines), dialect, grid.n_fields)
        end = last_start if following else len(lines)  # a quoted cell may go on in the next block
        is_usual = (own_lines >= 0) & (own_lines < end) & grid.are_usual(table)
        usual = table if is_usual.all() else table.filter(is_usual)
        others = np.delete(np.arange(end), own_lines[is_usual]).tolist()
        parts = [grid.cells(usual, number + own_lines[is_usual])]
        parts += grid.tables_of(dialect.split((number + k, lines[k]) for k in others))
        if len((cells := Cells.joined(parts)).row_numbers):
            yield cells
        number, rest = number + end, "\n".join(lines[end:]) + (rest + block)[len(text) :]
        if len(rest) > LONGEST_LINE:
            raise ValueError(f"Row {number} is past the limit of {LONGEST_LINE:,} characters.")


def _parsed(text: str, n_lines: int, dialect: Dialect, width: int) -> tuple[Any, Integers, int]:
    """The rows of that width; each one's line, or -1 if it has several; and the last row's line."""
    heights_of_uneven: dict[int, int] = {}

    def skip(row: Any) -> str:
        heights_of_uneven[row.number - 1] = row.text.count("\n") + 1
        return "skip"

    separator = dialect.separator if dialect.separator.isascii() else "\x1f"  # Arrow takes a byte
    data = f"{_tidied(text, dialect)}\n".replace(dialect.separator, separator).encode()
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(data),
        # With threads, Arrow cannot number the rows.
        csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(
            delimiter=separator,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    heights = np.ones(len(table) + len(heights_of_uneven), int)
    even = np.delete(np.arange(len(heights)), list(heights_of_uneven))
    if len(heights) < n_lines or (dialect.quote and dialect.quote in text[text.rfind("\n") + 1 :]):
        heights[list(heights_of_uneven)] = list(heights_of_uneven.values())
        heights[even] += sum(pc.count_substring(own, "\n").to_numpy() for own in table.columns)
    if " " in text and (text[0] == " " or "\n " in text or f"{dialect.separator} " in text):
        table = pa.table([pc.ascii_ltrim(own, " ") for own in table.columns], names)
    starts = heights.cumsum() - heights
    return table, np.where(heights[even] == 1, starts[even], -1), int(starts[-1])


def _tidied(text: str, dialect: Dialect) -> str:
    """Arrow takes neither spaces before a quoted cell, nor repeated separators."""
    separator, quote, is_lined_up = re.escape(dialect.separator), *dialect[1:]
    padding, quoted = " " + separator * is_lined_up, f"{quote}(?:[^{quote}]|{quote * 2})*+{quote}?"
    at_start = rf"(?<![^{separator}\n])[{padding}]*+({quoted if quote else '(?!)'})?"
    if is_lined_up and re.search(f"(?m){separator}[{padding}]|^[{padding}]|{separator}$", text):
        return re.sub(f"(?m){separator}++$|{at_start}", r"\1", text)
    return re.sub(at_start, r"\1", text) if quote and f" {quote}" in text else text
