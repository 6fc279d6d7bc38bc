"""Milgram's Eq. 7, after Hamamura et al.: p_j is proportional to the product of r_jk over k."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes import ovo
from suresvm.codes.regular import pairs
from suresvm.decoders.base import HeldOut, fitted, log_sigmoid, log_softmax
from suresvm.decoders.pairs import by_class
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Resemblance(SigmoidDecoder):
    """The decoder "resemblance", for the code "ovo" (Hamamura, Mizutani and Irie, 2003).

    A class's probability is proportional to the product of its probabilities in all its pairs. That
    treats the pairs as independent evidence, and so is overconfident.

    Parameters
    ----------
    correct_priors : bool, default=False
        Whether to count the classes' shares once. Otherwise each pair counts them again.
    optimizer : {"newton", "platt"}, default="newton"
        How the sigmoids are fitted, as in `Sigmoid`.

    Attributes
    ----------
    sigmoids : Sigmoids
        The sigmoid of each binary SVM.
    priors : ndarray of shape (n_classes,)
        The classes' shares of the rows.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.Resemblance(correct_priors=True)).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "resemblance"
    needs = (ovo,)

    correct_priors: bool = False
    priors: Floats = fitted()

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        return replace(super()._fit(held_out, workers), priors=held_out.priors)

    def log_proba(self, margins: Floats) -> Floats:
        logits = self._part(ovo, self.sigmoids.logits(margins))
        log_priors = np.log(self.priors) if self.correct_priors else np.zeros(len(self.code))
        first, second = pairs(len(self.code))
        logits = logits - (log_priors[first] - log_priors[second])
        log_r = by_class(log_sigmoid(logits), log_sigmoid(-logits), len(self.code), diagonal=0)
        return log_softmax(log_r.sum(axis=1).T + log_priors)
