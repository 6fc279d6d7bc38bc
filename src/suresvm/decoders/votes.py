"""Labels without probabilities, as LIBSVM and scikit-learn decide them."""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers


def count_votes(margins: Floats, code: Integers, break_ties: bool) -> Floats:
    """Each class's votes. Breaking ties adds its summed margins, squashed to under 1/3."""
    says_positive = margins > 0
    votes: Floats = says_positive @ (code.T > 0).astype(np.float64)
    votes += ~says_positive @ (code.T < 0).astype(np.float64)
    # A machine that never saw a class gives it half a vote, or short code words would lose.
    abstentions = (code == 0).sum(axis=1)
    votes += (abstentions - abstentions.min()) / 2
    if break_ties:
        sums = margins @ code.T
        squash = 3 if abstentions.min() == abstentions.max() else 5
        votes += sums / (squash * (np.abs(sums) + 1))
    return votes
