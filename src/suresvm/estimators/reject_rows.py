"""Where a reject rule gets rows that the estimator has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import column_or_1d, get_tags

from suresvm.arrays import Array, Floats, Integers, Mask
from suresvm.estimators import novelty, wrapping
from suresvm.estimators.inputs import Targets, check_groups
from suresvm.estimators.reject_options import check_priors
from suresvm.estimators.reserve import Lottery
from suresvm.rejection.evidence import Rows
from suresvm.rejection.guarantee import fewest_rows
from suresvm.rejection.sampling import drawn_by_priors
from suresvm.results import positions
from suresvm.training.folds import DEFAULT_FOLDS, cross_margins, make_splits

_PLANNING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class GuaranteeRows:
    planning: Rows
    calibration: Rows
    """Independent draws, which have served for nothing else."""
    remark: str
    """For users, about those draws; often empty."""


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    rows: Rows | None
    """None if the rule needs none, and they would have cost a cross-validation."""
    priors: Floats
    """The classes' shares of the rows given."""
    guarantee: GuaranteeRows | None = None


def outputs(estimator: Any, X: Any, with_closeness: bool) -> tuple[Floats, Floats | None]:
    if with_closeness:
        return novelty.proba_and_closeness(estimator, X)
    return np.asarray(estimator.predict_proba(X)), None


def fresh(
    gate: Any, estimator: Any, X: Any, y: Any, weights: Floats, groups: Any, seed: int | None
) -> HeldOutEvidence:
    """Every row is new to a frozen estimator."""
    classes = np.asarray(estimator.classes_)
    truth = positions(column_or_1d(y), classes)
    if len(truth) != len(weights):
        raise ValueError(f"X has {len(weights)} rows, but y has {len(truth)}.")
    if truth.max() < 0:
        raise ValueError("None of the labels is among the estimator's classes.")
    proba, closeness = outputs(estimator, X, gate.novelty is not None)
    rows = Rows(proba, truth, weights, closeness)
    evidence = HeldOutEvidence(rows.take(weights > 0), _shares(truth, weights, len(classes)))
    if gate.guarantee is None:
        return evidence

    features = wrapping.through_transformers(estimator, X)
    present, groups = weights > 0, check_groups(groups, len(truth))
    lottery = Lottery.of(X, features, truth + 1, present, groups, seed)
    # Planning the tests takes a few rows, but none of those that passing one is sure to need.
    spare = lottery.n_units - 1.5 * fewest_rows(gate.max_error, gate.guarantee)
    plans = lottery.first(min(_PLANNING_SHARE * lottery.n_units, spare))
    reserved = present & ~plans
    counted = lottery.counted(reserved)
    if gate.priors is not None:
        priors = check_priors(gate.priors, classes)
        counted = counted[drawn_by_priors(truth[counted], priors, lottery.random)]
    remark = lottery.remark(counted, reserved)
    return replace(evidence, guarantee=GuaranteeRows(rows.take(plans), rows.take(counted), remark))


