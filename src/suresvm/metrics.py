"""Measures of how good probabilities are for deciding what to accept.

A row's confidence is the probability of its most probable class. For log-loss, the Brier score and
accuracy, use `sklearn.metrics`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from suresvm.evaluation.curves import ErrorRejectCurve, ReliabilityBins, interval
from suresvm.evaluation.results import Results
from suresvm.runtime.arguments import check_choice, check_integer, check_number

__all__ = [
    "ErrorRejectCurve",
    "ReliabilityBins",
    "area_under_error_reject_curve",
    "calibration_error",
    "error_interval",
    "error_reject_curve",
    "make_scorer",
    "reject_rate_at_error",
    "reliability_bins",
]


def error_reject_curve(
    y_true: Any, proba: Any, *, labels: Any = None, sample_weight: Any = None
) -> ErrorRejectCurve:
    """Compute the error rate among accepted rows at every threshold of confidence.

    Rows are ranked by the log-odds of their prediction, so probabilities that round to 1 still
    differ. Rows that tie are accepted together.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels. One that is not among `labels` counts as an error.
    proba : array-like of shape (n_samples, n_classes)
        The probabilities. For two classes, those of the second will do, of shape (n_samples,).
    labels : array-like of shape (n_classes,), default=None
        The class of each column of `proba`. None takes the true labels, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
        The rows' weights. None weighs them equally.

    Returns
    -------
    curve : ErrorRejectCurve
        One point for each distinct confidence.

    Examples
    --------
    >>> from suresvm.metrics import error_reject_curve
    >>> curve = error_reject_curve([0, 1, 1, 0], [0.1, 0.8, 0.7, 0.6])
    >>> curve.reject_rate.tolist(), curve.error_rate.tolist()
    ([0.75, 0.5, 0.25, 0.0], [0.0, 0.0, 0.0, 0.25])
    """
    return Results.of(y_true, proba, labels, sample_weight).curve


def reject_rate_at_error(
    y_true: Any,
    proba: Any,
    max_error: float = 0.01,
    *,
    labels: Any = None,
    sample_weight: Any = None,
) -> float:
    """Compute the smallest share of rows to reject, to reach an error rate among the rest.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    proba : array-like of shape (n_samples, n_classes)
        The probabilities, as in `error_reject_curve`.
    max_error : float, default=0.01
        The highest error rate allowed among the accepted rows.
    labels, sample_weight : array-like, default=None
        The columns' classes and the rows' weights, as in `error_reject_curve`.

    Returns
    -------
    reject_rate : float
        It is 1 if no threshold reaches `max_error`.

    Examples
    --------
    >>> from suresvm.metrics import reject_rate_at_error
    >>> reject_rate_at_error([0, 1, 1, 0], [0.1, 0.8, 0.7, 0.6])
    0.25
    """
    curve = error_reject_curve(y_true, proba, labels=labels, sample_weight=sample_weight)
    return curve.reject_rate_at(check_number("max_error", max_error, 0, 1, closed=True))


def area_under_error_reject_curve(
    y_true: Any, proba: Any, *, labels: Any = None, sample_weight: Any = None
) -> float:
    """Compute the error rate among accepted rows, averaged over all reject rates.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    proba : array-like of shape (n_samples, n_classes)
        The probabilities, as in `error_reject_curve`.
    labels, sample_weight : array-like, default=None
        The columns' classes and the rows' weights, as in `error_reject_curve`.

    Returns
    -------
    area : float
        Between 0 and 1; lower is better.

    Examples
    --------
    >>> from suresvm.metrics import area_under_error_reject_curve
    >>> area_under_error_reject_curve([0, 1, 1, 0], [0.1, 0.8, 0.7, 0.6])
    0.0625
    """
    return error_reject_curve(y_true, proba, labels=labels, sample_weight=sample_weight).area


def reliability_bins(
    y_true: Any,
    proba: Any,
    *,
    n_bins: int = 10,
    strategy: str = "uniform",
    labels: Any = None,
    sample_weight: Any = None,
) -> ReliabilityBins:
    """Group rows by confidence, to compare it with the share that is right.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    proba : array-like of shape (n_samples, n_classes)
        The probabilities, as in `error_reject_curve`.
    n_bins : int, default=10
        The number of bins.
    strategy : {"uniform", "quantile"}, default="uniform"
        Whether the bins have equal widths, or equal numbers of rows.
    labels, sample_weight : array-like, default=None
        The columns' classes and the rows' weights, as in `error_reject_curve`.

    Returns
    -------
    bins : ReliabilityBins
        The bins that are not empty.

    Examples
    --------
    >>> from suresvm.metrics import reliability_bins
    >>> bins = reliability_bins([0, 1, 1, 0], [0.05, 0.95, 0.65, 0.65])
    >>> bins.confidence.round(2).tolist(), bins.accuracy.tolist()
    ([0.65, 0.95], [0.5, 1.0])
    """
    check_choice("strategy", strategy, ("uniform", "quantile"))
    results = Results.of(y_true, proba, labels, sample_weight)
    return results.reliability(check_integer("n_bins", n_bins, 1), strategy == "quantile")


def calibration_error(y_true: Any, proba: Any, **options: Any) -> float:
    """Compute the mean gap between confidence and accuracy, over `reliability_bins`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    proba : array-like of shape (n_samples, n_classes)
        The probabilities, as in `error_reject_curve`.
    **options : dict
        `n_bins`, `strategy`, `labels` and `sample_weight`, for `reliability_bins`.

    Returns
    -------
    error : float
        Each bin counts by its rows. Lower is better.

    Examples
    --------
    >>> from suresvm.metrics import calibration_error
    >>> round(calibration_error([0, 1, 1, 0], [0.05, 0.95, 0.65, 0.65]), 3)
    0.1
    """
    return reliability_bins(y_true, proba, **options).calibration_error


def error_interval(errors: int, n_samples: int, level: float = 0.95) -> tuple[float, float]:
    """Compute the exact (Clopper-Pearson) interval of an error rate.

    Parameters
    ----------
    errors : int
        The number of wrong rows.
    n_samples : int
        The number of all rows.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    low, high : float
        The ends of the interval.

    Examples
    --------
    >>> from suresvm.metrics import error_interval
    >>> [round(end, 3) for end in error_interval(2, 100)]
    [0.002, 0.07]
    """
    check_number("errors", errors, 0, n_samples, closed=True)
    low, high = interval(errors, n_samples, check_number("level", level, 0, 1))
    return float(low), float(high)


def make_scorer(metric: Callable[..., float], **options: Any) -> Callable[..., float]:
    """Make one of this module's measures into a `scoring` for scikit-learn's searches.

    Parameters
    ----------
    metric : callable
        `reject_rate_at_error`, `area_under_error_reject_curve` or `calibration_error`.
    **options : dict
        Further arguments of `metric`, such as `max_error`.

    Returns
    -------
    scorer : callable
        `scorer(estimator, X, y)` gives the measure negated, since searches maximise. It copes with
        a fold that lacks a class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> from suresvm import SVC, metrics
    >>> scoring = metrics.make_scorer(metrics.reject_rate_at_error, max_error=0.02)
    >>> cross_val_score(SVC(), *load_iris(return_X_y=True), scoring=scoring, cv=3).shape
    (3,)
    """
    return _Scorer(metric, options)


@dataclass(frozen=True)
class _Scorer:
    metric: Callable[..., float]
    options: dict[str, Any] = field(hash=False)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        proba, labels = estimator.predict_proba(X), estimator.classes_
        return -self.metric(y, proba, labels=labels, sample_weight=sample_weight, **self.options)
