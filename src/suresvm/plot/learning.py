"""Test error against the share of the training rows used."""

from typing import Any, Self

from suresvm.model_selection import LearningCurves
from suresvm.plot.base import Display, as_percent, literal


class LearningCurveDisplay(Display):
    """Of `suresvm.model_selection.learning_curves`. A band is one standard error."""

    def __init__(self, curves: LearningCurves) -> None:
        self.curves = curves

    def plot(self, ax: Any = None) -> Self:
        ax, fractions = self._axes(ax), self.curves.fractions
        for name, errors in self.curves.errors.items():
            mean, repeats = errors.mean(axis=1), errors.shape[1]
            style = {"color": "k", "linestyle": ":"} if name == "oracle" else {"marker": "."}
            (line,) = ax.plot(fractions, mean, label=literal(name), **style)
            spread = errors.std(axis=1) / max(repeats - 1, 1) ** 0.5
            ax.fill_between(
                fractions, mean - spread, mean + spread, fc=line.get_color(), alpha=0.15
            )
        ax.set(xlabel="Training rows used", ylabel="Test error", xticks=fractions)
        as_percent(ax.xaxis)
        as_percent(ax.yaxis)
        ax.grid(alpha=0.25)
        ax.legend(frameon=False)
        return self