def trained(
    gate: Any, X: Any, y: Any, targets: Targets, seed: int | None
) -> tuple[Any, HeldOutEvidence]:
    """Fit a clone on all rows but those that a guarantee reserves. It is never refitted."""
    y = y if hasattr(y, "name") and y.ndim == 1 else column_or_1d(y)
    present = targets.weights > 0
    reserve = None if gate.guarantee is None else _reserve(gate, X, y, targets, seed)
    untrained = np.zeros(len(present), bool) if reserve is None else reserve.untrained
    training = np.flatnonzero(~untrained)

    def groups_of(rows: Integers) -> Integers | None:
        return None if targets.groups is None else targets.groups[rows]

    def fit(rows: Integers) -> Any:
        if len(rows) < len(present) and get_tags(gate.estimator).input_tags.pairwise:
            raise ValueError("With a precomputed kernel, freeze the estimator and give new rows.")
        weights = None if (targets.weights == 1).all() else targets.weights[rows]
        some = (
            (X, y)
            if len(rows) == len(present)
            else (wrapping.take(X, rows), wrapping.take(y, rows))
        )
        return wrapping.fit(clone(gate.estimator), *some, weights, groups_of(rows))

    estimator = fit(training)
    classes = np.asarray(estimator.classes_)
    truth = positions(np.asarray(y), classes)
    priors = _shares(truth, targets.weights, len(classes))
    proba, closeness = np.zeros((len(truth), len(classes))), np.zeros(len(truth))
    if (own := getattr(wrapping.last_step(estimator), "held_out_proba_", None)) is not None:
        proba[training] = own
    elif gate.max_error is not None or gate.max_reject is not None:
        unreserved = replace(targets, weights=targets.weights * ~untrained)
        proba = _cross_validated(estimator, fit, X, unreserved, classes, seed)
    else:
        return estimator, HeldOutEvidence(None, priors)

    if gate.novelty is not None:
        seen = wrapping.take(X, training)
        closeness[training] = novelty.held_out_closeness(estimator, seen)
    if untrained.any():
        unseen = wrapping.take(X, np.flatnonzero(untrained))
        proba[untrained], near = outputs(estimator, unseen, gate.novelty is not None)
        closeness[untrained] = 0 if near is None else near
    rows = Rows(proba, truth, targets.weights, closeness)
    evidence = HeldOutEvidence(rows.take(present), priors)
    if reserve is None:
        return estimator, evidence
    # A reserved row that training had to have proves nothing. To drop it would hide an error.
    calibration = rows.take(reserve.counted).with_sure_errors(~untrained[reserve.counted])
    guarantee = GuaranteeRows(rows.take(present & ~untrained), calibration, reserve.remark)
    return estimator, replace(evidence, guarantee=guarantee)


@dataclass(frozen=True, eq=False)
class _Reserve:
    untrained: Mask
    counted: Integers
    remark: str


def _reserve(gate: Any, X: Any, y: Any, targets: Targets, seed: int | None) -> _Reserve:
    if gate.priors is not None:
        raise ValueError(
            "A guarantee holds for the priors of its own rows. For other priors, freeze the "
            "estimator and fit it on rows that it has not seen."
        )
    features = wrapping.through_new_transformers(gate.estimator, X, y)
    present = targets.weights > 0
    lottery = Lottery.of(X, features, targets.labels, present, targets.groups, seed)
    reserved = lottery.first(gate.calibration_size * lottery.n_units - 1e-9)
    untrained = reserved & ~lottery.spared(reserved, targets.labels)
    if not untrained.any():
        unit = "rows" if targets.groups is None else "groups"
        raise ValueError(f"There are too few {unit} to set {gate.calibration_size:.0%} aside.")
    counted = lottery.counted(reserved)
    return _Reserve(untrained, counted, lottery.remark(counted, reserved, present & ~untrained))


def _cross_validated(
    full: Any,
    fit: Callable[[Integers], Any],
    X: Any,
    targets: Targets,
    classes: Array,
    seed: int | None,
) -> Floats:
    data = wrapping.training_set(X, targets)

    def predict(estimator: Any, samples: Integers) -> Floats:
        proba = np.zeros((len(samples), len(classes)))  # a fold may lack a class
        columns = positions(np.asarray(estimator.classes_), classes)
        proba[:, columns] = estimator.predict_proba(wrapping.take(X, data.rows[samples]))
        return proba

    def unseen(train: Integers, test: Integers) -> Floats:
        return predict(fit(np.flatnonzero(np.isin(data.sample_of_row, train))), test)

    splits, out = make_splits(data, DEFAULT_FOLDS, seed), np.empty((len(data), len(classes)))
    return cross_margins(out, data, splits, unseen, lambda some: predict(full, some))[
        data.sample_of_row
    ]


def _shares(truth: Integers, weights: Floats, n_classes: int) -> Floats:
    totals = np.bincount(truth[truth >= 0], weights[truth >= 0], n_classes)
    return totals / totals.sum()
