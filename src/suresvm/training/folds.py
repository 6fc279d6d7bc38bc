"""Deal the samples into folds, by class and by group."""

from collections.abc import Callable, Sequence

import numpy as np

from suresvm.arrays import Floats, Integers
from suresvm.runtime import progress
from suresvm.training.data import TrainingSet

Split = tuple[Integers, Integers]
"""Sample numbers to train on and to test, both ascending."""


DEFAULT_FOLDS = 5


def make_splits(data: TrainingSet, n_folds: int, seed: int | None = None) -> list[Split]:
    """Stratified folds: fewer than asked for, if there are not enough samples or groups."""
    if data.groups is not None and np.ptp(data.groups[data.sample_of_row >= 0]) == 0:
        raise ValueError("groups must name at least 2 groups, so that one can be held out.")
    # Twins can tie all groups into one. Then only the twins are kept together.
    by_group = data.groups is not None and np.ptp(data.units) > 0
    fold = _by_group(data, n_folds, seed) if by_group else _by_sample(data, n_folds, seed)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def cross_margins(
    out: Floats,
    data: TrainingSet,
    splits: Sequence[Split],
    unseen: Callable[[Integers, Integers], Floats],
    seen: Callable[[Integers], Floats],
) -> Floats:
    """Fill `out` with each split's `fold_margins`."""
    with progress.task("Cross-validating", len(splits)) as advance:
        for train, test in splits:
            if len(test):
                out[test] = fold_margins(data, train, test, unseen(train, test), seen)
            advance(1)
    return out


def fold_margins(
    data: TrainingSet,
    train: Integers,
    test: Integers,
    unseen: Floats,
    seen: Callable[[Integers], Floats],
) -> Floats:
    """The test samples' margins `unseen`, changed in place where only a share of a sample is to be
    held out. The rest then comes from the full model's margins, `seen`."""
    share = data.share_held_out[test] * np.isin(data.labels[test], data.labels[train])
    partly = share < 1
    if partly.any():
        share = share[partly, None]
        unseen[partly] = share * unseen[partly] + (1 - share) * seen(test[partly])
    return unseen


def _by_sample(data: TrainingSet, n_folds: int, seed: int | None) -> Integers:
    order = np.flatnonzero(data.is_leader)  # within a class it is as good as random already
    if seed is not None:
        shuffle = np.random.default_rng(seed).random(len(order))
        order = order[np.lexsort((shuffle, data.labels[order]))]
    fold = np.empty(len(data), np.int64)
    fold[order] = np.arange(len(order)) % n_folds
    return fold[data.leaders]


def _by_group(data: TrainingSet, n_folds: int, seed: int | None) -> Integers:
    """Largest group first, each to the fold that has least of its classes."""
    names, first, group = np.unique(data.units, return_index=True, return_inverse=True)
    shares = np.zeros((len(names), data.n_classes))
    np.add.at(shares, (group, data.labels), 1 / np.diff(data.class_starts)[data.labels])
    ties = first if seed is None else np.random.default_rng(seed).random(len(names))
    filled = np.zeros((n_folds, data.n_classes))
    fold = np.empty(len(names), np.int64)
    for g in np.lexsort((ties, -shares.sum(axis=1))):
        fold[g] = np.argmin(filled @ shares[g] + 1e-9 * filled.sum(axis=1))
        filled[fold[g]] += shares[g]
    return fold[group]
