"""The base of the decoders that begin with one sigmoid a machine."""

from dataclasses import dataclass, replace
from typing import Self

from suresvm.decoders.base import Decoder, HeldOut, fitted
from suresvm.decoders.sigmoids import Outputs, Sigmoids, fit_sigmoids
from suresvm.runtime.threads import Workers


@dataclass(frozen=True)
class SigmoidDecoder(Decoder):
    sigmoids: Sigmoids = fitted(Sigmoids)

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        return replace(self, sigmoids=fit_sigmoids(Outputs.of(held_out), workers))
