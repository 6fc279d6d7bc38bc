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
from suresvm.io.text import LONGEST_LINE, count_lines, head_of
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers

BLOCK_BYTES = 2**23
_LINES_JUDGED = 6000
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
    while len(first.split("\n", SAMPLE_ROWS)) <= SAMPLE_ROWS and (block := next(blocks, "")):
        first += block
    lines = first.rstrip(_AT_THE_END).split("\n", _LINES_JUDGED)[:_LINES_JUDGED]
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
    """Arrow gives the usual rows. Any other is split again from its lines, to be judged."""
    number, rest = grid.first_row, ""
    for block, following in pairwise(chain(blocks, [""])):
        text = (block := rest + block).rstrip(_AT_THE_END)
        table, own_lines, last_line, n_lines = _parsed(text, dialect, grid.n_fields)
        end = last_line if following else n_lines  # a quoted cell may go on in the next block
        if len(own_lines) and own_lines[-1] == last_line:  # its quotation may be open
            table, own_lines = table[:-1], own_lines[:-1]
        is_usual = (own_lines >= 0) & grid.are_usual(table)
        usual = table if is_usual.all() else table.filter(pa.array(is_usual))
        parts = [grid.cells(usual, number + own_lines[is_usual])]
        if len(others := np.delete(np.arange(end), own_lines[is_usual])):
            lines = _last_lines(text, n_lines - others[0])
            numbered = ((number + k, lines[k - n_lines]) for k in others.tolist())
            parts += grid.tables_of(dialect.split(numbered))
        if len((cells := Cells.joined(parts)).row_numbers):
            yield cells
        rest = "\n".join(_last_lines(text, n_lines - end)) + block[len(text) :]
        number += end
        if len(rest) > LONGEST_LINE:
            raise ValueError(f"Row {number} is past the limit of {LONGEST_LINE:,} characters.")


def _last_lines(text: str, count: int) -> list[str]:
    start = len(text)
    for _ in range(count):
        start = text.rfind("\n", 0, start)
    return text[start + 1 :].split("\n")


def _parsed(text: str, dialect: Dialect, width: int) -> tuple[Any, Integers, int, int]:
    """The rows of that width, and each one's line, or -1 if it has several; then the line at which
    the last row of any width begins, and the number of lines."""
    heights_of_uneven: dict[int, int] = {}

    def skip(row: Any) -> str:
        heights_of_uneven[row.number - 1] = row.text.count("\n") + 1
        return "skip"

    separator = dialect.separator if dialect.separator.isascii() else "\x1f"  # Arrow takes a byte
    data = f"{_tidied(text, dialect)}\n".replace(dialect.separator, separator).encode()
    names, n_lines = list(map(str, range(width))), count_lines(data)
    parsing = csv.ParseOptions(delimiter=separator, quote_char=dialect.quote or False)
    parsing.ignore_empty_lines = False
    parsing.newlines_in_values = bool(dialect.quote) and dialect.quote in text
    strings = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    # Each thread's block pays for every column.
    reading = csv.ReadOptions(column_names=names, block_size=max(2**20, min(2**12 * width, 2**30)))
    try:
        table = csv.read_csv(pa.BufferReader(data), reading, parsing, strings)
    except pa.ArrowInvalid:  # on threads, Arrow can neither number a row nor take a very long one
        reading.use_threads, reading.block_size = False, len(data) + 1
        parsing.invalid_row_handler = skip
        table = csv.read_csv(pa.BufferReader(data), reading, parsing, strings)
    heights = np.ones(len(table) + len(heights_of_uneven), int)
    even = np.delete(np.arange(len(heights)), list(heights_of_uneven))
    if len(heights) < n_lines:
        heights[list(heights_of_uneven)] = list(heights_of_uneven.values())
        heights[even] += sum(pc.count_substring(own, "\n").to_numpy() for own in table.columns)
    if " " in text and (text[0] == " " or "\n " in text or f"{dialect.separator} " in text):
        table = pa.table([pc.ascii_ltrim(own, " ") for own in table.columns], names)
    starts = heights.cumsum() - heights
    return table, np.where(heights[even] == 1, starts[even], -1), int(starts[-1]), n_lines


def _tidied(text: str, dialect: Dialect) -> str:
    """Arrow takes neither spaces before a quoted cell, nor repeated separators."""
    separator, quote, is_lined_up = re.escape(dialect.separator), *dialect[1:]
    padding, quoted = " " + separator * is_lined_up, f"{quote}(?:[^{quote}]|{quote * 2})*+{quote}?"
    at_start = rf"(?<![^{separator}\n])[{padding}]*+({quoted if quote else '(?!)'})?"
    if is_lined_up and re.search(f"(?m){separator}[{padding}]|^[{padding}]|{separator}$", text):
        return re.sub(f"(?m){separator}++$|{at_start}", r"\1", text)
    return re.sub(at_start, r"\1", text) if quote and " " in text and f" {quote}" in text else text
