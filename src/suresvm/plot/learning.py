"""Test error against the share of the training rows used."""

from typing import Any, Self

from suresvm.model_selection import LearningCurves
from suresvm.plot.base import Display, literal, percent_grid


class LearningCurveDisplay(Display):
    """A plot of the mean test error, against the share of the training rows used.

    The band around a line is one standard error.

    Parameters
    ----------
    curves : LearningCurves
        From `suresvm.model_selection.learning_curves`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import LearningCurveDisplay
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> from suresvm.model_selection import learning_curves
    >>> X, y = load_iris(return_X_y=True)
    >>> halves = X[::2], y[::2], X[1::2], y[1::2]
    >>> curves = learning_curves({"rbf": SVC()}, *halves, fractions=[0.5, 1])
    >>> LearningCurveDisplay(curves).plot().figure_.savefig("learning.png")
    """

    def __init__(self, curves: LearningCurves) -> None:
        self.curves = curves

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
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
        percent_grid(ax)
        ax.legend(frameon=False)
        return self
