"""Whether a fitted decoder tells more about a held-out row than the class shares do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from suresvm.decoders.base import HeldOut, by_blocks
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats

Decode = Callable[[Floats], Floats]
"""Margins to log-probabilities."""

# Most models show their worth on a few rows, and decoding all of them would slow every fit.
_FIRST_ROWS, _CLEARLY = 128, 4.0
# The decoder was fitted on these very rows, so it gains a little even on noise.
_BEYOND_CHANCE = 2.0


@dataclass(frozen=True)
class Losses:
    """Held-out log-losses."""

    own: float
    of_shares: float
    standard_error: float
    """Of their difference."""

    def gains(self, standard_errors: float) -> bool:
        return self.of_shares - self.own > standard_errors * self.standard_error + 1e-6


def shortfall(decode: Decode, held_out: HeldOut, workers: Workers) -> Losses | None:
    """The losses, unless the decoder's is the lower by more than chance would make it."""
    step = len(held_out.labels) // _FIRST_ROWS + 1
    if step > 1 and _losses(decode, held_out, slice(None, None, step), workers).gains(_CLEARLY):
        return None
    losses = _losses(decode, held_out, slice(None), workers)
    return None if losses.gains(_BEYOND_CHANCE) else losses


def _losses(decode: Decode, held_out: HeldOut, rows: slice, workers: Workers) -> Losses:
    labels, weights = held_out.labels[rows], held_out.weights[rows]
    weights = weights / weights.sum()
    own = -by_blocks(decode, held_out.margins[rows], workers)[np.arange(len(labels)), labels]
    of_shares = -np.log(held_out.priors[labels])
    deviations = of_shares - own - weights @ (of_shares - own)
    copies = 1 if held_out.copies is None else held_out.copies[rows]
    variance = np.sum((weights * deviations) ** 2 / copies)
    return Losses(float(weights @ own), float(weights @ of_shares), float(np.sqrt(variance)))
