"""Fit a decoder on held-out margins, and keep those so that another can be fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes.matrix import locate
from suresvm.decoders import Decoder
from suresvm.decoders.base import HeldOut, by_blocks
from suresvm.decoders.matching import match, named
from suresvm.decoders.skill import Losses, shortfall
from suresvm.parallel.threads import Workers
from suresvm.rejection.conformal import ConformalScores
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers
from suresvm.training.data import TrainingSet

Selection = tuple[Integers, Integers]
"""Some of a code's machines, and a sign for each."""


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
        weights = (self.weights / np.bincount(samples))[samples]
        return ConformalScores.of(proba[present], self.samples.labels[samples], weights)

    def _by_row(self, function: Callable[[Floats], Floats], n_jobs: int | None) -> Floats:
        with Workers(n_jobs) as workers:
            values = by_blocks(function, self.samples.margins, workers)[self.sample_of_row]
            if len(self.absent):
                values[self.sample_of_row < 0] = by_blocks(function, self.absent, workers)
        return values

    def select(self, machines: Integers, signs: Integers) -> Self:
        code = self.samples.code[:, machines] * signs
        samples = replace(
            self.samples, code=code, margins=self.samples.margins[:, machines] * signs
        )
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
