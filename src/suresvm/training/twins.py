"""What it means that a row occurs again: one observation entered twice, or two that agree.

Copies must be held out together, since a twin left in training makes any estimate far too hopeful.
But discrete features make rows recur by themselves, in new data too, and holding out all of those
at once would be far too gloomy. A *record* is a row's features, whatever its label.
"""

import numpy as np

from suresvm.arrays import Floats, Integers, Mask, Matrix
from suresvm.training.near_twins import near_twin_sets

# Nobody enters one observation so often.
_MANY_COPIES = 20
_COMMON_SHARE = 0.02
# Copies keep their label. So where this share of the rows occur under several, they are no copies.
_DISCRETE_SHARE = 0.1


def recur_by_themselves(records: Integers, labels: Integers, weights: Floats) -> Mask:
    """For samples with these records: whether new data will repeat them too."""
    label_of_record = np.empty(records.max() + 1, labels.dtype)
    label_of_record[records] = labels
    has_several_labels = np.bincount(records, labels != label_of_record[records]) > 0
    is_discrete = weights @ has_several_labels[records] > _DISCRETE_SHARE * weights.sum()
    is_common = weights >= max(_MANY_COPIES, _COMMON_SHARE * weights.sum())
    return is_discrete | is_common


def groups_spanned(samples: Integers, groups: Integers, weights: Floats) -> Floats:
    """From each row's sample, group and weight: over how many groups each sample is spread.

    It is 1 / the share of the sample that leaves with the group of a typical one of its rows.
    """
    pairs, pair = np.unique(np.column_stack([samples, groups]), axis=0, return_inverse=True)
    shares = np.bincount(pair.ravel(), weights) / np.bincount(samples, weights)[pairs[:, 0]]
    return 1 / np.bincount(pairs[:, 0], shares**2)


def near_twin_leaders(
    source: Matrix,
    rows: Integers,
    records: Integers,
    labels: Integers,
    weights: Floats,
    groups: Integers | None,
) -> Integers:
    """For each sample, the one whose fold it shares: itself, or a near twin of its class.

    Among near twins the leader is the first of the lowest group.
    """
    own = np.arange(len(rows))
    first = _first_with_same(records)
    distinct = np.flatnonzero(first == own)
    sets = near_twin_sets(source, rows[distinct], labels[distinct])
    if sets is None:
        return own
    alike = sets[np.searchsorted(distinct, first)]
    in_class = np.unique(alike * (labels.max() + 1) + labels, return_inverse=True)[1]
    order = own if groups is None else np.argsort(groups, kind="stable")
    leaders = np.empty_like(own)
    leaders[order] = order[_first_with_same(in_class[order])]
    together = np.bincount(leaders, weights, len(own))  # at the leader, and 0 at the others
    return np.where(recur_by_themselves(alike, labels, together)[leaders], own, leaders)


def _first_with_same(numbers: Integers) -> Integers:
    first = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(first, numbers, np.arange(len(numbers)))
    return first[numbers]


def times_entered(occurrences: Integers) -> int:
    """From how often each record occurs: how often rows were copied, or 1 if there is no sign.

    If rows are drawn independently, each record's count is about Poisson. Whatever their rates,
    the number of records seen k times then obeys (N_k)^2 <= N_(k-1) N_(k+1) (k + 1) / k. Copying
    makes a spike that breaks this by more than chance.
    """
    seen = np.bincount(occurrences, minlength=_MANY_COPIES + 1)
    # A count's square root has a standard error of 1/2.
    at_least, at_most = (np.sqrt(seen) - 1.5).clip(min=0) ** 2, (np.sqrt(seen) + 2) ** 2
    for k in range(_MANY_COPIES - 1, 1, -1):
        if at_least[k] ** 2 > at_most[k - 1] * at_most[k + 1] * (k + 1) / k:
            return k
    return 1
