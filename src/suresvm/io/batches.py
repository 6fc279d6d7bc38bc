"""Rows and their columns' roles to arrays: a batch at a time, or a whole file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.io.readers.base import Batch, Cells, ReadOptions
from suresvm.io.roles import Places
from suresvm.parallel.memory import require_memory
from suresvm.runtime.arrays import Array, Matrix, is_sparse
from suresvm.tables.frames import has_sparse_columns


def converted(batches: Iterable[Batch], places: Places, options: ReadOptions) -> Iterator[Batch]:
    converter = None
    for batch in batches:
        if isinstance(batch.table, Cells):
            from suresvm.io.conversion import Converter

            converter = converter or Converter(places, options, batch)
            frame = converter.to_frame(batch.table)
            currencies = tuple(converter.currencies.items())
            file = replace(batch.file, decimal_marks=converter.decimal_marks, currencies=currencies)
            batch = replace(batch, table=frame, file=file)
        yield batch


def whole(batches: Iterable[Batch], places: Places, options: ReadOptions) -> Batch:
    """Text is converted once it is joined, so that all of a column's cells say what it holds."""
    parts, n_bytes = [], 0
    for batch in batches:
        parts.append(batch)
        table: Any = batch.table
        if isinstance(table, Cells):
            n_bytes += table.text.nbytes + 8 * len(table.text) * len(table.columns)
        elif not has_sparse_columns(table):
            n_bytes += 8 * table.size
        require_memory(n_bytes, "Joining the rows that have been read so far")
    joined = replace(
        parts[-1],
        table=_joined_tables([part.table for part in parts]),
        labels=_joined([part.labels for part in parts]),
        names=_joined([part.names for part in parts]),
        weights=_joined([part.weights for part in parts]),
    )
    return next(converted([joined], places, options))


def without_unused_zero(table: Matrix) -> tuple[Matrix, bool]:
    """For sparse text read with no model to go by. Its columns are the indices, which usually
    begin at 1. Also returns whether they begin at 0."""
    zero_based = 0 in table.indices
    return (table if zero_based else table[:, 1:]), zero_based


def _joined(parts: list[Any]) -> Array | None:
    return None if parts[0] is None else np.concatenate(parts)


def _joined_tables(tables: list[Any]) -> Any:
    if isinstance(tables[0], Cells):
        return Cells.joined(tables)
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
