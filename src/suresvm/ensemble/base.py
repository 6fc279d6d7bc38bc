"""What every base learner must say about itself, and what it is fitted on."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from suresvm.ensemble.features import Features
from suresvm.model.members import Member
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.solver.solution import Outcome
from suresvm.training.problem import Problem


class UnfinishedError(Exception):
    """The message says why a learner could not be fitted, for users."""


@dataclass(frozen=True, eq=False)
class Task:
    raw: Matrix
    """All the caller's rows, unscaled."""
    problem: Problem
    """Its `data` are the samples to fit, which may be a subsample: `raw[data.rows]`, with
    `data.labels` and `data.importance`. Folds of them, from `make_splits`, keep duplicates and
    groups together. It also has the seed and the deadline."""
    workers: Workers

    def check_time(self) -> None:
        if time.monotonic() > self.problem.settings.stopping.deadline:
            raise UnfinishedError(Outcome.OUT_OF_TIME.value)


@dataclass(frozen=True, eq=False)
class Fitted:
    member: Member
    log_proba: Floats
    """Held out: samples x classes."""
    settings: dict[str, Any]
    """What the fit chose, such as "C", for `AutoSVC.members_`."""


class Learner(ABC):
    """Fits one kind of member. A new class of `Member` also goes in `model.members.BY_NAME`.

    `training.folds.cross_validate` gives held-out values that respect duplicates and groups.
    """

    name: ClassVar[str]
    n_fits: ClassVar[int] = 1
    """About how many fits it takes after a trial on a subsample. It must gain in proportion."""

    def __init__(self, features: Features) -> None:
        self.features = features

    def applies(self) -> bool:
        """Whether it is worth trying on these features."""
        return True

    def settings(self) -> dict[str, Any]:
        """Those that are known before a fit, for `AutoSVC.members_`."""
        return {}

    @abstractmethod
    def fit(self, task: Task, trial: Fitted | None) -> Fitted:
        """It may raise `UnfinishedError`. A `trial` on a subsample can spare it a search."""

    def importances(self, fitted: Fitted, task: Task) -> Floats | None:
        """By raw feature, if it can tell."""
        return None
