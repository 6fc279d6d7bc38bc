"""A model's answers beside the truth, and the figures that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suresvm.arrays import Array, Floats, Integers, Mask
from suresvm.curves import ErrorRejectCurve, ReliabilityBins, log_odds


@dataclass(frozen=True, eq=False)
class Results:
    classes: Array
    truth: Integers
    """Positions in `classes`; -1 for a label that the model lacks, which is always an error."""
    log_proba: Floats
    chosen: Integers | None = None
    """The predictions, where costs make them differ from the most probable class."""
    weights: Floats | None = None

    @cached_property
    def proba(self) -> Floats:
        return np.exp(self.log_proba)

    @cached_property
    def prediction(self) -> Integers:
        return self.proba.argmax(axis=1) if self.chosen is None else self.chosen

    @cached_property
    def confidence(self) -> Floats:
        return self.proba[np.arange(len(self.truth)), self.prediction]

    @cached_property
    def scores(self) -> Floats:
        return log_odds(self.proba, self.prediction)

    @cached_property
    def wrong(self) -> Mask:
        return self.prediction != self.truth

    @property
    def error_rate(self) -> float:
        return float(np.average(self.wrong, weights=self.weights))

    @property
    def log_loss(self) -> float | None:
        """Over the rows whose label the model has, if there are any."""
        known = np.flatnonzero(self.truth >= 0)
        if len(known) == 0:
            return None
        weights = None if self.weights is None else self.weights[known]
        return -float(np.average(self.log_proba[known, self.truth[known]], weights=weights))

    @cached_property
    def curve(self) -> ErrorRejectCurve:
        return ErrorRejectCurve.of(self.scores, self.wrong, self.weights)

    def reliability(self, n_bins: int = 10, by_quantile: bool = False) -> ReliabilityBins:
        edges = np.linspace(0, 1, n_bins + 1)
        if by_quantile:
            edges = np.quantile(self.confidence, edges)
        return ReliabilityBins.of(self.confidence, ~self.wrong, edges, self.weights)
