"""What the displays share."""

from typing import Any, Self

from suresvm.evaluation.results import Results


class Display:
    ax_: Any
    figure_: Any

    def _axes(self, ax: Any, size: tuple[float, float] = (5.5, 4)) -> Any:
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        return ax


class ProbabilityDisplay(Display):
    """A display of probabilities against the truth, with one line a model."""

    @classmethod
    def _of(cls, results: Results, name: str | None) -> Self:
        raise NotImplementedError

    def plot(self, ax: Any = None, **line: Any) -> Self:
        """Draw the line.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line : dict
            Arguments for Matplotlib's `plot`, such as `color`.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        raise NotImplementedError

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        proba: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        name: str | None = None,
        ax: Any = None,
        **line: Any,
    ) -> Self:
        """Compute the line from probabilities, and draw it.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true labels.
        proba : array-like of shape (n_samples, n_classes)
            The probabilities. For two classes, those of the second will do, of shape (n_samples,).
        labels : array-like of shape (n_classes,), default=None
            The class of each column of `proba`. None takes the true labels, sorted.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. None weighs them equally.
        name : str, default=None
            The line's name in the legend.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line : dict
            Arguments for Matplotlib's `plot`, such as `color`.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        return cls._of(Results.of(y_true, proba, labels, sample_weight), name).plot(ax, **line)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        """Compute the line from an estimator's probabilities, and draw it.

        Parameters
        ----------
        estimator : fitted classifier
            It needs `predict_proba` and `classes_`.
        X : array-like of shape (n_samples, n_features)
            Rows that the estimator was not trained on.
        y : array-like of shape (n_samples,)
            Their labels.
        **options : dict
            The arguments of `from_predictions`, but for `labels`. The `name` is by default that of
            the estimator's class.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        options.setdefault("name", type(estimator).__name__)
        proba = estimator.predict_proba(X)
        return cls.from_predictions(y, proba, labels=estimator.classes_, **options)


def literal(text: object, most: int = 40) -> str:
    """Users' text, escaped so that Matplotlib shows it as it is: no formulas, no hidden labels."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    shown = shown if len(shown) <= most else shown[: most - 1] + "…"
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def percent_grid(ax: Any) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    ax.grid(alpha=0.25)
