"""One machine's margins by side, and the sigmoid fitted to them (Milgram's Figs. 1 and 2)."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import probability
from suresvm.evaluation.results import positions
from suresvm.plot.base import Display, literal
from suresvm.runtime.arrays import Floats, Mask


class MarginDisplay(Display):
    """The bars are each side's histogram. The crosses are the share of positive rows in each bin,
    which the sigmoid, 1 / (1 + exp(A f + B)), should pass through."""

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
        return cls(np.asarray(margins), np.asarray(positive, bool), **more).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, machine: int = 0, ax: Any = None
    ) -> Self:
        """`machine` is a column of `code_`. If X is None, `y` are the training labels, and the
        held-out margins that calibration saw are shown."""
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
