"""Set a share of the rows aside, to test on."""

import numpy as np

from suresvm.arrays import Integers, Mask


def set_aside(
    labels: Integers,
    groups: Integers | None,
    share: float,
    seed: int | None,
    leading_rows: Integers | None = None,
) -> Mask:
    """A random `share` of the rows: of each class, or else whole groups. No class loses all.

    With `leading_rows`, each row goes where its leading row goes.
    """
    random = np.random.default_rng(seed or 0)
    if leading_rows is None:
        leading_rows = np.arange(len(labels))
    if groups is None:
        aside = _share_of_each_class(labels, leading_rows, share, random)
    else:
        aside = _share_of_groups(labels, groups, share, random)[leading_rows]
    aside &= (np.bincount(labels, ~aside) > 0)[labels]
    if not aside.any():
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"There are too few {unit} to set {share:.0%} of them aside.")
    return aside


def _share_of_each_class(
    labels: Integers, leading_rows: Integers, share: float, random: np.random.Generator
) -> Mask:
    order = np.lexsort((random.random(len(labels)), labels))
    drawn = np.zeros(len(labels), bool)
    # Every (1 / share)-th row, so that each class's count is off by less than one.
    drawn[order] = np.diff(np.floor(np.arange(len(labels) + 1) * share + 0.5)) > 0
    aside = drawn[leading_rows]
    # Rows that have no twin make up for the twins that moved.
    surplus = (np.bincount(labels, aside) - np.bincount(labels, drawn)).astype(np.int64)
    singles = order[np.bincount(leading_rows)[leading_rows[order]] == 1]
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
