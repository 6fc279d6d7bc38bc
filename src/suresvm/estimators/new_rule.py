"""A reject rule for a model that is trained already, from labelled rows that it has not seen."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from suresvm.estimators import calibration_data
from suresvm.estimators.base import SavedClassifier, measures_similarity, route_of
from suresvm.estimators.calibration_data import NewRows
from suresvm.estimators.deciding import DecidingClassifier
from suresvm.estimators.pipelines import last_step
from suresvm.estimators.rows import length, take
from suresvm.rejection.options import AIMS, RejectOptions
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.tables.entities import entity_numbers
from suresvm.tables.frames import as_frame, find_column

_FEW_KNOWN = 0.1  # of the rows


def with_changed_rule(
    earlier: DecidingClassifier, options: RejectOptions, told: set[str], rows: NewRows
) -> DecidingClassifier:
    """A copy. What was found for the options that have not been `told` anew stays as it is."""
    options.check_estimator(measures_similarity(earlier.estimator_))
    changed = _with_options(earlier, options)
    if hasattr(changed, "test_metrics_"):
        changed.test_metrics_ = None  # they were of the old rule
    if hasattr(changed, "estimator"):  # so that fitting a clone does the same
        changed.estimator = FrozenEstimator(changed.estimator_)
    set_rule(changed, earlier, rows, told)
    return changed


def set_rule(
    classifier: DecidingClassifier,
    earlier: DecidingClassifier | None,
    rows: NewRows,
    told: set[str] | None = None,
) -> None:
    """By its options, for its `estimator_`. `earlier` has the same one, and lends its checks."""
    options = RejectOptions.of(classifier)
    if earlier is not None:
        classifier.time_validation_ = earlier.time_validation_
        classifier.entities_ = earlier.entities_
        classifier._check_can_guarantee()
    if earlier is None or earlier.for_known_entities_ is None:
        _set_one(classifier, earlier, _without_training_rows(classifier, options, rows), told)
        return

    known = classifier.for_known_entities_ = _with_options(earlier.for_known_entities_, options)
    known._check_can_guarantee()
    is_known = earlier._are_known(rows.X)
    rows = _without_training_rows(classifier, options, rows, is_known)
    of_new = replace(rows, weights=rows.weights * ~is_known, groups=_groups(earlier, rows))
    _set_one(classifier, earlier, of_new, told, earlier._scope(is_known=False))
    of_known, thresholds = replace(rows, weights=rows.weights * is_known), None
    rule = classifier.reject_rule_
    # New entities are the harder, so their thresholds may serve the known; but not the reverse.
    if rule is not None and of_known.weights.sum() < _FEW_KNOWN * rows.weights.sum():
        known.guarantee, thresholds = None, rule.least_log_odds
        of_known = replace(rows, weights=0 * rows.weights)
    scope = earlier._scope(is_known=True)
    _set_one(known, earlier.for_known_entities_, of_known, told, scope, thresholds)


def _with_options(classifier: DecidingClassifier, options: RejectOptions) -> DecidingClassifier:
    other = copy(classifier)
    for name, value in vars(options).items():
        setattr(other, name, value)
    return other


def _set_one(
    classifier: DecidingClassifier,
    earlier: DecidingClassifier | None,
    rows: NewRows,
    told: set[str] | None,
    scope: str = "",
    thresholds: Floats | None = None,
) -> None:
    options, old = RejectOptions.of(classifier), earlier and earlier.reject_rule_
    checks = None if earlier is None else (earlier.input_check_, earlier.novelty_limit_)
    data = calibration_data.of_new_rows(classifier.estimator_, options, rows, checks)
    data = replace(data, kept_thresholds=thresholds)
    if old is not None and told is not None:
        if "novelty" not in told:
            data = replace(data, kept_similarity=old.least_similarity)
        if not told & {*AIMS, "per_class", "costs", "priors", "guarantee"}:
            data = replace(data, kept_thresholds=old.least_log_odds)
    if data.rows is None and earlier is not None and options.priors is None:
        classifier.conformal_scores_ = earlier._conformal_scores()
    classifier._choose_rule(options, data, int(np.count_nonzero(rows.weights)), scope)


def _groups(earlier: DecidingClassifier, rows: NewRows) -> Integers | None:
    assert earlier.entities_ is not None
    frame = as_frame(rows.X)
    position = find_column(frame.columns, earlier.entities_.column)
    if rows.groups is not None or position is None:
        return rows.groups
    return entity_numbers(frame.iloc[:, position])


def _without_training_rows(
    classifier: DecidingClassifier,
    options: RejectOptions,
    rows: NewRows,
    is_known: Mask | None = None,
) -> NewRows:
    is_known = np.zeros(length(rows.X), bool) if is_known is None else is_known
    is_seen = np.zeros(len(is_known), bool)
    for own, part in ((classifier, ~is_known), (classifier.for_known_entities_, is_known)):
        if own is not None and len(given := np.flatnonzero(part & (rows.weights > 0))):
            X = rows.X if len(given) == len(part) else take(rows.X, given)
            is_seen[given] = _training_rows_among(own.estimator_, X)
    weights, n_given = rows.weights * ~is_seen, np.count_nonzero(rows.weights)
    if is_seen.any() and not weights[rows.truth >= 0].any() and options.target is not None:
        raise ValueError(
            f"The model was trained on all {is_seen.sum():,} of these rows, so the rule would be "
            "optimistic. Give rows that it has not seen, or set the rule when you train."
        )
    if is_seen.any():
        progress.warn(
            f"The model was trained on {is_seen.sum():,} of the {n_given:,} rows, "
            "so the rule and its figures leave those out."
        )
    return replace(rows, weights=weights)


def _training_rows_among(estimator: BaseEstimator, X: Any) -> Mask:
    """Only our classifiers keep fingerprints."""
    if not isinstance(estimator, SavedClassifier):
        estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(last_step(estimator), SavedClassifier):
        return np.zeros(length(X), bool)
    with progress.silenced():
        route = route_of(estimator, X)
    return route.model.are_training_rows(route.rows)
