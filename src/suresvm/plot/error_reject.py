"""The error among accepted rows, as more and more are rejected."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve, interval
from suresvm.evaluation.results import Results
from suresvm.plot.base import ProbabilityDisplay, as_percent, literal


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
        points = curve.thinned(600)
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
        as_percent(ax.xaxis)
        as_percent(ax.yaxis)
        ax.grid(alpha=0.25)
        if line["label"]:
            ax.legend(frameon=False, loc="upper right")
        return self
