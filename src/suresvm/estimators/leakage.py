"""Target leakage: a column that gives the label away, and may be unknown at prediction."""

import numpy as np
from pandas.util import hash_pandas_object

from suresvm.estimators.assembly import Prepared
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers
from suresvm.runtime.wording import listed
from suresvm.tables.cells import to_words

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 50, 20_000, 500
# As shares of the error of guessing. A column that is good but not perfect must also stand out,
# since among well separated classes many are.
_PERFECT, _GOOD, _STANDS_OUT = 0.02, 0.15, 3


def warn_of_leakage(prepared: Prepared) -> None:
    columns = prepared.fitted_columns
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return
    frame, targets = prepared.columns[list(columns)], prepared.targets
    rows = np.random.default_rng(0).permutation(len(frame))[:_MOST_ROWS]
    # Among copies, or within a group, any column may tell the label.
    units = hash_pandas_object(frame, index=False) if targets.groups is None else targets.groups
    firsts = np.sort(np.unique(np.asarray(units)[rows], return_index=True)[1])
    if len(rows := rows[firsts]) < _FEWEST_ROWS or np.ptp(targets.labels[rows]) == 0:
        return
    values = {
        name: columns[name].numbers_in(cells)[0]
        if columns[name].holds_numbers
        else to_words(cells)[1]
        for name, cells in frame.iloc[rows].items()
        if not columns[name].is_sparse  # a text is meant to tell the label
    }
    if names := _leaking(values, targets.labels[rows]):
        subject = f"Column {names[0]!r}" if len(names) == 1 else f"Each of {listed(names)}"
        progress.warn(
            f"{subject} predicts the label almost alone. If it is filled in only once the label "
            "is known, that is leakage and the figures are false: leave it out (--drop)."
        )


def _leaking(values: dict[str, Array], labels: Integers) -> list[str]:
    guessing = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    errors = {name: _error(own, labels) / guessing for name, own in values.items()}
    second = sorted([*errors.values(), 1, 1])[1]
    limit = min(_GOOD, second / _STANDS_OUT)
    if outstanding := [name for name, error in errors.items() if error < limit]:
        return outstanding
    perfect = [name for name, error in errors.items() if error <= _PERFECT]
    return perfect if len(perfect) < len(values) else []


def _error(values: Array, labels: Integers) -> float:
    """Of taking each row's label from its neighbour in the order of the values."""
    return float(np.mean(np.diff(labels[np.argsort(values, kind="stable")]) != 0))
