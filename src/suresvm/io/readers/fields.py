"""Split lines into fields, and find the separator and the quotes to do it by."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from suresvm.io.expected import Expected
from suresvm.io.numbers import is_number
from suresvm.io.readers.grid import NumberedRow
from suresvm.io.readers.header import n_filled, usual_width
from suresvm.io.readers.packed import STRIPPED

SEPARATORS = "\t;|, "  # the rarer a character is in text, the more its presence means
# A separator is judged on a corner of the sample.
_JUDGED_ROWS, _JUDGED_CELLS = 10, 100
# A few rows may be damaged, or be notes, and the table still count as even.
_EVEN_SHARE = 0.8


def split(lines: Iterable[str], separator: str, quote: str) -> Iterator[NumberedRow]:
    return split_numbered(enumerate(lines, 1), separator, quote)


def split_numbered(
    lines: Iterable[tuple[int, str]], separator: str, quote: str
) -> Iterator[NumberedRow]:
    stripped = "\r\n" + STRIPPED + " " * (separator == " ")
    numbers: list[int] = []  # of the row's lines
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        for number, line in lines:
            numbers.append(number)
            is_blank = len(numbers) == 1 and not line.strip(stripped + " ")  # unlike a line of ""
            yield "\n" if is_blank else line.strip(stripped) + "\n"
        ended = True

    reader = csv.reader(watched(), delimiter=separator, quotechar=quote, skipinitialspace=True)
    try:
        for cells in reader:
            if ended:
                raise csv.Error("a quotation mark is never closed")
            if len(numbers) > 1 and any(
                "\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells
            ):
                raise csv.Error("a stray quotation mark seems to join it to the next rows")
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise ValueError(f"Row {numbers[0]} cannot be read: {error}.") from None


class Sample:
    """A file's first lines, as one separator splits them."""

    def __init__(self, lines: list[str], separator: str, expected: Expected | None) -> None:
        self.separator, self._first_line = separator, lines[0] if lines else ""
        may_be_single = not (expected and expected.keeps_single_quotes)
        self.quote = "'" if may_be_single and _has_single_quotes(lines, separator) else '"'
        self._rows: list[list[str]] = []
        with suppress(ValueError):  # the sample may end inside a quoted cell
            self._rows.extend(row for _, row in split(lines, separator, self.quote) if any(row))
        self.width, self._body = usual_width(self._rows), self._rows[len(self._rows) // 2 :]

    def fit_to(self, expected: Expected) -> "Fit":
        likenesses = [expected.likeness(row) for row in self._body[-_JUDGED_ROWS:]]
        is_perfect = all(one and one.is_perfect for one in likenesses)
        above = (row for row in self._rows if len(row) <= self.width)
        return Fit(
            n_names=max(map(expected.n_names_in, above), default=0),
            is_as_trained=is_perfect and self.separator == expected.file.separator,
            score=sum(max(one.score, 0) for one in likenesses if one),
            splits=self.width > 1,
        )

    def tidiness(self) -> "Tidiness":
        rows, body, judged = self._rows, self._body, self._body[:_JUDGED_ROWS]
        cells = [cell for row in judged for cell in row[:_JUDGED_CELLS]]
        is_even = sum(len(row) == self.width for row in body) >= _EVEN_SHARE * len(body)
        evenness = sum(len(row) == self.width for row in rows) / len(rows)
        n_clean = sum(is_number(cell) or set(cell).isdisjoint("\t;|,") for cell in cells)
        return Tidiness(
            is_even=is_even,
            spares_quotes=not any(map(self._has_cut_quotes, judged)),
            passes_checks=is_even and self.separator != " ",
            fits_top=evenness == 1 and f"{self.separator} " not in self._first_line,
            clean_share=round(n_clean / len(cells), 1),
            evenness=evenness,
        )

    def _has_cut_quotes(self, row: list[str]) -> bool:
        halves = [cell for cell in row if cell.count('"') % 2]
        return len(halves) > 1 and ' "' in halves[0]

    def is_lined_up(self) -> bool:
        """Whether tabs are repeated to line up the columns: rows differ only in their gaps."""
        table = [row for row in self._rows if n_filled(row) > 1]  # without titles
        ends = {max(k for k, cell in enumerate(row) if cell.strip()) for row in table}
        are_uneven = len(ends) > 1 and len(set(map(len, table))) > 1
        return self.separator == "\t" and are_uneven and len(set(map(n_filled, table))) == 1


class Fit(NamedTuple):
    """How well a separator gives a model's columns. The first field counts most."""

    n_names: int
    is_as_trained: bool
    score: int
    splits: bool


class Tidiness(NamedTuple):
    """How like a table a separator makes the lines. The first field counts most.

    `csv.Sniffer` fails on titles and aligned columns, and CleverCSV on commas or spaces in cells.
    """

    is_even: bool
    spares_quotes: bool
    """The comma of `1 "Doe, Jane"` does not."""
    passes_checks: bool
    fits_top: bool
    """It splits the first line like the rest, and not as a title's prose."""
    clean_share: float
    evenness: float


def best_sample(lines: list[str], expected: Expected | None) -> Sample:
    own = (expected and expected.file.separator) or ""
    samples = {one: Sample(lines, one, expected) for one in dict.fromkeys(own + SEPARATORS)}
    fits = {sample: sample.fit_to(expected) for sample in samples.values()} if expected else {}
    if fitting := [sample for sample, fit in fits.items() if fit.n_names or fit.score]:
        return max(fitting, key=fits.__getitem__)
    tables = [sample for sample in samples.values() if sample.width > 1]
    return max(tables, key=Sample.tidiness, default=samples[own or ","])


def _has_single_quotes(lines: list[str], separator: str) -> bool:
    """Whether each that begins a cell also ends it, and they are usual or needed."""
    text, edge = "\n".join(lines), rf"[^{re.escape(separator)}\r\n]"
    if "'" not in text:
        return False
    start = rf"(?:(?<!{edge})|(?<={re.escape(separator)} ))"
    cells = re.findall(rf"""{start}(?:'((?:''|[^'\n])*+)'(?!{edge})|(['"]))""", text)
    if any(unclosed_or_double for _, unclosed_or_double in cells):
        return False
    are_needed = any(separator in cell or "''" in cell for cell, _ in cells)
    return are_needed or len(cells) >= len(lines) / 2
