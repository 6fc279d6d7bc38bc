"""How good probabilities are for deciding what to accept.

Each function takes the true labels and the probabilities (samples x classes). `labels` names the
columns; it defaults to the true labels in sorted order. For log-loss, the Brier score and accuracy,
use `sklearn.metrics`.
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
    """The `thresholds`, `reject_rate`, `error_rate` and `error_interval()` of Chow's rule.

    Rows are ranked by the log-odds of their prediction, so probabilities that round to 1 still
    differ. Rows that tie are accepted together.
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
    """The smallest reject rate that leaves at most `max_error` among the rest; 1 if none does."""
    curve = error_reject_curve(y_true, proba, labels=labels, sample_weight=sample_weight)
    return curve.reject_rate_at(check_number("max_error", max_error, 0, 1, closed=True))


def area_under_error_reject_curve(
    y_true: Any, proba: Any, *, labels: Any = None, sample_weight: Any = None
) -> float:
    """The error among accepted rows, averaged over all reject rates. Lower is better."""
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
    """The predictions' mean `confidence`, `accuracy`, `count` and `accuracy_interval()`, in bins
    of equal width ("uniform") or equal count ("quantile")."""
    check_choice("strategy", strategy, ("uniform", "quantile"))
    results = Results.of(y_true, proba, labels, sample_weight)
    return results.reliability(check_integer("n_bins", n_bins, 1), strategy == "quantile")


def calibration_error(y_true: Any, proba: Any, **options: Any) -> float:
    """The mean gap between confidence and accuracy over `reliability_bins`, with its options."""
    return reliability_bins(y_true, proba, **options).calibration_error


def error_interval(errors: int, n_samples: int, level: float = 0.95) -> tuple[float, float]:
    """The exact (Clopper-Pearson) interval of an error rate."""
    check_number("errors", errors, 0, n_samples, closed=True)
    low, high = interval(errors, n_samples, check_number("level", level, 0, 1))
    return float(low), float(high)


def make_scorer(metric: Callable[..., float], **options: Any) -> Callable[..., float]:
    """One of this module's figures as `scoring` for scikit-learn's searches.

    It is negated, since they maximise, and it copes with a fold that lacks a class.
    """
    return _Scorer(metric, options)


@dataclass(frozen=True)
class _Scorer:
    metric: Callable[..., float]
    options: dict[str, Any] = field(hash=False)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        proba, labels = estimator.predict_proba(X), estimator.classes_
        return -self.metric(y, proba, labels=labels, sample_weight=sample_weight, **self.options)
