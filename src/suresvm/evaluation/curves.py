"""The error-reject and reliability curves, from scores and outcomes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask

LARGEST_LOG_ODDS = 700.0


def log_odds(proba: Floats, chosen: Integers) -> Floats:
    """Of the chosen class against all others. Unlike its probability, this never rounds to 1."""
    rows = np.arange(len(proba))
    others = proba.astype(np.float64)
    others[rows, chosen] = 0
    least = np.exp(-LARGEST_LOG_ODDS)
    own = proba[rows, chosen].astype(np.float64)
    return np.log(own.clip(least)) - np.log(others.sum(axis=1).clip(least))


def probability(log_odds: Any) -> Any:
    return np.exp(-np.logaddexp(0, -np.asarray(log_odds)))


def interval(events: Any, trials: Any, level: float = 0.95) -> tuple[Any, Any]:
    """The exact (Clopper-Pearson) interval of a rate. With no trials it is 0 to 1."""
    from scipy.special import betaincinv

    events, misses = np.asarray(events, float), np.asarray(trials, float) - events
    tail = (1 - level) / 2
    low = np.where(events > 0, betaincinv(events, misses + 1, tail), 0)
    high = np.where(misses > 1e-9, betaincinv(events + 1, misses, 1 - tail), 1)
    return low[()], high[()]


@dataclass(frozen=True, eq=False)
class ErrorRejectCurve:
    """One point for each distinct score, from the strictest threshold to accepting every row.

    Rows with equal scores move together. Counts are weights, if the rows have any.
    """

    scores: Floats
    """The lowest log-odds that each point accepts."""
    accepted: Floats
    errors: Floats
    total: float

    @classmethod
    def of(
        cls, scores: Floats, wrong: Mask, weights: Floats | None = None, total: float | None = None
    ) -> Self:
        """`total` may count further rows, which are rejected at any threshold."""
        weights = np.ones(len(scores)) if weights is None else weights
        order = np.argsort(-scores, kind="stable")
        order = order[weights[order] > 0]
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf) != 0)
        accepted, errors = weights[order].cumsum(), (weights * wrong)[order].cumsum()
        total = float(weights.sum()) if total is None else total
        return cls(scores[order][ends], accepted[ends], errors[ends], total)

    @property
    def thresholds(self) -> Floats:
        return probability(self.scores)

    @property
    def reject_rate(self) -> Floats:
        return (1 - self.accepted / self.total).clip(min=0)

    @property
    def error_rate(self) -> Floats:
        """Among the accepted rows."""
        return self.errors / self.accepted

    def error_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        return interval(self.errors, self.accepted, level)

    def thinned(self, most: int) -> Integers:
        """Some of the points, for drawing: densest where few rows are rejected."""
        last = len(self.scores) - 1
        steps = np.arange(last + 1) if last < most else last * np.linspace(0, 1, most) ** 2
        return np.unique(last - steps.round().astype(np.int64))

    def last_within(self, max_error: float) -> int | None:
        """The most lenient point with at most this error. The curve need not be monotone."""
        within = np.flatnonzero(self.error_rate <= max_error * (1 + 1e-12))
        return int(within[-1]) if len(within) else None

    def reject_rate_at(self, max_error: float) -> float:
        point = self.last_within(max_error)
        return 1.0 if point is None else float(self.reject_rate[point])

    @property
    def area(self) -> float:
        """The mean error over all reject rates; each row counts the point that accepts it."""
        return float(np.diff(self.accepted, prepend=0) @ self.error_rate / self.accepted[-1])


@dataclass(frozen=True, eq=False)
class ReliabilityBins:
    """Rows grouped by the confidence of their prediction. Empty bins are left out."""

    confidence: Floats
    accuracy: Floats
    count: Floats

    @classmethod
    def of(cls, confidence: Floats, right: Mask, edges: Floats, weights: Floats | None) -> Self:
        weights = np.ones(len(right)) if weights is None else weights
        bins = np.searchsorted(edges[1:-1], confidence)
        count, stated, hits = (np.bincount(bins, weights * v) for v in (1, confidence, right))
        used = count > 0
        return cls(stated[used] / count[used], hits[used] / count[used], count[used])

    def accuracy_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        return interval(self.accuracy * self.count, self.count, level)

    @property
    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.count))
