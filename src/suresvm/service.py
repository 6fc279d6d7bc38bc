"""A model in service: spot checks, updates, its history, and a server.

Each function takes anything that `suresvm.save` takes, or that `suresvm.load` gives.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from suresvm.estimators import inputs
from suresvm.estimators.assembly import column_of
from suresvm.estimators.auto_classifier import AutoClassifier
from suresvm.estimators.persistence import model_of, whole_model, with_model
from suresvm.estimators.retraining import Comparison, Rows, retrained
from suresvm.estimators.rows import indexable, length, raw_rows, take
from suresvm.evaluation.history import Check, History
from suresvm.io.output import answer_columns
from suresvm.io.reviewed import are_bad_records, split_off_reviews, unescaped
from suresvm.model.predictor import Model
from suresvm.monitoring.batches import Batch
from suresvm.monitoring.measuring import measure
from suresvm.monitoring.reviews import Reviews, check_is_no_sample
from suresvm.monitoring.spot_checks import SpotChecker, check_rate
from suresvm.monitoring.updates import count_batch
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.runtime.imports import require
from suresvm.tables.labels import labelled

__all__ = [
    "Check",
    "Comparison",
    "History",
    "Update",
    "create_app",
    "evaluate",
    "history",
    "spot_check",
    "update",
]


@dataclass(frozen=True)
class Update:
    """The outcome of `update`.

    Attributes
    ----------
    model : fitted estimator
        The model to use from now on.
    check : Check
        What the batch's labels showed.
    is_repeat : bool
        Whether the model had counted these very labels before, so that they changed nothing.
    comparison : Comparison or None
        Of the old model and the retrained one. None without `training`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier, service
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectClassifier(SVC(), max_error=0.05).fit(X[::2], y[::2])
    >>> first = service.update(model, X[1::2], y[1::2], spot_check=1)
    >>> service.update(first.model, X[1::2], y[1::2], spot_check=1).is_repeat
    True
    """

    model: Any
    check: Check
    is_repeat: bool
    comparison: Comparison | None = None


def spot_check(model: Any, X: Any, rate: float) -> Any:
    """Answer rows, and mark for review all rejected ones and a random share of the others.

    It is `suresvm predict --spot-check`.

    Parameters
    ----------
    model : fitted estimator
        The model in service.
    X : table, texts or images, of n_samples rows
        New rows, in a form that `model` takes.
    rate : float
        The share of the accepted rows to mark.

    Returns
    -------
    answers : DataFrame of n_samples rows
        The fields of `decide`, each class's probability, and `review`, `review_chance` and
        `revision`. It has the index of X, so that `X.join(answers)` is ready for `update`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier, service
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectClassifier(SVC(), max_error=0.01).fit(X[::2], y[::2])
    >>> answers = service.spot_check(model, X[1::2], 0.1)
    >>> bool(answers.review[~answers.accepted].all())
    True
    """
    import pandas as pd

    whole, table = model_of(model), _rows(X)
    answers = whole.decide(table, _n_jobs(model))
    more = SpotChecker(whole, rate).columns(table, answers.reason == "")
    return pd.DataFrame(
        answer_columns(whole.classes, answers) | more, getattr(table, "index", None)
    )


def update(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    spot_check: float | None = None,
    training: Sequence[Any] = (),
    name: str = "",
) -> Update:
    """Check a reviewed batch against the target, and move the threshold so that the target holds.

    It is `suresvm update`. The given model stays as it is.

    Parameters
    ----------
    model : fitted estimator
        The model in service, as the last update left it.
    X : table, texts or images, of n_samples rows
        The batch. A table may have the columns that `spot_check` gave, too.
    y : array-like of shape (n_samples,), default=None
        The reviewers' labels, and None or NaN elsewhere. None takes the column of X that held the
        labels in training.
    spot_check : float, default=None
        The rate of spot checks. It is needed unless X has the column `review_chance`.
    training : list of tables or of (X, y) pairs, default=()
        The training rows, and any earlier batches. An `AutoClassifier` is trained again on these
        and the batch. It knows weights and groups only as its columns `weight` and `group`.
    name : str, default=""
        What to call the batch in the history.

    Returns
    -------
    update : Update
        The updated `model`, and the `check`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier, service
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectClassifier(SVC(), max_error=0.05).fit(X[::2], y[::2])
    >>> labels = np.where(service.spot_check(model, X[1::2], 0.2).review, y[1::2], None)
    >>> service.update(model, X[1::2], labels, spot_check=0.2).check.status
    'holds'
    """
    rate = None if spot_check is None else check_rate(spot_check)
    if not isinstance(training, list | tuple):
        raise TypeError("training is a list, of tables or of (X, y) pairs.")
    if training and not isinstance(model, AutoClassifier):
        raise ValueError(
            "Only an AutoClassifier, as `suresvm train` now gives it, can be trained again. "
            "Train a new model: `train` takes reviewed batches too."
        )
    before = whole_model(model)

    def reviewed(X: Any, y: Any = None) -> Rows:
        table, labels, reviews = _with_reviews(before, X, y)
        return Rows(table, Batch.of(before, table, labels, reviews, _n_jobs(model)))

    new, after = reviewed(X, y), before
    if len(parts := new.batch.divided(before.history.checks)) > 1:
        n_counted = sum(len(rows) for rows, earlier in parts if earlier)
        progress.notice(f"{n_counted:,} of the rows are those of earlier checks, and count once.")
    for rows, earlier in parts:
        after, check = count_batch(after, before, new.batch.take(rows), earlier, rate, name)
    is_repeat, comparison = after is before, None
    if training:
        with progress.silenced():  # their cells are told of in training
            old = [reviewed(*own) if isinstance(own, tuple) else reviewed(own) for own in training]
        model, after, comparison = retrained(
            with_model(model, after), after, before, old, new, rate
        )
        check = next(own for own in after.history.checks if own.rows_hash == check.rows_hash)
    return Update(with_model(model, after), check, is_repeat, comparison)


def history(model: Any) -> History:
    """Give the checks that `update` has made.

    Parameters
    ----------
    model : fitted estimator
        The model in service.

    Returns
    -------
    history : History
        Its `checks`, their `total`, and the model's `revision`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, service
    >>> X, y = load_digits(return_X_y=True)
    >>> updated = service.update(SVC().fit(X[::2], y[::2]), X[1::2], y[1::2], spot_check=1).model
    >>> service.history(updated).total.n_samples
    898
    """
    return model_of(model).history


def evaluate(model: Any, X: Any, y: Any = None) -> dict[str, Any]:
    """Measure a model on labelled rows, beside its target. It is `suresvm evaluate --json`.

    Parameters
    ----------
    model : fitted estimator
        The model in service.
    X : table, texts or images, of n_samples rows
        Rows that it was not trained on.
    y : array-like of shape (n_samples,), default=None
        Their labels. None takes the column of X that held the labels in training.

    Returns
    -------
    figures : dict
        Among them "target", with its "status", and the "drift" findings.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier, service
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectClassifier(SVC(), max_error=0.05).fit(X[::2], y[::2])
    >>> service.evaluate(model, X[1::2], y[1::2])["target"]["status"]
    'holds'
    """
    whole = model_of(model)
    table, labels, reviews = _with_reviews(whole, X, y)
    check_is_no_sample(reviews, is_labelled := labelled(labels, None, whole.classes))
    if not len(rows := np.flatnonzero(is_labelled)):
        raise ValueError("No row has a label.")
    return measure(whole, take(table, rows), labels[rows], _n_jobs(model)).values


def create_app(
    model: Any, *, spot_check: float | None = None, why: int = 0, max_bytes: int = 2**20
) -> Any:
    """Make the web application of `suresvm serve`. It needs the extra `serve`.

    Parameters
    ----------
    model : fitted estimator, or path
        A model file is read again whenever it is replaced.
    spot_check : float, default=None
        The share of the accepted records to mark for review.
    why : int, default=0
        How many columns to give as each answer's reasons.
    max_bytes : int, default=1048576
        A larger request is refused.

    Returns
    -------
    app : fastapi.FastAPI
        For `uvicorn.run`, or to mount in another application.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, service
    >>> app = service.create_app(SVC().fit(*load_iris(return_X_y=True)))
    >>> list(app.openapi()["paths"])
    ['/predict', '/health']
    """
    require("fastapi", "serve")
    from suresvm.server.app import ModelFile, app_for
    from suresvm.server.records import Options

    options = Options(spot_check, why)
    if isinstance(model, str | os.PathLike):
        return app_for(ModelFile(model, options).current, options, max_bytes)
    whole = options.checked(model_of(model))
    return app_for(lambda: whole, options, max_bytes)


def _rows(X: Any) -> Any:
    return indexable(None, raw_rows(X), reset=False)


def _with_reviews(model: Model, X: Any, y: Any) -> tuple[Any, Array, Reviews | None]:
    """The rows without `predict`'s columns, their labels, and what those columns say."""
    X = _rows(X)
    if y is not None:
        y = column_or_1d(inputs.as_labels(y))
        inputs.check_length("y", y, length(X))
    if (is_bad := are_bad_records(X)) is not None:
        progress.notice(f"Left out the records that the server could not read: {is_bad.sum():,}.")
        X, y = X[~is_bad], None if y is None else y[~is_bad]
        if len(X) == 0:
            raise ValueError("The server could read none of these records.")
    table, reviews = split_off_reviews(X, getattr(model.first_step, "layout", ()))
    if y is None:
        if (target := getattr(model.first_step, "target", None)) is None:
            raise ValueError("The model does not know a column of labels, so it needs y.")
        return table, np.asarray(column_of(table, target)), reviews
    return table, y if reviews is None else unescaped(y), reviews


def _n_jobs(model: Any) -> int | None:
    return getattr(model, "n_jobs", None)
