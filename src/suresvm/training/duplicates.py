"""What it means that a row occurs again: one observation entered twice, or two that agree.

Copies must be held out together, since one left in training makes any estimate far too hopeful.
But discrete features make rows recur by themselves, in new data too, and holding out all of those
at once would be far too gloomy. A *record* is a row's features, whatever its label.
"""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix
from suresvm.training.near_duplicates import near_duplicate_sets

# A record this common among the others is a fact about the source, and no slip.
_MANY_COPIES = 20
_COMMON_SHARE = 0.02
# Copies keep their label. So where this share of the rows occur under several, they are no copies.
_DISCRETE_SHARE = 0.1
# A group may be copied under another name, but hardly under more than two.
_FEW_GROUPS = 3


def recur_by_themselves(records: Integers, labels: Integers, weights: Floats) -> Mask:
    """For samples with these records: whether new data will repeat them too."""
    label_of_record = np.empty(records.max() + 1, labels.dtype)
    label_of_record[records] = labels
    has_several_labels = np.bincount(records, labels != label_of_record[records]) > 0
    is_discrete = weights @ has_several_labels[records] > _DISCRETE_SHARE * weights.sum()
    is_common = weights >= max(_MANY_COPIES, _COMMON_SHARE * weights.sum())
    return is_discrete | is_common


def observations_across_groups(samples: Integers, groups: Integers, weights: Floats) -> Floats:
    """From each row's sample, group and weight: how many observations each sample stands for.

    A typical row's own group counts as one, beside the weight that stays when that group leaves.
    """
    pairs, pair = np.unique(np.column_stack([samples, groups]), axis=0, return_inverse=True)
    in_group, total = np.bincount(pair.ravel(), weights), np.bincount(samples, weights)
    share = in_group / total[pairs[:, 0]]
    return 1 + np.bincount(pairs[:, 0], in_group * (1 - share))


def row_of_home_group(representatives: Integers, groups: Integers) -> Integers:
    """From each row's representative and group: for each representative, a row of its home group.

    It is held out with that group, the lowest of its own, so that a group and its copy under
    another name stay together. But rows that are in many groups would then all crowd into the
    first, so those are spread out.
    """
    n_groups = len(np.unique(groups))
    _, first_rows = np.unique(representatives * (groups.max() + 1) + groups, return_index=True)
    names, starts, spans = np.unique(
        representatives[first_rows], return_index=True, return_counts=True
    )
    is_widespread = spans > min(_FEW_GROUPS, n_groups / 2)
    return first_rows[starts + np.where(is_widespread, names % spans, 0)]


def find_representatives(
    matrix: Matrix,
    rows: Integers,
    records: Integers,
    labels: Integers,
    weights: Floats,
) -> Integers:
    """For each sample, the first of its near duplicates in its class: perhaps itself."""
    own = np.arange(len(rows))
    first = _first_with_same(records)
    distinct = np.flatnonzero(first == own)
    sets = near_duplicate_sets(matrix, rows[distinct], labels[distinct])
    if sets is None:
        return own
    alike = sets[np.searchsorted(distinct, first)]
    in_class = np.unique(alike * (labels.max() + 1) + labels, return_inverse=True)[1]
    representatives = _first_with_same(in_class)
    together = np.bincount(representatives, weights, len(own))  # 0 at all the others
    return np.where(
        recur_by_themselves(alike, labels, together)[representatives], own, representatives
    )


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
    seen = np.bincount(occurrences, minlength=occurrences.max() + 2)
    # A count's square root has a standard error of 1/2.
    at_least, at_most = (np.sqrt(seen) - 1.5).clip(min=0) ** 2, (np.sqrt(seen) + 2) ** 2
    k = np.arange(2, len(seen) - 1)
    spikes = k[at_least[k] ** 2 > at_most[k - 1] * at_most[k + 1] * (k + 1) / k]
    return int(spikes.max(initial=1))
