"""The error-reject, reliability, ROC and precision-recall curves, from scores and outcomes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask, effective_size

LARGEST_LOG_ODDS = 700.0

RANKINGS = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
"""The figures of a `Ranking`, and what people call them."""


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


def effective_rows(wrong: Mask, weights: Floats, clusters: Integers | None) -> float:
    """How many independent rows these are worth, as evidence of an error rate."""
    size = effective_size(weights)
    if clusters is None:
        return size
    rate = np.average(wrong, weights=weights)
    if not 0 < rate < 1:  # nothing shows that the rows of a cluster do not fail together
        return effective_size(np.bincount(clusters, weights))
    residuals = np.bincount(clusters, weights * (wrong - rate)) / weights.sum()
    design_effect = size * (residuals @ residuals) / (rate * (1 - rate))
    return float(size / max(design_effect, 1))


@dataclass(frozen=True, eq=False)
class ErrorRejectCurve:
    """The error rate among accepted rows, from the strictest threshold to accepting every row.

    There is one point for each distinct score, so rows with equal scores move together. Counts are
    sums of weights, if the rows have any.

    Attributes
    ----------
    scores : ndarray of shape (n_points,)
        The lowest score that each point accepts. From `error_reject_curve`, these are log-odds.
    accepted, errors : ndarray of shape (n_points,)
        The number of accepted rows, and of the wrong ones among them.
    total : float
        The number of all rows.
    thresholds : ndarray of shape (n_points,)
        The `scores`, read as log-odds and turned into probabilities.
    reject_rate : ndarray of shape (n_points,)
        The share of all rows that is rejected.
    error_rate : ndarray of shape (n_points,)
        The share of the accepted rows that is wrong.
    area : float
        The mean of `error_rate` over all reject rates; each row counts the point that accepts it.

    Examples
    --------
    >>> import numpy as np
    >>> from suresvm.metrics import ErrorRejectCurve
    >>> curve = ErrorRejectCurve.of(np.array([3.0, 2, 2, 1]), np.array([0, 0, 0, 1], bool))
    >>> curve.accepted.tolist(), curve.reject_rate_at(0.1)
    ([1.0, 3.0, 4.0], 0.25)
    """

    scores: Floats
    accepted: Floats
    errors: Floats
    total: float

    @classmethod
    def of(
        cls, scores: Floats, wrong: Mask, weights: Floats | None = None, total: float | None = None
    ) -> Self:
        """Build the curve from any scores.

        Parameters
        ----------
        scores : ndarray of shape (n_samples,)
            Rows with higher scores are accepted first.
        wrong : ndarray of bool, of shape (n_samples,)
            Whether each row's prediction is wrong.
        weights : ndarray of shape (n_samples,), default=None
            The rows' weights. None gives each the weight 1.
        total : float, default=None
            The weight of all rows, if there are further ones that every threshold rejects.

        Returns
        -------
        curve : ErrorRejectCurve
            One point for each distinct score.
        """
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
        """Compute the exact (Clopper-Pearson) interval of `error_rate` at each point.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        low, high : ndarray of shape (n_points,)
            The ends of the intervals.
        """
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
        """Give the smallest reject rate that reaches an error rate.

        Parameters
        ----------
        max_error : float
            The highest error rate allowed among the accepted rows.

        Returns
        -------
        reject_rate : float
            It is 1 if no point reaches `max_error`.
        """
        point = self.last_within(max_error)
        return 1.0 if point is None else float(self.reject_rate[point])

    @property
    def area(self) -> float:
        """The mean error over all reject rates; each row counts the point that accepts it."""
        return float(np.diff(self.accepted, prepend=0) @ self.error_rate / self.accepted[-1])


@dataclass(frozen=True, eq=False)
class ReliabilityBins:
    """Rows grouped by the confidence of their prediction. Empty bins are left out.

    Attributes
    ----------
    confidence : ndarray of shape (n_bins,)
        The mean probability of the predictions in each bin.
    accuracy : ndarray of shape (n_bins,)
        The share of them that is right.
    count : ndarray of shape (n_bins,)
        Their number, or the sum of their weights.
    calibration_error : float
        The mean gap between `confidence` and `accuracy`, weighted by `count`.

    Examples
    --------
    >>> from suresvm.metrics import reliability_bins
    >>> bins = reliability_bins([1, 1, 1, 0], [0.75, 0.75, 0.75, 0.75])
    >>> bins.count.tolist(), bins.calibration_error
    ([4.0], 0.0)
    """

    confidence: Floats
    accuracy: Floats
    count: Floats

    @classmethod
    def of(cls, confidence: Floats, right: Mask, edges: Floats, weights: Floats | None) -> Self:
        """Build the bins from any confidences.

        Parameters
        ----------
        confidence : ndarray of shape (n_samples,)
            The probability of each row's prediction.
        right : ndarray of bool, of shape (n_samples,)
            Whether that prediction is right.
        edges : ndarray of shape (n_bins + 1,)
            The bins' edges, ascending. A row on an edge goes into the lower bin.
        weights : ndarray of shape (n_samples,) or None
            The rows' weights. None gives each the weight 1.

        Returns
        -------
        bins : ReliabilityBins
            The bins that are not empty.
        """
        weights = np.ones(len(right)) if weights is None else weights
        bins = np.searchsorted(edges[1:-1], confidence)
        count, stated, hits = (np.bincount(bins, weights * v) for v in (1, confidence, right))
        used = count > 0
        return cls(stated[used] / count[used], hits[used] / count[used], count[used])

    def accuracy_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Compute the exact (Clopper-Pearson) interval of `accuracy` in each bin.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        low, high : ndarray of shape (n_bins,)
            The ends of the intervals.
        """
        return interval(self.accuracy * self.count, self.count, level)

    @property
    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.count))


