"""The test split: a share of the rows that training never sees."""

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers, Mask, Matrix
from suresvm.training.data import TrainingSet


def split_for_testing(
    features: Matrix, labels: Integers, groups: Integers | None, share: float, seed: int
) -> tuple[Integers, Integers]:
    """Rows to train on and to test on: in proportion by class, or whole groups.

    No test row is a copy, by its `features`, of a training row.
    """
    originals = TrainingSet.unweighted(features, labels, groups).originals
    is_test = hold_out(labels, groups, share, seed, originals)
    # A copy in another group cannot join its original without splitting a group. But if every test
    # row has one, rows recur from group to group, and will in new groups too.
    tested = is_test & ~np.isin(originals, originals[~is_test])
    if not tested.any():
        tested = is_test
    if n_copies := int(is_test.sum() - tested.sum()):
        progress.notice(f"The test leaves out {n_copies:,} copies of rows in training groups.")
    return np.flatnonzero(~is_test), np.flatnonzero(tested)


def hold_out(
    labels: Integers,
    groups: Integers | None,
    share: float,
    seed: int | None,
    originals: Integers | None = None,
) -> Mask:
    """A random `share` of the rows: of each class, or else whole groups. No class loses all.

    Without groups, a row goes where the one that `originals` names for it goes.
    """
    random = np.random.default_rng(seed or 0)
    if groups is not None:
        is_test = _share_of_groups(labels, groups, share, random)
    else:
        originals = np.arange(len(labels)) if originals is None else originals
        is_test = _share_of_each_class(labels, originals, share, random)
    is_test &= (np.bincount(labels, ~is_test) > 0)[labels]
    if not is_test.any():
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"There are too few {unit} to hold out {share:.0%} of them.")
    return is_test


def _share_of_each_class(
    labels: Integers, originals: Integers, share: float, random: np.random.Generator
) -> Mask:
    order = np.lexsort((random.random(len(labels)), labels))
    drawn = np.zeros(len(labels), bool)
    # Every (1 / share)-th row, so that each class's count is off by less than one.
    drawn[order] = np.diff(np.floor(np.arange(len(labels) + 1) * share + 0.5)) > 0
    is_test = drawn[originals]
    # Rows that have no duplicate make up for the duplicates that moved.
    surplus = (np.bincount(labels, is_test) - np.bincount(labels, drawn)).astype(np.int64)
    singles = order[np.bincount(originals)[originals[order]] == 1]
    for label in np.flatnonzero(surplus):
        movable = singles[(labels[singles] == label) & (is_test[singles] == (surplus[label] > 0))]
        is_test[movable[: abs(surplus[label])]] = surplus[label] < 0
    return is_test


def _share_of_groups(
    labels: Integers, groups: Integers, share: float, random: np.random.Generator
) -> Mask:
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    is_test, left, wanted = np.zeros(len(labels), bool), np.bincount(labels), share * len(labels)
    for group in random.permutation(len(members)):
        taken = np.bincount(labels[members[group]], minlength=len(left))
        if wanted > 0 and ((taken < left) | (taken == 0)).all():
            is_test[members[group]] = True
            left, wanted = left - taken, wanted - taken.sum()
    return is_test
