"""What a user asks of a reject rule, checked."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from suresvm import kernels
from suresvm.rejection.novelty import DEFAULT_NOVELTY
from suresvm.rejection.rule import ACCEPT_ALL, RejectRule
from suresvm.rejection.thresholds import Target
from suresvm.runtime.arguments import check_choice, check_number
from suresvm.runtime.arrays import Array, Floats
from suresvm.tables.labels import with_class_names

AIMS = ("threshold", "max_error", "max_reject", "reject_cost")
# Priors such as 0.333 are meant to sum to 1.
ROUNDING_OF_PRIORS = 1e-3


@dataclass(frozen=True, eq=False)
class RejectOptions:
    """Arguments of the classifiers that decide. Those that go by class are checked later."""

    threshold: Any = None
    max_error: float | None = None
    max_reject: float | None = None
    reject_cost: float | None = None
    guarantee: float | None = None
    calibration_size: float = 0.2
    per_class: bool = False
    novelty: float | None = None
    costs: Any = None
    priors: Any = None

    def __post_init__(self) -> None:
        given = [name for name in AIMS if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"Give only one of {', '.join(AIMS)}; got {' and '.join(given)}.")
        for name in ("max_error", "max_reject"):
            if name in given:
                check_number(name, getattr(self, name), 0, 1, closed=True)
        if self.reject_cost is not None:
            check_number("reject_cost", self.reject_cost, closed=True)
        check_number("calibration_size", self.calibration_size, 0, 1)
        check_choice("per_class", self.per_class, (False, True))
        if self.guarantee is not None:
            check_number("guarantee", self.guarantee, 0, 1)
            if self.max_error is None:
                raise ValueError("A guarantee is about max_error, so it needs one.")
            check_number("With a guarantee, max_error", self.max_error, 0, 1)
        if self.per_class and self.target is None and not _is_list(self.threshold):
            raise ValueError("per_class finds thresholds, so it needs max_error or max_reject.")
        if self.novelty is not None:
            if self.novelty != 0:
                check_number("novelty", self.novelty, 0, 1)
            if self.max_reject is not None and self.novelty > self.max_reject:
                raise ValueError("novelty counts towards max_reject, so it cannot be the larger.")

    @classmethod
    def of(cls, estimator: object) -> Self:
        return cls(**{field.name: getattr(estimator, field.name) for field in fields(cls)})

    @property
    def asks_for_a_rule(self) -> bool:
        names = (*AIMS, "costs", "priors")
        return bool(self.novelty) or any(getattr(self, name) is not None for name in names)

    @property
    def checks_novelty_unasked(self) -> bool:
        has_room = self.max_reject is None or self.max_reject > DEFAULT_NOVELTY
        return self.novelty is None and has_room

    @property
    def target(self) -> Target | None:
        """What thresholds are to be found for, if they are."""
        if self.max_error is None and self.max_reject is None:
            return None
        return Target(self.max_error, self.max_reject)

    def check_estimator(self, measures_similarity: bool) -> None:
        if self.novelty and not measures_similarity:
            names = [name for name, kind in kernels.BY_NAME.items() if kind.measures_similarity]
            raise ValueError(
                f"novelty needs suresvm's SVC or TunedSVC, with the {' or '.join(names)} kernel; "
                "or its AutoSVC."
            )

    def check_weights(self, weights: Floats) -> None:
        if self.guarantee is not None and np.ptp(weights[weights > 0]) > 0:
            raise ValueError("A guarantee counts rows, so their sample_weight must not differ.")

    def check_classes(self, classes: Array) -> None:
        """So that a typo in a value by class costs no training."""
        self.given_rule(classes)
        self.priors_of(classes)

    def given_rule(self, classes: Array) -> RejectRule:
        """The part of the rule that needs no data."""
        least = np.zeros(len(classes))
        if _is_list(self.threshold):
            least = _by_class("threshold", self.threshold, classes)
        elif self.threshold is not None:
            least += check_number("threshold", self.threshold, 0, 1, closed=True)
        elif self.reject_cost is not None and self.costs is None:
            least += max(1 - self.reject_cost, 0)  # Chow's rule, when every error costs 1
        costs = None if self.costs is None else _costs(self.costs, classes)
        aims = {name: getattr(self, name) for name in ("reject_cost", "max_error", "max_reject")}
        given: dict[str, Any] = {name: float(own) for name, own in aims.items() if own is not None}
        return RejectRule(least, np.full(len(classes), ACCEPT_ALL), costs=costs, **given)

    def priors_of(self, classes: Array) -> Floats | None:
        if self.priors is None:
            return None
        values = _by_class("priors", self.priors, classes)
        if abs(values.sum() - 1) > ROUNDING_OF_PRIORS:
            raise ValueError(f"priors must sum to 1; they sum to {values.sum():g}.")
        return values / values.sum()


def _by_class(name: str, values: Any, classes: Array) -> Floats:
    """Probabilities from a mapping by label, or from a list in the order of the classes."""
    labels = classes.tolist()
    if hasattr(values, "keys"):
        values = with_class_names(values, classes)
        if set(values.keys()) != set(labels):
            raise ValueError(f"{name} must have exactly these keys: {labels}.")
        values = [values[label] for label in labels]
    if np.shape(values) != (len(labels),):
        raise ValueError(f"{name} needs one value for each of the {len(labels)} classes.")
    return np.array([check_number(f"Each of {name}", value, 0, 1, closed=True) for value in values])


def _is_list(value: Any) -> bool:
    return hasattr(value, "keys") or np.ndim(value) > 0


def _costs(costs: Any, classes: Array) -> Floats:
    costs = with_class_names(costs, classes) if hasattr(costs, "loc") else costs
    if hasattr(costs, "loc") and set(costs.index) == set(costs.columns) == set(classes.tolist()):
        costs = costs.loc[classes, classes]
    matrix = np.array(costs, np.float64)
    if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
        raise ValueError(
            f"costs must be a {len(classes)} x {len(classes)} matrix of finite numbers, "
            "true class by predicted class."
        )
    return matrix
