"""Rows and their columns' roles to arrays: a batch at a time, or a whole file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from suresvm.io.at_once import read_at_once
from suresvm.io.conversion import to_frame
from suresvm.io.decimals import DecimalMarks
from suresvm.io.readers import FileRows
from suresvm.io.readers.base import Batch, Cells, ReadOptions
from suresvm.io.roles import Places
from suresvm.parallel.memory import require_memory
from suresvm.runtime.arrays import Array, Matrix, is_sparse
from suresvm.tables.frames import has_sparse_columns


def converted(rows: FileRows, places: Places, options: ReadOptions) -> Iterator[Batch]:
    training, marks = options.expected.file if options.expected else None, None
    for batch in rows.batches:
        if isinstance(batch.table, Cells):
            marks = marks or DecimalMarks(batch.table, training)
            table = to_frame(batch.table, places, marks)
            file = replace(batch.file, decimal_marks=marks.used)
            batch = replace(batch, table=table, file=file)
        yield batch


def whole(rows: FileRows, places: Places, options: ReadOptions) -> Batch:
    first = next(rows.batches)
    if batch := read_at_once(first, places, options):
        return batch
    batches, n_bytes = [], 0
    for batch in converted(replace(rows, batches=chain([first], rows.batches)), places, options):
        batches.append(batch)
        table: Any = batch.table
        n_bytes += 0 if has_sparse_columns(table) else 8 * table.size
        require_memory(n_bytes, "Joining the rows that have been read so far")
    return replace(
        batches[-1],
        table=_joined_tables([batch.table for batch in batches]),
        labels=_joined([batch.labels for batch in batches]),
        names=_joined([batch.names for batch in batches]),
        weights=_joined([batch.weights for batch in batches]),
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
    if len(tables) == 1:
        return tables[0]
    import pandas as pd

    frame = pd.concat(tables)
    declared = tables[0].select_dtypes("category")  # batches with different ones lose the type
    return frame.astype(dict.fromkeys(declared, "category")) if declared.size else frame
