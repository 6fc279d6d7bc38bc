"""The error-reject, reliability and precision-recall curves."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve, Ranking, ReliabilityBins, interval
from suresvm.evaluation.results import Results
from suresvm.plot.base import ProbabilityDisplay, literal, percent_grid

_MOST_POINTS = 600


class ErrorRejectDisplay(ProbabilityDisplay):
    """A plot of the error rate among accepted rows, against the share that is rejected.

    Lower is better. A curve that is alone on its axes gets its 95% interval as a band.

    Parameters
    ----------
    curve : ErrorRejectCurve
        From `suresvm.metrics.error_reject_curve`.
    name : str, default=None
        The line's name in the legend.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import ErrorRejectDisplay
    >>> display = ErrorRejectDisplay.from_predictions([0, 1, 1, 0], [0.1, 0.8, 0.7, 0.6])
    >>> display.figure_.savefig("error-reject.png")
    """

    def __init__(self, curve: ErrorRejectCurve, name: str | None = None) -> None:
        self.curve = curve
        self.name = name

    @classmethod
    def _of(cls, results: Results, name: str | None) -> Self:
        return cls(results.curve, name)

    def plot(self, ax: Any = None, **line: Any) -> Self:
        ax, curve = self._axes(ax), self.curve
        points = curve.thinned(_MOST_POINTS)
        rejected, error = curve.reject_rate[points], curve.error_rate[points]
        is_first = not ax.lines
        for band in [c for c in ax.collections if c.get_gid() == "error-interval"]:
            band.remove()
        line.setdefault("label", self.name and literal(self.name))
        (self.line_,) = ax.plot(rejected, error, marker="o" if len(points) < 5 else None, **line)
        top = error[-1]
        if is_first:
            low, high = interval(curve.errors[points], curve.accepted[points])
            style = {"color": self.line_.get_color(), "alpha": 0.15, "linewidth": 0}
            ax.fill_between(rejected, low, high, gid="error-interval", **style)
            top = high[-1]
        # Little happens once nine tenths of the error are gone.
        right = np.clip(1.5 * curve.reject_rate_at(error[-1] / 10), 0.05, 1)
        ax.set_xlim(0, right if is_first else max(right, ax.get_xlim()[1]))
        ax.set_ylim(0, max(1.05 * top, 0 if is_first else ax.get_ylim()[1]))
        ax.set(xlabel="Rows rejected", ylabel="Error among accepted rows")
        percent_grid(ax)
        if line["label"]:
            ax.legend(frameon=False, loc="upper right")
        return self


class ReliabilityDisplay(ProbabilityDisplay):
    """A plot of the share of predictions that is right, against their stated confidence.

    Calibrated probabilities lie on the diagonal. The bars are 95% intervals.

    Parameters
    ----------
    bins : ReliabilityBins
        From `suresvm.metrics.reliability_bins`.
    name : str, default=None
        The line's name in the legend.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import ReliabilityDisplay
    >>> display = ReliabilityDisplay.from_predictions([0, 1, 1, 0], [0.05, 0.95, 0.65, 0.65])
    >>> display.figure_.savefig("reliability.png")
    """

    def __init__(self, bins: ReliabilityBins, name: str | None = None) -> None:
        self.bins = bins
        self.name = name

    @classmethod
    def _of(cls, results: Results, name: str | None) -> Self:
        return cls(results.reliability(), name)

    def plot(self, ax: Any = None, **line: Any) -> Self:
        ax, bins = self._axes(ax), self.bins
        if not ax.lines:
            ax.plot([0, 1], [0, 1], ":", color="grey", label="perfectly calibrated")
        line = {"marker": "o", "markersize": 4, "label": self.name and literal(self.name), **line}
        (self.line_,) = ax.plot(bins.confidence, bins.accuracy, **line)
        ax.vlines(bins.confidence, *bins.accuracy_interval(), self.line_.get_color(), alpha=0.35)
        ax.set(xlabel="Stated confidence", ylabel="Predictions that were right")
        ax.set(xlim=(0, 1.02), ylim=(-0.02, 1.02))
        percent_grid(ax)
        ax.legend(frameon=False, loc="lower right")
        return self


def draw_precision_recall(ranking: Ranking, label: object, ax: Any) -> None:
    # The points at which recall rises: average precision is the area under their steps.
    rises = np.flatnonzero(np.diff(ranking.found, prepend=0) > 0)
    points = rises[np.unique(np.linspace(0, len(rises) - 1, _MOST_POINTS).round().astype(int))]
    recall, precision = ranking.recall[points], ranking.precision[points]
    ax.plot([0, *recall], [precision[0], *precision], drawstyle="steps-pre")
    ax.axhline(ranking.precision[-1], linestyle=":", color="grey", label="guessing")
    ax.set(xlabel=f"Recall of “{literal(label, 24)}”", ylabel="Precision")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    percent_grid(ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="best")
