"""Ensemble selection: fit the learners, and keep those that lower the loss enough."""

from dataclasses import dataclass, replace
from typing import Any

from suresvm.ensemble.base import Fitted, Learner, Task, UnfinishedError
from suresvm.ensemble.weights import Weighted, eliminate_backwards, log_loss, select_by_weight
from suresvm.runtime import progress

_SUBSAMPLE = 1000
# On large data, the share of the loss that a member must save for each fit still to be made.
_LEAST_GAIN = 0.01


@dataclass(eq=False)
class Entry:
    """A learner, and what has become of it."""

    learner: Learner
    fitted: Fitted | None = None
    """Its latest fit, which may be on a subsample."""
    log_loss: float | None = None
    """Held out, on all samples."""
    weight: float = 0.0
    status: str = ""
    """Empty for as long as it may be kept."""

    def summary(self) -> dict[str, Any]:
        """See `AutoSVC.members_`."""
        unknown = dict.fromkeys(("kernel", "scaling", "balanced", "C", "gamma", "cv"))
        settings = self.learner.settings() | ({} if self.fitted is None else self.fitted.settings)
        outcome = {"log_loss": self.log_loss, "weight": self.weight, "status": self.status}
        return {"name": self.learner.name} | unknown | settings | outcome


def select(plain: Entry, others: list[Entry], task: Task) -> Weighted:
    """`plain` is fitted already. Each entry gets its status."""
    assert plain.fitted is not None
    is_large = plain.learner.features.is_large
    if is_large:
        _try_on_subsample(plain, others, task)
    members = [plain.fitted, *_fit_each(others, task)]
    if is_large:
        kept = eliminate_backwards(members, dict.fromkeys(members, _LEAST_GAIN), task.problem)
    else:
        kept = select_by_weight(members, task.problem)

    weights = dict(zip(kept.members, kept.weights.tolist(), strict=True))
    for entry in (plain, *others):
        if entry.fitted is not None and not entry.status:
            entry.log_loss = log_loss(entry.fitted.log_proba, task.problem.data)
            entry.weight = weights.get(entry.fitted, 0.0)
            entry.status = "kept" if entry.fitted in weights else "adds too little"
    return kept


def _try_on_subsample(plain: Entry, others: list[Entry], task: Task) -> None:
    data = task.problem.data
    task = replace(
        task, problem=replace(task.problem, data=data.select(data.subsample(_SUBSAMPLE)))
    )
    with progress.task(f"Trying other members on {len(task.problem.data):,} rows"):
        members = _fit_each(others, task)
        if not members:
            return
        try:
            baseline = plain.learner.fit(task, plain.fitted)
        except UnfinishedError:
            return
    gains = {own.fitted: _LEAST_GAIN * own.learner.n_fits for own in others if own.fitted}
    kept = eliminate_backwards([baseline, *members], gains, task.problem)
    for entry in others:
        if not entry.status and entry.fitted not in kept.members:
            entry.status = "adds too little on a subsample"


def _fit_each(entries: list[Entry], task: Task) -> list[Fitted]:
    """Those that may still be kept. One that does not finish is out."""
    finished = []
    for entry in (entry for entry in entries if not entry.status):
        try:
            task.check_time()
            with progress.task(f"Fitting the {entry.learner.name} member"):
                entry.fitted = entry.learner.fit(task, entry.fitted)
        except UnfinishedError as error:
            entry.status = str(error)
        else:
            finished.append(entry.fitted)
    return finished
