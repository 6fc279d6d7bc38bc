"""Validation forward in time: later periods, each predicted by a model of the rows before it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from suresvm.estimators.assembly import Options, Prepared, with_share_of_time
from suresvm.estimators.calibration_data import CheckedData, softened
from suresvm.estimators.rows import take
from suresvm.evaluation.results import brier_losses
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix, effective_size, is_sparse, to_dense
from suresvm.tables.columns.dates import DateColumn
from suresvm.tables.inference import require_column
from suresvm.tables.times import Times, find_times

_PERIODS = 6
_FEWEST_ROWS = 60
# Later rows are worse if their loss is higher by so many standard errors, and by this share.
_STANDARD_ERRORS, _LEAST_RISE = 3.0, 0.03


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
    periods = times.take(prepared.trained).periods(_PERIODS)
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


def validate_forward(prepared: Prepared, times: Times, held_out_proba: Floats) -> Forward:
    """`held_out_proba` is of the rows trained on, held out at random."""
    trained, features = prepared.trained, prepared.features
    times, targets = times.take(trained), prepared.targets
    truth, weights, periods = (
        targets.labels[trained],
        targets.weights[trained],
        times.periods(_PERIODS),
    )
    at_random, forward = brier_losses(held_out_proba, truth), np.zeros_like(held_out_proba)
    later = range((periods.max() + 1) // 2, periods.max() + 1)
    rows, claim, cost_of_fewer_rows = np.flatnonzero(periods >= later[0]), 0.0, 0.0
    with progress.task(f"Validating forward in {times.column!r}", len(later)) as advance:
        for period in later:
            earlier, own = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
            new = _within_trends(prepared, features[own], features[earlier])
            held_out, forward[own] = _predict(prepared, earlier, new, len(later))
            claimed = brier_losses(held_out, truth[earlier])
            shares = (
                weights[earlier] / weights[earlier].sum() * weights[own].sum() / weights[rows].sum()
            )
            claim += shares @ claimed
            cost_of_fewer_rows += shares @ (claimed - at_random[earlier])
            advance(1)

    delivered = brier_losses(forward[rows], truth[rows])
    # Beside what the earlier models claimed, which also shows periods that are harder in
    # themselves; and row by row beside the random folds, which shows a smaller change.
    is_worse = _exceeds(delivered, claim, weights[rows], claim, 2) or _exceeds(
        delivered - at_random[rows], cost_of_fewer_rows, weights[rows], claim, 1.5
    )

    def errors(own: Integers) -> dict[str, Any]:
        wrong = [proba[own].argmax(axis=1) != truth[own] for proba in (forward, held_out_proba)]
        rates = np.average(wrong, axis=1, weights=weights[own]).tolist()
        figures = {"n_samples": len(own), "error_rate": rates[0], "random_error_rate": rates[1]}
        return times.take(own).span() | figures

    summary = {"column": times.column, "is_worse": is_worse, **errors(rows)}
    summary["periods"] = [errors(np.flatnonzero(periods == period)) for period in later]
    return Forward(prepared.trained[rows], forward[rows], times.take(rows), summary)


def _exceeds(losses: Floats, usual: float, weights: Floats, scale: float, spread: float) -> bool:
    """`usual` is an estimate too, which multiplies the variance by `spread`."""
    mean = np.average(losses, weights=weights)
    variance = spread * np.average((losses - mean) ** 2, weights=weights) / effective_size(weights)
    return bool(mean - usual > max(_STANDARD_ERRORS * np.sqrt(variance), _LEAST_RISE * scale))


def _within_trends(prepared: Prepared, later: Matrix, earlier: Matrix) -> Matrix:
    """A model takes any date past its training as its latest, so these must too."""
    trends = _trends(prepared, list(prepared.fitted_columns))
    latest = to_dense(earlier[:, trends]).max(axis=0)
    return _with_values(later, trends, np.minimum(to_dense(later[:, trends]), latest))


def as_if_later(prepared: Prepared, times: Times) -> Matrix:
    """The features of the rows trained on, had they come after all of those."""
    trends = _trends(prepared, [times.column])
    latest = to_dense(prepared.features[:, trends]).max(axis=0)
    return _with_values(prepared.features, trends, latest)


def _trends(prepared: Prepared, names: list[str]) -> Integers:
    """Among the features, those of the columns of dates with these names."""
    columns = prepared.fitted_columns
    wanted = [f"{name}: trend" for name in names if isinstance(columns.get(name), DateColumn)]
    features = prepared.pipeline[0].get_feature_names_out() if wanted else []
    return np.flatnonzero(np.isin(features, wanted))


def _with_values(matrix: Matrix, features: Integers, values: Floats) -> Matrix:
    if len(features) == 0:
        return matrix
    changed = matrix.tolil() if is_sparse(matrix) else matrix.copy()
    changed[:, features] = np.broadcast_to(values, (matrix.shape[0], len(features)))
    return changed.tocsr() if is_sparse(matrix) else changed


def _predict(
    prepared: Prepared, earlier: Integers, later: Matrix, n_fits: int
) -> tuple[Floats, Floats]:
    """The earlier rows' held-out probabilities, and those of the later rows."""
    features, y, weights, groups = prepared.arguments_of_fit()
    classes, y = prepared.targets.classes, take(y, earlier)
    present = np.isin(classes, y)
    parts = [np.ones((len(earlier), 1)), np.ones((later.shape[0], 1))]
    if present.sum() > 1:
        groups = None if groups is None or np.ptp(groups[earlier]) == 0 else groups[earlier]
        with warnings.catch_warnings(), progress.silenced():
            warnings.simplefilter("ignore")  # they would be of a model that the user never gets
            classifier = with_share_of_time(_template(prepared.pipeline[-1]), 1 / n_fits)
            classifier.fit(features[earlier], y, weights[earlier], groups)
        parts = [classifier.held_out_proba_, classifier.predict_proba(later)]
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
    return template.set_params(
        **{name: "auto" for name, own in folds.items() if not isinstance(own, str | int)}
    )
