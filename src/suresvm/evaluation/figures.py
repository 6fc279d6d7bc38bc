"""The figures that sum up a model's answers on labelled rows, and what those answers cost."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.evaluation.by_class import Tally, classes_given_up, warning_about
from suresvm.evaluation.curves import effective_rows, interval, rarer_of_two
from suresvm.evaluation.results import Results
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, json_values

_KEYS = (
    *("n_samples", "error_rate", "error_interval"),
    *("log_loss", "calibration_error", "area_under_error_reject_curve"),
    *("baseline_error_rate", "commonest_class", "balanced_accuracy"),
    *("roc_auc", "average_precision", "positive_class"),
    *("mean_cost", "accepted_mean_cost", "by_class", "out_of_scope", "warnings"),
    *("reject_rate", "accepted_error_rate", "accepted_error_interval", "n_training_rows"),
    *("target", "drift"),
)
_KEYS_OF_A_CLASS = (
    *("label", "n_samples", "precision", "recall", "average_precision"),
    *("n_rejected", "reject_rate", "n_accepted_errors", "accepted_error_rate", "given_up"),
)


@dataclass(frozen=True, eq=False)
class Costs:
    """As the user gave them. Either may be absent."""

    matrix: Floats | None = None
    """True class x predicted class. Without it an error costs 1."""
    rejection: float | None = None

    @property
    def counting(self) -> str:
        """What the mean cost counts, in words."""
        if self.rejection is None:
            return "a row, with every row answered"
        return f"a row, with each rejection at {amount(self.rejection)}"

    def of_answers(self, truth: Integers, chosen: Integers) -> Floats:
        """On a label that the model lacks (-1), an answer costs the most that it can."""
        if self.matrix is None:
            return (chosen != truth).astype(np.float64)
        return np.vstack([self.matrix, self.matrix.max(axis=0)])[truth, chosen]


NO_COSTS = Costs()


def amount(cost: float) -> str:
    """Costs may be money, so a large one has no exponent."""
    return f"{cost:,.0f}" if abs(cost) >= 1000 else f"{cost:.4g}"


@dataclass(frozen=True)
class Figures:
    values: dict[str, Any]
    """The JSON of `suresvm evaluate`. A figure that does not apply is None."""
    results: Results | None
    """None if the machines only vote."""
    costs: Costs = NO_COSTS

    @classmethod
    def of(
        cls,
        classes: Array,
        truth: Integers,
        chosen: Integers,
        proba: Floats | None,
        reason: Array | None,
        costs: Costs = NO_COSTS,
        weights: Floats | None = None,
        clusters: Integers | None = None,
    ) -> Self:
        """`reason` is None if there is no reject rule. Rates are weighted, and counts are not.

        The rows of one of the `clusters` may fail together, which widens the intervals.
        """
        accepted = np.ones(len(truth), bool) if reason is None else reason == ""
        weights = np.ones(len(truth)) if weights is None else weights
        rows = _Answered(classes, truth, chosen, accepted, weights, has_rule=reason is not None)
        values = dict.fromkeys(_KEYS) | _of_errors(rows, clusters) | _of_classes(rows)
        if costs.matrix is not None or costs.rejection is not None:
            values |= _of_costs(rows, costs)
        if proba is None:
            return cls(values, None, costs)

        results = Results(classes, truth, proba, chosen, weights, reason)
        values["log_loss"] = results.log_loss
        values["calibration_error"] = results.reliability().calibration_error
        values["area_under_error_reject_curve"] = results.curve.area
        if len(classes) == 2:
            _add_rankings(values, results, rarer_of_two(rows.tally(weights).rows))
        return cls(values, results, costs)


@dataclass(frozen=True, eq=False)
class _Answered:
    classes: Array
    truth: Integers
    chosen: Integers
    accepted: Mask
    weights: Floats
    has_rule: bool

    def tally(self, weights: Floats) -> Tally:
        return Tally.of(self.truth, self.chosen, self.accepted, weights, len(self.classes))


def _of_errors(rows: _Answered, clusters: Integers | None) -> dict[str, Any]:
    wrong, accepted = rows.chosen != rows.truth, rows.accepted
    values: dict[str, Any] = {"n_samples": len(wrong)}
    values["error_rate"], values["error_interval"] = _with_interval(wrong, rows.weights, clusters)
    if (n_outside := int((rows.truth < 0).sum())) > 0:
        n_accepted = int(accepted[rows.truth < 0].sum())
        values["out_of_scope"] = {"n_samples": n_outside, "n_accepted": n_accepted}
    if rows.has_rule:
        values["reject_rate"] = float(1 - np.average(accepted, weights=rows.weights))
        if accepted.any():
            own = None if clusters is None else clusters[accepted]
            error, span = _with_interval(wrong[accepted], rows.weights[accepted], own)
            values |= {"accepted_error_rate": error, "accepted_error_interval": span}
    return values


def _with_interval(
    wrong: Mask, weights: Floats, clusters: Integers | None
) -> tuple[float, list[float]]:
    errors, total = weights[wrong].sum(), weights.sum()
    size = effective_rows(wrong, weights, clusters)
    return float(errors / total), list(interval(errors * (size / total), size))


def _of_classes(rows: _Answered) -> dict[str, Any]:
    weighed, counted = rows.tally(rows.weights), rows.tally(np.ones(len(rows.truth)))
    columns = {
        "label": rows.classes,
        "n_samples": counted.rows.astype(int),
        "precision": weighed.precision,
        "recall": weighed.recall,
    }
    given_up = []
    if rows.has_rule:
        given_up = classes_given_up(
            rows.truth, rows.chosen, rows.accepted, rows.weights, rows.classes
        )
        columns |= {
            "n_rejected": (counted.rows - counted.accepted).astype(int),
            "reject_rate": weighed.reject_rate,
            "n_accepted_errors": counted.accepted_errors.astype(int),
            "accepted_error_rate": weighed.accepted_error_rate,
            "given_up": np.isin(range(len(rows.classes)), [one.position for one in given_up]),
        }
    by_class = [
        dict.fromkeys(_KEYS_OF_A_CLASS) | dict(zip(columns, cells, strict=True))
        for cells in zip(*map(json_values, columns.values()), strict=True)
    ]
    values: dict[str, Any] = {"by_class": by_class}
    values["warnings"] = [warning_about(given_up)] if given_up else []
    if weighed.rows.any():
        values["baseline_error_rate"] = float(1 - weighed.rows.max() / rows.weights.sum())
        values["commonest_class"] = by_class[weighed.rows.argmax()]["label"]
        values["balanced_accuracy"] = float(np.nanmean(weighed.recall))
    return values


def _of_costs(rows: _Answered, costs: Costs) -> dict[str, Any]:
    """If a rejection has no cost of its own, the mean is with every row answered."""
    paid, accepted = costs.of_answers(rows.truth, rows.chosen), rows.accepted
    if costs.rejection is not None:
        paid = np.where(accepted, paid, costs.rejection)
    values = {"mean_cost": float(np.average(paid, weights=rows.weights))}
    if accepted.any():
        among_accepted = np.average(paid[accepted], weights=rows.weights[accepted])
        values["accepted_mean_cost"] = float(among_accepted)
    return values


def _add_rankings(values: dict[str, Any], results: Results, positive: int) -> None:
    for position, of_class in enumerate(values["by_class"]):
        ranking = results.ranking(position)
        if ranking is None:
            return
        of_class["average_precision"] = ranking.average_precision
        if position == positive:
            values["roc_auc"] = ranking.roc_auc
            values["average_precision"] = ranking.average_precision
            values["positive_class"] = of_class["label"]
