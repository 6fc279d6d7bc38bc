"""How well scores rank a class's rows above the others: ROC AUC and average precision."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve
from suresvm.runtime.arrays import Floats, Integers, Mask

RANKINGS = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
"""The figures of a `Ranking`, and what people call them."""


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
