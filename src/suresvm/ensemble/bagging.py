"""Learners whose model is the mean of their folds' models (cross-validation bagging).

All that such a learner chooses is chosen within a fold, so its held-out values are honest. They
are a little gloomy even, since they are of one fold's model. No fit on all rows is needed.
"""

import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.ensemble.base import Fitted, Learner, Task, UnfinishedError
from suresvm.parallel.tasks import Allowance, Function, run_each
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.solution import Outcome
from suresvm.training.folds import DEFAULT_FOLDS, make_splits

_SHARE_FOR_FOLDS = 0.85  # of the time left; the rest is for joining and weighing them


@dataclass(frozen=True, eq=False)
class Folds:
    """By sample. They keep duplicates and groups together."""

    fold: Integers
    labels: Integers
    weights: Floats
    """An average observation weighs 1."""
    share_held_out: Floats
    seed: int

    @classmethod
    def of(cls, task: Task) -> Self:
        data, seed = task.problem.data, task.problem.seed
        fold, share = np.empty(len(data), np.int64), data.share_held_out.copy()
        for number, (train, test) in enumerate(make_splits(data, DEFAULT_FOLDS, seed)):
            fold[test] = number
            share[test] *= np.isin(data.labels[test], data.labels[train])
        weights = data.held_out(share, task.problem.code).unit_weights
        return cls(fold, data.labels, weights, share, seed or 0)

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def tested_in(self, fold: int) -> Integers:
        return np.flatnonzero(self.fold == fold)

    def weights_without(self, *folds: int) -> Floats:
        """Of a row that recurs by itself, one observation is held out and the others stay."""
        return self.weights * (1 - self.share_held_out * np.isin(self.fold, folds))


class BaggedLearner(Learner):
    """Its time grows linearly with the rows."""

    @abstractmethod
    def pose(self, task: Task, folds: Folds) -> Function:
        """What fits one fold. It holds all that it needs, since it may run on another machine."""

    @abstractmethod
    def join(self, task: Task, posed: Any, by_fold: list[Any]) -> Fitted: ...

    def fit(self, task: Task, trial: Fitted | None) -> Fitted:
        (result,) = fit_together([self], task)
        if isinstance(result, UnfinishedError):
            raise result
        return result


def fit_together(learners: list[BaggedLearner], task: Task) -> list[Fitted | UnfinishedError]:
    """All their folds share the threads, or the cluster, and the time."""
    folds = Folds.of(task)
    posed = [learner.pose(task, folds) for learner in learners]
    title = f"Fitting {' and '.join(own.name for own in learners)} on {len(folds.fold):,} rows"
    seconds = _SHARE_FOR_FOLDS * (task.deadline - time.monotonic())
    results = run_each(list(map(_Guarded, posed)), folds.count, title, seconds, task.workers)
    return [
        next((own for own in by_fold if isinstance(own, UnfinishedError)), None)
        or learner.join(task, function, by_fold)
        for learner, function, by_fold in zip(learners, posed, results, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class _Guarded:
    """One learner's failure must not end the others."""

    function: Function

    def __call__(self, fold: int, allowance: Allowance) -> Any:
        try:
            if allowance.share_used() > 1:
                raise UnfinishedError(Outcome.OUT_OF_TIME.value)
            return self.function(fold, allowance)
        except UnfinishedError as error:
            return error
