"""Stated confidence against the share that was right."""

from typing import Any, Self

from suresvm.evaluation.curves import ReliabilityBins
from suresvm.evaluation.results import Results
from suresvm.plot.base import ProbabilityDisplay, as_percent, literal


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
        as_percent(ax.xaxis)
        as_percent(ax.yaxis)
        ax.grid(alpha=0.25)
        ax.legend(frameon=False, loc="lower right")
        return self
