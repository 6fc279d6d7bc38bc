"""Encode a table's columns as numbers, the same way at training and at prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.preparation.cells import category_of, fold, to_numbers, to_words
from suresvm.preparation.frames import as_frame, find_column, has_names
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix, is_sparse
from suresvm.runtime.wording import listed


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[str, ...] = ()
    """One 0/1 feature each. Empty for a column of numbers."""
    fill: float | None = None
    """What stands for a missing number; None makes one an error."""

    def encode(self, cells: Any, rows: Sequence[Any]) -> Floats:
        if self.categories:
            return self._indicators(cells)
        numbers, is_word = to_numbers(cells)
        missing = np.isnan(numbers)
        bad = is_word | np.isinf(numbers) | (missing & (self.fill is None))
        if bad.any():
            at = int(bad.argmax())
            value = np.asarray(cells, dtype=object)[at]
            cause = (
                f"{value!r} is not a number"
                if is_word[at]
                else "the value is " + ("missing (NaN)" if missing[at] else "infinite")
            )
            raise ValueError(f"Row {rows[at]}, column {self.name!r}: {cause}.")
        if missing.any():
            numbers[missing] = self.fill
            progress.notice(f"Column {self.name!r}: missing values are filled with {self.fill:g}.")
        return numbers[:, None]

    def _indicators(self, cells: Any) -> Floats:
        words, positions = to_words(cells)
        known = {category: k for k, category in enumerate(self.categories)}
        alike = {fold(category): k for category, k in known.items()}  # AA and Aa may both be known
        names = map(category_of, words)
        found = np.array([known.get(name, alike.get(fold(name), -1)) for name in names])
        if (found < 0).any():
            new = listed(word or "(missing)" for word in words[found < 0])
            progress.notice(f"Column {self.name!r}: {new} not seen in training, so ignored.")
        return np.asarray(found[positions][:, None] == np.arange(len(known)), np.float64)


@dataclass(frozen=True)
class TableEncoding:
    """Columns are found by name where both sides have names, and otherwise by position."""

    columns: tuple[Column, ...]
    named: bool = True
    target: str | None = None
    identifiers: tuple[str, ...] = ()
    """Columns that are no features, but are carried to the predictions."""
    layout: tuple[str, ...] = ()
    """All columns of the training table, for reading a later one that has no names."""
    zero_based: bool = False
    """Whether the indices of its sparse text files begin at 0."""

    @classmethod
    def of_numbers(cls, names: Sequence[str] | int) -> Self:
        if isinstance(names, int):
            return cls(tuple(Column(f"x{k + 1}") for k in range(names)), named=False)
        return cls(tuple(map(Column, names)))

    @property
    def feature_names(self) -> list[str]:
        return [
            name
            for column in self.columns
            for name in [f"{column.name}={word}" for word in column.categories] or [column.name]
        ]

    def apply(self, table: Any) -> Matrix:
        all_numbers = not any(column.categories for column in self.columns)
        if is_sparse(table) and all_numbers:
            return self._sparse(table)
        frame = as_frame(table.toarray() if is_sparse(table) else table)
        chosen = frame.iloc[:, self.positions(frame)]
        if all_numbers and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in chosen.dtypes):
            numbers = chosen.to_numpy(np.float64)
            if np.isfinite(numbers).all():
                return np.ascontiguousarray(numbers)
        parts = zip(self.columns, chosen.items(), strict=True)
        return np.hstack([column.encode(cells, frame.index) for column, (_, cells) in parts])

    def positions(self, frame: Any) -> list[int]:
        """Where each feature column is in `frame`."""
        names = [column.name for column in self.columns]
        if has_names(frame.columns) and (
            self.named or frame.columns.isin(names).sum() == len(names)
        ):
            found = [find_column(frame.columns, name) for name in names]
            absent = [name for name, at in zip(names, found, strict=True) if at is None]
            if absent:
                raise ValueError(
                    f"The data lack {len(absent)} of the model's columns: {listed(absent)}. "
                    f"They have {listed(frame.columns)}."
                )
            return [at for at in found if at is not None]
        position = {name: k for k, name in enumerate(self.unnamed_layout(frame.shape[1]))}
        return [position[name] for name in names]

    def unnamed_layout(self, width: int) -> list[str]:
        """What the columns of a table without names must be, judging by their number."""
        names = [column.name for column in self.columns]
        without_target = [name for name in self.layout if name != self.target]
        for layout in (names, without_target, list(self.layout)):
            if len(layout) == width:
                return layout
        raise ValueError(f"The data have {width} columns, but the model needs {len(names)}.")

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
