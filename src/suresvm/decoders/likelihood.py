"""Passerini's Eq. 2: the likelihood w_q of a class's code word, if the machines are independent.

A machine's factor is its sigmoid where the word has +1, one minus that where it has -1.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.decoders.base import log_sigmoid, log_softmax, log_sum_exp
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.runtime.arrays import Floats

# Words less likely than this would vanish beside the shared remainder, and take the label along.
LEAST_TOTAL = np.log(1e-12)


@dataclass(frozen=True)
class Likelihood(SigmoidDecoder):
    """The decoder "likelihood", for any code (Passerini, Pontil and Frasconi, 2002).

    Each class gets the likelihood w of its row of the code, as if the binary SVMs were independent.
    In long codes they are far from that, and the probabilities are poor.

    Parameters
    ----------
    normalize : bool, default=False
        If False, what the classes leave is shared out evenly: `p = w + (1 - sum(w)) / n_classes`.
        If True, `p = w / sum(w)`, and a 0 in the code gives the factor 1/2, since 1 would favour
        classes with many zeros. On "ovo" that is `Resemblance`.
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
    >>> svc = SVC(code="dense", decoder=decoders.Likelihood(normalize=True)).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "likelihood"

    normalize: bool = False

    def log_proba(self, margins: Floats) -> Floats:
        logits = self.sigmoids.logits(margins)
        log_w = log_sigmoid(logits) @ (self.code.T > 0) + log_sigmoid(-logits) @ (self.code.T < 0)
        if self.normalize:
            return log_softmax(log_w - np.log(2) * (self.code == 0).sum(axis=1))
        log_total = log_sum_exp(log_w)
        kept = log_total.clip(LEAST_TOTAL, 0)
        share = (-np.expm1(kept) / len(self.code)).clip(min=1e-300)
        return np.logaddexp(log_w + (kept - log_total), np.log(share))
