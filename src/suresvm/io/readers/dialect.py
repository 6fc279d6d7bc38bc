"""How a delimited file separates and quotes its cells, guessed once from its first lines.

`csv.Sniffer` fails on titles and aligned columns, and CleverCSV on commas or spaces in cells.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from suresvm.io.expected import Expected
from suresvm.io.readers.base import NumberedRow, ReadOptions
from suresvm.io.readers.header import n_filled, usual_width
from suresvm.tables.numerals import is_number

SEPARATORS = "\t;|, "  # the rarer a character is in text, the more its presence means
_JUDGED_LINES, _JUDGED_ROWS, _JUDGED_CELLS = 100, 10, 100
# A few rows may be damaged, or be notes, and the table still count as even.
_EVEN_SHARE = 0.8


class Dialect(NamedTuple):
    separator: str
    quote: str
    """Empty if quotation marks are like any other character."""
    is_lined_up: bool
    """Whether repeated separators count as one."""

    def split(self, lines: Iterable[tuple[int, str]]) -> Iterator[NumberedRow]:
        """Numbered lines, without their ends, to rows. A blank line has no cells."""
        own: list[tuple[int, str]] = []  # the row's lines

        def watched() -> Iterator[str]:
            for number, line in lines:
                own.append((number, line.strip(" ") if self.separator == " " else line))
                yield own[-1][1] + "\n" if len(own) > 1 or line.strip(" \0\x1a") else "\n"
            if own:
                raise csv.Error("a quotation mark is never closed")

        quoting: Any = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        reader = csv.reader(watched(), delimiter=self.separator, skipinitialspace=True, **quoting)
        try:
            for cells in reader:
                if len(own) > 1 and self._joins_rows(cells, "\n".join(line for _, line in own)):
                    raise csv.Error("a stray quotation mark seems to join it to the next rows")
                drops_empty = self.is_lined_up and self.separator == "\t"
                yield own[0][0], list(filter(str.strip, cells)) if drops_empty else cells
                own.clear()
        except csv.Error as error:
            advice = "If quotation marks are plain characters here, say --quote none."
            raise ValueError(f"Row {own[0][0]} cannot be read: {error}. {advice}") from None

    def _joins_rows(self, cells: list[str], text: str) -> bool:
        """A true cell of several lines ends with its quotation mark, which begins no other."""
        return any(
            (cell.count(self.separator) >= len(cells) - 1 > 0 and cell.endswith(self.separator))
            or cell.rstrip(" ").replace(self.quote, 2 * self.quote) not in text
            for cell in cells
            if "\n" in cell
        )


def dialect_of(lines: list[str], options: ReadOptions) -> Dialect:
    trained = options.trained.separator or ""
    samples: dict[Dialect, list[list[str]]] = {}
    for separator in dict.fromkeys(options.separator or trained + SEPARATORS):
        dialect = Dialect(separator, _quote_of(lines, separator, options), separator == " ")
        rows = samples[dialect] = []
        with suppress(ValueError):  # the sample may end inside a quoted cell
            rows.extend(
                row for _, row in dialect.split(enumerate(lines[:_JUDGED_LINES])) if any(row)
            )

    def merit(dialect: Dialect) -> tuple[float, ...]:
        rows = samples[dialect]
        fit = _fit(rows, options.expected, dialect.separator == trained)
        return fit or (0, 0, 0, *_tidiness(rows, dialect.separator, lines[0]))

    best = max(samples, key=merit)
    if merit(best) == (0, 0, 0) and not (options.separator or trained):  # one column
        best = next(own for own in samples if own.separator == ",")
    return best._replace(is_lined_up=True) if _has_lined_up_tabs(best, samples[best]) else best


def _fit(rows: list[list[str]], expected: Expected | None, is_own: bool) -> tuple[int, ...]:
    """How well the rows give a model's columns, by falling importance; empty if not at all."""
    if expected is None:
        return ()
    width = usual_width(rows)
    likenesses = list(map(expected.likeness, rows[len(rows) // 2 :][-_JUDGED_ROWS:]))
    n_names = expected.names_among([row for row in rows if len(row) <= width])[0]
    is_as_trained = is_own and all(one and one.is_perfect for one in likenesses)
    score = sum(max(one.score, 0) for one in likenesses if one)
    return (n_names, is_as_trained, score, width > 1) if n_names or score else ()


def _tidiness(rows: list[list[str]], separator: str, first_line: str) -> tuple[float, ...]:
    """How like a table the rows are, by falling importance; empty if they are one column."""
    if (width := usual_width(rows)) < 2:
        return ()
    body = rows[len(rows) // 2 :]
    cells = [cell for row in body[:_JUDGED_ROWS] for cell in row[:_JUDGED_CELLS]]
    is_even = sum(len(row) == width for row in body) >= _EVEN_SHARE * len(body)
    halves = ([cell for cell in row if cell.count('"') % 2] for row in body[:_JUDGED_ROWS])
    cuts_quotes = any(len(own) > 1 and ' "' in own[0] for own in halves)  # as in 1 "Doe, Jane"
    evenness = sum(len(row) == width for row in rows) / len(rows)
    fits_top = evenness == 1 and f"{separator} " not in first_line  # which may be a title's prose
    n_clean = sum(set(cell).isdisjoint("\t;|,") or is_number(cell) for cell in cells)
    is_marked = is_even and separator != " "
    return is_even, not cuts_quotes, is_marked, fits_top, round(n_clean / len(cells), 1), evenness


def _has_lined_up_tabs(dialect: Dialect, rows: list[list[str]]) -> bool:
    """Then rows differ only in their empty cells."""
    table = [row for row in rows if dialect.separator == "\t" and n_filled(row) > 1]
    ends = {max(k for k, cell in enumerate(row) if cell.strip()) for row in table}
    return len(ends) > 1 and len(set(map(len, table))) > 1 and len(set(map(n_filled, table))) == 1


def _quote_of(lines: list[str], separator: str, options: ReadOptions) -> str:
    if options.quote is not None:
        return options.quote.replace("none", "")
    if (options.trained.separator, options.trained.quote) == (separator, ""):
        return ""
    has_tabs = separator == "\t" and "\t" in lines[0]
    if has_tabs and len({line.count("\t") for line in lines if line}) == 1:
        opening = (line for line in lines if "\t" in line and '"' in line)
        if any(re.search(r'(^|\t)"[^"\t]*(\t|$)', line) for line in opening):
            return ""  # every line is a whole row, though one leaves a quotation open
    # Single quotes must each end the cell that they begin, and be usual or needed.
    text, edge = "\n".join(lines[:_JUDGED_LINES]), rf"[^{re.escape(separator)}\n]"
    start = rf"(?:(?<!{edge})|(?<={re.escape(separator)} ))"
    pattern = rf"""{start}(?:'((?:''|[^'\n])*+)'(?!{edge})|(['"]))"""
    cells = re.findall(pattern, text) if "'" in text else []
    are_needed = any(separator in cell or "''" in cell for cell, _ in cells)
    are_usual = len(cells) >= len(lines[:_JUDGED_LINES]) / 2
    return "'" if (are_needed or are_usual) and not any(other for _, other in cells) else '"'
