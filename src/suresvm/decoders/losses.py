"""Loss decoding: class q is at distance d_q = sum over machines of L(m_qs f_s).

Voting is its simplest form: labels without probabilities, as LIBSVM and scikit-learn decide them.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.decoders.base import Decoder, HeldOut, by_blocks, fitted, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers


@dataclass(frozen=True)
class LossDecoder(Decoder):
    """p = softmax(-scale x d), so the nearest class wins; of several, the first."""

    scale: float = fitted(float)

    @staticmethod
    @abstractmethod
    def loss(z: Floats) -> Floats: ...

    @classmethod
    def distances(cls, margins: Floats, code: Integers) -> Floats:
        """Samples x classes. A zero entry costs L(0)."""
        at_zero = cls.loss(np.zeros(1)) * (code == 0).sum(axis=1)
        return cls.loss(margins) @ (code.T > 0) + cls.loss(-margins) @ (code.T < 0) + at_zero

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        scores = by_blocks(lambda some: -self.distances(some, self.code), held_out.margins, workers)
        (scale,) = fit_scales([scores], held_out, start=[1 / np.count_nonzero(self.code[0])])
        return replace(self, scale=float(scale))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(-self.scale * self.distances(margins, self.code))


@dataclass(frozen=True)
class Hamming(LossDecoder):
    """The decoder "hamming", for any code: it counts the binary SVMs that disagree.

    It is `Hinge` with the loss `(1 - sign(z)) / 2`. On the code "ovo" it is voting.

    Attributes
    ----------
    scale : float
        The factor on the distances.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.Hamming()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "hamming"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return (1 - np.sign(z)) / 2


@dataclass(frozen=True)
class Linear(LossDecoder):
    """The decoder "linear", for any code: it sums the margins in favour of each class.

    It is `Hinge` with the loss `-z`.

    Attributes
    ----------
    scale : float
        The factor on the distances.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(code="ordinal", decoder=decoders.Linear()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "linear"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return -z


@dataclass(frozen=True)
class Hinge(LossDecoder):
    """The decoder "hinge", for any code (Allwein, Schapire and Singer, 2000).

    A class's distance is the sum over the binary SVMs of `max(0, 1 - z)`, the loss that they were
    trained with. Here z is the margin times the class's entry in the code. The probabilities are
    `softmax(-scale * distances)`, so the nearest class wins; of several, the first.

    Attributes
    ----------
    scale : float
        The factor on the distances.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(code="sparse", decoder=decoders.Hinge()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "hinge"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return np.maximum(1 - z, 0)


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
