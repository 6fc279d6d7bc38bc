"""Passerini's Eq. 2: the likelihood w_q of a class's code word, if the machines are independent.

A machine's factor is its sigmoid where the word has +1, one minus that where it has -1.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.decoders.base import log_sigmoid, log_softmax, log_sum_exp
from suresvm.decoders.calibrated import SigmoidDecoder
from suresvm.runtime.arrays import Floats

# Words less likely than this would vanish beside the shared remainder, and take the label along.
LEAST_TOTAL = np.log(1e-12)


@dataclass(frozen=True)
class Likelihood(SigmoidDecoder):
    """The paper shares out evenly what the code words leave: p = w + (1 - sum(w)) / c.

    With `normalize`, p = w / sum(w). A zero entry's factor is then 1/2 instead of 1, which would
    favour words with many zeros. On `ovo` this is the resemblance model.
    """

    name = "likelihood"
    saved = SigmoidDecoder.saved | {"normalize": bool}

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
