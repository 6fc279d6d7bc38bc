"""Rows and their columns' roles to arrays: a batch at a time, or a whole file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.data.conversion import Converter
from suresvm.data.readers import FileRows
from suresvm.data.readers.base import Batch, Cells
from suresvm.data.roles import Places
from suresvm.runtime.arrays import Array, Matrix, is_sparse


def converted(rows: FileRows, places: Places) -> Iterator[Batch]:
    converter = Converter(places.verbatim)
    for batch in rows.batches:
        if isinstance(batch.table, Cells):
            batch = replace(batch, table=converter.frame(batch.table))
        yield batch


def whole(rows: FileRows, places: Places) -> Batch:
    batches = list(converted(rows, places))
    return Batch(
        table=_joined_tables([batch.table for batch in batches]),
        labels=_joined([batch.labels for batch in batches]),
        names=_joined([batch.names for batch in batches]),
    )


def without_unused_zero(table: Matrix) -> tuple[Matrix, bool]:
    """For sparse text read with no model to go by. Its columns are the indices, which usually
    begin at 1. Also returns whether they begin at 0."""
    zero_based = 0 in table.indices
    return (table if zero_based else table[:, 1:]), zero_based


def _joined(parts: list[Any]) -> Array | None:
    return None if parts[0] is None else np.concatenate(parts)


def _joined_tables(tables: list[Any]) -> Any:
    if is_sparse(tables[0]):
        from scipy.sparse import vstack

        width = max(table.shape[1] for table in tables)
        for table in tables:
            table.resize(table.shape[0], width)
        return vstack(tables, format="csr")
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    import pandas as pd

    frame = pd.concat(tables)
    declared = tables[0].select_dtypes("category")  # batches with different ones lose the type
    return frame.astype(dict.fromkeys(declared, "category")) if declared.size else frame
