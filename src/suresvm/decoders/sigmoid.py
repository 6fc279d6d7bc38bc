"""Milgram's Eq. 4: each one-against-all machine's sigmoid is its class's probability."""

from dataclasses import dataclass

import numpy as np

from suresvm.codes import ova
from suresvm.decoders.base import log_sigmoid, log_softmax
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Sigmoid(SigmoidDecoder):
    """The decoder "sigmoid", for the code "ova" (Platt, 1999).

    Each class's probability is the sigmoid of its binary SVM. These do not sum to 1, so they are
    normalised. Milgram, Cheriet and Sabourin (2005) reject on the raw values, which rank the rows
    differently.

    Parameters
    ----------
    optimizer : {"newton", "platt"}, default="newton"
        How the sigmoids are fitted: by the Newton method of Lin, Lin and Weng (2007), or by Platt's
        Levenberg-Marquardt method.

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
    >>> svc = SVC(decoder=decoders.Sigmoid()).fit(X, y)
    >>> svc.decoder_.raw_proba(svc.margins(X[:1])).round()
    array([[1., 0., 0.]])
    """

    name = "sigmoid"
    needs = (ova,)

    def raw_log_proba(self, margins: Floats) -> Floats:
        """Give the logarithms of `raw_proba`.

        Parameters
        ----------
        margins : ndarray of shape (n_samples, n_svms)
            The raw outputs of the binary SVMs, as from `SVC.margins`.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_classes)
            They are not normalised.
        """
        return log_sigmoid(self._part(ova, self.sigmoids.logits(margins)))

    def raw_proba(self, margins: Floats) -> Floats:
        """Give each class's sigmoid, before normalising.

        Parameters
        ----------
        margins : ndarray of shape (n_samples, n_svms)
            The raw outputs of the binary SVMs, as from `SVC.margins`.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            A row need not sum to 1.
        """
        return np.exp(self.raw_log_proba(margins))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(self.raw_log_proba(margins))
