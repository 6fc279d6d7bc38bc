"""Milgram's Eq. 8, after Moreira and Mayoraz: p_j is proportional to the sum of r_jk q_jk over k.

q_jk = P(j or k) comes from a two-against-all machine. It silences the pairs that have never seen
the row's class.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.codes import ovo, two_against_all
from suresvm.decoders.base import log_sigmoid, log_softmax, log_sum_exp
from suresvm.decoders.pairs import by_class
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Corrected(SigmoidDecoder):
    """The decoder "corrected", for pairs with correcting SVMs (Moreira and Mayoraz, 1998).

    A class's probability is proportional to the sum of its probabilities in all its pairs. Each
    pair is weighted by the probability that the row is of either class, which a further binary SVM
    gives. So it trains `codes.ovo` and `codes.two_against_all` together.

    Parameters
    ----------
    optimizer : {"newton", "platt"}, default="newton"
        How the sigmoids are fitted, as in `Sigmoid`.

    Attributes
    ----------
    sigmoids : Sigmoids
        The sigmoid of each binary SVM.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.Corrected()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "corrected"
    needs = (ovo, two_against_all)

    def log_proba(self, margins: Floats) -> Floats:
        logits, n_classes = self.sigmoids.logits(margins), len(self.code)
        log_q = log_sigmoid(self._part(two_against_all, logits)) if n_classes > 2 else 0.0
        pairwise = self._part(ovo, logits)
        terms = by_class(
            log_sigmoid(pairwise) + log_q, log_sigmoid(-pairwise) + log_q, n_classes, -np.inf
        )
        return log_softmax(log_sum_exp(terms.transpose(2, 0, 1))[..., 0])
