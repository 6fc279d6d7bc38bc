"""A heat map of a search over C and gamma."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import RANKINGS
from suresvm.plot.base import Display
from suresvm.search.criteria import SHARES


class SearchDisplay(Display):
    """A heat map of a search over C and gamma.

    Cells are pairs that were judged on all rows, discs those on a subsample, and crosses failures.
    A star marks the best.

    Parameters
    ----------
    cv_results : dict
        The search's `cv_results_`.
    scoring : str
        The search's `scoring_`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from suresvm.plot import SearchDisplay
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import TunedSVC
    >>> search = TunedSVC(C=[1, 10], gamma=[0.1, 1]).fit(*load_iris(return_X_y=True))
    >>> SearchDisplay.from_estimator(search).figure_.savefig("search.png")
    """

    def __init__(self, cv_results: dict[str, Any], scoring: str) -> None:
        self.cv_results = cv_results
        self.scoring = scoring

    @classmethod
    def from_estimator(cls, search: Any, *, ax: Any = None) -> Self:
        """Draw an estimator's search.

        Parameters
        ----------
        search : TunedSVC
            A fitted estimator.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        if hasattr(search, "members_"):
            raise TypeError(
                "An ensemble has no one search to draw. See its members_, or fit a TunedSVC."
            )
        return cls(search.cv_results_, search.scoring_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the heat map.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        from matplotlib.colors import LogNorm

        ax, results = self._axes(ax), self.cv_results
        gammas, column = np.unique(results["param_gamma"], return_inverse=True)
        c_values, row = np.unique(results["param_C"], return_inverse=True)
        best_possible = 1 if self.scoring in SHARES else 0
        loss = best_possible - results["mean_test_score"]
        done, full = np.isfinite(loss), results["n_samples"] == results["n_samples"].max()
        positive = loss[done & (loss > 0)]
        low = positive.min() if len(positive) else 1e-3
        # Far worse points would use up the colours that the good ones need.
        norm = LogNorm(low, np.clip(positive.max(initial=0), 1.01 * low, 5 * low), clip=True)
        cells = np.full((len(c_values), len(gammas)), np.nan)
        # Backwards, so that a point that folds checked again keeps the score its neighbours share.
        cells[row[full][::-1], column[full][::-1]] = loss[full][::-1].clip(low)
        colours = {"cmap": "viridis_r", "norm": norm}
        self.image_ = ax.pcolormesh(range(len(gammas)), range(len(c_values)), cells, **colours)
        discs = done & ~full & np.isnan(cells[row, column])
        ax.scatter(column[discs], row[discs], 160, loss[discs].clip(low), **colours)
        ax.plot(column[~done], row[~done], "x", color="grey")
        best = results["rank_test_score"].argmin()
        ax.plot(column[best], row[best], "k*", markersize=12)
        ax.set_xticks(range(len(gammas)), [f"{gamma:.3g}" for gamma in gammas], rotation=45)
        ax.set_yticks(range(len(c_values)), [f"{C:g}" for C in c_values])
        ax.set(xlabel="gamma", ylabel="C")
        name = self.scoring.replace("accuracy", "error").replace("log_", "log-").replace("_", " ")
        label = f"Held-out {name}"
        if self.scoring in RANKINGS:
            label = f"1 - held-out {RANKINGS[self.scoring]}"
        bar = ax.figure.colorbar(self.image_, ax=ax, label=label, extend="max")
        bar.minorticks_off()
        ticks = np.geomspace(norm.vmin or low, norm.vmax or low, 4).tolist()
        bar.set_ticks(ticks, labels=[f"{tick:.3g}" for tick in ticks])
        return self
