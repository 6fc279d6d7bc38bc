"""The learners under selection: what has become of each, and their next fit."""

from dataclasses import dataclass
from typing import Any

from suresvm.ensemble.bagging import BaggedLearner, fit_together
from suresvm.ensemble.base import Fitted, Learner, Task, UnfinishedError
from suresvm.runtime import progress

_SETTINGS = ("kernel", "scaling", "balanced", "C", "gamma", "cv", "n_trees", "n_rows")
_OUTCOME = ("log_loss", "weight", "gain", "status")
SUMMARY_KEYS = ("name", *_SETTINGS, *_OUTCOME)


@dataclass(eq=False)
class Entry:
    """A learner, and what has become of it."""

    learner: Learner
    fitted: Fitted | None = None
    task: Task | None = None
    """Of its latest fit, which may be on a sample."""
    log_loss: float | None = None
    """Held out, on all samples."""
    weight: float = 0.0
    gain: float | None = None
    status: str = ""
    """Empty for as long as it may be kept."""

    @property
    def n_samples(self) -> int:
        """Those that its latest fit has held-out values for."""
        return 0 if self.fitted is None else len(self.fitted.log_proba)

    def can_afford(self, n_samples: int) -> bool:
        return self.fitted is not None and n_samples <= self.learner.most_rows(self.fitted)

    def summary(self) -> dict[str, Any]:
        """See `AutoSVC.members_`."""
        settings = self.learner.settings() | ({} if self.fitted is None else self.fitted.settings)
        outcome = {name: getattr(self, name) for name in _OUTCOME}
        return dict.fromkeys(SUMMARY_KEYS) | {"name": self.learner.name} | settings | outcome


def fits_of(entries: list[Entry]) -> list[Fitted]:
    """Those that may still be kept."""
    return [own.fitted for own in entries if own.fitted is not None and not own.status]


def fit_each(entries: list[Entry], task: Task) -> None:
    """Those that may still be kept. One that does not finish is out."""
    entries = [entry for entry in entries if not entry.status]
    bagged = {own: own.learner for own in entries if isinstance(own.learner, BaggedLearner)}
    results: dict[Entry, Fitted | UnfinishedError] = {}
    for entry in (own for own in entries if own not in bagged):
        try:
            task.check_time()
            n_rows = len(task.problem.data)
            with progress.task(f"Fitting the {entry.learner.name} member on {n_rows:,} rows"):
                results[entry] = entry.learner.fit(task, entry.fitted)
        except UnfinishedError as error:
            results[entry] = error
    if bagged:
        results |= zip(bagged, fit_together(list(bagged.values()), task), strict=True)
    for entry, result in results.items():
        if isinstance(result, UnfinishedError):
            entry.status = str(result)
        else:
            entry.fitted, entry.task = result, task
