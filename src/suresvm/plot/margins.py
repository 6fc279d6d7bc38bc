"""One machine's margins by side, and the sigmoid fitted to them (Milgram's Figs. 1 and 2)."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import probability
from suresvm.evaluation.results import positions
from suresvm.plot.base import Display, literal
from suresvm.runtime.arrays import Floats, Mask


class MarginDisplay(Display):
    """A plot of one binary SVM's margins, and of the sigmoid that was fitted to them.

    The bars are each side's histogram. The crosses are the share of positive rows in each bin,
    which the sigmoid should pass through.

    Parameters
    ----------
    margins : ndarray of shape (n_samples,)
        The binary SVM's raw outputs.
    positive : ndarray of bool, of shape (n_samples,)
        Whether each row belongs to the +1 side.
    sigmoid : tuple of two floats, default=None
        The slope and the offset of `1 / (1 + exp(slope * margin + offset))`. None draws no curve.
    names : tuple of two str, default=("positive", "negative")
        The names of the two sides.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import MarginDisplay
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> MarginDisplay.from_estimator(SVC().fit(X, y), None, y, machine=2).names
    ('1', '2')
    """

    def __init__(
        self,
        margins: Floats,
        positive: Mask,
        sigmoid: tuple[float, float] | None = None,
        names: tuple[str, str] = ("positive", "negative"),
    ) -> None:
        self.margins = margins
        self.positive = positive
        self.sigmoid = sigmoid
        self.names = names

    @classmethod
    def from_predictions(cls, positive: Any, margins: Any, *, ax: Any = None, **more: Any) -> Self:
        """Draw margins that you have computed.

        Parameters
        ----------
        positive : array-like of bool, of shape (n_samples,)
            Whether each row belongs to the +1 side.
        margins : array-like of shape (n_samples,)
            The binary SVM's raw outputs.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **more : dict
            `sigmoid` and `names`, as for the class.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        return cls(np.asarray(margins), np.asarray(positive, bool), **more).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, machine: int = 0, ax: Any = None
    ) -> Self:
        """Draw the margins of one of an estimator's binary SVMs.

        Parameters
        ----------
        estimator : SVC or CodedClassifier
            A fitted estimator.
        X : array-like of shape (n_samples, n_features) or None
            The rows. None takes `held_out_margins_`, on which the decoder was fitted.
        y : array-like of shape (n_samples,)
            Their labels; if `X` is None, the training labels.
        machine : int, default=0
            Which binary SVM to show, as a column of `code_`.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        margins = estimator.held_out_margins_ if X is None else estimator.margins(X)
        column = estimator.code_[:, machine]
        signs = np.append(column, 0)[positions(np.asarray(y), estimator.classes_)]
        sigmoids = getattr(estimator.decoder_, "sigmoids", None)
        first, second = (", ".join(map(str, estimator.classes_[column == s])) for s in (1, -1))
        return cls(
            margins[signs != 0, machine],
            signs[signs != 0] > 0,
            sigmoids and (sigmoids.slopes[machine], sigmoids.offsets[machine]),
            (first, second),
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the histograms and the sigmoid.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        ax = self._axes(ax)
        width = 0.25 * max(1, np.ptp(self.margins) // 8)
        edges = width * np.arange(self.margins.min() // width, self.margins.max() // width + 2)
        counts = [
            np.histogram(self.margins[side], edges)[0] for side in (self.positive, ~self.positive)
        ]
        tallest = max((count / max(count.sum(), 1)).max() for count in counts)
        for count, name in zip(counts, self.names, strict=True):
            heights = 0.6 * count / max(count.sum(), 1) / tallest
            ax.stairs(heights, edges, fill=True, alpha=0.4, label=literal(name, 24))
        seen = counts[0] + counts[1] > 0
        shares = counts[0][seen] / (counts[0] + counts[1])[seen]
        ax.plot((edges[:-1] + width / 2)[seen], shares, "k+", label="share in the bin")
        if self.sigmoid is not None:
            f = np.linspace(edges[0], edges[-1], 300)
            ax.plot(
                f, probability(-(self.sigmoid[0] * f + self.sigmoid[1])), "k", lw=1, label="sigmoid"
            )
        ax.set(xlabel="Margin", ylabel=f"P({literal(self.names[0], 24)})", ylim=(-0.02, 1.02))
        ax.legend(frameon=False, loc="upper left")
        return self
