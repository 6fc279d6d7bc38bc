"""Rows of totals, as spreadsheets have: their numbers are the sums of other rows'."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.runtime.wording import counted, joined
from suresvm.tables.cells import spell, to_numbers, to_words
from suresvm.tables.frames import Frame, has_sparse_columns

_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|mean):?", re.IGNORECASE)
_FEWEST_SUMMED, _COLUMNS_JUDGED, _CELLS_JUDGED = 4, 12, 20
_ROUNDING = 0.005  # a sheet may sum more digits than it shows


def are_totals(table: Any, labels: Any, target: str | None) -> Mask:
    """Which rows sum all the others, or those since the last such row."""
    is_total = np.zeros(len(labels), bool)
    if not hasattr(table, "iloc") or table.ndim != 2 or has_sparse_columns(table):
        return is_total
    values = _numbers_in(cells for name, cells in table.items() if name != target)
    if len(values) <= _FEWEST_SUMMED:
        return is_total
    words, positions = to_words(labels)
    is_single = np.bincount(positions) == 1
    is_single &= is_single.sum() <= 1 + len(labels) / 20  # or else it marks nothing
    is_classless = (is_single | (words == ""))[positions]

    def found(rows: Integers, sums: Floats, largest: Floats) -> Integers:
        """The less else marks a row, the more it must stand out from those that it sums."""
        is_near = (np.abs(values[rows] - sums) <= _ROUNDING * np.abs(sums) * 2 + 0.5).any(axis=1)
        rows, sums, largest = rows[is_near], sums[is_near], largest[is_near]  # only for speed
        agrees = _agrees(values[rows], sums)
        some = agrees.any(axis=1)
        rows, sizes, largest = rows[some], (np.abs(filled[rows]) * agrees)[some], largest[some]
        n_far = (sizes > 2 * largest).sum(axis=1)
        is_marked = n_far >= np.where(rows == len(values) - 1, 1, 3)
        is_marked |= is_classless[rows] & (sizes > largest).any(axis=1)
        texts = table.iloc[rows].select_dtypes(exclude="number").to_numpy(object)
        texts = np.column_stack([words[positions[rows]], texts])
        has_word = [any(_SUMMARY.fullmatch(spell(cell)) for cell in own) for own in texts]
        return np.asarray(rows[is_marked | np.array(has_word, bool)])

    rows, filled = np.arange(len(values)), np.nan_to_num(values)
    while len(rows) > _FEWEST_SUMMED:
        above = slice(_FEWEST_SUMMED - 1, -1)
        sums, largest = filled[rows].cumsum(axis=0), np.maximum.accumulate(np.abs(filled[rows]))
        if not len(first := found(rows[_FEWEST_SUMMED:], sums[above], largest[above])[:1]):
            break
        is_total[first] = True
        rows = rows[rows > first[0]]
    if len(rows := np.flatnonzero(~is_total)) > _FEWEST_SUMMED:
        sizes = np.abs(filled[rows])
        top = np.partition(sizes, -2, axis=0)[-2:]
        largest = np.where(sizes == top[1], top[0], top[1])  # among the other rows
        is_total[found(rows, filled[rows].sum(axis=0) - filled[rows], largest)] = True
    return is_total


def _numbers_in(columns: Iterable[Any]) -> Floats:
    """Rows x the first columns of numbers. NaN where a cell holds none."""
    numeric = (
        cells
        for cells in columns
        if cells.dtype.kind in "iuf" or any(map(_is_number, cells.iloc[:_CELLS_JUDGED]))
    )
    values = np.array([to_numbers(cells)[0] for cells in islice(numeric, _COLUMNS_JUDGED)]).T
    return np.where(np.abs(values) < 1e150, values, np.nan)  # so that no sum overflows


def _is_number(cell: Any) -> bool:
    return np.isscalar(cell) and re.fullmatch(r"-?\d+\.?\d*", spell(cell)) is not None


def _agrees(values: Floats, sums: Floats) -> Mask:
    """Cell by cell; but nowhere in a row unless in half of its numbers. The rest may be means."""
    agrees = np.abs(values - sums) <= _ROUNDING * np.abs(values)
    for n_decimals in range(3):
        agrees |= values == sums.round(n_decimals)
    agrees &= values != 0
    tells = ~np.isnan(values) & ((values != 0) | (sums != 0))
    return np.asarray(agrees & (2 * agrees.sum(-1, keepdims=True) >= tells.sum(-1, keepdims=True)))


def skipped_totals(table: Frame, is_total: Mask) -> str:
    rows = joined(list(map(str, table.index[is_total])), 8)
    return f"Skipped {counted(int(is_total.sum()), 'row')} of totals, which sum other rows: {rows}."


def warn_of_summary(table: Any) -> None:
    """For a last row that has not been skipped as totals."""
    if hasattr(table, "columns") and not has_sparse_columns(table):
        word = next(filter(None, map(spell, table.iloc[-1])), "")
        if _SUMMARY.fullmatch(word):
            progress.warn(f"Row {table.index[-1]} is read as data, though it begins with {word!r}.")
