"""Fit a decoder on held-out margins, see that it beats the class shares, and keep the margins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes.matrix import locate
from suresvm.decoders import Decoder, match, named
from suresvm.decoders.base import HeldOut, by_blocks
from suresvm.parallel.threads import Workers
from suresvm.rejection.conformal import ConformalScores
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers
from suresvm.training.data import TrainingSet

Decode = Callable[[Floats], Floats]
"""Margins to log-probabilities."""

# Most models show their worth on a few rows, and decoding all of them would slow every fit.
_FIRST_ROWS, _CLEARLY = 128, 4.0
# The decoder was fitted on these very rows, so it gains a little even on noise.
_BEYOND_CHANCE = 2.0

Selection = tuple[Integers, Integers]
"""Some of a code's machines, and a sign for each."""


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


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """Held-out margins by sample, and the way back to the caller's rows."""

    samples: HeldOut
    sample_of_row: Integers
    absent: Floats
    """The margins of the rows of weight 0. Nothing was trained on them, so they are held out."""
    units: Integers | None
    """`TrainingSet.units`, where novelty may need them."""
    weights: Floats
    """By sample, without the classes' weights."""

    @classmethod
    def of(
        cls, data: TrainingSet, samples: HeldOut, margins_of_rows: Callable[[Integers], Floats]
    ) -> Self:
        rows = np.flatnonzero(data.sample_of_row < 0)
        absent = margins_of_rows(rows) if len(rows) else samples.margins[:0]
        return cls(samples, data.sample_of_row, absent, data.units, data.weights)

    def margins(self, n_jobs: int | None) -> Floats:
        return self._by_row(np.asarray, n_jobs)

    def proba(self, decoder: Decoder, n_jobs: int | None) -> Floats:
        return np.exp(self._by_row(decoder.log_proba, n_jobs))

    def conformal_scores(self, proba: Floats) -> ConformalScores:
        """From held-out probabilities by row, which may be another model's of the same rows."""
        present = self.sample_of_row >= 0
        samples = self.sample_of_row[present]
        weights = self.weights[samples] / np.bincount(samples)[samples]
        return ConformalScores.of(proba[present], self.samples.labels[samples], weights)

    def _by_row(self, function: Callable[[Floats], Floats], n_jobs: int | None) -> Floats:
        with Workers(n_jobs) as workers:
            values = by_blocks(function, self.samples.margins, workers)[self.sample_of_row]
            if len(self.absent):
                values[self.sample_of_row < 0] = by_blocks(function, self.absent, workers)
        return values

    def select(self, machines: Integers, signs: Integers) -> Self:
        code = self.samples.code[:, machines] * signs
        margins = self.samples.margins[:, machines] * signs
        samples = replace(self.samples, code=code, margins=margins)
        return replace(self, samples=samples, absent=self.absent[:, machines] * signs)


@dataclass(frozen=True, eq=False)
class Calibration:
    decoder: Decoder
    held_out: HeldOutRows
    shortfall: Losses | None
    """The losses, if the decoder is no better than the class shares."""


def calibrate(decoder: Decoder, held_out: HeldOutRows, workers: Workers) -> Calibration:
    with progress.task("Calibrating"):
        fitted = decoder.fit(held_out.samples, workers)
        return Calibration(fitted, held_out, shortfall(fitted.log_proba, held_out.samples, workers))


def recalibrate(
    decoder: str | Decoder, held_out: HeldOutRows, workers: Workers
) -> tuple[Calibration, Selection | None]:
    """With the machines that the decoder reads, if those are not simply all."""
    code, wanted, kept = held_out.samples.code, named(decoder), None
    if wanted is not None and wanted.needs:
        needed = wanted.own_code(len(code))
        kept = None if np.array_equal(needed, code) else locate(needed, code)
    if kept is not None:
        held_out = held_out.select(*kept)
    _, chosen = match(held_out.samples.code, decoder, len(code))  # refuses one that lacks machines
    return calibrate(chosen, held_out, workers), kept
