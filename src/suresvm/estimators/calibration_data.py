"""A fitted estimator's predictions of rows that it has not seen, to choose a reject rule on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils import column_or_1d

from suresvm.estimators import pipelines
from suresvm.estimators.base import ModelClassifier, route_of
from suresvm.estimators.concavity_contour import ConcavityContour
from suresvm.estimators.inputs import check_groups
from suresvm.estimators.rows import comparable, rows_where
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.evaluation.results import positions
from suresvm.input_checks.characters import CharacterProfile
from suresvm.input_checks.profile import InputCheck, TableProfile, profile_table, with_shares_of
from suresvm.kernels.function import FunctionKernel
from suresvm.parallel.threads import Workers
from suresvm.rejection.calibration_data import HeldOutPredictions, under_priors
from suresvm.rejection.choice import CalibrationData
from suresvm.rejection.guarantee import fewest_rows
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.tables.encoding import TableEncoding
from suresvm.training.calibration_split import (
    CalibrationSplit,
    ShuffledRows,
    split_new_rows,
    split_training_rows,
)
from suresvm.training.targets import Targets

_SCALERS = {StandardScaler, MinMaxScaler, MaxAbsScaler}


@dataclass(frozen=True, eq=False)
class CheckedData(CalibrationData):
    input_check: InputCheck | None = None
    """It gave the rows their defects."""


def of_new_rows(
    estimator: BaseEstimator,
    options: RejectOptions,
    X: Any,
    y: Any,
    weights: Floats,
    groups: Any,
    seed: int | None,
) -> CheckedData:
    """For a frozen estimator."""
    classes, present = np.asarray(estimator.classes_), weights > 0
    truth = positions(column_or_1d(y), classes)
    if len(truth) != len(weights):
        raise ValueError(f"X has {len(weights)} rows, but y has {len(truth)}.")
    if truth.max() < 0:
        raise ValueError("None of the labels is among the estimator's classes.")
    proba, similarity = _outputs(estimator, X, options)
    check = _input_check(estimator, rows_where(X, present))
    # The rule's estimate is of these rows, so drift is measured from them.
    check = _with_shares(check, X, _as_expected(options, estimator, truth, weights), False)
    rows = HeldOutPredictions(
        proba, truth, weights, similarity, None if check is None else check.reasons(X)
    )
    data = CheckedData(
        classes, _priors(estimator, truth, weights), rows.take(present), input_check=check
    )
    if options.guarantee is None or options.max_error is None:
        return data

    features = pipelines.through_transformers(estimator, X)
    labels = truth + 1  # those that the estimator lacks are a class here
    shuffled = _shuffled(X, features, labels, present, check_groups(groups, len(truth)), seed)
    fewest = fewest_rows(options.max_error, options.guarantee)
    split = split_new_rows(shuffled, truth, fewest, options.priors_of(classes))
    return replace(data, split=split.divide(rows))


def calibration_split(
    options: RejectOptions, X: Any, features: Any, targets: Targets, seed: int | None
) -> CalibrationSplit:
    """The rows that a guarantee keeps out of training. Duplicates are found by their `features`."""
    if options.priors is not None:
        raise ValueError(
            "A guarantee holds for the priors of its own rows. For other priors, freeze the "
            "estimator and fit it on rows that it has not seen."
        )
    shuffled = _shuffled(X, features, targets.labels, targets.weights > 0, targets.groups, seed)
    return split_training_rows(shuffled, targets.labels, options.calibration_size)


def of_training_rows(
    estimator: BaseEstimator,
    options: RejectOptions,
    X: Any,
    targets: Targets,
    split: CalibrationSplit | None,
    held_out_proba: Floats | None,
) -> CheckedData:
    """The estimator was fitted on all rows but the split's, and `held_out_proba` is of those."""
    classes, weights = np.asarray(estimator.classes_), targets.weights
    truth = positions(targets.y, classes)
    trained = np.ones(len(truth), bool) if split is None else ~split.untrained
    check = _input_check(estimator, rows_where(X, trained & (weights > 0)))
    if np.ptp(expected := _as_expected(options, estimator, truth, weights)) > 0:
        check = _with_shares(check, X, expected, True)
    data = CheckedData(classes, _priors(estimator, truth, weights), None, input_check=check)
    if held_out_proba is None:
        return data

    proba, similarity = np.zeros((len(truth), len(classes))), np.zeros(len(truth))
    proba[trained] = held_out_proba
    if options.novelty is not None:
        similarity[trained] = _held_out_similarity(estimator, rows_where(X, trained))
    if not trained.all():
        proba[~trained], of_untrained = _outputs(estimator, rows_where(X, ~trained), options)
        similarity[~trained] = 0 if of_untrained is None else of_untrained
    rows = HeldOutPredictions(
        proba, truth, weights, similarity, None if check is None else check.reasons(X)
    )
    return replace(
        data, rows=rows.take(weights > 0), split=None if split is None else split.divide(rows)
    )


