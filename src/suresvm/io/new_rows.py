"""The rows to predict, a batch at a time; or the one row to explain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from suresvm.io import roles
from suresvm.io.batches import converted
from suresvm.io.expected import Expected
from suresvm.io.readers import open_rows
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.runtime.arrays import Array, blocks
from suresvm.tables.frames import Frame, check_unique, column_names
from suresvm.tables.totals import warn_of_summary

_MOST_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Any
    identifiers: dict[str, Array]
    """The columns to carry to the predictions."""


def read_new_rows(
    path: Path,
    expected: Expected,
    identifiers: Sequence[str],
    options: ReadOptions,
    carries_all: bool = False,
) -> Iterator[NewRows]:
    first_step = expected.first_step
    options = replace(options.expecting(expected), is_kept=False, keeps_empty_rows=True)
    with open_rows(path, options) as rows:
        places = roles.for_prediction(first_step, rows.columns, identifiers)
        if rows.columns is not None:
            roles.report_absent_identifiers(first_step, places)
        carried = places.identifiers
        if carries_all:
            if rows.columns is None:
                raise ValueError("These data have no columns to copy.")
            check_unique(rows.columns)
            carried = {name: at for at, name in enumerate(column_names(rows.columns))}
        for batch in converted(rows.batches, places, options):
            for table in _in_parts(batch.table):
                yield NewRows(table, _carried(table, batch.names, carried))
        warn_of_summary(batch.table)


def _in_parts(table: Any) -> list[Any]:
    """A block of text may hold millions of short rows, and each gets a probability a class."""
    if not hasattr(table, "iloc"):
        return [table]
    return [table.iloc[part] for part in blocks(len(table), _MOST_ROWS)]


def _carried(table: Frame, file_names: Array | None, places: dict[str, int]) -> dict[str, Array]:
    if file_names is not None:
        return {"file": file_names}
    return {name: np.asarray(table.iloc[:, at]) for name, at in places.items()}


@dataclass(frozen=True, eq=False)
class OneRow:
    table: Any
    name: str
    """Its number in the file, or a picture's path in the folder."""


def read_one_row(path: Path, expected: Expected, name: str | None, options: ReadOptions) -> OneRow:
    """Without a `name`, the file must have just one."""
    options = replace(options.expecting(expected), is_kept=False)
    n_rows, first, last = 0, None, None
    with open_rows(path, options) as rows:
        places = roles.for_prediction(expected.first_step, rows.columns)
        for batch in converted(rows.batches, places, options):
            names = _names(batch, n_rows).astype(str)
            table: Any = getattr(batch.table, "iloc", batch.table)
            if name is not None and name in names:
                return OneRow(table[np.flatnonzero(names == name)], name)
            n_rows, last = n_rows + len(names), names[-1]
            first = first or OneRow(table[[0]], str(names[0]))
    assert first is not None
    if name is None and n_rows == 1:
        return first
    trouble = f"has {n_rows:,} rows; name one with --row" if name is None else f"has no row {name}"
    raise ValueError(f"{path} {trouble}. The first is {first.name}, and the last is {last}.")


def _names(batch: Batch, n_before: int) -> Array:
    table: Any = batch.table
    if batch.names is not None:
        return batch.names
    if hasattr(table, "columns"):
        return np.asarray(table.index)
    return n_before + 1 + np.arange(table.shape[0])
