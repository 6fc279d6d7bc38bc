"""Learners whose model is the mean of their folds' models (cross-validation bagging).

All that such a learner chooses is chosen within a fold, so its held-out values are honest. They
are a little pessimistic, since they are of one fold's model. No fit on all rows is needed.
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
from suresvm.training.data import TrainingSet
from suresvm.training.folds import DEFAULT_FOLDS, make_splits

_SHARE_FOR_FOLDS = 0.85  # of the time left; the rest is for joining and weighing them


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows to fit, each in one fold. Duplicates and groups share theirs.

    The first rows are the samples. The observations of a sample that recurs by itself fall into
    folds at random, as new rows would, so it has a further row for each other fold that gets some.
    """

    samples: Integers
    fold: Integers
    labels: Integers
    weights: Floats
    """An average observation weighs 1."""
    seed: int

    @classmethod
    def of(cls, task: Task) -> Self:
        data, seed = task.problem.data, task.problem.seed
        fold, everyone = _fold_of_samples(data, seed), np.arange(len(data))
        n_folds, copies = fold.max() + 1, data.copies.round().clip(max=2**53).astype(np.int64)
        random = np.random.default_rng(seed or 0)
        counts = random.multinomial(copies - 1, np.full(n_folds, 1 / n_folds))
        counts[everyone, fold] += 1
        samples, others = np.nonzero(counts * (np.arange(n_folds) != fold[:, None]))
        samples, fold = np.append(everyone, samples), np.append(fold, others)
        weights = data.held_out(data.weights, task.problem.code).unit_weights / copies
        weights = weights[samples] * counts[samples, fold]
        return cls(samples, fold, data.labels[samples], weights, seed or 0)

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def tested_in(self, fold: int) -> Integers:
        return np.flatnonzero(self.fold == fold)

    def weights_without(self, *folds: int) -> Floats:
        """A class stays if none of it would be left, which would say nothing of the model."""
        is_kept = ~np.isin(self.fold, folds)
        is_left = np.bincount(self.labels, is_kept) > 0
        return self.weights * (is_kept | ~is_left[self.labels])

    def gathered(self, by_fold: list[Floats]) -> Floats:
        """By sample, from values for the rows tested in each fold."""
        values = np.empty((len(self.fold), self.n_classes))
        values[np.argsort(self.fold, kind="stable")] = np.concatenate(by_fold)
        return values[: self.samples.max() + 1]


def _fold_of_samples(data: TrainingSet, seed: int | None) -> Integers:
    fold = np.empty(len(data), np.int64)
    for number, (_, test) in enumerate(make_splits(data, DEFAULT_FOLDS, seed)):
        fold[test] = number
    if data.groups is not None:
        return fold
    # Where copies are held out together, so is the same row under another label. Left in alone, it
    # would teach that a known row has the other label.
    has_copies = np.isin(data.records, data.records[data.weights > data.copies])
    _, first, record = np.unique(data.records, return_index=True, return_inverse=True)
    fold = np.where(has_copies, fold[first[record]], fold)[data.representatives]
    return np.unique(fold, return_inverse=True)[1]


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
    folds, n_rows = Folds.of(task), len(task.problem.data)
    posed = [learner.pose(task, folds) for learner in learners]
    title = f"Fitting {' and '.join(own.name for own in learners)} on {n_rows:,} rows"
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
