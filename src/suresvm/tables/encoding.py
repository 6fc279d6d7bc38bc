"""Encode a table's columns as numbers, the same way at training and at prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, overload

import numpy as np

from suresvm.images.encoding import ImageEncoding
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Matrix, is_sparse
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.frames import (
    ColumnIndex,
    as_frame,
    find_columns,
    has_names,
    has_sparse_columns,
    is_plain_numbers,
    is_sparse_column,
)
from suresvm.tables.keys import ColumnKeys
from suresvm.tables.records import Record, as_records, keys_of, values_of
from suresvm.tables.scaling import Scaler

_MOST_LISTED = 50_000
# Up to so many records are encoded sooner value by value than as a frame.
FEW_RECORDS = 50


@dataclass(frozen=True)
class NumberedColumns(Sequence[NumberColumn]):
    """x1, x2 ... where they are too many to list. A sparse row may have millions."""

    n_columns: int

    def __len__(self) -> int:
        return self.n_columns

    def __iter__(self) -> Iterator[NumberColumn]:
        return (NumberColumn(f"x{k + 1}") for k in range(self.n_columns))

    @overload
    def __getitem__(self, at: int) -> NumberColumn: ...
    @overload
    def __getitem__(self, at: slice) -> list[NumberColumn]: ...
    def __getitem__(self, at: int | slice) -> NumberColumn | list[NumberColumn]:
        if isinstance(at, slice):
            return [self[k] for k in range(self.n_columns)[at]]
        return NumberColumn(f"x{range(self.n_columns)[at] + 1}")


@dataclass(frozen=True)
class TableEncoding:
    """Columns are found by name where both sides have names, and otherwise by position."""

    columns: tuple[Column, ...] | NumberedColumns
    named: bool = True
    target: str | None = None
    identifiers: tuple[str, ...] = ()
    """Columns that are no features, but are carried to the predictions."""
    layout: tuple[str, ...] = ()
    """All columns of the training table, for reading a later one that has no names."""
    zero_based: bool = False
    """Whether the indices of its sparse text files begin at 0."""
    is_sparse: bool = False
    """Whether it gives a sparse matrix even of dense columns."""

    @classmethod
    def of_numbers(cls, names: Sequence[str] | int) -> Self:
        if isinstance(names, int):
            columns = NumberedColumns(names)
            return cls(columns if names > _MOST_LISTED else tuple(columns), named=False)
        return cls(tuple(map(NumberColumn, names)))

    def with_currencies(self, signs: Mapping[str, str]) -> Self:
        """A file's reader drops them. A column of numbers needs its own, to refuse any other."""

        def told(column: Column) -> Column:
            if isinstance(column, NumberColumn) and column.name in signs and not column.unit:
                return replace(column, unit=f"{signs[column.name]}#")
            return column

        return replace(self, columns=tuple(map(told, self.columns)))

    @cached_property
    def spelt(self) -> list[Column]:
        """The columns of anything but numbers."""
        if isinstance(self.columns, NumberedColumns):
            return []
        return [column for column in self.columns if not column.holds_numbers]

    @property
    def categorical(self) -> list[CategoryColumn]:
        return [column for column in self.spelt if isinstance(column, CategoryColumn)]

    @cached_property
    def names_numbers_first(self) -> Array:
        """The order in which the input checks take the columns."""
        columns = sorted(self.columns, key=lambda column: not column.holds_numbers)
        return np.array([column.name for column in columns], object)

    @cached_property
    def n_features(self) -> int:
        if isinstance(self.columns, NumberedColumns):
            return len(self.columns)
        return len(self.feature_names)

    @property
    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names]

    @property
    def column_of_feature(self) -> Integers:
        if self.n_features == len(self.columns):
            return np.arange(self.n_features)
        widths = [len(column.feature_names) for column in self.columns]
        return np.arange(len(widths)).repeat(widths)

    @property
    def free_texts(self) -> dict[int, tuple[int, int, int]]:
        """By column, where its embedding starts among the features, and its words start and end."""
        places, start = {}, 0
        for k, column in enumerate(self.columns if self.spelt else ()):
            stop = start + len(column.feature_names)
            if isinstance(column, TextColumn) and not column.is_short:
                places[k] = (start, start + column.n_dimensions, stop)
            start = stop
        return places

    def apply(self, table: Any) -> Matrix:
        """Sparse columns give a sparse matrix."""
        if (records := as_records(table)) is not None:
            return self._from_records(records)
        all_numbers = self.n_features == len(self.columns) and not self.spelt
        if is_sparse(table) and all_numbers:
            return self._sparse(table)
        frame = as_frame(table.toarray() if is_sparse(table) else table)
        if has_sparse_columns(frame):
            return self._from_sparse_columns(frame)
        chosen = frame.iloc[:, self.positions(frame)]
        if all_numbers and is_plain_numbers(chosen):
            numbers = chosen.to_numpy(np.float64)
            if np.isfinite(numbers).all():
                return np.ascontiguousarray(numbers)
        parts = zip(self.columns, chosen.items(), strict=True)
        if not self.is_sparse:
            return np.hstack([column.encode(cells, frame.index) for column, (_, cells) in parts])
        from scipy.sparse import hstack

        encoded = [column.encode_sparsely(cells, frame.index) for column, (_, cells) in parts]
        return hstack(encoded, format="csr")

    def cells_of(self, table: Any, position: int) -> Any:
        """Those of one of its columns, as a pandas series."""
        if (records := as_records(table)) is not None:
            key = self.keys_among(keys_of(records)).keys[position]
            return as_frame({"cells": values_of(records, key)})["cells"]
        frame = as_frame(table)
        return frame.iloc[:, self.positions(frame)[position]]

    def goes_by_name(self, columns: ColumnIndex) -> bool:
        """A table without names gives x1, x2 ..., which a later one may use as its names."""
        if self.named or not has_names(columns):
            return has_names(columns)
        return bool(columns.isin([one.name for one in self.columns]).sum() == len(self.columns))

    def keys_among(self, given: Sequence[Any]) -> ColumnKeys:
        """Records always go by name, since the order of their keys means nothing."""
        names = [column.name for column in self.columns]
        if not (self.named or set(given).issuperset(names)):
            raise ValueError(
                "The model was trained without column names, so a record needs the keys "
                f"{listed(names, 3)}."
            )
        return ColumnKeys.find(names, self.layout, given)

    def positions(self, frame: Any) -> list[int]:
        """Where each feature column is in `frame`."""
        given = tuple(frame.columns)
        if (found := self._last_positions.get(given)) is None:
            self._last_positions.clear()
            found = self._last_positions[given] = self._find_positions(frame)
        return found

    @cached_property
    def _last_positions(self) -> dict[tuple[Any, ...], list[int]]:
        """The same columns come again: in each batch of a file, and for each check of it."""
        return {}

    def _find_positions(self, frame: Any) -> list[int]:
        names = [column.name for column in self.columns]
        if self.goes_by_name(frame.columns):
            found = find_columns(frame.columns, names)
            absent = [name for name, at in zip(names, found, strict=True) if at is None]
            if absent:
                raise ValueError(
                    f"The data lack {len(absent)} of the model's columns: {listed(absent)}. "
                    f"They have {listed(frame.columns)}."
                )
            return [at for at in found if at is not None]
        position = {name: k for k, name in enumerate(self.unnamed_layout(frame.shape[1]))}
        return [position[name] for name in names]

    @property
    def layouts(self) -> list[list[str]]:
        """The columns that a table without names may have, the likeliest first."""
        without_target = [name for name in self.layout if name != self.target]
        return [[column.name for column in self.columns], without_target, list(self.layout)]

    def unnamed_layout(self, width: int) -> list[str]:
        """What the columns of a table without names must be, judging by their number."""
        for layout in self.layouts:
            if len(layout) == width:
                return layout
        raise ValueError(f"The data have {width} columns, but the model needs {len(self.columns)}.")

    def _from_records(self, records: Sequence[Record]) -> Matrix:
        found = self.keys_among(keys_of(records))
        found.check(records, range(len(records)))
        keyed = zip(self.columns, found.keys, strict=True)
        if self.is_sparse or len(records) > FEW_RECORDS:
            return self.apply({column.name: values_of(records, key) for column, key in keyed})
        by_column = [column.encode_values(values_of(records, key)) for column, key in keyed]
        rows = [list(chain.from_iterable(parts)) for parts in zip(*by_column, strict=True)]
        return np.array(rows, np.float64)

    def _from_sparse_columns(self, frame: Any) -> Matrix:
        from scipy.sparse import csc_array

        row_names = np.asarray(frame.index)
        given = [cells for _, cells in frame.items()]
        values, rows = [], []
        for column, position in zip(self.columns, self.positions(frame), strict=True):
            cells = given[position]
            if is_sparse_column(cells) and column.holds_numbers:
                stored, cells = cells.array.sp_index.to_int_index().indices, cells.array.sp_values
                for feature in column.encode(cells, row_names[stored]).T:
                    values.append(feature[feature != 0])
                    rows.append(stored[feature != 0])
            else:
                encoded = column.encode_sparsely(cells, row_names).tocsc()
                values += np.split(encoded.data, encoded.indptr[1:-1])
                rows += np.split(encoded.indices, encoded.indptr[1:-1])
        starts = np.cumsum([0, *map(len, rows)])
        parts = (np.concatenate(values), np.concatenate(rows), starts)
        return csc_array(parts, shape=(len(frame), len(values))).tocsr()

    def _sparse(self, rows: Matrix) -> Matrix:
        """Sparse files do not state their width, so a different one is no mistake."""
        rows = rows.tocsr().astype(np.float64)
        rows.sum_duplicates()
        if not np.isfinite(rows.data).all():
            raise ValueError("The data contain NaN or infinity.")
        if rows.indices.max(initial=0) >= len(self.columns):
            progress.notice(f"Features past the model's {len(self.columns)} are ignored.")
        rows.resize(rows.shape[0], len(self.columns))
        return rows


Step = TableEncoding | ImageEncoding | Scaler
"""Of a model's preparation. Each has `apply` and `n_features`."""
