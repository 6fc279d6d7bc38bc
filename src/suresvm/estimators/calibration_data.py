"""A fitted estimator's predictions of rows that it has not seen, to choose a reject rule on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from suresvm.estimators import pipelines
from suresvm.estimators.base import (
    has_a_route,
    held_out_rows_of,
    measures_similarity,
    route_of,
    units_of_rows,
)
from suresvm.estimators.row_checks import input_check_for
from suresvm.estimators.rows import comparable, rows_where
from suresvm.estimators.texts import add_text_novelty, familiarity_of
from suresvm.evaluation.results import positions
from suresvm.input_checks.profile import InputCheck, TableProfile, with_shares_of
from suresvm.model.temperature import Temperature
from suresvm.parallel.threads import Workers
from suresvm.rejection.calibration_data import HeldOutPredictions, under_priors
from suresvm.rejection.choice import CalibrationData
from suresvm.rejection.guarantee import fewest_rows
from suresvm.rejection.novelty import default_novelty_limit, share_for_text
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import with_novel
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix
from suresvm.tables.encoding import TableEncoding
from suresvm.training.calibration_split import (
    CalibrationSplit,
    ShuffledRows,
    split_new_rows,
    split_training_rows,
)
from suresvm.training.data import TrainingSet
from suresvm.training.targets import Targets

_LEAST_TEMPERATURE = 1.01  # that is worth keeping


@dataclass(frozen=True, eq=False)
class CheckedData(CalibrationData):
    input_check: InputCheck | None = None
    novelty_limit: float | None = None
    """These two gave the rows their defects."""


@dataclass(frozen=True, eq=False)
class NewRows:
    X: Any
    truth: Integers
    """Positions in the model's classes; -1 for a label that it lacks."""
    weights: Floats
    groups: Integers | None = None
    seed: int | None = None


def of_new_rows(
    estimator: BaseEstimator,
    options: RejectOptions,
    given: NewRows,
    earlier: tuple[InputCheck | None, float | None] | None,
) -> CheckedData:
    """For a frozen estimator. The `earlier` checks were set on its training rows, and stay."""
    X, truth, weights, groups = given.X, given.truth, given.weights, given.groups
    classes, present = np.asarray(estimator.classes_), weights > 0
    check, limit = earlier or (None, None)
    if not present.any():
        check = check or input_check_for(estimator, X, truth)
        priors = _priors(estimator, truth, np.ones(len(truth)))
        limit = limit if options.checks_novelty_unasked else None
        return CheckedData(classes, priors, None, input_check=check, novelty_limit=limit)
    proba, similarity = _outputs(estimator, X, options)
    check = check or input_check_for(estimator, rows_where(X, present), truth[present])
    # The rule's estimate is of these rows, so drift is measured from them.
    check = _with_shares(check, X, _as_expected(options, estimator, truth, weights), False)
    labels = truth + 1  # those that the estimator lacks are a class here
    clusters = _clusters(options, X, labels, groups)
    rows = HeldOutPredictions(proba, truth, weights, similarity, _defects(check, X), clusters)
    split = None
    if options.guarantee is not None and options.max_error is not None:
        features = pipelines.through_transformers(estimator, X)
        shuffled = _shuffled(X, features, labels, present, groups, given.seed)
        fewest = fewest_rows(options.max_error, options.guarantee)
        split = split_new_rows(shuffled, truth, fewest, options.priors_of(classes))
    data = CheckedData(classes, _priors(estimator, truth, weights), None, input_check=check)
    return _with_rows(data, rows, options, split, limit, _reads_text(estimator))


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
    features: Matrix | None = None,
) -> CheckedData:
    """The estimator was fitted on all rows but the split's, and `held_out_proba` is of those.

    So are the `features`, if they are at hand. They are to be like those of the rows to come.
    """
    classes, weights = np.asarray(estimator.classes_), targets.weights
    truth = positions(targets.y, classes)
    trained = np.ones(len(truth), bool) if split is None else ~split.untrained
    used = trained & (weights > 0)
    check = input_check_for(estimator, rows_where(X, used), truth[used])
    if np.ptp(expected := _as_expected(options, estimator, truth, weights)) > 0:
        check = _with_shares(check, X, expected, True)
    data = CheckedData(classes, _priors(estimator, truth, weights), None, input_check=check)
    if held_out_proba is None:
        return data

    proba, similarity = np.zeros((len(truth), len(classes))), None
    proba[trained], own = held_out_proba, rows_where(X, trained)
    add_text_novelty(estimator, own, truth[trained], held_out_proba, features)
    if _needs_similarity(estimator, options) and _trained_on_all(estimator, options, trained):
        similarity = np.zeros(len(truth))
        similarity[trained] = _held_out_similarity(estimator, own, held_out_proba, features)
    if not trained.all():
        proba[~trained], of_untrained = _outputs(estimator, rows_where(X, ~trained), options)
        if similarity is not None:
            similarity[~trained] = of_untrained
    clusters = _clusters(options, X, targets.labels, targets.groups)
    defects, is_tuned = _defects(check, X), _is_tuned(estimator)
    rows = HeldOutPredictions(proba, truth, weights, similarity, defects, clusters, is_tuned)
    return _with_rows(data, rows, options, split, None, _reads_text(estimator))


