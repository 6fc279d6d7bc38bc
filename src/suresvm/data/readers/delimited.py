"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from suresvm.data.expected import Expected
from suresvm.data.numbers import is_number
from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.readers.grid import NumberedRow, check_width, read_grid
from suresvm.data.readers.header import n_filled, usual_width
from suresvm.data.source import Source
from suresvm.data.text import head_of, lines_of
from suresvm.preparation.inference import MOST_FEATURES

_SEPARATORS = "\t;|, "  # the rarer a character is in text, the more its presence means
# The separator is judged on the file's first lines, and a cell's cleanness on a corner of those.
_SAMPLE_LINES, _JUDGED_ROWS, _JUDGED_CELLS = 100, 10, 100
# A few rows may be damaged, or be notes, and the table still count as even.
_EVEN_SHARE = 0.8


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    if "\0" in head_of(source).rstrip("\0") and options.encoding is None:
        if source.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("This is an old or encrypted Excel file. Save it as .xlsx or .csv.")
        raise ValueError("This is not text, nor any other format of data that suresvm reads.")
    lines = map(_of_bounded_width, lines_of(source, options.encoding))
    sample = list(islice(lines, _SAMPLE_LINES))
    expected = options.expected
    quote = '"' if expected and expected.keeps_single_quotes else _find_quote(sample)
    separator = options.separator or (expected and _separator_for(expected, sample, quote))
    separator = separator or _find_separator(sample, quote)
    rows = _split(chain(sample, lines), separator, quote)
    if separator == "\t" and _is_aligned(_sample_rows(sample, separator, quote)):
        rows = ((number, [cell for cell in cells if cell.strip()]) for number, cells in rows)
    yield from read_grid(rows, options, separator)


def _of_bounded_width(line: str) -> str:
    if len(line) > MOST_FEATURES:
        check_width(max(map(line.count, _SEPARATORS)) + 1)
    return line


def _split(lines: Iterable[str], separator: str, quote: str) -> Iterator[NumberedRow]:
    # Old DOS programs end a file with Ctrl-Z.
    cleaned = (line.strip("\r\n\x1a\0\ufeff" + " " * (separator == " ")) + "\n" for line in lines)
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from cleaned
        ended = True

    reader = csv.reader(watched(), delimiter=separator, quotechar=quote, skipinitialspace=True)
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


def _sample_rows(lines: list[str], separator: str, quote: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(ValueError):  # the sample may end inside a quoted cell
        rows.extend(cells for _, cells in _split(lines, separator, quote) if any(cells))
    return rows


def _find_quote(lines: list[str]) -> str:
    """An apostrophe, if each that begins a cell is closed, and they are usual or needed."""
    text = "\n".join(lines)
    quoted = re.findall(r"(?<![^\s;|,])'((?:''|[^'\n])*+)'(?![^\s;|,])|(?<![^\s;|,])(['\"])", text)
    are_needed = any(re.search("[\t;|,']", cell) for cell, _ in quoted)
    are_usual = len(quoted) >= len(lines) / 2
    return "'" if (are_needed or are_usual) and not any(lone for _, lone in quoted) else '"'


def _separator_for(expected: Expected, lines: list[str], quote: str) -> str | None:
    """The one that gives the model's columns. The training file's, if it does so perfectly."""
    own, scores = expected.file.separator, {}
    for separator in dict.fromkeys((own or "") + _SEPARATORS):
        rows = _sample_rows(lines, separator, quote)
        width, body = usual_width(rows), rows[len(rows) // 2 :][-_JUDGED_ROWS:]
        likenesses = [expected.likeness(row) for row in body]
        n_names = max((expected.n_names_in(row) for row in rows if len(row) <= width), default=0)
        is_perfect = all(one and one.good and one.is_perfect for one in likenesses)
        score = sum(max(one.score, 0) for one in likenesses if one)
        if n_names or score:
            scores[separator] = (n_names, separator == own and is_perfect, score, width > 1)
    return max(scores, key=scores.__getitem__, default=None)


def _find_separator(lines: list[str], quote: str) -> str:
    """Among those that give the rows an even width, the one that leaves the cleanest cells.

    `csv.Sniffer` fails on titles and aligned columns, and CleverCSV on commas or spaces in cells.
    """
    scores = {}
    for separator in _SEPARATORS:
        rows = _sample_rows(lines, separator, quote)
        width, body = usual_width(rows), rows[len(rows) // 2 :]
        if width > 1:
            cells = [cell for row in body[:_JUDGED_ROWS] for cell in row[:_JUDGED_CELLS]]
            evenness = sum(len(row) == width for row in rows) / len(rows)
            clean = sum(is_number(c) or set(c).isdisjoint("\t;|,") for c in cells) / len(cells)
            is_even = sum(len(row) == width for row in body) >= _EVEN_SHARE * len(body)
            cuts_quotes = any(_has_cut_quotes(row, quote) for row in body[:_JUDGED_ROWS])
            is_usual = is_even and separator != " "
            fits_top = evenness == 1 and f"{separator} " not in lines[0]  # as in a title's prose
            rank = (is_even, not cuts_quotes, is_usual, fits_top, round(clean, 1), evenness)
            scores[separator] = rank
    return max(scores, key=scores.__getitem__, default=",")


def _has_cut_quotes(row: list[str], quote: str) -> bool:
    """As when `1 "Doe, Jane"` is split at its comma."""
    halves = [cell for cell in row if cell.count(quote) % 2]
    return len(halves) > 1 and f" {quote}" in halves[0]


def _is_aligned(rows: list[list[str]]) -> bool:
    """Whether tabs are repeated to line up the columns: rows differ only in their empty cells."""
    table = [row for row in rows if n_filled(row) > 1]  # without titles
    n_gaps = {len("\t".join(row).rstrip().split("\t")) - n_filled(row) for row in table}
    return len(set(map(n_filled, table))) == 1 and len(set(map(len, table))) > 1 and n_gaps != {0}
