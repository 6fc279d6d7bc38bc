"""Where a reject rule gets rows that the estimator has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import column_or_1d, get_tags

from suresvm.arrays import Array, Floats, Integers, Mask
from suresvm.estimators import novelty, wrapping
from suresvm.estimators.inputs import Targets
from suresvm.rejection.evidence import Rows
from suresvm.rejection.guarantee import fewest_rows
from suresvm.results import positions
from suresvm.training.folds import DEFAULT_FOLDS, cross_margins, make_splits, set_aside

_PLANNING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    rows: Rows | None
    """None if the rule needs none, and they would have cost a cross-validation."""
    reserved: Mask | None
    """The rows that only the guarantee may use."""
    priors: Floats
    """The classes' shares of the rows given."""


def outputs(estimator: Any, X: Any, with_closeness: bool) -> tuple[Floats, Floats | None]:
    if with_closeness:
        return novelty.proba_and_closeness(estimator, X)
    return np.asarray(estimator.predict_proba(X)), None


def fresh(
    gate: Any, estimator: Any, X: Any, y: Any, weights: Floats, seed: int | None
) -> HeldOutEvidence:
    """Every row is new to a frozen estimator."""
    truth = positions(column_or_1d(y), np.asarray(estimator.classes_))
    if len(truth) != len(weights):
        raise ValueError(f"X has {len(weights)} rows, but y has {len(truth)}.")
    if truth.max() < 0:
        raise ValueError("None of the labels is among the estimator's classes.")
    proba, closeness = outputs(estimator, X, gate.novelty is not None)
    rows, reserved = Rows(proba, truth, weights, closeness).take(weights > 0), None
    if gate.guarantee is not None:
        # Planning the tests takes a few rows, but none of those that passing one is sure to need.
        n_rows = len(rows.truth)
        spare = n_rows - 1.5 * fewest_rows(gate.max_error, gate.guarantee)
        order = np.random.default_rng(seed or 0).permutation(n_rows)
        reserved = order >= min(_PLANNING_SHARE * n_rows, spare)
    return HeldOutEvidence(rows, reserved, _shares(truth, weights, proba.shape[1]))


def trained(
    gate: Any, X: Any, y: Any, targets: Targets, seed: int | None
) -> tuple[Any, HeldOutEvidence]:
    """Fit a clone on all rows but those that a guarantee reserves. It is never refitted."""
    y = y if hasattr(y, "name") and y.ndim == 1 else column_or_1d(y)
    present, reserved = _reserve(gate, X, targets, seed)
    training = np.flatnonzero(~reserved)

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
        unreserved = replace(targets, weights=targets.weights * ~reserved)
        proba = _cross_validated(estimator, fit, X, unreserved, classes, seed)
    else:
        return estimator, HeldOutEvidence(None, None, priors)

    if gate.novelty is not None:
        seen = wrapping.take(X, training)
        closeness[training] = novelty.held_out_closeness(estimator, seen, groups_of(training))
    if reserved.any():
        unseen = wrapping.take(X, np.flatnonzero(reserved))
        proba[reserved], near = outputs(estimator, unseen, gate.novelty is not None)
        closeness[reserved] = 0 if near is None else near
    rows = Rows(proba, truth, targets.weights, closeness).take(present)
    return estimator, HeldOutEvidence(rows, reserved[present] if reserved.any() else None, priors)


def _reserve(gate: Any, X: Any, targets: Targets, seed: int | None) -> tuple[Mask, Mask]:
    """The rows that count as evidence, and those kept out of training."""
    present, reserved = targets.weights > 0, np.zeros(len(targets.labels), bool)
    if gate.guarantee is not None:
        if gate.priors is not None:
            raise ValueError(
                "A guarantee holds for the priors of its own rows. For other priors, freeze the "
                "estimator and fit on rows that have them."
            )
        data, rows = wrapping.training_set(X, targets), np.arange(len(present))
        # A row that was entered twice is one observation: its twins go with it and do not count.
        first = np.where(data.copies[data.sample_of_row] > 1, rows, data.rows[data.sample_of_row])
        # Each its own group, since the proof assumes a plain random sample, not a stratified one.
        groups = first if targets.groups is None else targets.groups[first]
        labels = targets.labels[present]
        reserved[present] = set_aside(labels, groups[present], gate.calibration_size, seed)
        present &= ~reserved | (first == rows)
    return present, reserved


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
