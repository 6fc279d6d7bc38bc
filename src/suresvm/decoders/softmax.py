"""Milgram's Eq. 5: a softmax of the one-against-all margins, with one fitted scale."""

from dataclasses import dataclass, replace
from typing import Self

from suresvm.codes import ova
from suresvm.decoders.base import Decoder, HeldOut, fitted, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.runtime.arrays import Floats
from suresvm.runtime.threads import Workers


@dataclass(frozen=True)
class Softmax(Decoder):
    """p = softmax(scale x margins). The label is always that of the largest margin."""

    name = "softmax"
    needs = (ova,)
    saved = Decoder.saved | {"scale": float}

    scale: float = fitted(float)

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        (scale,) = fit_scales([self._part(ova, held_out.margins)], held_out, start=[1])
        return replace(self, scale=float(scale))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(self.scale * self._part(ova, margins))
