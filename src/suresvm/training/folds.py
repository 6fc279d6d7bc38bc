"""Folds: how the samples are dealt into them, and the one loop over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.training.data import TrainingSet

Split = tuple[Integers, Integers]
"""Sample numbers to train on and to test, both ascending."""
Piece = tuple[Integers, Floats]
"""Some samples, and a row of held-out values for each."""

DEFAULT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    train: Integers
    test: Integers

    def omitted(self, n_samples: int) -> Mask:
        mask = np.ones(n_samples, bool)
        mask[self.train] = False
        return mask


def make_splits(data: TrainingSet, n_folds: int, seed: int | None = None) -> list[Split]:
    """Stratified folds: fewer than asked for, if there are not enough samples or groups."""
    if data.groups is not None and np.ptp(data.groups[data.sample_of_row >= 0]) == 0:
        raise ValueError("groups must name at least 2 groups, so that one can be held out.")
    # Duplicates can tie all groups into one. Then only they are kept together.
    by_group = data.groups is not None and np.ptp(data.units) > 0
    fold = _by_group(data, n_folds, seed) if by_group else _by_sample(data, n_folds, seed)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def cross_validate(
    data: TrainingSet,
    splits: Sequence[Split],
    unseen: Callable[[Fold], Floats],
    seen: Callable[[Integers], Floats],
) -> Iterator[Piece]:
    """Each fold's test samples, with the values that `unseen` gives for them.

    Where only a share of a sample is to be held out, the rest of its values comes from `seen`: the
    model of all samples.
    """
    with progress.task("Cross-validating", len(splits)) as advance:
        for number, (train, test) in enumerate(splits):
            if len(test):
                values = unseen(Fold(number, train, test))
                share = data.share_held_out[test] * np.isin(data.labels[test], data.labels[train])
                partly = share < 1
                if partly.any():
                    share = share[partly, None]
                    values[partly] = share * values[partly] + (1 - share) * seen(test[partly])
                yield test, values
            advance(1)


def gathered(pieces: Iterable[Piece], out: Floats) -> Floats:
    """In the order of the samples, for splits that test each one once."""
    for samples, values in pieces:
        out[samples] = values
    return out


def _by_sample(data: TrainingSet, n_folds: int, seed: int | None) -> Integers:
    order = np.flatnonzero(data.is_representative)  # within a class it is as good as random already
    if seed is not None:
        shuffle = np.random.default_rng(seed).random(len(order))
        order = order[np.lexsort((shuffle, data.labels[order]))]
    fold = np.empty(len(data), np.int64)
    fold[order] = np.arange(len(order)) % n_folds
    return fold[data.representatives]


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
