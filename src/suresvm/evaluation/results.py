"""A model's answers beside the truth, and the figures that follow from them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve, Ranking, ReliabilityBins, log_odds
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.runtime.lazy import cached_property


@dataclass(frozen=True, eq=False)
class Results:
    classes: Array
    truth: Integers
    """Positions in `classes`; -1 for a label that the model lacks, which is always an error."""
    proba: Floats
    chosen: Integers | None = None
    """The predictions, where costs make them differ from the most probable class."""
    weights: Floats | None = None
    reason: Array | None = None
    """Why each row was rejected, if there is a reject rule."""

    @classmethod
    def of(cls, y_true: Any, proba: Any, labels: Any = None, sample_weight: Any = None) -> Self:
        """From a user's arrays. `labels` names the columns; by default, y_true's, sorted."""
        y_true, proba = np.asarray(y_true), np.asarray(proba, np.float64)
        proba = np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba
        if proba.ndim != 2 or y_true.shape != proba.shape[:1] or len(proba) == 0:
            raise ValueError("There must be one label and one row of probabilities a sample.")
        if not ((proba >= 0) & (proba <= 1 + 1e-6)).all():
            raise ValueError("Probabilities must lie between 0 and 1.")
        classes = np.unique(y_true) if labels is None else np.asarray(labels)
        if len(classes) != proba.shape[1]:
            raise ValueError(
                f"There are {proba.shape[1]} columns of probabilities but {len(classes)} classes. "
                "Name the columns with labels=estimator.classes_."
            )
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        if weights is not None and not (
            weights.shape == y_true.shape and (weights >= 0).all() and 0 < weights.sum() < np.inf
        ):
            raise ValueError(
                "sample_weight needs one weight a sample, none negative, not all zero."
            )
        return cls(classes, positions(y_true, classes), proba, weights=weights)

    @property
    def accepted(self) -> Mask:
        return np.ones(len(self.truth), bool) if self.reason is None else self.reason == ""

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
        of_truth = self.proba[known, self.truth[known]].clip(min=1e-300)
        return -float(np.average(np.log(of_truth), weights=weights))

    @cached_property
    def curve(self) -> ErrorRejectCurve:
        return ErrorRejectCurve.of(self.scores, self.wrong, self.weights)

    def ranking(self, position: int) -> Ranking | None:
        """Of one class by its probability, over the rows whose label the model has."""
        weights = (self.truth >= 0) * (1.0 if self.weights is None else self.weights)
        return Ranking.of(self.proba[:, position], self.truth == position, weights)

    def reliability(self, n_bins: int = 10, by_quantile: bool = False) -> ReliabilityBins:
        edges = np.linspace(0, 1, n_bins + 1)
        if by_quantile:
            edges = np.quantile(self.confidence, edges)
        return ReliabilityBins.of(self.confidence, ~self.wrong, edges, self.weights)


def positions(labels: Array, classes: Array) -> Integers:
    """Of each label among the classes, or -1."""
    known = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([known.get(label, -1) for label in labels.tolist()], np.int64)


def brier_losses(proba: Floats, truth: Integers) -> Floats:
    """By row. Unlike the log-loss they are bounded, so no single row decides a comparison."""
    return np.vecdot(proba, proba) - 2 * proba[np.arange(len(truth)), truth] + 1


def confusion(truth: Integers, chosen: Integers, accepted: Mask, n_classes: int) -> Integers:
    """True class x predicted class, and a last column of rejected rows."""
    is_known = (truth >= 0) & (chosen >= 0)
    cells = (truth * (n_classes + 1) + np.where(accepted, chosen, n_classes))[is_known]
    return np.bincount(cells, minlength=n_classes * (n_classes + 1)).reshape(n_classes, -1)
