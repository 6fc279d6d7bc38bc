"""`RejectClassifier`'s arguments, checked."""

from typing import Any

import numpy as np

from suresvm.arrays import Array, Floats
from suresvm.estimators.arguments import check_choice, check_number
from suresvm.rejection.rule import ACCEPT_ALL, RejectRule

_AIMS = ("threshold", "max_error", "max_reject", "reject_cost")


def check_options(gate: Any) -> None:
    given = [name for name in _AIMS if getattr(gate, name) is not None]
    if len(given) > 1:
        raise ValueError(f"Give only one of {', '.join(_AIMS)}; got {' and '.join(given)}.")
    for name in ("max_error", "max_reject"):
        if name in given:
            check_number(name, getattr(gate, name), 0, 1, closed=True)
    if gate.reject_cost is not None:
        check_number("reject_cost", gate.reject_cost, closed=True)
    check_number("calibration_size", gate.calibration_size, 0, 1)
    check_choice("per_class", gate.per_class, (False, True))
    if gate.guarantee is not None:
        check_number("guarantee", gate.guarantee, 0, 1)
        if gate.max_error is None:
            raise ValueError("A guarantee is about max_error, so it needs one.")
        check_number("With a guarantee, max_error", gate.max_error, 0, 1)
    if (
        gate.per_class
        and given not in (["max_error"], ["max_reject"])
        and not _is_list(gate.threshold)
    ):
        raise ValueError("per_class finds thresholds, so it needs max_error or max_reject.")
    if gate.novelty is not None:
        check_number("novelty", gate.novelty, 0, 1)
        if gate.max_reject is not None and gate.novelty > gate.max_reject:
            raise ValueError("novelty counts towards max_reject, so it cannot be the larger.")


def has_rule(gate: Any) -> bool:
    return any(getattr(gate, name) is not None for name in (*_AIMS, "novelty", "costs", "priors"))


def given_rule(gate: Any, classes: Array) -> RejectRule:
    """The part of the rule that needs no data."""
    least = np.zeros(len(classes))
    if _is_list(gate.threshold):
        least = by_class("threshold", gate.threshold, classes)
    elif gate.threshold is not None:
        least += check_number("threshold", gate.threshold, 0, 1, closed=True)
    elif gate.reject_cost is not None and gate.costs is None:
        least += max(1 - gate.reject_cost, 0)  # Chow's rule, when every error costs 1
    costs = None if gate.costs is None else _costs(gate.costs, classes)
    most_cost = None if costs is None or gate.reject_cost is None else float(gate.reject_cost)
    return RejectRule(least, np.full(len(classes), ACCEPT_ALL), most_cost, costs=costs)


def check_priors(priors: Any, classes: Array) -> Floats:
    values = by_class("priors", priors, classes)
    if abs(values.sum() - 1) > 1e-3:
        raise ValueError(f"priors must sum to 1; they sum to {values.sum():g}.")
    return values / values.sum()


def by_class(name: str, values: Any, classes: Array) -> Floats:
    """Probabilities from a mapping by label, or from a list in the order of the classes."""
    labels = classes.tolist()
    if hasattr(values, "keys"):
        if set(values.keys()) != set(labels):
            raise ValueError(f"{name} must have exactly these keys: {labels}.")
        values = [values[label] for label in labels]
    if np.shape(values) != (len(labels),):
        raise ValueError(f"{name} needs one value for each of the {len(labels)} classes.")
    return np.array([check_number(f"Each of {name}", value, 0, 1, closed=True) for value in values])


def _is_list(value: Any) -> bool:
    return hasattr(value, "keys") or np.ndim(value) > 0


def _costs(costs: Any, classes: Array) -> Floats:
    if hasattr(costs, "loc") and set(costs.index) == set(costs.columns) == set(classes.tolist()):
        costs = costs.loc[classes, classes]
    matrix = np.array(costs, np.float64)
    if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
        raise ValueError(
            f"costs must be a {len(classes)} x {len(classes)} matrix of finite numbers, "
            "true class by predicted class."
        )
    return matrix
