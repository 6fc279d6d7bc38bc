"""What trees need of a table beyond what kernels do: every gap, and every category's identity."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.runtime.arrays import Integers
from suresvm.tables.cells import in_seconds, to_numbers
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import as_frame, has_sparse_columns

# Trees split off one category at a time, which is too slow a way to learn more than this.
_MANY_CATEGORIES = 32
_FEWEST_MISSING = 10  # to fill a leaf


def with_tree_features(encoding: TableEncoding, table: Any) -> TableEncoding:
    """The columns of the training `table` get missing indicators, and codes if any has many values.

    Then all categorical ones get codes, since a pair of columns may tell more than each.
    """
    if not encoding.layout or has_sparse_columns(table):
        return encoding
    frame = as_frame(table).set_axis(encoding.layout, axis=1)
    needs_codes = any(frame[own.name].nunique() > _MANY_CATEGORIES for own in encoding.categorical)

    def extended(column: Column) -> Column:
        cells = frame[column.name]
        if isinstance(column, CategoryColumn) and needs_codes:
            return column.with_codes(cells)
        if not isinstance(column, NumberColumn) or column.marks_missing:
            return column
        has_gaps = bool(np.isnan(to_numbers(in_seconds(cells))[0]).sum() >= _FEWEST_MISSING)
        return replace(column, marks_missing=has_gaps, mark_is_for_trees=has_gaps)

    return replace(encoding, columns=tuple(map(extended, encoding.columns)))


@dataclass(frozen=True)
class TreeFeatures:
    """Positions among a table's features."""

    missing_indicators: tuple[int, ...] = ()
    """Each follows the number that it is about."""
    codes: tuple[int, ...] = ()
    only_for_trees: tuple[int, ...] = ()
    """The codes, and the indicators that say nothing of the label by themselves."""

    @classmethod
    def of(cls, encoding: TableEncoding) -> Self:
        if encoding.n_features == len(encoding.columns):
            return cls()
        indicators, codes, only_for_trees = [], [], []
        ends = np.cumsum([len(column.feature_names) for column in encoding.columns])
        for column, last in zip(encoding.columns, (ends - 1).tolist(), strict=True):
            if isinstance(column, NumberColumn) and column.marks_missing:
                indicators.append(last)
                if column.mark_is_for_trees:
                    only_for_trees.append(last)
            elif isinstance(column, CategoryColumn) and column.coded:
                codes.append(last)
                only_for_trees.append(last)
        return cls(tuple(indicators), tuple(codes), tuple(only_for_trees))

    def for_kernels(self, n_features: int) -> Integers:
        return np.delete(np.arange(n_features), self.only_for_trees)
