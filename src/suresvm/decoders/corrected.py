"""Milgram's Eq. 8, after Moreira and Mayoraz: p_j is proportional to the sum of r_jk q_jk over k.

q_jk = P(j or k) comes from a two-against-all machine. It silences the pairs that have never seen
the row's class.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.codes import ovo, two_against_all
from suresvm.decoders.base import log_sigmoid, log_softmax, log_sum_exp
from suresvm.decoders.calibrated import SigmoidDecoder
from suresvm.decoders.pairs import by_class
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Corrected(SigmoidDecoder):
    """Pairwise machines with correcting ones: c (c - 1) in all, half of them on every row."""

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
