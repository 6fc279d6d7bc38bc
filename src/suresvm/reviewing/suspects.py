"""The rows whose label is likely wrong, from their held-out probabilities.

If label noise leaves the classes' shares as they are, a label is wrong with a probability
proportional to its class's share over its held-out probability. That is the order of the list. By
the probability alone, the rows of a rare class would all come first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix
from suresvm.training.data import TrainingSet
from suresvm.training.duplicates import recur_by_themselves
from suresvm.training.targets import Targets

UNLIKELY, CONFLICTING, ALONE = "unlikely label", "conflicting duplicate", "lone label"

# A label is unlikely if another is so many times as likely, and would be at equal shares too.
_TIMES_AS_LIKELY = 3
# Below this probability shares do not matter: a tiny class may consist mostly of label errors.
_ALWAYS_UNLIKELY = 0.02
_MOST_CONFLICTS_NAMED = 5
_MOST_TYPOS = 10


class Suspects(NamedTuple):
    """The rows that `audit` doubts, the worst first, as a named tuple of columns.

    Attributes
    ----------
    row : ndarray of int, of shape (n_suspects,)
        The row's position in the data.
    given_label, suggested_label : ndarray of shape (n_suspects,)
        Its label, and the likeliest one when it is held out. For a duplicate they may be the same.
    given_probability, suggested_probability : ndarray of shape (n_suspects,)
        The held-out probabilities of those two labels.
    reason : ndarray of str, of shape (n_suspects,)
        "unlikely label"; "conflicting duplicate", if an identical row has another label; or
        "lone label", if no different row has this one.
    conflicts_with : list of n_suspects tuples of int
        The positions of up to five identical rows that have another label.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, review
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pd.DataFrame(review.audit(X, y, SVC())._asdict()).loc[0, "reason"]
    'unlikely label'
    """

    row: Integers
    given_label: Array
    suggested_label: Array
    given_probability: Floats
    suggested_probability: Floats
    reason: Array
    conflicts_with: list[tuple[int, ...]]


class HeldOutAnswers(NamedTuple):
    classes: Array
    proba: Floats
    """By row. One of weight 0 has those of the model itself."""
    shares: Floats
    """Of the classes, as the probabilities assume them."""


def find_suspects(
    rows: Matrix, targets: Targets, fit: Callable[[Floats], HeldOutAnswers]
) -> Suspects:
    """`fit` trains on all the rows, with the weights that it is given."""
    with Workers() as workers:
        data = targets.training_set(rows, workers)
    is_conflicting = np.bincount(data.records)[data.records] > 1
    # Left in training, each of two conflicting copies would condemn the other.
    is_withheld = is_conflicting & ~recur_by_themselves(data.records, data.labels, data.weights)
    # The only sample of a class is never held out, so it would vouch for itself.
    n_distinct = np.bincount(data.labels, data.is_representative)
    is_alone = (n_distinct[data.labels] == 1) & (data.copies == 1)
    if len(np.unique(data.labels[~is_withheld & ~is_alone])) < 2:
        raise ValueError(
            "An audit needs at least 2 classes that have several different rows, not counting "
            "those that also occur under another label."
        )
    held_out = fit(targets.weights * ~_by_row(data, is_withheld | is_alone))

    suggested, suggested_probability = held_out.proba.argmax(axis=1), held_out.proba.max(axis=1)
    given_probability, lift = _of_given_labels(held_out, targets.y)
    is_unlikely = suggested_probability > _TIMES_AS_LIKELY * given_probability
    is_unlikely &= (given_probability < _ALWAYS_UNLIKELY) | (
        suggested_probability / held_out.shares[suggested] > _TIMES_AS_LIKELY * lift
    )
    reason = np.full(len(suggested), "", object)
    reason[is_unlikely & (data.sample_of_row >= 0)] = UNLIKELY
    reason[_by_row(data, is_alone)] = ALONE
    reason[_by_row(data, is_conflicting)] = CONFLICTING

    listed = np.flatnonzero(reason != "")
    listed = listed[np.argsort(lift[listed], kind="stable")]
    conflicts = _conflicts(data, is_conflicting)
    return Suspects(
        row=listed,
        given_label=targets.y[listed],
        suggested_label=held_out.classes[suggested[listed]],
        given_probability=given_probability[listed],
        suggested_probability=suggested_probability[listed],
        reason=reason[listed],
        conflicts_with=[conflicts.get(sample, ()) for sample in data.sample_of_row[listed]],
    )


def _by_row(data: TrainingSet, of_samples: Mask) -> Mask:
    return of_samples[data.sample_of_row] & (data.sample_of_row >= 0)


def _of_given_labels(held_out: HeldOutAnswers, y: Array) -> tuple[Floats, Floats]:
    """Each one's probability, and that over its share. A class that is absent gets 0."""
    labels = np.searchsorted(held_out.classes, y).clip(max=len(held_out.classes) - 1)
    is_known = held_out.classes[labels] == y
    probability = held_out.proba[np.arange(len(y)), labels] * is_known
    # A few absent classes are typos. Many are a long tail, and would bury the rest.
    of_absent = float(np.count_nonzero(~is_known) > _MOST_TYPOS)
    return probability, np.where(is_known, probability / held_out.shares[labels], of_absent)


def _conflicts(data: TrainingSet, is_conflicting: Mask) -> dict[int, tuple[int, ...]]:
    """By sample: the first few rows of the others that have its record."""
    rows = np.flatnonzero(_by_row(data, is_conflicting))
    rows = rows[np.argsort(data.records[data.sample_of_row[rows]], kind="stable")]
    starts = np.flatnonzero(np.diff(data.records[data.sample_of_row[rows]])) + 1
    conflicts = {}
    for identical in np.split(rows, starts):
        samples = data.sample_of_row[identical]
        for sample in np.unique(samples).tolist():
            conflicts[sample] = tuple(identical[samples != sample][:_MOST_CONFLICTS_NAMED].tolist())
    return conflicts
