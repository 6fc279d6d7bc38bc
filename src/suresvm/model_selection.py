"""Passerini, Pontil and Frasconi's tools: leave-one-out, its bound, the margin and the oracle.

Functions that take `svc, X, y` need a fitted `SVC` and the rows that it was fitted on, unweighted.
`loss` names the decoding: "linear", "hinge" or "hamming".
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from suresvm.decoders import Hamming, Hinge, Linear
from suresvm.estimators.svc import SVC
from suresvm.estimators.wrapping.rows import take
from suresvm.evaluation.results import positions
from suresvm.runtime.arguments import check_choice, check_integer, check_number
from suresvm.runtime.arrays import Floats, Integers
from suresvm.training.aside import set_aside
from suresvm.training.held_out import bound_factor
from suresvm.tuning.criteria import multiclass_margins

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
    """How much nearer each row's own code word is than any other. At 0 or less it is an error."""
    check_choice("loss", loss, _LOSSES)
    return multiclass_margins(np.asarray(margins), _labels(svc, y), svc.code_, _LOSSES[loss])


def leave_one_out_margins(svc: SVC, X: Any, y: Any, method: str = "exact") -> Floats:
    """Each row's margins without that row in training.

    "exact" trains again for each support vector, "span" estimates, and "bound" gives the worst
    that the margins can be. Twins leave as they do for calibration, and a class's only row stays.
    """
    check_choice("method", method, ("exact", "span", "bound"))
    check_is_fitted(svc)
    if np.shape(X)[0] != svc.shape_fit_[0] or len(y) != svc.shape_fit_[0]:
        raise ValueError("X and y must be the rows that the SVC was fitted on.")
    if method == "bound":
        return svc.margins(X) - _own_influence(svc)
    if (
        method == "span"
        and getattr(svc, "cv_", None) == "span"
        and hasattr(svc, "held_out_margins_")
    ):
        return svc.held_out_margins_
    cv = "span" if method == "span" else len(y)
    again = clone(svc).set_params(cv=cv, probability=True, code=svc.code_, decoder="linear")
    with warnings.catch_warnings():  # only its margins are wanted, not its probabilities
        warnings.filterwarnings("ignore", "The model is no better")
        return again.fit(X, y).held_out_margins_


def leave_one_out_error(
    svc: SVC, X: Any, y: Any, method: str = "exact", loss: str = "linear"
) -> float:
    """The share of rows that `leave_one_out_margins` do not decode strictly to their class."""
    labels = _labels(svc, y)
    wrong = multiclass_margin(svc, leave_one_out_margins(svc, X, y, method), y, loss) <= 0
    return float(np.mean(wrong | (np.bincount(labels)[labels] == 1)))


def leave_one_out_bound(svc: SVC, X: Any, y: Any, loss: str = "linear") -> float:
    """Theorem 3.1: the leave-one-out error is at most this, if `bias="kernel"`."""
    _warn_unless_proven(svc)
    return leave_one_out_error(svc, X, y, "bound", loss)


def binary_bounds(svc: SVC, X: Any, y: Any) -> Floats:
    """Jaakkola and Haussler's bound on each machine's own leave-one-out error."""
    _warn_unless_proven(svc)
    signs = svc.code_[_labels(svc, y)]
    wrong = (signs * leave_one_out_margins(svc, X, y, "bound") <= 0) & (signs != 0)
    return wrong.sum(axis=0) / np.count_nonzero(signs, axis=0)


def oracle_error(y_true: Any, *predictions: Any) -> float:
    """The share of rows that all of the predictions get wrong."""
    if not predictions or any(np.shape(one) != np.shape(y_true) for one in predictions):
        raise ValueError("oracle_error needs predictions, each with one label a row.")
    return float(
        np.mean(np.all([np.asarray(one) != np.asarray(y_true) for one in predictions], axis=0))
    )


@dataclass(frozen=True, eq=False)
class LearningCurves:
    fractions: Floats
    errors: dict[str, Floats]
    """By name: test errors, fractions x repeats."""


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
    """Train each estimator on the same random shares of the rows. Several get an "oracle"."""
    names = [*estimators, "oracle"] if len(estimators) > 1 else list(estimators)
    errors = np.empty((len(names), len(fractions), check_integer("repeats", repeats, 1)))
    y, X = np.asarray(y), X if hasattr(X, "shape") else np.asarray(X)
    labels = np.unique(y, return_inverse=True)[1]
    for k, repeat in np.ndindex(errors.shape[1:]):
        share = check_number("A fraction", fractions[k], 0, 1, closed=True)
        rows = np.arange(len(y))
        if share < 1:
            rows = rows[~set_aside(labels, None, 1 - share, random_state * repeats + repeat)]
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
