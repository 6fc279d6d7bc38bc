"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from typing import Any

from suresvm.io.readers.base import Batch, ReadOptions, clear_errors
from suresvm.io.readers.grid import read_grid
from suresvm.io.readers.source import Source
from suresvm.preparation.cells import spell
from suresvm.preparation.table import listed
from suresvm.runtime import progress


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04") and b".npy" not in source.head[:300]


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    import openpyxl

    with clear_errors("an xlsx workbook, or a zip of one data file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        book = openpyxl.load_workbook(source.seekable(), read_only=True, data_only=True)
    names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if options.sheet is not None and options.sheet not in book.sheetnames:
        raise ValueError(f"There is no sheet {options.sheet!r}. The sheets are {listed(names)}.")
    if options.sheet is None:
        names = [name for name in names if any(any(cells) for _, cells in _rows(book[name]))]
        if len(names) != 1:
            found = f"Several sheets hold data: {listed(names)}. Name one with --sheet."
            raise ValueError(found if names else "There are no rows.")
        progress.notice(f"Reading the sheet {names[0]!r}.")
    yield from read_grid(_rows(book[options.sheet or names[0]]), options, "\t", pads=True)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with clear_errors("an xlsx workbook"):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, [spell(cell) for cell in row]
