"""Figures, in the manner of scikit-learn's displays.

A display holds numbers and `plot(ax=None)` draws them. `from_estimator` and `from_predictions`
compute and draw in one call. To show several models, pass the first one's `ax_` to the others.
"""

from suresvm.plot.confusion import ConfusionDisplay
from suresvm.plot.curves import ErrorRejectDisplay, ReliabilityDisplay
from suresvm.plot.history import HistoryDisplay
from suresvm.plot.learning import LearningCurveDisplay
from suresvm.plot.margins import MarginDisplay
from suresvm.plot.search import SearchDisplay

__all__ = [
    "ConfusionDisplay",
    "ErrorRejectDisplay",
    "HistoryDisplay",
    "LearningCurveDisplay",
    "MarginDisplay",
    "ReliabilityDisplay",
    "SearchDisplay",
]
