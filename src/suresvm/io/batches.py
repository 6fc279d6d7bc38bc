"""Rows and their columns' roles to arrays: a batch at a time, or a whole file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.io.readers.base import Batch, Cells, ReadOptions
from suresvm.io.roles import Places
from suresvm.parallel.memory import require_memory
from suresvm.runtime.arrays import Array, Matrix
from suresvm.tables.frames import concatenated, has_sparse_columns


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
    return next(converted([joined(parts)], places, options))


def joined(parts: list[Batch]) -> Batch:
    tables: list[Any] = [part.table for part in parts]
    return replace(
        parts[-1],
        table=Cells.joined(tables) if isinstance(tables[0], Cells) else concatenated(tables),
        labels=_joined([part.labels for part in parts]),
        names=_joined([part.names for part in parts]),
        weights=_joined([part.weights for part in parts]),
    )


def without_unused_zero(table: Matrix) -> tuple[Matrix, bool]:
    """For sparse text read with no model to go by. Its columns are the indices, which usually
    begin at 1. Also returns whether they begin at 0."""
    zero_based = 0 in table.indices
    return (table if zero_based else table[:, 1:]), zero_based


def _joined(parts: list[Any]) -> Array | None:
    return None if any(part is None for part in parts) else np.concatenate(parts)
