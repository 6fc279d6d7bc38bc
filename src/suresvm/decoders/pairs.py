"""From one column a pair, in `ovo`'s order, to classes x classes x samples."""

import numpy as np

from suresvm.codes.regular import pairs
from suresvm.numerics.primitives import clipped_exp
from suresvm.runtime.arrays import Floats

LARGEST_LOGIT = float(np.log(1e7 - 1))


def by_class(for_first: Floats, for_second: Floats, n_classes: int, diagonal: float) -> Floats:
    """Entry [j, k] is class j's value in its pair with k."""
    first, second = pairs(n_classes)
    square = np.empty((n_classes, n_classes, len(for_first)))
    square[first, second], square[second, first] = for_first.T, for_second.T
    square.reshape(n_classes**2, -1)[:: n_classes + 1] = diagonal
    return square


def as_odds(logits: Floats) -> Floats:
    """r_jk / r_kj, in place."""
    return clipped_exp(logits, -LARGEST_LOGIT, LARGEST_LOGIT)


def pair_probabilities(logits: Floats, n_classes: int) -> Floats:
    """r_jk = P(j | j or k), clipped to [1e-7, 1 - 1e-7] as in LIBSVM, with r_jj = 0."""
    odds = as_odds(logits.copy("K"))
    against = 1 / (1 + odds)
    return by_class(odds * against, against, n_classes, diagonal=0)
