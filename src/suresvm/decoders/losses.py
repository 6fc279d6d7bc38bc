"""Loss decoding: class q is at distance d_q = sum over machines of L(m_qs f_s)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.decoders.base import Decoder, HeldOut, by_blocks, fitted, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.runtime.arrays import Floats, Integers
from suresvm.runtime.threads import Workers


@dataclass(frozen=True)
class LossDecoder(Decoder):
    """p = softmax(-scale x d), so the nearest class wins; of several, the first."""

    saved = Decoder.saved | {"scale": float}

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
    """Counts the machines that disagree. On `ovo` it is voting."""

    name = "hamming"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return (1 - np.sign(z)) / 2


@dataclass(frozen=True)
class Linear(LossDecoder):
    """L(z) = -z."""

    name = "linear"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return -z


@dataclass(frozen=True)
class Hinge(LossDecoder):
    """L(z) = max(0, 1 - z), the loss that the machines were trained with."""

    name = "hinge"

    @staticmethod
    def loss(z: Floats) -> Floats:
        return np.maximum(1 - z, 0)
