"""Leave-one-out errors, their bounds, and learning curves.

These are the tools of Passerini, Pontil and Frasconi (2002). Those that take a `loss` give a row
the class whose row of the code is nearest to its margins, as the decoder of that name does. They do
not use the estimator's own decoder.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from suresvm.decoders import Hamming, Hinge, Linear
from suresvm.estimators.rows import take
from suresvm.estimators.svc import SVC
from suresvm.evaluation.results import positions
from suresvm.runtime.arguments import check_choice, check_integer, check_number
from suresvm.runtime.arrays import Floats, Integers
from suresvm.search.criteria import multiclass_margins
from suresvm.training.held_out import bound_factor
from suresvm.training.test_split import hold_out

__all__ = [
    "LearningCurves",
    "binary_bounds",
    "learning_curves",
    "leave_one_out_bound",
    "leave_one_out_error",
    "leave_one_out_margins",
    "multiclass_margin",
    "oracle_error",
]

_LOSSES = {"linear": Linear(), "hinge": Hinge(), "hamming": Hamming()}


def multiclass_margin(svc: SVC, margins: Floats, y: Any, loss: str = "linear") -> Floats:
    """Compute how much nearer each row is to its own class than to any other.

    Parameters
    ----------
    svc : SVC
        A fitted estimator, for its `code_` and `classes_`.
    margins : array-like of shape (n_samples, n_svms)
        From `svc.margins` or `leave_one_out_margins`.
    y : array-like of shape (n_samples,)
        The true labels.
    loss : {"linear", "hinge", "hamming"}, default="linear"
        The decoder whose distances are used.

    Returns
    -------
    lead : ndarray of shape (n_samples,)
        The distance to the nearest other class, less that to the row's own. At 0 or less the row is
        an error.

    Examples
    --------
    >>> from suresvm import SVC, model_selection
    >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
    >>> svc = SVC(probability=False).fit(X, y)
    >>> lead = model_selection.multiclass_margin(svc, svc.margins(X), y)
    >>> (lead > 0).tolist()
    [True, True, True, True, True, True]
    """
    check_choice("loss", loss, _LOSSES)
    return multiclass_margins(np.asarray(margins), _labels(svc, y), svc.code_, _LOSSES[loss])


def leave_one_out_margins(svc: SVC, X: Any, y: Any, method: str = "exact") -> Floats:
    """Compute each training row's margins without that row in training.

    Duplicate rows are left out as they are for `SVC.held_out_margins_`, and a class's only row
    stays in.

    Parameters
    ----------
    svc : SVC
        An estimator that was fitted without weights.
    X : array-like of shape (n_samples, n_features)
        The rows that it was fitted on.
    y : array-like of shape (n_samples,)
        Their labels.
    method : {"exact", "span", "bound"}, default="exact"
        "exact" trains again for each support vector. "span" is the span estimate, which needs no
        retraining. "bound" gives the worst that the margins can be.

    Returns
    -------
    margins : ndarray of shape (n_samples, n_svms)
        The columns are those of `svc.code_`.

    Examples
    --------
    >>> from suresvm import SVC, model_selection
    >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
    >>> svc = SVC(probability=False).fit(X, y)
    >>> (model_selection.leave_one_out_margins(svc, X, y)[:, 0] > 0).tolist()
    [False, False, False, True, True, True]
    """
    check_choice("method", method, ("exact", "span", "bound"))
    check_is_fitted(svc)
    if np.shape(X)[0] != svc.shape_fit_[0] or len(y) != svc.shape_fit_[0]:
        raise ValueError("X and y must be the rows that the SVC was fitted on.")
    if method == "bound":
        return svc.margins(X) - _own_influence(svc)
    if method == getattr(svc, "cv_", None) == "span" and hasattr(svc, "held_out_margins_"):
        return svc.held_out_margins_
    cv = "span" if method == "span" else len(y)
    again = clone(svc).set_params(cv=cv, probability=True, code=svc.code_, decoder="linear")
    with warnings.catch_warnings():  # only its margins are wanted, not its probabilities
        warnings.filterwarnings("ignore", "The model is no better")
        return again.fit(X, y).held_out_margins_


def leave_one_out_error(
    svc: SVC, X: Any, y: Any, method: str = "exact", loss: str = "linear"
) -> float:
    """Compute the share of training rows that are wrong when each is left out.

    Parameters
    ----------
    svc : SVC
        An estimator that was fitted without weights.
    X : array-like of shape (n_samples, n_features)
        The rows that it was fitted on.
    y : array-like of shape (n_samples,)
        Their labels.
    method : {"exact", "span", "bound"}, default="exact"
        As in `leave_one_out_margins`.
    loss : {"linear", "hinge", "hamming"}, default="linear"
        The decoder whose distances are used.

    Returns
    -------
    error : float
        A tie counts as an error, and so does a class's only row.

    Examples
    --------
    >>> from suresvm import SVC, model_selection
    >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
    >>> svc = SVC(probability=False).fit(X, y)
    >>> model_selection.leave_one_out_error(svc, X, y)
    0.0
    """
    labels = _labels(svc, y)
    wrong = multiclass_margin(svc, leave_one_out_margins(svc, X, y, method), y, loss) <= 0
    return float(np.mean(wrong | (np.bincount(labels)[labels] == 1)))


def leave_one_out_bound(svc: SVC, X: Any, y: Any, loss: str = "linear") -> float:
    """Bound the leave-one-out error without training again.

    The bound of Passerini, Pontil and Frasconi (2002) holds with `bias="kernel"`. Otherwise it is
    an estimate, and a warning says so.

    Parameters
    ----------
    svc : SVC
        An estimator that was fitted without weights.
    X : array-like of shape (n_samples, n_features)
        The rows that it was fitted on.
    y : array-like of shape (n_samples,)
        Their labels.
    loss : {"linear", "hinge", "hamming"}, default="linear"
        The decoder whose distances are used.

    Returns
    -------
    bound : float
        The leave-one-out error is at most this.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> from suresvm.model_selection import leave_one_out_bound, leave_one_out_error
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(bias="kernel").fit(X, y)
    >>> leave_one_out_error(svc, X, y) <= leave_one_out_bound(svc, X, y)
    True
    """
    _warn_unless_proven(svc)
    return leave_one_out_error(svc, X, y, "bound", loss)


def binary_bounds(svc: SVC, X: Any, y: Any) -> Floats:
    """Bound each binary SVM's own leave-one-out error.

    It is the bound of Jaakkola and Haussler, as Passerini, Pontil and Frasconi (2002) use it, and
    holds with `bias="kernel"`. Otherwise it is an estimate, and a warning says so.

    Parameters
    ----------
    svc : SVC
        An estimator that was fitted without weights.
    X : array-like of shape (n_samples, n_features)
        The rows that it was fitted on.
    y : array-like of shape (n_samples,)
        Their labels.

    Returns
    -------
    bounds : ndarray of shape (n_svms,)
        Each is a share of the rows that its binary SVM was trained on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, model_selection
    >>> X, y = load_iris(return_X_y=True)
    >>> model_selection.binary_bounds(SVC(bias="kernel").fit(X, y), X, y).shape
    (3,)
    """
    _warn_unless_proven(svc)
    signs = svc.code_[_labels(svc, y)]
    wrong = (signs * leave_one_out_margins(svc, X, y, "bound") <= 0) & (signs != 0)
    return wrong.sum(axis=0) / np.count_nonzero(signs, axis=0)


def oracle_error(y_true: Any, *predictions: Any) -> float:
    """Compute the share of rows that several models all get wrong.

    It is the error of an oracle that picks the best model for each row.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    *predictions : array-like of shape (n_samples,)
        Each model's labels.

    Returns
    -------
    error : float
        Between 0 and the error of the best model.

    Examples
    --------
    >>> from suresvm.model_selection import oracle_error
    >>> oracle_error([0, 1, 2, 2], [0, 0, 0, 2], [1, 1, 0, 2])
    0.25
    """
    if not predictions or any(np.shape(one) != np.shape(y_true) for one in predictions):
        raise ValueError("oracle_error needs predictions, each with one label a row.")
    wrong = [np.asarray(one) != np.asarray(y_true) for one in predictions]
    return float(np.all(wrong, axis=0).mean())


@dataclass(frozen=True, eq=False)
class LearningCurves:
    """Test errors by the size of the training set, as `learning_curves` measures them.

    Attributes
    ----------
    fractions : ndarray of shape (n_fractions,)
        The shares of the training rows that were used.
    errors : dict of ndarray of shape (n_fractions, repeats)
        The test errors, by the estimator's name.

    Examples
    --------
    >>> import numpy as np
    >>> from suresvm.model_selection import LearningCurves
    >>> curves = LearningCurves(np.array([0.5, 1]), {"rbf": np.array([[0.2, 0.3], [0.1, 0.1]])})
    >>> curves.errors["rbf"].mean(axis=1).tolist()
    [0.25, 0.1]
    """

    fractions: Floats
    errors: dict[str, Floats]


def learning_curves(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    fractions: Sequence[float] = (0.1, 0.3, 0.5, 0.7, 0.9),
    repeats: int = 5,
    random_state: int = 0,
) -> LearningCurves:
    """Measure test errors after training on random shares of the rows.

    Parameters
    ----------
    estimators : dict of classifiers
        By name. Each is cloned, and all are trained on the same rows.
    X : array-like of shape (n_samples, n_features)
        The rows to draw from.
    y : array-like of shape (n_samples,)
        Their labels.
    X_test : array-like of shape (n_test, n_features)
        The rows to test on.
    y_test : array-like of shape (n_test,)
        Their labels.
    fractions : sequence of float, default=(0.1, 0.3, 0.5, 0.7, 0.9)
        The shares of the rows to train on.
    repeats : int, default=5
        The number of draws of each share.
    random_state : int, default=0
        Seeds the draws.

    Returns
    -------
    curves : LearningCurves
        With several estimators, `errors` also has their `oracle_error`, as "oracle".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> from suresvm.model_selection import learning_curves
    >>> X, y = load_iris(return_X_y=True)
    >>> models = {"rbf": SVC(), "linear": SVC(kernel="linear")}
    >>> curves = learning_curves(models, X[::2], y[::2], X[1::2], y[1::2], fractions=[0.5, 1])
    >>> list(curves.errors), curves.errors["rbf"].shape
    (['rbf', 'linear', 'oracle'], (2, 5))
    """
    names = [*estimators, "oracle"] if len(estimators) > 1 else list(estimators)
    errors = np.empty((len(names), len(fractions), check_integer("repeats", repeats, 1)))
    y, X = np.asarray(y), X if hasattr(X, "shape") else np.asarray(X)
    labels = np.unique(y, return_inverse=True)[1]
    for k, repeat in np.ndindex(errors.shape[1:]):
        share = check_number("A fraction", fractions[k], 0, 1, closed=True)
        rows = np.arange(len(y))
        if share < 1:
            rows = rows[~hold_out(labels, None, 1 - share, random_state * repeats + repeat)]
        fitted = [clone(one).fit(take(X, rows), y[rows]) for one in estimators.values()]
        predictions = [estimator.predict(X_test) for estimator in fitted]
        errors[-1, k, repeat] = oracle_error(y_test, *predictions)
        errors[: len(fitted), k, repeat] = [oracle_error(y_test, one) for one in predictions]
    return LearningCurves(np.array(fractions), dict(zip(names, errors, strict=True)))


def _labels(svc: SVC, y: Any) -> Integers:
    check_is_fitted(svc)
    labels = positions(np.asarray(y), svc.classes_)
    if (labels < 0).any():
        raise ValueError("y has labels that are not among the SVC's classes.")
    return labels


def _own_influence(svc: SVC) -> Floats:
    """y alpha G_ii, rows x machines."""
    n_machines = svc.code_.shape[1]
    influence = np.zeros((svc.shape_fit_[0], n_machines))
    support = svc.kernel_model_.support
    assert support is not None
    for block in svc.kernel_model_.machines.blocks:
        if not block.kernel.takes_features:
            raise ValueError(f"The bound is not available for a {block.kernel.name} kernel.")
        factors = bound_factor(block.basis.diagonal, svc.bias == "kernel")
        by_vector = block.coefficients.to_dense(n_machines) * factors[:, None]
        own = support.among(block.samples)
        influence[own.rows] += by_vector[np.searchsorted(block.samples, own.samples)]
    return influence


def _warn_unless_proven(svc: SVC) -> None:
    if svc.bias != "kernel":
        warnings.warn(
            "With a free bias this is an estimate; bias='kernel' makes it a bound.", stacklevel=3
        )
