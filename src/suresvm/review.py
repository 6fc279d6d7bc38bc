"""For the person who reviews: labels to choose from, labels to doubt, and why an answer came."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import column_or_1d

from suresvm.estimators import inputs, pipelines
from suresvm.estimators.auto_classifier import AutoClassifier
from suresvm.estimators.auto_pipeline import pipeline_for
from suresvm.estimators.base import ModelClassifier, Route, SavedClassifier, route_of
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.coded import CodedClassifier
from suresvm.estimators.deciding import DecidingClassifier
from suresvm.estimators.persistence import model_of
from suresvm.estimators.rows import comparable, raw_rows
from suresvm.evaluation.results import positions
from suresvm.reviewing.explanation import Explanation, Influence, explain_row, with_columns
from suresvm.reviewing.origins import Labelled
from suresvm.reviewing.shapley import Contribution, contributions
from suresvm.reviewing.suspects import HeldOutAnswers, Suspects, find_suspects
from suresvm.runtime.arguments import check_integer
from suresvm.runtime.arrays import Floats, is_sparse
from suresvm.runtime.wording import listed

__all__ = [
    "Contribution",
    "Explanation",
    "Influence",
    "Suspects",
    "audit",
    "candidates",
    "explain",
    "why",
]


def candidates(model: Any, X: Any, coverage: float = 0.99) -> list[list[Any]]:
    """Give each row a short list of labels that is likely to hold the true one.

    It is the classifiers' method `candidates`, also for a pipeline, which lacks that method. A list
    has every label whose probability reaches one level, which is set on held-out rows (conformal
    prediction).

    Parameters
    ----------
    model : fitted classifier
        One of suresvm's classifiers, or a pipeline that ends in one.
    X : array-like of shape (n_samples, n_features)
        The rows, in any form that `model` takes.
    coverage : float, default=0.99
        The share of new rows, if they are like the training rows, whose list is to hold their true
        label.

    Returns
    -------
    lists : list of n_samples lists
        Each has the likeliest label first, and is never empty.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, review
    >>> svc = SVC().fit(*load_iris(return_X_y=True))
    >>> lists = review.candidates(svc, [[5.0, 3.4, 1.5, 0.2], [6.1, 2.9, 4.8, 1.7]])
    >>> [sorted(labels) for labels in lists]
    [[0], [1, 2]]
    """
    last = pipelines.last_step(model)
    if not hasattr(last, "candidates"):
        raise TypeError(
            f"This {type(last).__name__} gives no candidates. They take probabilities: those of "
            "suresvm's classifiers, or of any other inside a RejectClassifier."
        )
    return last.candidates(pipelines.through_transformers(model, X), coverage)


def audit(
    X: Any, y: Any, estimator: Any = None, *, sample_weight: Any = None, groups: Any = None
) -> Suspects:
    """Find the rows whose label is likely wrong, and identical rows whose labels differ.

    Each row is judged by its held-out probabilities: what the model would say of it had it not seen
    it.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows, in any form that `estimator` takes.
    y : array-like of shape (n_samples,)
        Their labels.
    estimator : classifier, default=None
        One of suresvm's classifiers with `held_out_proba_`, or a pipeline that ends in one. It is
        cloned and fitted once. None means `AutoClassifier()`, which takes raw tables.
    sample_weight, groups : array-like of shape (n_samples,), default=None
        As in `SVC.fit`. Rows of weight 0 are never listed.

    Returns
    -------
    suspects : Suspects
        The doubtful rows, the worst first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm.review import audit
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> suspects = audit(X, y)
    >>> print(suspects.row[0], suspects.given_label[0], suspects.suggested_label[0])
    7 2 0
    """
    fitted = AutoClassifier() if estimator is None else clone(estimator)
    if isinstance(fitted, AutoClassifier):  # its reject rule and its splits have no use here
        X = raw_rows(X)
        fitted = pipeline_for(fitted, X, y)
    last = pipelines.last_step(fitted)
    if not isinstance(last, ModelClassifier | CascadeClassifier | CodedClassifier):
        raise TypeError(
            f"An audit needs held-out probabilities, and a {type(last).__name__} has none. Use "
            "suresvm's SVC, TunedSVC or AutoSVC, or its CodedClassifier around any other."
        )
    if not hasattr(last, "predict_proba"):
        raise ValueError("An audit needs probabilities, and its estimator has probability=False.")
    inputs.require_y(last, y)
    rows = pipelines.fit_transformers(fitted, X, y)
    n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    targets = inputs.check_targets(n_rows, y, sample_weight, groups)

    def fit(weights: Floats) -> HeldOutAnswers:
        last.fit(rows, targets.y, None if (weights == 1).all() else weights, groups)
        return HeldOutAnswers(last.classes_, last.held_out_proba_, last.class_prior_)

    return find_suspects(comparable(rows, n_rows), targets, fit)


def why(model: Any, X: Any, top: int = 3) -> list[list[Contribution]]:
    """Find the columns that weigh most in each row's answer. It is `suresvm predict --why`.

    A column's weight is its Shapley value in the log-odds of the answer against all other classes.

    Parameters
    ----------
    model : fitted estimator
        Anything that `suresvm.save` takes, or that `suresvm.load` gives; but no model of images.
    X : array-like of shape (n_samples, n_features)
        The rows, in any form that `model` takes.
    top : int, default=3
        How many columns to give for each row.

    Returns
    -------
    contributions : list of n_samples lists of Contribution
        The heaviest first, whether it speaks for the answer or against it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, review
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> review.why(SVC().fit(X, y), X[:1], top=1)[0][0][:2]
    ('petal length (cm)', '1.4')
    """
    top = check_integer("top", top, 1)
    return contributions(model_of(model), raw_rows(X), top, getattr(model, "n_jobs", None))


def explain(
    model: Any, row: Any, X: Any = None, y: Any = None, *, top: int = 5, against: Any = None
) -> Explanation:
    """Find the columns and the training rows that weigh most in a model's answer to one row.

    Parameters
    ----------
    model : fitted estimator
        Anything that `suresvm.save` takes, or that `suresvm.load` gives.
    row : array-like of shape (1, n_features) or (n_features,)
        One row as `predict` takes it, such as `X[[k]]`; or a flat array, a series or a dict.
    X : array-like of shape (n_samples, n_features), default=None
        The training rows. If given, the support vectors are searched for among them, and
        `Influence.rows` are positions there. Otherwise they are positions among the rows that
        the SVMs were trained on.
    y : array-like of shape (n_samples,), default=None
        The training labels. Give both `X` and `y`, or neither.
    top : int, default=5
        How many columns to list, and how many support vectors on each side.
    against : label, default=None
        The class to weigh the answer against. None takes the runner-up.

    Returns
    -------
    explanation : Explanation
        The answer, its rival, and the rows on each side.

    Examples
    --------
    >>> from suresvm import SVC
    >>> from suresvm.review import explain
    >>> svc = SVC(probability=False).fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> why = explain(svc, [1.5])
    >>> why.prediction, why.supporting[0].rows, why.opposing[0].label
    ('low', (1,), 'high')
    """
    top = check_integer("top", top, 1)
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, the training rows and their labels, or neither.")
    if isinstance(model, DecidingClassifier):
        model = model._parts(_as_rows(row))[0][0]
    route = _route(model, _as_rows(row))
    if route.rows.shape[0] != 1:
        raise ValueError(f"explain takes one row, such as X[[0]]; got {route.rows.shape[0]:,}.")
    classes, rival, training = route.model.classes, None, None
    if against is not None:
        if against not in classes.tolist():
            raise ValueError(f"against is {against!r}, but the classes are {listed(classes)}.")
        rival = classes.tolist().index(against)
    if X is not None:
        training = Labelled(_route(model, X).rows, positions(column_or_1d(y), classes))
        if training.rows.shape[0] != len(training.labels):
            raise ValueError(f"X has {training.rows.shape[0]} rows, but y has {len(y)}.")
    explanation, whole = explain_row(route.model, route.rows, training, top, rival), None
    with suppress(TypeError):  # behind someone else's transformer the columns are not known
        whole = model_of(model)
    return with_columns(explanation, whole, _as_rows(row), top, rival) if whole else explanation


def _as_rows(row: Any) -> Any:
    """A flat row as a table of one. But a flat list of one text is such a table already."""
    if isinstance(row, str):
        return [row]
    if is_sparse(row):
        return row.reshape(1, -1) if row.ndim == 1 else row
    cells = np.asarray(row, object)
    if cells.ndim != 1 or (len(cells) == 1 and not isinstance(cells[0], int | float | np.number)):
        return row
    if hasattr(row, "iloc"):
        return row.to_frame().T.infer_objects()
    return row[None] if isinstance(row, np.ndarray) else [row]


def _route(estimator: Any, X: Any) -> Route:
    """With the reject rule in its model, since costs and priors may change the answer."""
    last = pipelines.last_step(estimator)
    if not isinstance(last, SavedClassifier):
        raise TypeError(
            f"A {type(last).__name__} cannot be explained. It takes suresvm's SVC, TunedSVC or "
            "AutoSVC, with any wrappers around it; suresvm.load gives one from a model file."
        )
    return route_of(estimator, X)
