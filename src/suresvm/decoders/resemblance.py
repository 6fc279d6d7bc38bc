"""Milgram's Eq. 7, after Hamamura et al.: p_j is proportional to the product of r_jk over k."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes import ovo
from suresvm.codes.regular import pairs
from suresvm.decoders.base import HeldOut, fitted, log_sigmoid, log_softmax
from suresvm.decoders.calibrated import SigmoidDecoder
from suresvm.decoders.pairs import by_class
from suresvm.runtime.arrays import Floats
from suresvm.runtime.threads import Workers


@dataclass(frozen=True)
class Resemblance(SigmoidDecoder):
    """It treats the pairs as independent evidence, and so is overconfident.

    Each r_jk holds the priors, which the product counts c - 1 times. `correct_priors` takes them
    out of each pair and puts them back once.
    """

    name = "resemblance"
    needs = (ovo,)
    saved = SigmoidDecoder.saved | {"correct_priors": bool, "priors": np.ndarray}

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
