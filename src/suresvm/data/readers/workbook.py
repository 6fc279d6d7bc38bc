"""Excel workbooks."""

import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any

from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.readers.grid import read_grid
from suresvm.data.source import Source, clear_errors
from suresvm.preparation.cells import spell
from suresvm.runtime import progress
from suresvm.runtime.wording import listed


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04") and b".npy" not in source.head[:300]


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    file = source.seekable()
    book = _open(file, data_only=True)
    names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if options.sheet is not None and options.sheet not in book.sheetnames:
        raise ValueError(f"There is no sheet {options.sheet!r}. The sheets are {listed(names)}.")
    if options.sheet is None:
        names = [name for name in names if _holds_data(book[name])]
        if len(names) != 1:
            found = f"Several sheets hold data: {listed(names)}. Name one with --sheet."
            raise ValueError(found if names else "There are no rows.")
        progress.notice(f"Reading the sheet {names[0]!r}.")
    name = options.sheet or names[0]
    rows = _rows(book[name], lambda: _open(file, data_only=False)[name])
    yield from read_grid(rows, options, "\t", pads=True)


def _open(file: IO[bytes], data_only: bool) -> Any:
    import openpyxl

    with clear_errors("an xlsx workbook, or a zip of one data file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        return openpyxl.load_workbook(file, read_only=True, data_only=data_only)


def _cells(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with clear_errors("an xlsx workbook"):
        yield from enumerate(sheet.iter_rows(), 1)


def _holds_data(sheet: Any) -> bool:
    return any(spell(cell.value) for _, row in _cells(sheet) for cell in row)


def _rows(sheet: Any, with_formulas: Callable[[], Any]) -> Iterator[tuple[int, list[str]]]:
    """A formula that no program has calculated looks blank. Only a second reading can tell."""
    formulas = None
    for number, row in _cells(sheet):
        blank = [c for c in row if c.value is None and c.data_type == "n" and hasattr(c, "column")]
        if blank:
            formulas = formulas or _cells(with_formulas())
            same_row = next(cells for at, cells in formulas if at == number)
            for cell in blank:
                if same_row[cell.column - 1].data_type == "f":
                    raise ValueError(
                        f"Cell {cell.coordinate} holds a formula that has never been calculated. "
                        "Open the workbook in a spreadsheet program, and save it."
                    )
        yield number, [spell(cell.value) for cell in row]
