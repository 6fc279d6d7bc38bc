"""The argument `cv`, checked and turned into splits of the samples."""

from numbers import Integral
from typing import Any

import numpy as np

from suresvm.runtime.arguments import check_integer
from suresvm.training.data import TrainingSet
from suresvm.training.folds import Split
from suresvm.training.held_out import AutoFolds, Scheme
from suresvm.training.targets import Targets


def check_cv(cv: Any, names: tuple[str, ...]) -> None:
    if isinstance(cv, Integral):
        check_integer("cv", cv, 2)
    elif not (cv in names if isinstance(cv, str) else hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            f"cv must be {', '.join(map(repr, names))}, a fold count or a splitter; got {cv!r}."
        )


def calibration_scheme(
    cv: Any, X: Any, targets: Targets, data: TrainingSet, seed: int | None
) -> Scheme:
    """`X` is only handed to a splitter."""
    if isinstance(cv, AutoFolds):
        return Scheme("folds", seed, aligns_folds=True, reason=cv.reason)
    if isinstance(cv, Integral):
        return Scheme("folds", seed, n_folds=int(cv))
    if isinstance(cv, str):
        if cv == "span" and targets.groups is not None:
            raise ValueError("cv='span' holds out single rows, not groups. Use cv='auto' or folds.")
        return Scheme(cv, seed, aligns_folds=True)
    splits = row_splits(cv, X, targets)
    _require_partition(splits, len(targets.labels))
    return Scheme("folds", seed, splits=sample_splits(splits, data))


def row_splits(cv: Any, X: Any, targets: Targets) -> list[Split]:
    """What a splitter, or a list of index pairs, makes of the caller's rows."""
    if hasattr(cv, "split"):
        groups = [] if targets.groups is None else [targets.groups]
        cv = cv.split(X, targets.labels, *groups)
    rows = np.arange(len(targets.labels))
    splits = [(rows[train], rows[test]) for train, test in cv]
    if not splits:
        raise ValueError("cv gave no splits.")
    return splits


def sample_splits(splits: list[Split], data: TrainingSet) -> list[Split]:
    """Splits of rows as splits of samples. Duplicates go where one of their rows goes."""
    deciding = data.deciding_rows
    return [
        (np.flatnonzero(np.isin(deciding, train)), np.flatnonzero(np.isin(deciding, test)))
        for train, test in splits
    ]


def _require_partition(splits: list[Split], n_rows: int) -> None:
    tested = np.bincount(np.concatenate([test for _, test in splits]), minlength=n_rows)
    if (tested != 1).any():
        raise ValueError(
            "cv must hold out each row exactly once, as KFold and its relatives do; "
            f"it holds out row {(tested != 1).argmax()} {tested[tested != 1][0]} times."
        )
