"""Where a reject rule gets rows that the wrapped estimator has not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import column_or_1d, get_tags

from suresvm.estimators import answers, pipelines
from suresvm.estimators.inputs import check_groups
from suresvm.estimators.metadata_routing import Metadata
from suresvm.estimators.rows import comparable, take, training_set
from suresvm.estimators.usual import usual_for
from suresvm.evaluation.results import positions
from suresvm.input_checks.profile import TableProfile
from suresvm.input_checks.profiling import with_shares_of
from suresvm.rejection.calibration_data import HeldOutPredictions, under_priors
from suresvm.rejection.choice import CalibrationData
from suresvm.rejection.guarantee import fewest_rows
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.training.calibration_split import (
    CalibrationSplit,
    ShuffledRows,
    split_new_rows,
    split_training_rows,
)
from suresvm.training.folds import DEFAULT_FOLDS, Fold, cross_validate, gathered, make_splits
from suresvm.training.targets import Targets


def from_new_rows(
    estimator: BaseEstimator,
    options: RejectOptions,
    X: Any,
    y: Any,
    weights: Floats,
    groups: Any,
    seed: int | None,
) -> CalibrationData:
    """For a frozen estimator."""
    classes = np.asarray(estimator.classes_)
    truth = positions(column_or_1d(y), classes)
    if len(truth) != len(weights):
        raise ValueError(f"X has {len(weights)} rows, but y has {len(truth)}.")
    if truth.max() < 0:
        raise ValueError("None of the labels is among the estimator's classes.")
    proba, similarity = answers.outputs(estimator, X, options.novelty is not None)
    present, priors = weights > 0, _training_priors(estimator, truth, weights)
    usual = usual_for(estimator, _some(X, present))
    expected = _as_expected(options, classes, truth, weights)
    if isinstance(usual, TableProfile):  # the rule's estimate is of these rows
        usual = with_shares_of(usual, X, expected, is_training=False)
    rows = HeldOutPredictions(proba, truth, weights, similarity, answers.faults_in(X, usual))
    grounds = CalibrationData(classes, priors, usual, rows.take(present))
    if options.guarantee is None or options.max_error is None:
        return grounds

    features = pipelines.through_transformers(estimator, X)
    labels = truth + 1  # those that the estimator lacks are a class here
    lottery = _lottery(X, features, labels, present, check_groups(groups, len(truth)), seed)
    fewest = fewest_rows(options.max_error, options.guarantee)
    reserve = split_new_rows(lottery, truth, fewest, options.priors_of(classes))
    return replace(grounds, reserved=reserve.divide(rows))


def by_training(
    template: BaseEstimator,
    options: RejectOptions,
    X: Any,
    y: Any,
    targets: Targets,
    routed: Metadata | None,
    seed: int | None,
) -> tuple[BaseEstimator, CalibrationData]:
    """Fit a clone on all rows but those that a guarantee reserves. It is never refitted."""
    keeps_its_name = hasattr(y, "name") and y.ndim == 1  # `TablePreparer` reads that
    y = y if keeps_its_name else column_or_1d(y)
    training = _Training(template, X, y, targets, routed, seed)
    reserve = None if options.guarantee is None else training.reserve(options)
    untrained = np.zeros(len(targets.labels), bool) if reserve is None else reserve.untrained
    estimator = training.fit(np.flatnonzero(~untrained))

    classes = np.asarray(estimator.classes_)
    truth = positions(np.asarray(training.y), classes)
    priors = _training_priors(estimator, truth, targets.weights)
    proba = training.held_out_proba(estimator, untrained, is_needed=options.target is not None)
    usual = usual_for(estimator, _some(X, ~untrained & (targets.weights > 0)))
    expected = _as_expected(options, classes, truth, targets.weights)
    if isinstance(usual, TableProfile) and np.ptp(expected) > 0:
        usual = with_shares_of(usual, X, expected, is_training=True)
    if proba is None:
        return estimator, CalibrationData(classes, priors, usual, None)

    similarity, with_similarity = np.zeros(len(truth)), options.novelty is not None
    if with_similarity:
        seen = take(X, np.flatnonzero(~untrained))
        similarity[~untrained] = answers.held_out_similarity(estimator, seen)
    if untrained.any():
        unseen = take(X, np.flatnonzero(untrained))
        proba[untrained], of_unseen = answers.outputs(estimator, unseen, with_similarity)
        if of_unseen is not None:
            similarity[untrained] = of_unseen
    rows = HeldOutPredictions(
        proba, truth, targets.weights, similarity, answers.faults_in(X, usual)
    )
    reserved = None if reserve is None else reserve.divide(rows)
    return estimator, CalibrationData(
        classes, priors, usual, rows.take(targets.weights > 0), reserved
    )


def _as_expected(
    options: RejectOptions, classes: Array, truth: Integers, weights: Floats
) -> Floats:
    """Weights that make the rows like those to come."""
    priors = options.priors_of(classes)
    return weights if priors is None else under_priors(priors, truth, weights)


def _some(X: Any, rows: Mask) -> Any:
    return X if rows.all() else take(X, np.flatnonzero(rows))


@dataclass(frozen=True, eq=False)
class _Training:
    """An unfitted estimator, and all the rows given."""

    template: BaseEstimator
    X: Any
    y: Any
    targets: Targets
    routed: Metadata | None
    seed: int | None

    def reserve(self, options: RejectOptions) -> CalibrationSplit:
        if options.priors is not None:
            raise ValueError(
                "A guarantee holds for the priors of its own rows. For other priors, freeze the "
                "estimator and fit it on rows that it has not seen."
            )
        features = pipelines.through_new_transformers(self.template, self.X, self.y)
        labels, present = self.targets.labels, self.targets.weights > 0
        lottery = _lottery(self.X, features, labels, present, self.targets.groups, self.seed)
        return split_training_rows(lottery, labels, options.calibration_size)

    def fit(self, rows: Integers) -> BaseEstimator:
        X, y, targets = self.X, self.y, self.targets
        if len(rows) < len(targets.labels):
            if get_tags(self.template).input_tags.pairwise:
                raise ValueError(
                    "With a precomputed kernel, freeze the estimator and give new rows."
                )
            X, y = take(X, rows), take(y, rows)
        if self.routed is not None:
            metadata = {name: self._of_rows(value, rows) for name, value in self.routed.items()}
            return clone(self.template).fit(X, y, **metadata)
        weights = None if (targets.weights == 1).all() else targets.weights[rows]
        groups = None if targets.groups is None else targets.groups[rows]
        return pipelines.fit(clone(self.template), X, y, weights, groups)

    def _of_rows(self, metadata: Any, rows: Integers) -> Any:
        is_by_row = not isinstance(metadata, str | dict) and hasattr(metadata, "__len__")
        is_by_row = is_by_row and len(metadata) == len(self.targets.labels)
        return take(metadata, rows) if is_by_row else metadata

    def held_out_proba(
        self, fitted: BaseEstimator, untrained: Mask, is_needed: bool
    ) -> Floats | None:
        """By row: the estimator's own, or else by folds if needed. Untrained rows get none."""
        own = getattr(pipelines.last_step(fitted), "held_out_proba_", None)
        if own is None:
            return self._cross_validated(fitted, untrained) if is_needed else None
        proba = np.zeros((len(untrained), len(fitted.classes_)))
        proba[~untrained] = own
        return proba

    def _cross_validated(self, fitted: BaseEstimator, untrained: Mask) -> Floats:
        data = training_set(
            self.X, replace(self.targets, weights=self.targets.weights * ~untrained)
        )
        classes = np.asarray(fitted.classes_)

        def seen(samples: Integers) -> Floats:
            return _proba(fitted, take(self.X, data.rows[samples]), classes)

        def unseen(fold: Fold) -> Floats:
            estimator = self.fit(data.rows_of(fold.train))
            return _proba(estimator, take(self.X, data.rows[fold.test]), classes)

        pieces = cross_validate(data, make_splits(data, DEFAULT_FOLDS, self.seed), unseen, seen)
        return gathered(pieces, np.empty((len(data), len(classes))))[data.sample_of_row]


def _proba(estimator: BaseEstimator, X: Any, classes: Array) -> Floats:
    """With a column for each of the classes, of which a fold may lack some."""
    own = np.asarray(estimator.predict_proba(X))
    proba = np.zeros((len(own), len(classes)))
    proba[:, positions(np.asarray(estimator.classes_), classes)] = own
    return proba


def _lottery(
    X: Any,
    features: Any,
    labels: Integers,
    present: Mask,
    groups: Integers | None,
    seed: int | None,
) -> ShuffledRows:
    raw = comparable(X, len(labels))
    seen = raw if features is X else comparable(features, len(labels))
    return ShuffledRows.of(raw, seen, labels, present, groups, seed)


def _training_priors(estimator: BaseEstimator, truth: Integers, weights: Floats) -> Floats:
    """Those that the estimator states, or else the classes' shares of the rows given."""
    known = truth >= 0
    totals = np.bincount(truth[known], weights[known], len(estimator.classes_))
    shares = totals / totals.sum()
    return np.asarray(getattr(pipelines.last_step(estimator), "class_prior_", shares))
