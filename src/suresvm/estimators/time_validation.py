"""Validation forward in time: later periods, each predicted by a model of the rows before it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from suresvm.estimators.assembly import Prepared
from suresvm.estimators.auto_pipeline import Options, with_share_of_time
from suresvm.estimators.calibration_data import CheckedData, softened
from suresvm.estimators.rows import take
from suresvm.evaluation.results import brier_losses
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense
from suresvm.tables.columns.dates import PERIODS, DateColumn
from suresvm.tables.inference import require_column
from suresvm.tables.times import Times, find_times
from suresvm.tables.tree_features import end_of_trend
from suresvm.training.data import TrainingSet

_N_PERIODS = 6
_FEWEST_ROWS = 60
# Later rows are worse if their loss is higher by so many standard errors, beyond this share of it.
_STANDARD_ERRORS, _LEAST_RISE = 3.0, 0.01
# A further share, to be divided by the rows: a model tuned on few may do badly by chance.
_LUCK_OF_A_FIT = 25


def times_of(options: Options, prepared: Prepared) -> Times | None:
    """Of the rows in use. None if there is to be no validation in time."""
    if not (options.time in (None, False) or isinstance(options.time, str)):
        raise ValueError(f"time must be a column's name, None or False; got {options.time!r}.")
    is_held_out = not (isinstance(options.cv, str) and options.cv == "train")
    if options.time is False or not (options.time or is_held_out):
        return None
    frame, fitted = prepared.columns, prepared.fitted_columns
    if frame.empty and options.time is not None:
        raise ValueError("time names a column, and images and sparse rows have none.")
    if options.time is None:
        times = find_times(frame, fitted, options.day_first)
    else:
        name = require_column(frame, options.time)
        times = Times.of(name, frame[name], fitted.get(name), options.day_first)
    if times is None:
        return None
    periods = times.take(prepared.trained).periods(_N_PERIODS)
    if periods.max() > 0 and np.count_nonzero(periods >= 0) >= _FEWEST_ROWS:
        return times
    if options.time is None:
        return None
    raise ValueError(
        f"To validate in time, column {times.column!r} needs at least {_FEWEST_ROWS} rows with a "
        "time, and two different times."
    )


@dataclass(frozen=True, eq=False)
class Forward:
    rows: Integers
    """Positions among the rows in use."""
    proba: Floats
    times: Times
    """Of these rows."""
    summary: dict[str, Any]
    """See `AutoClassifier.time_validation_`."""

    def as_calibration(self, data: CheckedData, classifier: BaseEstimator) -> CheckedData:
        """The rule is to rest on these rows. The fitted `classifier` is softened to suit them."""
        assert data.rows is not None
        days = np.unique(self.times.values, return_inverse=True)[1]
        rows = replace(data.rows.take(self.rows), proba=self.proba, clusters=days)
        temperature = softened(classifier, rows.proba, rows.truth, rows.weights)
        later, others = (replace(r, proba=temperature.soften(r.proba)) for r in (rows, data.rows))
        return replace(data, rows=replace(later, chose_the_model=False), other_rows=others)


def validate_forward(
    prepared: Prepared, times: Times, held_out_proba: Floats, entities: Integers | None = None
) -> Forward | None:
    """`held_out_proba` is of the rows trained on, held out at random.

    With their `entities`, only the later rows of known ones count. None if those are too few.
    """
    trained, targets = prepared.trained, prepared.targets
    truth, weights, times = targets.labels[trained], targets.weights[trained], times.take(trained)
    periods = times.periods(_N_PERIODS)
    later = {}
    for period in range((periods.max() + 1) // 2, periods.max() + 1):
        is_known = entities is None or np.isin(entities, entities[periods < period])
        if len(own := np.flatnonzero((periods == period) & is_known)):
            later[period] = own
    if sum(map(len, later.values())) < _FEWEST_ROWS / 3:
        return None

    rows, claim, cost_of_fewer_rows = np.concatenate(list(later.values())), 0.0, 0.0
    at_random, forward = brier_losses(held_out_proba, truth), np.zeros_like(held_out_proba)
    with progress.task(f"Validating forward in {times.column!r}", len(later)) as advance:
        for period, own in later.items():
            earlier = np.flatnonzero(periods < period)
            features = _as_known_then(prepared, times, earlier)
            held_out, forward[own] = _predict(prepared, features, earlier, own, len(later))
            share, of_earlier = weights[own].sum() / weights[rows].sum(), weights[earlier]
            claimed = brier_losses(held_out, truth[earlier])
            claim += share * np.average(claimed, weights=of_earlier)
            excess = claimed - at_random[earlier]
            cost_of_fewer_rows += share * np.average(excess, weights=of_earlier)
            advance(1)

    delivered = brier_losses(forward[rows], truth[rows])
    units = _units(prepared)[rows]
    luck = claim * (_LEAST_RISE + _LUCK_OF_A_FIT / len(np.unique(units)))
    # Beside what the earlier models claimed, which also shows periods that are harder in
    # themselves; and row by row beside the random folds, which shows a smaller change.
    rises = (delivered - claim, delivered - at_random[rows] - cost_of_fewer_rows)
    is_worse = any(_is_positive(rise - luck, weights[rows], units) for rise in rises)

    def errors(own: Integers) -> dict[str, Any]:
        wrong = [proba[own].argmax(axis=1) != truth[own] for proba in (forward, held_out_proba)]
        rates = np.average(wrong, axis=1, weights=weights[own]).tolist()
        figures = {"n_samples": len(own), "error_rate": rates[0], "random_error_rate": rates[1]}
        return times.take(own).span() | figures

    summary = {"column": times.column, "is_worse": is_worse, **errors(rows)}
    summary["periods"] = list(map(errors, later.values()))
    return Forward(prepared.trained[rows], forward[rows], times.take(rows), summary)


def _units(prepared: Prepared) -> Integers:
    """For the rows trained on, a number that those of a group, or copies, share."""
    targets, trained = prepared.targets, prepared.trained
    if targets.groups is not None:
        return targets.groups[trained]
    return TrainingSet.unweighted(prepared.features, targets.labels[trained], None).originals


def _is_positive(values: Floats, weights: Floats, units: Integers) -> bool:
    """Whether their mean is, beyond chance. What they are measured from varies about as much."""
    mean = np.average(values, weights=weights)
    error = np.linalg.norm(np.bincount(units, weights * (values - mean))) / weights.sum()
    return bool(mean > _STANDARD_ERRORS * np.sqrt(2) * error)


def _as_known_then(prepared: Prepared, times: Times, earlier: Integers) -> Matrix:
    """The features as a preparation of the `earlier` rows alone would give them.

    It takes any date past those as their latest, and has no season until it has seen a year.
    """
    features, trends = prepared.features, _features(prepared, prepared.fitted_columns, ["trend"])
    values = to_dense(features[:, trends])
    features = _with_values(features, trends, np.minimum(values, values[earlier].max(axis=0)))
    days, column = times.values[earlier], prepared.fitted_columns.get(times.column)
    if isinstance(column, DateColumn) and column.latest < np.nanmax(times.values):  # for trees
        own = _features(prepared, [times.column], ["trend"])
        values = to_dense(features[:, own])
        features = _with_values(features, own, np.minimum(values, end_of_trend(values[earlier])))
    if np.nanmax(days) - np.nanmin(days) >= PERIODS["season"]:
        return features
    seasons = _features(prepared, [times.column], ["season cos", "season sin"])
    return _with_values(features, seasons, 0)


def as_if_later(prepared: Prepared, times: Times) -> Matrix:
    """The features of the rows trained on, had they come after all of those."""
    trends = _features(prepared, [times.column], ["trend"])
    latest = to_dense(prepared.features[:, trends]).max(axis=0)
    return _with_values(prepared.features, trends, latest)


def _features(prepared: Prepared, names: Iterable[str], parts: list[str]) -> Integers:
    """The positions of these parts of the columns of dates with these names."""
    columns = prepared.fitted_columns
    dates = [name for name in names if isinstance(columns.get(name), DateColumn)]
    features = prepared.pipeline[0].get_feature_names_out() if dates else []
    wanted = [f"{name}: {part}" for name in dates for part in parts]
    return np.flatnonzero(np.isin(features, wanted))


def _with_values(matrix: Matrix, features: Integers, values: Floats | float) -> Matrix:
    if len(features) == 0:
        return matrix
    changed = matrix.tolil() if is_sparse(matrix) else matrix.copy()
    changed[:, features] = np.broadcast_to(values, (matrix.shape[0], len(features)))
    return changed.tocsr() if is_sparse(matrix) else changed


def _predict(
    prepared: Prepared, features: Matrix, earlier: Integers, later: Integers, n_fits: int
) -> tuple[Floats, Floats]:
    """The earlier rows' held-out probabilities, and those of the later rows."""
    _, y, weights, groups = prepared.arguments_of_fit()
    classes, y = prepared.targets.classes, take(y, earlier)
    present = np.isin(classes, y)
    parts = [np.ones((len(earlier), 1)), np.ones((len(later), 1))]
    if present.sum() > 1:
        groups = None if groups is None or np.ptp(groups[earlier]) == 0 else groups[earlier]
        with warnings.catch_warnings(), progress.silenced():
            warnings.simplefilter("ignore")  # they would be of a model that the user never gets
            classifier = with_share_of_time(_template(prepared.pipeline[-1]), 1 / n_fits)
            classifier.fit(features[earlier], y, weights[earlier], groups)
        parts = [classifier.held_out_proba_, classifier.predict_proba(features[later])]
    # A class that has not yet occurred gets the share of one row.
    unseen = ~present / (len(earlier) + len(classes))
    held_out, proba = (
        unseen + (1 - unseen.sum()) * own @ np.eye(len(classes))[present] for own in parts
    )
    return held_out, proba


def _template(classifier: BaseEstimator) -> BaseEstimator:
    """Without a cascade, and without folds that were given for other rows."""
    template = clone(classifier.estimator if hasattr(classifier, "first_stage_") else classifier)
    folds = {name: own for name, own in template.get_params().items() if name.endswith("cv")}
    given = [name for name, own in folds.items() if not isinstance(own, str | int)]
    return template.set_params(**dict.fromkeys(given, "auto"))