def _outputs(
    estimator: BaseEstimator, X: Any, options: RejectOptions
) -> tuple[Floats, Floats | None]:
    """The probabilities, and for novelty each row's largest kernel value."""
    if options.novelty is None:
        return np.asarray(estimator.predict_proba(X)), None
    route = route_of(estimator, X)
    return route.model.outputs(route.rows, True, route.n_jobs)


def _held_out_similarity(estimator: BaseEstimator, X: Any) -> Floats:
    """For the training rows: to the support vectors that are not held out with them."""
    classifier = pipelines.fitted_steps(estimator)[-1]
    held_out = getattr(classifier, "best_estimator_", classifier).held_out_rows_
    samples, of_sample = held_out.sample_of_row, held_out.units
    route = route_of(estimator, X)
    if route.rows.shape[0] != len(samples):
        raise ValueError("The estimator left rows out of training. Give it `novelty` itself.")
    of_row, member = np.where(samples < 0, -1, of_sample[samples]), route.model.reference_member
    with Workers(route.n_jobs) as workers:
        rows = member.scaled(route.rows)
        return member.machines.similarity_to_others(rows, of_row, of_sample, workers)


def _input_check(estimator: BaseEstimator, X: Any) -> InputCheck | None:
    """From its training rows if it remembers them, and otherwise from X.

    Someone else's transformer may drop a column or expect missing values in it, so that gets None.
    """
    *transformers, last = pipelines.fitted_steps(estimator)
    first, kinds = transformers[0] if transformers else last, list(map(type, transformers))
    for readers in ([ConcavityContour], [TablePreparer, ConcavityContour]):
        if kinds[: len(readers)] == readers:
            steps = [step for own in transformers[: len(readers)] for step in own._to_steps()]
            n_jobs = transformers[len(readers) - 1].n_jobs
            return InputCheck(steps, CharacterProfile.fit(steps, X, n_jobs))
    if type(first) is TablePreparer:
        if first.input_check_ is not None:
            return first.input_check_
        encoding = first.table_encoding_
    elif _takes_numbers(last) and set(kinds) <= _SCALERS:
        names = list(getattr(first, "feature_names_in_", ()))
        encoding = TableEncoding.of_numbers(names or first.n_features_in_)
    else:
        return None
    return InputCheck((encoding,), profile_table(encoding, X))


def _takes_numbers(classifier: BaseEstimator) -> bool:
    if not (isinstance(classifier, ModelClassifier) and classifier.kernel_model_.takes_features):
        return False
    members = classifier.kernel_model_.kernel_members
    return not any(isinstance(own.machines.blocks[0].kernel, FunctionKernel) for own in members)


def _as_expected(
    options: RejectOptions, estimator: BaseEstimator, truth: Integers, weights: Floats
) -> Floats:
    """Weights that make the rows like those to come."""
    priors = options.priors_of(np.asarray(estimator.classes_))
    return weights if priors is None else under_priors(priors, truth, weights)


def _with_shares(
    check: InputCheck | None, X: Any, weights: Floats, is_training: bool
) -> InputCheck | None:
    if check is None or not isinstance(check.profile, TableProfile):
        return check
    encoding = check.steps[0]
    assert isinstance(encoding, TableEncoding)
    return replace(check, profile=with_shares_of(check.profile, encoding, X, weights, is_training))


def _shuffled(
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


def _priors(estimator: BaseEstimator, truth: Integers, weights: Floats) -> Floats:
    """Those that the estimator states, or else the classes' shares of the rows given."""
    known = truth >= 0
    totals = np.bincount(truth[known], weights[known], len(estimator.classes_))
    shares = totals / totals.sum()
    return np.asarray(getattr(pipelines.last_step(estimator), "class_prior_", shares))
