"""The base of the classic decoders that begin with one sigmoid a machine."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from suresvm.decoders.base import Decoder, HeldOut, fitted
from suresvm.decoders.platt import fit_sigmoids_as_platt
from suresvm.decoders.sigmoids import Outputs, Sigmoids, fit_sigmoids
from suresvm.runtime.threads import Workers


@dataclass(frozen=True)
class SigmoidDecoder(Decoder):
    saved = Decoder.saved | {"optimizer": str, "sigmoids": Sigmoids}

    optimizer: Literal["newton", "platt"] = field(default="newton", kw_only=True)
    """Lin, Lin and Weng's Newton method, or Platt's Levenberg-Marquardt."""
    sigmoids: Sigmoids = fitted(Sigmoids)

    def __post_init__(self) -> None:
        if self.optimizer not in ("newton", "platt"):
            raise ValueError(f"optimizer must be 'newton' or 'platt'; got {self.optimizer!r}.")

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        fit = fit_sigmoids if self.optimizer == "newton" else fit_sigmoids_as_platt
        return replace(self, sigmoids=fit(Outputs.of(held_out), workers))