def with_out_of_scope(
    data: CheckedData, estimator: BaseEstimator, options: RejectOptions, X: Any, weights: Floats
) -> CheckedData:
    """These rows are of no class, so any answer to one is wrong."""
    assert data.rows is not None
    with progress.silenced():  # they are meant to be strange
        proba, similarity = _outputs(estimator, X, options)
        defects = _defects(data.input_check, X)
    if data.novelty_limit is not None and similarity is not None:
        defects = with_novel(defects, similarity < data.novelty_limit)
    outside = HeldOutPredictions(proba, np.full(len(proba), -1), weights, similarity, defects)
    others = data.other_rows and data.other_rows.joined(outside)
    return replace(data, rows=data.rows.joined(outside), other_rows=others)


def _reads_text(estimator: BaseEstimator) -> bool:
    model = getattr(pipelines.fitted_steps(estimator)[-1], "kernel_model_", None)
    return model is not None and model.text_novelty is not None


def _with_rows(
    data: CheckedData,
    rows: HeldOutPredictions,
    options: RejectOptions,
    split: CalibrationSplit | None,
    novelty_limit: float | None,
    reads_text: bool,
) -> CheckedData:
    """And with the default novelty check, which is set here unless it has its limit already.

    That of a text takes a share of the target, and so is always set anew.
    """
    present = rows.weights > 0
    if not options.checks_novelty_unasked:
        novelty_limit = None
    elif novelty_limit is None or reads_text:
        planning = rows.take(present if split is None else split.planning)
        share = share_for_text(options.max_error, options.max_reject) if reads_text else None
        novelty_limit = default_novelty_limit(planning, share) or novelty_limit
    if novelty_limit is not None and rows.similarity is not None:
        rows = replace(rows, defects=with_novel(rows.defects, rows.similarity < novelty_limit))
    divided = None if split is None else split.divide(rows)
    return replace(data, rows=rows.take(present), split=divided, novelty_limit=novelty_limit)


def softened(
    classifier: BaseEstimator, proba: Floats, truth: Integers, weights: Floats
) -> Temperature:
    """Give one of ours the temperature that these probabilities need, and return that."""
    weights = weights * (proba[np.arange(len(truth)), truth] > 0)  # a fold may lack a class
    temperature = Temperature.fit(proba, truth, weights, classifier.class_prior_)
    if temperature.value < _LEAST_TEMPERATURE:
        return replace(temperature, value=1.0)
    classifier._amend(temperature=temperature)
    return temperature


def _is_tuned(estimator: BaseEstimator) -> bool:
    """On the very values that it gives as held out."""
    last = pipelines.fitted_steps(estimator)[-1]
    return hasattr(last, "held_out_proba_") and hasattr(last, "best_score_")


def _defects(check: InputCheck | None, X: Any) -> Array | None:
    return None if check is None else check.reasons(X)


def _clusters(
    options: RejectOptions, X: Any, labels: Integers, groups: Integers | None
) -> Integers | None:
    if groups is not None or options.max_error is None:
        return groups
    originals = TrainingSet.unweighted(comparable(X, len(labels)), labels, None).originals
    return None if len(np.unique(originals)) == len(labels) else originals


def _needs_similarity(estimator: BaseEstimator, options: RejectOptions) -> bool:
    if not (options.checks_novelty_unasked and has_a_route(estimator)):
        return bool(options.novelty)
    model = pipelines.fitted_steps(estimator)[-1].kernel_model_
    has_kernel = measures_similarity(estimator) and bool(model.kernel_members)
    return has_kernel or model.text_novelty is not None


def _outputs(
    estimator: BaseEstimator, X: Any, options: RejectOptions
) -> tuple[Floats, Floats | None]:
    """The probabilities, and for novelty each row's similarity to the training rows."""
    if not _needs_similarity(estimator, options):
        return np.asarray(estimator.predict_proba(X)), None
    route = route_of(estimator, X)
    familiarity = familiarity_of(estimator, X, route)
    return route.model.outputs(route.rows, np.inf, route.n_jobs, familiarity)


def _trained_on_all(estimator: BaseEstimator, options: RejectOptions, given: Mask) -> bool:
    has_all = len(held_out_rows_of(estimator).sample_of_row) == given.sum()
    if options.novelty and not has_all:
        raise ValueError("The estimator left rows out of training. Give it `novelty` itself.")
    return has_all


def _held_out_similarity(
    estimator: BaseEstimator, X: Any, proba: Floats, features: Matrix | None
) -> Floats:
    """For the training rows: to the support vectors that are not held out with them."""
    held_out = held_out_rows_of(estimator)
    of_row, of_sample = units_of_rows(held_out), held_out.units
    assert of_sample is not None
    last = pipelines.last_step(estimator)
    route = route_of(estimator, X) if features is None else route_of(last, features)
    if route.model.text_novelty is not None:
        familiarity = familiarity_of(estimator, X, route, of_row)
        assert familiarity is not None
        return route.model.text_novelty.similarity(familiarity, proba)
    member = route.model.reference_member
    with Workers(route.n_jobs) as workers:
        rows = member.scaled(route.rows)
        return member.machines.similarity_to_others(rows, of_row, of_sample, workers)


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
