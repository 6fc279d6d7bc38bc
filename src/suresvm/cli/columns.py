"""Find the columns that an option or a model names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.arrays import Array
from suresvm.io.readers.base import ReadOptions
from suresvm.preparation.inference import column_names
from suresvm.preparation.table import TableEncoding, find_column, has_names, listed
from suresvm.runtime import progress


def options_for(reader: object, options: ReadOptions, *more: Any) -> ReadOptions:
    """Tell a file's reader what the model expects. `more` give further verbatim positions."""
    if not isinstance(reader, TableEncoding):
        return options
    words = [*reader.identifiers, *(column.name for column in reader.columns if column.categories)]

    def verbatim(columns: Any) -> list[int]:
        return [*_present(columns, reader, words).values(), *(find(columns) for find in more)]

    expected = tuple(column.name for column in reader.columns) if reader.named else ()
    return replace(options, expected=expected, verbatim=verbatim, zero_based=reader.zero_based)


def identifier_columns(frame: Any, reader: object, extra: Sequence[str] = ()) -> dict[str, Array]:
    found = {}
    if isinstance(reader, TableEncoding):
        found = _present(frame.columns, reader, reader.identifiers)
        if absent := [name for name in reader.identifiers if name not in found]:
            progress.notice(f"The data lack {listed(absent)}, which named the rows in training.")
    for position in (column_position(frame.columns, name) for name in extra):
        if position not in found.values():
            found[column_names(frame)[position]] = position
    return {name: np.asarray(frame.iloc[:, position]) for name, position in found.items()}


def _present(columns: Any, reader: TableEncoding, names: Sequence[str]) -> dict[str, int]:
    if not names:
        return {}
    if not (has_names(columns) and reader.named):
        layout = reader.unnamed_layout(len(columns))
        return {name: layout.index(name) for name in names if name in layout}
    return {name: at for name in names if (at := find_column(columns, name)) is not None}


def column_position(columns: Any, name: str | None, advice: str = "") -> int:
    """A column by name or by number from 1; the last if `name` is None."""
    if name is None:
        return len(columns) - 1
    if has_names(columns) and (position := find_column(columns, name)) is not None:
        return position
    number = name if has_names(columns) else name.removeprefix("x")
    if number.isdecimal() and 1 <= int(number) <= len(columns):
        return int(number) - 1
    if has_names(columns):
        raise ValueError(f"There is no column {name!r}. The columns are {listed(columns)}.{advice}")
    raise ValueError(f"There is no column {name!r}: no header was found (see --header).")
