"""Pairwise coupling after Hastie and Tibshirani (1998).

It minimises the sum of n_jk KL(r_jk || mu_jk), where mu_jk = p_j / (p_j + p_k). That is convex in
s = log p, so Newton's method finds in a few steps what their iteration needs thousands of sweeps
for when some probabilities are tiny.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes import ovo
from suresvm.decoders.base import HeldOut, fitted, log_softmax
from suresvm.decoders.pairs import pair_probabilities
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class HastieTibshirani(SigmoidDecoder):
    """The decoder "hastie-tibshirani", for the code "ovo" (Hastie and Tibshirani, 1998).

    It finds the class probabilities that are nearest to the sigmoids of all pairs, by
    Kullback-Leibler distance.

    Parameters
    ----------
    weighted : bool, default=True
        Whether a pair counts by its share of the rows. Otherwise all pairs count alike.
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
    >>> svc = SVC(decoder=decoders.HastieTibshirani(weighted=False)).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "hastie-tibshirani"
    needs = (ovo,)

    weighted: bool = True
    priors: Floats = fitted()

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        return replace(super()._fit(held_out, workers), priors=held_out.priors)

    def log_proba(self, margins: Floats) -> Floats:
        size = len(self.code)
        r = pair_probabilities(self._part(ovo, self.sigmoids.logits(margins)), size)
        n = np.add.outer(self.priors, self.priors) if self.weighted else np.ones((size, size))
        np.fill_diagonal(n, 0)
        return log_softmax(_minimise(np.ascontiguousarray(r.transpose(2, 0, 1)), n))


def _minimise(r: Floats, n: Floats) -> Floats:
    """s (samples x classes), for r of samples x classes x classes."""
    s = np.zeros(r.shape[:2])
    rows, diagonal = np.arange(len(r)), np.arange(len(n))
    for _ in range(200):
        mu = 1 / (1 + np.exp((s[rows, None, :] - s[rows, :, None]).clip(-700, 700)))
        # mu_jk - r_jk, without the cancellation where both are near 1.
        gradient = (n * (mu * r[rows].mT - mu.mT * r[rows])).sum(axis=2)
        hessian = -n * mu * mu.mT
        hessian[:, diagonal, diagonal] = -hessian.sum(axis=2) * (1 + 1e-12)  # s has a free shift
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        step -= step.mean(axis=1, keepdims=True)
        # A logistic loss's curvature changes by at most e^t over a distance t, so a step that
        # is shortened to log(1 + t) always descends.
        t = np.ptp(step, axis=1, keepdims=True).clip(min=1e-300)
        s[rows] -= step * np.log1p(t) / t
        rows = rows[t[:, 0] > 1e-6]
        if len(rows) == 0:
            break
    return s
