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
        return cls._of(Results.of(y_true, proba, labels, sample_weight), name).plot(ax, **line)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        options.setdefault("name", type(estimator).__name__)
        proba = estimator.predict_proba(X)
        return cls.from_predictions(y, proba, labels=estimator.classes_, **options)


def literal(text: object, most: int = 40) -> str:
    """Users' text, escaped so that Matplotlib shows it as it is: no formulas, no hidden labels."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    shown = shown if len(shown) <= most else shown[: most - 1] + "…"
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
