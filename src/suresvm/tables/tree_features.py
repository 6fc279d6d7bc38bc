"""What trees need of a table beyond what kernels do: all missing values, and all categories.

These features are recognised by their values. So an ensemble needs no word from the transformer
before it, and a pipeline of the two can be cloned and fitted on other rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix, blocks, is_sparse, to_dense
from suresvm.tables.columns.base import FEWEST_MISSING, Column, MissingIndicators
from suresvm.tables.columns.categories import CODE_STEP, N_CODES, CategoryColumn
from suresvm.tables.columns.dates import DateColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import as_frame, has_sparse_columns
from suresvm.tables.times import find_times

# Trees split off one category at a time, which is too slow a way to learn more than this.
_MANY_CATEGORIES = 32
_FEWEST_FOR_TREES = 10  # missing values, to fill a leaf
_MOST_CATEGORIES = N_CODES // 16  # so that hardly any other number passes for a code
_ROWS_A_BLOCK = 256
_LATEST_SHARE, _FEWEST_IN_TIME = 0.03, 300


def end_of_trend(days: Floats) -> float:
    """The latest rows share one value of the trend, which later rows get too.

    Trees would otherwise single out the last few days, and take their chance level for the future.
    """
    return float(np.nanquantile(days, 1 - _LATEST_SHARE))


def with_tree_features(encoding: TableEncoding, table: Any) -> TableEncoding:
    """The columns of the training `table` get missing indicators, and codes if any has many values.

    Then all categorical ones get codes, since a pair of columns may tell more than each.
    """
    if not encoding.layout or has_sparse_columns(table):
        return encoding
    frame = as_frame(table).set_axis(encoding.layout, axis=1)
    n_values = {own.name: frame[own.name].nunique(dropna=False) for own in encoding.categorical}
    needs_codes = max(n_values.values(), default=0) > _MANY_CATEGORIES
    dates = {own.name: own for own in encoding.spelt if isinstance(own, DateColumn)}
    times = find_times(frame[list(dates)], dates, None) if len(frame) >= _FEWEST_IN_TIME else None

    def extended(column: Column) -> Column:
        cells = frame[column.name]
        if isinstance(column, CategoryColumn) and needs_codes:
            return column.with_codes(cells) if n_values[column.name] < _MOST_CATEGORIES else column
        if isinstance(column, DateColumn) and times is not None and times.column == column.name:
            return replace(column, latest=end_of_trend(times.values))
        if not isinstance(column, NumberColumn) or column.marks_missing:
            return column
        n_missing = np.isnan(column.numbers_in(cells)[0]).sum()
        return replace(column, marks_missing=bool(n_missing >= _FEWEST_FOR_TREES))

    return replace(encoding, columns=tuple(map(extended, encoding.columns)))


@dataclass(frozen=True, eq=False)
class TreeFeatures:
    """Positions among the features."""

    missing_indicators: Integers
    """Each follows a number that has one value, its fill, wherever the indicator is 1."""
    codes: Integers
    for_kernels: Integers
    """All but the codes, and the indicators that only trees would have been given."""

    @classmethod
    def of(cls, rows: Matrix, labels: Integers) -> Self:
        is_binary = _holds_throughout(rows, lambda values: (values == 0) | (values == 1))
        codes, judge = code_features(rows), MissingIndicators(labels)
        may_be_number = ~is_binary & ~np.isin(np.arange(rows.shape[1]), codes)
        is_common = (rows != 0).sum(axis=0) >= FEWEST_MISSING
        indicators, only_for_trees = [], codes.tolist()
        for feature in 1 + np.flatnonzero(may_be_number[:-1] & (is_binary & is_common)[1:]):
            numbers, is_missing = to_dense(rows[:, [feature - 1, feature]]).T
            if np.ptp(numbers[is_missing == 1]) == 0:
                indicators.append(feature)
                is_informative = judge.is_informative(is_missing == 1)
                if not is_informative and is_missing.sum() >= _FEWEST_FOR_TREES:
                    only_for_trees.append(feature)
        for_kernels = np.delete(np.arange(rows.shape[1]), only_for_trees)
        return cls(np.array(indicators, np.int64), codes, for_kernels)


def code_features(rows: Matrix) -> Integers:
    """Those whose values are all among the first codes that a `CategoryColumn` gives."""
    step_back = pow(round(CODE_STEP * N_CODES), -1, N_CODES)

    def is_code(values: Floats) -> Mask:
        whole = (values.clip(0, 1) * N_CODES).astype(np.int64) % N_CODES
        return (whole == values * N_CODES) & (whole * step_back % N_CODES <= _MOST_CATEGORIES)

    may_be = np.flatnonzero(_holds_throughout(rows, is_code))
    return may_be[(rows[:, may_be] != 0).sum(axis=0) > rows.shape[0] / 2]


def _holds_throughout(rows: Matrix, test: Callable[[Floats], Mask]) -> Mask:
    """By feature, for a test that 0 passes."""
    if is_sparse(rows):
        return np.bincount(rows.indices, ~test(rows.data), rows.shape[1]) == 0
    holds = np.ones(rows.shape[1], bool)
    for part in blocks(len(rows), _ROWS_A_BLOCK):
        holds[holds] = test(rows[part, holds]).all(axis=0)
    return holds
