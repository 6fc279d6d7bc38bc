"""Labels that differ only in case or form: one class, unless held-out rows tell them apart."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from suresvm.estimators.svc import SVC
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Matrix
from suresvm.runtime.wording import counted
from suresvm.tables.cells import is_typo, spell
from suresvm.tables.labels import plain_form

_MOST_ROWS = 500  # of each spelling
# The least area under the ROC curve, and the largest p-value. A few rows cannot reach the first
# pair, however far apart they lie.
_ENOUGH = ((0.6, 0.001), (0.8, 0.02))


def merge_spellings(
    labels: Array, features: Callable[[], Matrix], groups: Integers | None
) -> Array:
    """Each class takes its commonest spelling. Most labels never need the `features`."""
    if labels.dtype.kind not in "OU":
        return labels
    positions, values = pd.factorize(labels)
    counts, features = np.bincount(positions), cache(features)
    classes: defaultdict[str, list[int]] = defaultdict(list)
    merged = np.arange(len(values))

    def are_one(own: int, commoner: int) -> bool:
        if spell(values[own]) == spell(values[commoner]) or is_typo(counts[own], counts[commoner]):
            return True
        rows = [np.flatnonzero(positions == k) for k in (commoner, own)]
        return not _can_tell_apart(features(), rows, groups)

    for own in sorted(range(len(values)), key=lambda k: (-counts[k], str(values[k]))):
        alike, name = classes[plain_form(spell(values[own]))], str(values[own])
        if (commoner := next((k for k in alike if are_one(own, k)), None)) is not None:
            merged[own] = commoner
            progress.notice(
                f"The label {name!r} ({counted(counts[own], 'row')}) is read as "
                f"{str(values[commoner])!r}: they differ only by case or form."
            )
            continue
        if alike:
            progress.notice(
                f"The labels {str(values[alike[0]])!r} and {name!r} are spelt nearly alike, but "
                "their rows differ, so they stay two classes."
            )
        alike.append(own)
    return np.asarray(values[merged[positions]], labels.dtype)


def _can_tell_apart(features: Matrix, sides: list[Integers], groups: Integers | None) -> bool:
    """A two-sample test: whether one small SVM's held-out margins rank the sides beyond chance."""
    from scipy.stats import mannwhitneyu

    if min(map(len, sides)) < 2:
        return False
    sides = [np.random.default_rng(0).permutation(side)[:_MOST_ROWS] for side in sides]
    rows, is_second = np.concatenate(sides), np.repeat([False, True], list(map(len, sides)))
    if groups is not None and min(len(np.unique(groups[side])) for side in sides) < 2:
        groups = None  # no group of that spelling could be held out
    svc = SVC(class_weight="balanced", n_jobs=1)
    with progress.silenced(), warnings.catch_warnings(action="ignore"):
        svc.fit(features[rows], is_second, groups=None if groups is None else groups[rows])
    # Not the probabilities: a decoder could turn margins that rank backwards into a success.
    margins = svc.held_out_margins_[:, 0]
    test = mannwhitneyu(margins[is_second], margins[~is_second], alternative="greater")
    auc = test.statistic / (len(sides[0]) * len(sides[1]))
    return any(auc >= least and test.pvalue <= level for least, level in _ENOUGH)
