"""One class's precision against its recall, for the report."""

from typing import Any

import numpy as np

from suresvm.evaluation.ranking import Ranking
from suresvm.plot.base import as_percent, literal

_MOST_POINTS = 600


def draw_precision_recall(ranking: Ranking, label: object, ax: Any) -> None:
    # The points at which recall rises: average precision is the area under their steps.
    rises = np.flatnonzero(np.diff(ranking.found, prepend=0) > 0)
    points = rises[np.unique(np.linspace(0, len(rises) - 1, _MOST_POINTS).round().astype(int))]
    recall, precision = ranking.recall[points], ranking.precision[points]
    ax.plot([0, *recall], [precision[0], *precision], drawstyle="steps-pre")
    ax.axhline(ranking.precision[-1], linestyle=":", color="grey", label="guessing")
    ax.set(xlabel=f"Recall of “{literal(label, 24)}”", ylabel="Precision")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    as_percent(ax.xaxis)
    as_percent(ax.yaxis)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="best")
