"""A confusion matrix with a column for the rejected rows."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.results import confusion, positions
from suresvm.plot.base import Display, literal
from suresvm.runtime.arrays import Array, Integers

_MOST_CLASSES = 30


class ConfusionDisplay(Display):
    """A confusion matrix with a column for the rejected rows.

    Right answers are green, wrong ones red and rejections grey, each on a scale of its own so that
    a few mistakes stand out. Of over 30 classes it shows those most often wrong or rejected.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_classes + 1)
        The rows of each true class (row) and prediction (column). The last column is the rejected.
    labels : ndarray of shape (n_classes,)
        The classes.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import ConfusionDisplay
    >>> display = ConfusionDisplay.from_predictions([0, 1, 1], [0, 1, 0], [True, True, False])
    >>> display.counts.tolist()
    [[1, 0, 0], [0, 1, 1]]
    """

    def __init__(self, counts: Integers, labels: Array) -> None:
        self.counts = counts
        self.labels = labels

    @classmethod
    def from_predictions(
        cls, y_true: Any, y_pred: Any, accepted: Any = None, *, labels: Any = None, ax: Any = None
    ) -> Self:
        """Count the predictions, and draw the matrix.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            The true and the predicted labels.
        accepted : array-like of bool, of shape (n_samples,), default=None
            Whether each prediction is accepted. None accepts all.
        labels : array-like of shape (n_classes,), default=None
            The classes to show, in order. None takes all that occur, sorted.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
        classes = np.union1d(y_true, y_pred) if labels is None else np.asarray(labels)
        accepted = np.ones(len(y_true), bool) if accepted is None else np.asarray(accepted, bool)
        truth, chosen = positions(y_true, classes), positions(y_pred, classes)
        return cls(confusion(truth, chosen, accepted, len(classes)), classes).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Count an estimator's predictions, and draw the matrix.

        Parameters
        ----------
        estimator : fitted classifier
            If it has `decide`, as a `RejectClassifier` does, its rejections are counted too.
        X : array-like of shape (n_samples, n_features)
            Rows that the estimator was not trained on.
        y : array-like of shape (n_samples,)
            Their labels.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        if hasattr(estimator, "decide"):
            predicted, _, accepted, _ = estimator.decide(X)
            return cls.from_predictions(y, predicted, accepted, ax=ax)
        return cls.from_predictions(y, estimator.predict(X), ax=ax)

    @property
    def size(self) -> tuple[float, float]:
        """A figure size, in inches, at which the cells can be read."""
        side = 2.6 + 0.27 * min(len(self.labels), _MOST_CLASSES)
        return side + 0.6, side

    def plot(self, ax: Any = None) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        from matplotlib import colormaps

        ax = self._axes(ax, self.size)
        mistakes = self.counts.sum(axis=1) - self.counts.diagonal()
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
        counts = self.counts[shown][:, np.append(shown, -1)]
        kind = np.eye(len(shown), len(shown) + 1)
        kind[:, -1] = 2
        image = np.ones((*counts.shape, 4))
        for k, name in enumerate(("Reds", "Greens", "Greys")):
            cells = (kind == k) & (counts > 0)
            image[cells] = colormaps[name](
                0.12 + 0.4 * counts[cells] / counts[cells].max(initial=1)
            )
        ax.pcolormesh(image, edgecolors="0.92", linewidth=0.4)
        font = 10 if len(shown) < 8 else 8 if counts.max() < 1000 else 6
        for row, column in np.argwhere(counts):
            ax.text(
                column + 0.5, row + 0.5, counts[row, column], ha="center", va="center", size=font
            )
        names = [literal(label, 18) for label in np.asarray(self.labels)[shown]]
        ax.set_xticks(np.arange(len(shown) + 1) + 0.5, [*names, "rejected"])
        ax.set_yticks(np.arange(len(shown)) + 0.5, names)
        for tick in ax.get_xticklabels():
            if len(tick.get_text()) > 2:
                tick.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
        ax.set(xlabel="Predicted class", ylabel="True class", ylim=(len(shown), 0))
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        if len(shown) < len(self.labels):
            ax.set_title(f"The {len(shown)} of {len(self.labels)} classes with the most mistakes")
        return self
