"""Excel workbooks."""

import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, pairwise
from typing import Any
from xml.etree.ElementTree import iterparse

from suresvm.io.readers.base import Batch, NumberedRow, ReadOptions, TypedNumber
from suresvm.io.source import ZIP, Source, clear_errors
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress
from suresvm.runtime.wording import listed
from suresvm.tables.cells import spell

# Columns so far to the right of the others, and mostly empty, are no part of the table.
_WIDEST_GAP = 100
_ESCAPED = re.compile("_x(00[0-9A-F]{2})_")  # how XML holds a control character

_Filled = dict[int, str]
"""A row's cells that hold something, by column from 1."""


def recognises(source: Source) -> bool:
    return source.head.startswith(ZIP)  # NumPy's archives have been recognised already


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    import openpyxl

    from suresvm.io.readers.grid import Grid, sample_of

    with clear_errors("an xlsx workbook, or a zip of one data file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        book = openpyxl.load_workbook(source.on_disk()[0], read_only=True, data_only=True)
        with zipfile.ZipFile(source.on_disk()[0]) as archive:
            main = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("book.xml"))
    if b"purl.oclc.org/ooxml/spreadsheetml" in main:
        raise ValueError("This is a Strict Open XML workbook. Save it as a usual one, or as .csv.")
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    names = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    if options.sheet is not None and options.sheet not in sheets:
        raise ValueError(f"There is no sheet {options.sheet!r}. The sheets are {listed(names)}.")
    if options.sheet is None:
        names = [name for name in names if _holds_data(sheets[name])]
        if len(names) != 1:
            found = f"Several sheets hold data: {listed(names)}. Name one with --sheet."
            raise ValueError(found if names else "There are no rows.")
        progress.notice(f"Reading the sheet {names[0]!r}.")
    sheet = sheets[options.sheet or names[0]]
    merged, n_cells = _layout_of(sheet, bool(re.search(rb'fullCalcOnLoad="(1|true)"', main)))
    rows = _unmerged(_filled_rows(sheet, _last_column(n_cells)), merged)
    grid = Grid(sample := sample_of(rows), options, None)
    for cells in grid.tables_of(row for row in chain(sample, rows) if row[0] >= grid.first_row):
        yield Batch(cells, file=TrainingFile(has_header=bool(grid.header)))
    grid.report()


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with clear_errors("an xlsx workbook"):
        yield from sheet.iter_rows()


def _holds_data(sheet: Any) -> bool:
    return any(spell(cell.value) for row in _rows(sheet) for cell in row)


def _layout_of(sheet: Any, awaits_calculation: bool) -> tuple[list[Any], dict[int, int]]:
    """The merged ranges, and each column's number of cells. Also refuses a formula that has no
    value. openpyxl's stream of rows shows none of this."""
    from openpyxl.utils import column_index_from_string
    from openpyxl.worksheet.cell_range import CellRange

    ranges, letters, first_with = [], Counter[str](), dict[str, str]()
    with clear_errors("an xlsx workbook"), sheet._get_source() as xml:  # noqa: SLF001
        for _, element in iterparse(xml):
            if element.tag.endswith("}mergeCell"):
                ranges.append(CellRange(element.get("ref")))
            elif element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c/{*}f/.."):
                    result = cell.findtext("{*}v", "") if cell.get("t", "n") == "n" else "other"
                    first_with.setdefault(
                        result if result in ("", "0") else "other", cell.get("r", "?")
                    )
                letters.update(c.get("r", "A").rstrip("0123456789") for c in element if len(c))
                element.clear()
        n_cells = {column_index_from_string(name): count for name, count in letters.items()}
    # XlsxWriter stores 0 as every result, and asks for a calculation.
    if "" in first_with or (awaits_calculation and list(first_with) == ["0"]):
        raise ValueError(
            f"Cell {first_with.get('') or first_with['0']} holds a formula that has never been "
            "calculated. Open the workbook in a spreadsheet program, and save it."
        )
    return ranges, n_cells


def _last_column(n_cells: dict[int, int]) -> float:
    fullest = max(n_cells.values(), default=0)
    last_full = max((column for column, n in n_cells.items() if n > fullest / 2), default=0)
    further = sorted(column for column in n_cells if column >= last_full)
    return next((a for a, b in pairwise(further) if b - a > _WIDEST_GAP), math.inf)


def _filled_rows(sheet: Any, last_column: float) -> Iterator[_Filled]:
    errors, far_cells = [], []
    for row in _rows(sheet):
        cells = [cell for cell in row if cell.value is not None and spell(cell.value)]
        far_cells += [cell.coordinate for cell in cells if cell.column > last_column]
        cells = [cell for cell in cells if cell.column <= last_column]
        errors += [f"{cell.coordinate}: {cell.value}" for cell in cells if cell.data_type == "e"]
        values = {cell.column: _spelt(cell) for cell in cells if cell.data_type != "e"}
        yield values or {cell.column: "#N/A" for cell in cells}  # a row of errors is still a row
    if errors:
        progress.warn(f"Cells with errors are read as empty: {listed(errors, 3)}.")
    if far_cells:
        progress.notice(f"Cells far to the right of the table are skipped: {listed(far_cells, 3)}.")


def _spelt(cell: Any) -> str:
    """A duration is its seconds."""
    is_duration = isinstance(cell.value, timedelta)
    if not (is_duration or cell.data_type == "n"):
        return spell(_ESCAPED.sub(lambda own: chr(int(own[1], 16)), str(cell.value)))
    number = TypedNumber(spell(cell.value))
    number.value = cell.value.total_seconds() if is_duration else float(number)
    return number


def _unmerged(rows: Iterator[_Filled], ranges: list[Any]) -> Iterator[NumberedRow]:
    """A merged cell repeats in the columns that are in use, so a title stays one cell."""
    waiting = sorted(ranges, key=lambda merged: -merged.min_row)
    values: list[tuple[Any, str]] = []
    in_use, last = set[int](), 0
    for number, cells in enumerate(rows, 1):
        values = [(merged, value) for merged, value in values if merged.max_row >= number]
        is_heading = len(cells) == 1 and not values
        while waiting and waiting[-1].min_row <= number:
            merged = waiting.pop()
            values.append((merged, cells.get(merged.min_col, "")))
        in_use.update(cells)
        for merged, value in values if cells and not is_heading else ():
            columns = in_use.intersection(range(merged.min_col, merged.max_col + 1))
            cells |= dict.fromkeys(columns, value)
        if cells:  # empty rows count only before another
            yield from ((empty, []) for empty in range(last + 1, number))
            yield (last := number), [cells.get(column + 1, "") for column in range(max(cells))]
