"""Held-out rows, reduced to what choosing a threshold needs."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve, effective_rows, interval, log_odds
from suresvm.evaluation.figures import NO_COSTS, Costs, Figures
from suresvm.rejection.conformal import ConformalScores
from suresvm.rejection.rule import Answers, Estimate, RejectRule
from suresvm.runtime.arrays import Array, Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """Held-out rows. `truth` is -1 for a label that the model lacks."""

    proba: Floats
    truth: Integers
    weights: Floats
    similarity: Floats | None = None
    defects: Array | None = None
    clusters: Integers | None = None
    """A number that rows share if they may fail together: copies, a group, a day."""
    chose_the_model: bool = False

    def take(self, rows: Mask | Integers) -> Self:
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        parts: dict[str, Any] = {name: own[rows] for name, own in arrays.items()}
        return replace(self, **parts)

    def joined(self, other: Self) -> Self:
        """The other rows have what these have, but each is a cluster of its own."""
        n_rows, names = len(other.truth), ("proba", "truth", "weights", "similarity", "defects")
        parts: dict[str, Any] = {
            name: np.concatenate([own, getattr(other, name)])
            for name in names
            if (own := getattr(self, name)) is not None
        }
        if self.clusters is not None:
            parts["clusters"] = np.append(
                self.clusters, self.clusters.max() + 1 + np.arange(n_rows)
            )
        return replace(self, **parts)

    def unweighted(self) -> Self:
        return replace(self, weights=np.ones(len(self.truth)))

    def with_sure_errors(self, rows: Mask) -> Self:
        """With these rows at their worst: wrong, and accepted by any rule."""
        proba = np.where(rows[:, None], np.eye(1, self.proba.shape[1]), self.proba)
        similarity = None if self.similarity is None else np.where(rows, 1.0, self.similarity)
        defects = None if self.defects is None else np.where(rows, "", self.defects)
        return type(self)(proba, np.where(rows, -1, self.truth), self.weights, similarity, defects)

    def with_priors(self, priors: Floats) -> Self:
        """Weighted so that the classes have these shares."""
        weights = under_priors(priors, self.truth, self.weights)
        return replace(self, weights=weights).take(weights > 0)

    def answers(self, rule: RejectRule | None) -> Answers:
        if rule is None:
            return Answers.without_rule(self.proba, self.proba.argmax(axis=1), self.defects)
        return rule.apply(self.proba, self.similarity, self.defects)

    def conformal_scores(self, rule: RejectRule | None) -> ConformalScores:
        proba = self.proba if rule is None else rule.adjust(self.proba)
        return ConformalScores.of(proba, self.truth, self.weights)

    def estimate(self, rule: RejectRule) -> Estimate:
        answers = self.answers(rule)
        accepted = answers.reason == ""
        own, wrong = self.take(accepted), (answers.chosen != self.truth)[accepted]
        if not accepted.any():
            return Estimate(len(accepted), 0.0, None, (0.0, 1.0))
        error = float(np.average(wrong, weights=own.weights))
        size = effective_rows(wrong, own.weights, own.clusters)
        share = float(own.weights.sum() / self.weights.sum())
        return Estimate(
            len(accepted), share, error, tuple(map(float, interval(error * size, size)))
        )


def figures_of(
    classes: Array,
    truth: Integers,
    answers: Answers,
    rule: RejectRule | None,
    weights: Floats | None = None,
    clusters: Integers | None = None,
) -> Figures:
    reason = None if rule is None else answers.reason
    costs = NO_COSTS if rule is None else Costs(rule.costs, rule.reject_cost)
    return Figures.of(
        classes, truth, answers.chosen, answers.proba, reason, costs, weights, clusters
    )


def under_priors(priors: Floats, truth: Integers, weights: Floats) -> Floats:
    known = truth >= 0
    totals = np.bincount(truth[known], weights[known], len(priors))
    return weights * np.append(priors * totals.sum() / totals.clip(min=1e-300), 1)[truth]


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows that a threshold could accept. `total` also counts the novel and the broken."""

    scores: Floats
    chosen: Integers
    wrong: Mask
    weights: Floats
    total: float
    effective_share: float = 1.0
    """How many independent rows a unit of weight is worth."""
    chose_the_model: bool = False

    @classmethod
    def of(cls, rows: HeldOutPredictions, rule: RejectRule) -> Self:
        total = float(rows.weights.sum())
        rows = rows.take(~rule.is_novel(rows.similarity, len(rows.truth)))
        if rows.defects is not None:
            rows = rows.take(rows.defects == "")
        proba = rule.adjust(rows.proba)
        chosen = rule.choose(proba)
        wrong = chosen != rows.truth
        share = 1.0
        if len(wrong):
            share = effective_rows(wrong, rows.weights, rows.clusters) / rows.weights.sum()
        scores = log_odds(proba, chosen)
        return cls(scores, chosen, wrong, rows.weights, total, share, rows.chose_the_model)

    def above(self, thresholds: Floats) -> Self:
        """With each score measured from its class's threshold."""
        return replace(self, scores=self.scores - thresholds[self.chosen])

    def curve(self, predicted: int | None = None) -> ErrorRejectCurve:
        own = slice(None) if predicted is None else self.chosen == predicted
        return ErrorRejectCurve.of(self.scores[own], self.wrong[own], self.weights[own], self.total)
