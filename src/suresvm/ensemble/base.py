"""What every base learner must say about itself, and what it is fitted on."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from suresvm.ensemble.features import Features, Preparation
from suresvm.model.members import KernelMember, Member
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Matrix, is_sparse
from suresvm.solver.solution import Outcome
from suresvm.tables.scaling import scaled_by
from suresvm.training.problem import Problem

TOO_SLOW = "too slow on all rows"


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

    @property
    def deadline(self) -> float:
        """On the clock of `time.monotonic`."""
        return self.problem.settings.stopping.deadline

    def scaled(self, steps: Preparation) -> Matrix:
        """The caller's rows. Of dense ones only the samples are filled in, which may be few."""
        rows = self.problem.data.rows
        if is_sparse(self.raw) or 2 * len(rows) > len(self.raw) or not steps:
            return scaled_by(self.raw, steps)
        samples = scaled_by(self.raw[rows], steps)
        scaled = np.zeros((len(self.raw), samples.shape[1]))
        scaled[rows] = samples
        return scaled

    def on_sample(self, size: int) -> Self:
        data = self.problem.data
        if size >= len(data):
            return self
        return replace(self, problem=replace(self.problem, data=data.sample(size)))

    def until(self, deadline: float) -> Self:
        settings = self.problem.settings.until(deadline)
        return replace(self, problem=replace(self.problem, settings=settings))

    def caching(self, megabytes: float) -> Self:
        """Unless the user has said how much."""
        problem = self.problem
        if problem.options.cache_size is not None:
            return self
        options = replace(problem.options, cache_size=megabytes)
        settings = replace(problem.settings, budget=Budget.of(megabytes), cache_size=megabytes)
        return replace(self, problem=replace(problem, options=options, settings=settings))

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise UnfinishedError(Outcome.OUT_OF_TIME.value)


@dataclass(frozen=True, eq=False)
class Fitted:
    members: tuple[Member, ...]
    """Several share its weight equally."""
    log_proba: Floats
    """Held out: samples x classes."""
    settings: dict[str, Any]
    """What the fit chose, such as "C", for `AutoSVC.members_`."""
    for_novelty: Member | None = None
    """One of weight 0, if its own kernel is blind to features that do not tell the label."""

    @property
    def has_kernel(self) -> bool:
        return isinstance(self.members[0], KernelMember)


class Learner(ABC):
    """Fits one kind of member. A new class of `Member` also goes in `model.members.BY_NAME`.

    `training.folds.cross_validate` gives held-out values that respect duplicates and groups.
    """

    name: ClassVar[str]
    n_fits: ClassVar[int] = 1
    """About how many fits it takes after a trial on a sample. It must gain in proportion."""
    needs_noise: ClassVar[bool] = False
    """Whether it is of no use where an SVM leaves little of the loss."""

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

    def most_rows(self, fitted: Fitted) -> float:
        """How many samples it can afford, judging by this fit on fewer."""
        return math.inf

    def extended(self, fitted: Fitted, sample: Task, whole: Task) -> Fitted:
        """Its fit on a sample, with held-out values for the other rows as well."""
        raise UnfinishedError(TOO_SLOW)

    def importances(self, fitted: Fitted, task: Task) -> Floats | None:
        """By raw feature, if it can tell."""
        return None
