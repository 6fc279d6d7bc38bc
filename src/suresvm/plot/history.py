"""A model's error and accepted share, check by check, against its target."""

from typing import Any, Self

import numpy as np

from suresvm.evaluation.history import BROKEN, History
from suresvm.plot.base import Display, literal

_MOST_NAMES = 12


class HistoryDisplay(Display):
    """A plot of the error among accepted rows in each check, and under it the accepted share.

    A bar is a 95% interval.

    Parameters
    ----------
    history : History
        From `suresvm.service.history`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn. The two plots are the `child_axes` of `ax_`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier, service
    >>> from suresvm.plot import HistoryDisplay
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectClassifier(SVC(), max_error=0.05).fit(X[::2], y[::2])
    >>> model = service.update(model, X[1::2], y[1::2], spot_check=1).model
    >>> HistoryDisplay(service.history(model)).plot().figure_.savefig("history.png")
    """

    def __init__(self, history: History) -> None:
        self.history = history

    def plot(self, ax: Any = None) -> Self:
        """Draw the checks.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            The display, with `ax_` and `figure_` set.
        """
        if not (checks := self.history.checks):
            raise ValueError("The model has no checks to draw; `update` makes them.")
        ax, places = self._axes(ax, (7, 5)), np.arange(len(checks))
        ax.set_axis_off()
        upper = ax.inset_axes((0, 0.42, 1, 0.58))
        lower = ax.inset_axes((0, 0, 1, 0.35), sharex=upper)

        errors = np.array([own.accepted_error_rate for own in checks], np.float64)
        spans = np.transpose([own.accepted_error_interval for own in checks])
        upper.errorbar(places, errors, np.abs(spans - errors), fmt="o", label="spot checks")
        if (is_broken := np.array([own.status == BROKEN for own in checks])).any():
            upper.plot(places[is_broken], errors[is_broken], "C3s", zorder=3, label="broken")
        lower.plot(places, [own.accepted_share for own in checks], "o-", clip_on=False)
        rows = [(own.max_error, own.max_reject) for own in checks]
        max_errors, max_rejects = np.array(rows, np.float64).T
        for own, targets in ((upper, max_errors), (lower, 1 - max_rejects)):
            if not np.isnan(targets).all():
                own.hlines(targets, places - 0.5, places + 0.5, "k", lw=1, label="target")
            for k, place in enumerate(places[[check.is_retrained for check in checks]]):
                own.axvline(place + 0.5, color="C2", ls=":", label=None if k else "trained again")
            own.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
            own.spines[["top", "right"]].set_visible(False)
            own.grid(axis="y", alpha=0.25)

        upper.set(ylabel="Error among accepted", ylim=(0, None), xlim=(-0.6, len(checks) - 0.4))
        upper.tick_params(labelbottom=False)
        upper.legend(frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
        named = places[:: -(-len(checks) // _MOST_NAMES)]
        names = [literal(checks[k].name or checks[k].date, 20) for k in named]
        lower.set(ylabel="Accepted", ylim=(0, 1))
        lower.set_xticks(named, names, rotation=30, ha="right")
        return self
