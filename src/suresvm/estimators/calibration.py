"""What `SVC` and `CodedClassifier` share: a decoder fitted on held-out margins, and its change."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suresvm.arrays import Floats, Integers
from suresvm.codes.matrix import locate
from suresvm.decoders import Decoder
from suresvm.decoders.base import HeldOut, by_blocks
from suresvm.decoders.matching import match, named
from suresvm.decoders.skill import shortfall
from suresvm.runtime import progress
from suresvm.runtime.threads import Workers


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """Held-out margins by sample, and the way back to the caller's rows."""

    samples: HeldOut
    sample_of_row: Integers
    absent: Floats
    """The margins of the rows of weight 0. Nothing was trained on them, so they are held out."""
    units: Integers | None = None
    """`TrainingSet.units`, where novelty may need them."""

    def apply(self, function: Callable[[Floats], Floats], n_jobs: int | None) -> Floats:
        with Workers(n_jobs) as workers:
            values = by_blocks(function, self.samples.margins, workers)[self.sample_of_row]
            if len(self.absent):
                values[self.sample_of_row < 0] = by_blocks(function, self.absent, workers)
        return values

    def select(self, machines: Integers, signs: Integers) -> Self:
        code, margins, absent = (
            values[:, machines] * signs
            for values in (self.samples.code, self.samples.margins, self.absent)
        )
        return replace(
            self, samples=replace(self.samples, code=code, margins=margins), absent=absent
        )


class Calibrated:
    code: Any
    decoder: Any
    n_jobs: int | None
    _held_out: HeldOutRows

    def _fitted_decoder(self) -> Decoder:
        raise NotImplementedError

    def _use_decoder(self, decoder: Decoder) -> None:
        raise NotImplementedError

    def _keep_machines(self, machines: Integers, signs: Integers) -> None:
        raise NotImplementedError

    def _calibrate(self, decoder: Decoder, held_out: HeldOutRows, workers: Workers) -> None:
        with progress.task("Calibrating"):
            fitted = decoder.fit(held_out.samples, workers)
            losses = shortfall(fitted, held_out.samples, workers)
        self._use_decoder(fitted)
        self._held_out = held_out
        self.class_prior_ = held_out.samples.priors
        self.beats_class_shares_ = losses is None
        if losses is not None:
            warnings.warn(
                "The model is no better than the class shares alone, as far as held-out rows can "
                f"tell: its log-loss is {losses.own:.3f}, and theirs is {losses.of_shares:.3f}. "
                "The features may say little about the labels, or need scaling, more rows or other "
                "settings.",
                stacklevel=4,
            )

    def _require_held_out(self, error: type[Exception]) -> HeldOutRows:
        check_is_fitted(self)
        if not hasattr(self, "_held_out"):
            raise error(
                "This needs held-out margins. They exist after a fit with probability=True, "
                "and are not kept in a model file."
            )
        return self._held_out

    @property
    def held_out_margins_(self) -> Floats:
        return self._require_held_out(AttributeError).apply(np.asarray, self.n_jobs)

    @property
    def held_out_proba_(self) -> Floats:
        held_out = self._require_held_out(AttributeError)
        return np.exp(held_out.apply(self._fitted_decoder().log_proba, self.n_jobs))

    def with_decoder(self, decoder: str | Decoder) -> Self:
        """A copy with another decoder, fitted on the same held-out margins. Nothing is trained.

        The code must hold the machines that the decoder needs. The copy drops the others, so a
        `blend` model can become a `coupling` or a `softmax` one.
        """
        held_out = self._require_held_out(ValueError)
        code = held_out.samples.code
        other, chosen = copy.copy(self), named(decoder)
        own = chosen.own_code(len(code)) if chosen is not None and chosen.needs else code
        found = locate(own, code)
        if found is not None and not np.array_equal(own, code):
            other._keep_machines(*found)
            held_out, code = held_out.select(*found), own
        _, chosen = match(code, decoder, len(code))
        # The copy's arguments describe it, so that fitting a clone gives the same model.
        other.decoder = decoder
        if chosen.needs and named(decoder):
            other.code = "auto"
        elif isinstance(self.code, str) and self.code == "auto":
            other.code = code
        with Workers(self.n_jobs) as workers:
            other._calibrate(chosen, held_out, workers)
        return other
