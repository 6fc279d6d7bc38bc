"""Deal the samples into folds, by class and by group."""

from collections.abc import Callable, Sequence

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.runtime import progress
from suresvm.training.data import TrainingSet

Split = tuple[Integers, Integers]
"""Sample numbers to train on and to test, both ascending."""


DEFAULT_FOLDS = 5


def make_splits(data: TrainingSet, n_folds: int, seed: int | None = None) -> list[Split]:
    """Stratified folds: fewer than asked for, if there are not enough samples or groups."""
    fold = (
        _by_sample(data, n_folds, seed) if data.groups is None else _by_group(data, n_folds, seed)
    )
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def cross_margins(
    out: Floats,
    data: TrainingSet,
    splits: Sequence[Split],
    unseen: Callable[[Integers, Integers], Floats],
    seen: Callable[[Integers], Floats],
) -> Floats:
    """Fill `out` with `unseen(train, test)`. Where only a share of a sample is to be held out, the
    rest comes from the full model's margins, `seen`."""
    with progress.task("Cross-validating", len(splits)) as advance:
        for train, test in splits:
            if len(test):
                out[test] = unseen(train, test)
            share = data.share_held_out[test] * np.isin(data.labels[test], data.labels[train])
            partly, share = test[share < 1], share[share < 1, None]
            if len(partly):
                out[partly] = share * out[partly] + (1 - share) * seen(partly)
            advance(1)
    return out


def _by_sample(data: TrainingSet, n_folds: int, seed: int | None) -> Integers:
    position = np.arange(len(data))  # within a class, the order is as good as random already
    if seed is not None:
        position[np.lexsort((np.random.default_rng(seed).random(len(data)), data.labels))] = (
            np.arange(len(data))
        )
    return position % n_folds


def _by_group(data: TrainingSet, n_folds: int, seed: int | None) -> Integers:
    """Largest group first, each to the fold that has least of its classes."""
    assert data.groups is not None
    names, first, group = np.unique(data.groups, return_index=True, return_inverse=True)
    if len(names) < 2:
        raise ValueError("groups must name at least 2 groups, so that one can be held out.")
    shares = np.zeros((len(names), data.n_classes))
    np.add.at(shares, (group, data.labels), 1 / np.diff(data.class_starts)[data.labels])
    ties = first if seed is None else np.random.default_rng(seed).random(len(names))
    filled = np.zeros((n_folds, data.n_classes))
    fold = np.empty(len(names), np.int64)
    for g in np.lexsort((ties, -shares.sum(axis=1))):
        fold[g] = np.argmin(filled @ shares[g] + 1e-9 * filled.sum(axis=1))
        filled[fold[g]] += shares[g]
    return fold[group]


def set_aside(labels: Integers, groups: Integers | None, share: float, seed: int | None) -> Mask:
    """A random `share` of the rows: of each class, or else whole groups. No class loses all."""
    random = np.random.default_rng(seed or 0)
    aside = np.zeros(len(labels), bool)
    left = np.bincount(labels)
    if groups is None:
        order = np.lexsort((random.random(len(labels)), labels))
        # Every (1 / share)-th row, so that each class's count is off by less than one.
        aside[order] = np.diff(np.floor(np.arange(len(labels) + 1) * share + 0.5)) > 0
        aside &= (np.bincount(labels, aside) < left)[labels]
    else:
        order = np.argsort(groups, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        wanted = share * len(labels)
        for group in random.permutation(len(members)):
            taken = np.bincount(labels[members[group]], minlength=len(left))
            if wanted > 0 and ((taken < left) | (taken == 0)).all():
                aside[members[group]] = True
                left, wanted = left - taken, wanted - taken.sum()
    if not aside.any():
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"There are too few {unit} to set {share:.0%} of them aside.")
    return aside
