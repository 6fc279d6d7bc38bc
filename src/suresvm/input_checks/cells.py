"""What a table's cells hold before anything is imputed, clipped or ignored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from suresvm.runtime.arrays import Integers, Matrix, blocks, is_sparse, to_dense
from suresvm.tables.cells import spell, to_words
from suresvm.tables.columns.base import PLAIN_TYPES, Cell, Column
from suresvm.tables.columns.categories import FEWEST_OF_CATEGORY, CategoryColumn
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import FEW_RECORDS, TableEncoding
from suresvm.tables.frames import as_frame, is_plain_numbers
from suresvm.tables.records import as_records, keys_of, values_of

_CELLS_A_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class RawCells:
    numbers: Matrix
    """Rows x the columns of numbers. NaN where one is missing."""
    cells: Integers
    """Rows x the other columns: each is a `Cell`."""
    unknown_words: Integers
    """Likewise: how many a text has, if they are over half of its words; and otherwise 0."""

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: slice | Integers) -> "RawCells":
        """With dense numbers in float64."""
        numbers = to_dense(self.numbers[rows]).astype(np.float64, copy=False)
        return RawCells(numbers, self.cells[rows], self.unknown_words[rows])

    @classmethod
    def of_numbers(cls, numbers: Matrix) -> "RawCells":
        nothing = np.empty((numbers.shape[0], 0), np.int64)
        return cls(numbers, nothing, nothing)

    @property
    def rows_a_block(self) -> int:
        return _CELLS_A_BLOCK // (self.numbers.shape[1] + self.cells.shape[1]) + 1

    def blocks(self) -> Iterator["RawCells"]:
        return map(self.take, blocks(len(self), self.rows_a_block))


def raw_cells(encoding: TableEncoding, table: Any, is_training: bool = False) -> RawCells:
    """Of a table that the encoding takes. A training row is judged as if it were new."""
    if (records := as_records(table)) is not None:
        values = [values_of(records, key) for key in encoding.keys_among(keys_of(records)).keys]
        are_few = len(records) <= FEW_RECORDS and not is_training
        if are_few and PLAIN_TYPES.issuperset(map(type, chain.from_iterable(values))):
            return _of_values(encoding.columns, values)
        table = {column.name: own for column, own in zip(encoding.columns, values, strict=True)}
    if (matrix := _as_numbers(encoding, table)) is not None:
        return RawCells.of_numbers(matrix)

    frame = as_frame(to_dense(table) if is_sparse(table) else table)
    chosen = frame.iloc[:, encoding.positions(frame)]
    if not encoding.spelt and is_plain_numbers(chosen):
        return RawCells.of_numbers(chosen.to_numpy(np.float64))
    numbers, cells = [], []
    for column, (_, own) in zip(encoding.columns, chosen.items(), strict=True):
        if column.holds_numbers:
            numbers.append(column.numbers_in(own)[0])
        else:
            cells.append(_judged(column, own, is_training))
    return _of_columns(numbers, cells, len(frame))


def _judged(column: Column, cells: Any, is_training: bool) -> Integers:
    """Each one's `Cell`, and its unknown words."""
    words, positions = to_words(cells)
    by_word = np.array([column.judge(word) for word in words], np.int8)
    if is_training and isinstance(column, CategoryColumn):
        # Without the row, such a category would be merged, or would not be there.
        is_scarce = np.bincount(positions) <= (FEWEST_OF_CATEGORY if column.has_other else 1)
        by_word[(by_word == Cell.KNOWN) & is_scarce] = Cell.UNSEEN
    return np.array([by_word, _unknown_words(column, words.tolist(), is_training)])[:, positions]


def _unknown_words(column: Column, texts: Sequence[str], is_training: bool = False) -> list[int]:
    if isinstance(column, TextColumn):
        return column.count_unknown(texts, is_training)
    return [0] * len(texts)


def _as_numbers(encoding: TableEncoding, table: Any) -> Matrix | None:
    """The table itself, if it is a matrix of just the encoding's numbers."""
    if encoding.spelt:
        return None
    width = len(encoding.columns)
    if is_sparse(table):
        matrix = table.tocsr(copy=True)
        matrix.resize(table.shape[0], width)  # sparse files do not state their width
        return matrix
    is_numbers = type(table) is np.ndarray and table.dtype.kind in "biuf" and table.ndim > 1
    return table.reshape(-1, width) if is_numbers and table[:1].size == width else None


def _of_values(columns: Sequence[Column], values: list[list[Any]]) -> RawCells:
    """Without a frame, which would take longer than the answer to a few records."""
    numbers: list[list[float]] = []
    cells: list[Any] = []
    for column, own in zip(columns, values, strict=True):
        if column.holds_numbers:
            numbers.append(list(map(column.number_in, own)))
        else:
            words = list(map(spell, own))
            cells.append([list(map(column.judge, words)), _unknown_words(column, words)])
    return _of_columns(numbers, cells, len(values[0]))


def _of_columns(numbers: list[Any], cells: list[Any], n_rows: int) -> RawCells:
    judged = np.array(cells, np.int32).reshape(len(cells), 2, n_rows)
    matrix = np.array(numbers, np.float64).reshape(len(numbers), n_rows).T
    return RawCells(matrix, judged[:, 0].T, judged[:, 1].T)
