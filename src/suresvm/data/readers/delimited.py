"""CSV, TSV and their kin."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from suresvm.data.numbers import is_number
from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.readers.grid import NumberedRow, read_grid
from suresvm.data.source import Source

_SEPARATORS = "\t;|, "  # the rarer a character is in text, the more its presence means
# The separator is judged on the file's first lines, and a cell's cleanness on a corner of those.
_SAMPLE_LINES, _JUDGED_ROWS, _JUDGED_CELLS = 100, 10, 100
# A few rows may be damaged, or be notes, and the table still count as even.
_EVEN_SHARE = 0.8


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    if "\0" in source.head_text.rstrip("\0") and options.encoding is None:
        if source.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("This is an old or encrypted Excel file. Save it as .xlsx or .csv.")
        raise ValueError("This is not text, nor any other format of data that suresvm reads.")
    lines = source.text(options.encoding)
    sample = list(islice(lines, _SAMPLE_LINES))
    separator = options.separator or _find_separator(sample)
    yield from read_grid(split(chain(sample, lines), separator), options, separator)


def split(lines: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    # Old DOS programs end a file with Ctrl-Z; files that were joined keep each one's mark.
    cleaned = (line.strip("\r\n\x1a\0\ufeff" + " " * (separator == " ")) + "\n" for line in lines)
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from cleaned
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if ended:
                raise csv.Error("a quotation mark is never closed")
            if reader.line_num > number and any(
                "\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells
            ):
                raise csv.Error("a stray quotation mark seems to join it to the next rows")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Row {number} cannot be read: {error}.") from None


def _find_separator(lines: list[str]) -> str:
    """Among those that give the rows an even width, the one that leaves the cleanest cells."""
    scores = {}
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(ValueError):  # the sample may end inside a quoted cell
            rows.extend(cells for _, cells in split(lines, separator) if any(cells))
        body = rows[len(rows) // 2 :]
        width, count = Counter(map(len, body)).most_common(1)[0] if body else (0, 0)
        if width > 1:
            cells = [cell for row in body[:_JUDGED_ROWS] for cell in row[:_JUDGED_CELLS]]
            evenness = sum(len(row) == width for row in rows) / len(rows)
            clean = sum(is_number(c) or set(c).isdisjoint("\t;|,") for c in cells) / len(cells)
            is_even = count >= _EVEN_SHARE * len(body)
            scores[separator] = (is_even, is_even and separator != " ", round(clean, 1), evenness)
    return max(scores, key=scores.__getitem__, default=",")
