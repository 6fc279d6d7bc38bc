"""Milgram's Eq. 4: each one-against-all machine's sigmoid is its class's probability."""

from dataclasses import dataclass

import numpy as np

from suresvm.codes import ova
from suresvm.decoders.base import log_sigmoid, log_softmax
from suresvm.decoders.calibrated import SigmoidDecoder
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Sigmoid(SigmoidDecoder):
    """The sigmoids do not sum to 1, so the probabilities are normalised. The paper rejects on the
    raw values, which rank the rows differently."""

    name = "sigmoid"
    needs = (ova,)

    def raw_log_proba(self, margins: Floats) -> Floats:
        return log_sigmoid(self._part(ova, self.sigmoids.logits(margins)))

    def raw_proba(self, margins: Floats) -> Floats:
        """Eq. 4 as printed: `svc.decoder_.raw_proba(svc.margins(X))`."""
        return np.exp(self.raw_log_proba(margins))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(self.raw_log_proba(margins))
