"""Tables made of dicts: one record, a list of records, or a dict of columns."""

import math
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from suresvm.runtime.arrays import is_sparse
from suresvm.runtime.wording import counted

Record: TypeAlias = Mapping[Any, Any]
"""One row's values, by the names of their columns."""


def is_made_of_dicts(table: Any) -> bool:
    return _is_dict(table) or as_records(table) is not None


def as_records(table: Any) -> Sequence[Record] | None:
    """None if it is any other kind of table."""
    if _is_dict(table):
        return None if _is_dict_of_columns(table) else [table]
    is_listed = isinstance(table, list | tuple) or _is_array_of_objects(table)
    if not (is_listed and len(table) and _is_dict(table[0])):
        return None
    for row, record in enumerate(table):
        if not _is_dict(record):
            raise ValueError(f"Row {row} is not a dict, as row 0 is: {record!r:.40}.")
    return list(table)


def keys_of(records: Sequence[Record]) -> list[Any]:
    """Those that any of them has, in the order of their appearance."""
    return list(dict.fromkeys(chain.from_iterable(records)))


def values_of(records: Sequence[Record], key: Any) -> list[Any]:
    """None where the key is absent."""
    return [_as_cell(record.get(key)) for record in records]


def columns_of(table: Any) -> dict[Any, Any]:
    """By name, from any table that is made of dicts."""
    if (records := as_records(table)) is not None:
        return {key: values_of(records, key) for key in keys_of(records)}
    (first, n_rows), *others = ((name, len(cells)) for name, cells in table.items())
    for name, length in others:
        if length != n_rows:
            raise ValueError(
                f"Column {name!r} has {counted(length, 'value')}, and {first!r} has {n_rows}."
            )
    return {
        name: list(map(_as_cell, cells)) if _holds_objects(cells) else cells
        for name, cells in table.items()
    }


def _as_cell(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii():  # JavaScript may cut an emoji in half
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, np.ndarray):  # MLflow's server gives arrays of no dimensions
        return value[()]
    if isinstance(value, int) and abs(value) > sys.float_info.max:  # pandas 2 fails on it
        return math.inf if value > 0 else -math.inf
    return value


def _is_dict(value: Any) -> bool:
    return isinstance(value, Mapping) and not is_sparse(value)  # SciPy's DOK matrix is a dict


def _is_array_of_objects(table: Any) -> bool:
    return isinstance(table, np.ndarray) and table.ndim == 1 and table.dtype == object


def _holds_objects(cells: Any) -> bool:
    return isinstance(cells, list | tuple) or _is_array_of_objects(cells)


def _is_dict_of_columns(table: Mapping[Any, Any]) -> bool:
    """A record may hold a list too, but not lists alone."""
    return bool(table) and all(map(_is_column, table.values()))


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0
