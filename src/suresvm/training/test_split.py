"""Set a share of the rows aside, to test on."""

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
    aside = hold_out(labels, groups, share, seed, originals)
    # A copy in another group cannot join its twin without splitting a group. But if every test row
    # has one, rows recur from group to group, and will in new groups too.
    tested = aside & ~np.isin(originals, originals[~aside])
    if not tested.any():
        tested = aside
    if n_copies := int(aside.sum() - tested.sum()):
        progress.notice(f"The test leaves out {n_copies:,} copies of rows in training groups.")
    return np.flatnonzero(~aside), np.flatnonzero(tested)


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
        aside = _share_of_groups(labels, groups, share, random)
    else:
        originals = np.arange(len(labels)) if originals is None else originals
        aside = _share_of_each_class(labels, originals, share, random)
    aside &= (np.bincount(labels, ~aside) > 0)[labels]
    if not aside.any():
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"There are too few {unit} to set {share:.0%} of them aside.")
    return aside


def _share_of_each_class(
    labels: Integers, originals: Integers, share: float, random: np.random.Generator
) -> Mask:
    order = np.lexsort((random.random(len(labels)), labels))
    drawn = np.zeros(len(labels), bool)
    # Every (1 / share)-th row, so that each class's count is off by less than one.
    drawn[order] = np.diff(np.floor(np.arange(len(labels) + 1) * share + 0.5)) > 0
    aside = drawn[originals]
    # Rows that have no twin make up for the twins that moved.
    surplus = (np.bincount(labels, aside) - np.bincount(labels, drawn)).astype(np.int64)
    singles = order[np.bincount(originals)[originals[order]] == 1]
    for label in np.flatnonzero(surplus):
        movable = singles[(labels[singles] == label) & (aside[singles] == (surplus[label] > 0))]
        aside[movable[: abs(surplus[label])]] = surplus[label] < 0
    return aside


def _share_of_groups(
    labels: Integers, groups: Integers, share: float, random: np.random.Generator
) -> Mask:
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    aside, left, wanted = np.zeros(len(labels), bool), np.bincount(labels), share * len(labels)
    for group in random.permutation(len(members)):
        taken = np.bincount(labels[members[group]], minlength=len(left))
        if wanted > 0 and ((taken < left) | (taken == 0)).all():
            aside[members[group]] = True
            left, wanted = left - taken, wanted - taken.sum()
    return aside