@dataclass(frozen=True, eq=False)
class Ranking:
    """One point for each distinct score, from the highest down. Counts are weights."""

    found: Floats
    """The class's rows that have at least this score."""
    false_alarms: Floats
    """The other rows that do."""

    @classmethod
    def of(cls, scores: Floats, is_member: Mask, weights: Floats) -> Self | None:
        """None unless there are rows both in the class and outside it."""
        if not (weights[is_member].any() and weights[~is_member].any()):
            return None
        curve = ErrorRejectCurve.of(scores, ~is_member, weights)
        return cls(curve.accepted - curve.errors, curve.errors)

    @property
    def precision(self) -> Floats:
        return self.found / (self.found + self.false_alarms)

    @property
    def recall(self) -> Floats:
        return self.found / self.found[-1]

    @property
    def roc_auc(self) -> float:
        """The chance that a row of the class scores above another row. A tie counts half."""
        midway = self.recall - np.diff(self.recall, prepend=0) / 2
        return _mean_over_steps(midway, self.false_alarms)

    @property
    def average_precision(self) -> float:
        """The mean of the precision at each of the class's rows."""
        return _mean_over_steps(self.precision, self.found)


def _mean_over_steps(values: Floats, totals: Floats) -> float:
    mean = np.diff(totals, prepend=0) @ values / totals[-1]
    return float(np.clip(mean, 0, 1))  # rounding can take a perfect figure past 1


def rarer_of_two(sizes: Floats) -> int:
    """The class that a two-class figure is about. A tie goes to the second, as in scikit-learn."""
    return int(sizes[1] <= sizes[0])


def mean_over_classes(
    figure: str, scores: Floats, truth: Integers, weights: Floats, classes: list[int]
) -> float | None:
    """One of `RANKINGS`, for each of `classes` against the rest. None if none of them has it."""
    rankings = [Ranking.of(scores[:, k], truth == k, weights) for k in classes]
    values = [getattr(ranking, figure) for ranking in rankings if ranking is not None]
    return float(np.mean(values)) if values else None
