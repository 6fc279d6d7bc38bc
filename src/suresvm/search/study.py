"""One task of a search: one gamma, and a rising path of values of C."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from suresvm.kernels.base import Kernel, KernelOverflowError
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.runtime.lazy import cached_property
from suresvm.search.criteria import Criterion
from suresvm.solver.interface import Settings, SingularSpanError
from suresvm.solver.solution import Outcome, Solution
from suresvm.training.data import TrainingSet
from suresvm.training.folds import Fold, Piece, Split
from suresvm.training.held_out import TRUSTED_SPAN, Method, Scheme, held_out_pieces
from suresvm.training.trainer import Solutions, Trainer

_NOT_JUDGED = Method("", "")


@dataclass(frozen=True, eq=False)
class Point:
    C: float
    gamma: float
    n_samples: int
    status: str = "converged"
    method: Method = _NOT_JUDGED
    seconds: float = 0.0
    by_split: Floats = field(default_factory=lambda: np.array([np.nan]))
    by_machine: Floats = field(default_factory=lambda: np.array([np.nan]))

    def loss(self, local: bool) -> float:
        """Infinite if the point failed."""
        mean = float((self.by_machine if local else self.by_split).mean())
        return math.inf if math.isnan(mean) else mean

    def scaled(self, factor: float) -> Self:
        return replace(self, by_split=self.by_split * factor, by_machine=self.by_machine * factor)


@dataclass(frozen=True)
class Task:
    gamma: float
    c_values: Sequence[float]
    deadline: float
    """By the wall clock, which machines share."""


@dataclass(frozen=True, eq=False)
class Study:
    """All that the tasks have in common."""

    data: TrainingSet
    kernel: Kernel
    code: Integers
    settings: Settings
    scheme: Scheme
    criterion: Criterion
    needs_overall: bool
    needs_by_machine: bool
    cache_size: float | None
    shared: dict[str, object] = field(default_factory=dict, init=False)
    """See `Setup.shared`."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "shared": {}}  # faster to compute again than to send

    def subsample(self, size: int) -> Self:
        kept = self.data.subsample(size)
        scheme = self.scheme
        if scheme.splits is not None:
            renumbered = kept.cumsum() - 1
            splits = [
                (renumbered[train[kept[train]]], renumbered[test[kept[test]]])
                for train, test in scheme.splits
            ]
            scheme = replace(scheme, splits=splits)
        return replace(self, data=self.data.select(kept), scheme=scheme)

    def by_folds(self, splits: Sequence[Split]) -> Self:
        """Judged on these folds, whatever its scheme."""
        other = replace(self, scheme=replace(self.scheme, name="folds", splits=splits))
        other.shared.update(self.shared)
        return other

    def trainer(self, task: Task, workers: Workers) -> Trainer:
        """With the memory and the clock of the machine that runs the task."""
        settings = self.settings.until(time.monotonic() + task.deadline - time.time())
        settings = replace(settings, budget=Budget.of(self.cache_size))
        kernel = replace(self.kernel, gamma=task.gamma)
        return Trainer(self.data, kernel, self.code, settings, workers, self.shared)


def evaluate(study: Study, task: Task) -> list[Point]:
    """Once a point fails, those of larger C are not tried: they are only harder."""
    points: list[Point] = []
    with Workers(study.settings.n_jobs) as workers:
        try:
            status = _walk(study, task, workers, points).value
        except KernelOverflowError:
            status = "overflowed"
        except SingularSpanError:
            status = "indefinite kernel"
    left = task.c_values[len(points) :]
    return points + [Point(C, task.gamma, len(study.data), status) for C in left]


def _walk(study: Study, task: Task, workers: Workers, points: list[Point]) -> Outcome:
    """Add to `points` until one fails, and say how."""
    if time.time() >= task.deadline:
        return Outcome.OUT_OF_TIME
    path = _Path(study, study.trainer(task, workers), workers)
    for C in task.c_values:
        if time.time() > task.deadline:
            return Outcome.OUT_OF_TIME
        point = path.advance(C)
        if failures := path.trainer.outcomes - {Outcome.CONVERGED}:
            return min(failures, key=lambda outcome: outcome.value)
        points.append(point)
    return Outcome.CONVERGED


class _WarmSolutions(Solutions):
    """Each starts from the one in `latest`, and takes its place: by fold, or None for the full."""

    def __init__(self, trainer: Trainer, C: float, latest: dict[int | None, Solution]) -> None:
        super().__init__(trainer, C)
        self._latest = latest

    @cached_property
    def full(self) -> Solution:
        return self._solve(None, None)

    def of_fold(self, fold: Fold) -> Solution:
        return self._solve(fold.number, fold.omitted(len(self.trainer.data)))

    def _solve(self, key: int | None, omitted: Mask | None) -> Solution:
        self._latest[key] = self.trainer.solve(self.C, omitted, self._latest.get(key))
        return self._latest[key]


class _Path:
    """The points of one gamma, by rising C."""

    def __init__(self, study: Study, trainer: Trainer, workers: Workers) -> None:
        self.study = study
        self.trainer = trainer
        self.workers = workers
        self._latest: dict[int | None, Solution] = {}
        self._last: Point | None = None

    def advance(self, C: float) -> Point:
        # With no coefficient at its bound, a larger C changes nothing.
        if self._last and all(own.vectors.is_free.all() for own in self._latest.values()):
            return replace(self._last, C=C, seconds=0.0)
        began = time.perf_counter()
        solutions = _WarmSolutions(self.trainer, C, self._latest)
        method, pieces = held_out_pieces(solutions, self.study.scheme)
        point = self._judged(C, method, list(pieces))
        if method == TRUSTED_SPAN:  # so an earlier point's folds have no say any more
            self._latest = {None: solutions.full}
        self._last = replace(point, seconds=time.perf_counter() - began)
        return self._last

    def _judged(self, C: float, method: Method, pieces: list[Piece]) -> Point:
        study = self.study
        samples, margins = pieces[0]
        if method.name == "folds":
            samples = np.concatenate([tested for tested, _ in pieces])
            margins = np.concatenate([values for _, values in pieces])
        held_out = study.data.held_out(margins, study.code, samples)
        # Folds that stand in for the span give one score together, as the span does.
        parts = [slice(None)]
        if study.scheme.name == "folds":
            cuts = np.cumsum([0, *(len(tested) for tested, _ in pieces)])
            parts = [slice(start, stop) for start, stop in pairwise(cuts.tolist())]

        point = Point(C, self.trainer.kernel.gamma, len(study.data), method=method)
        if study.needs_overall:
            point = replace(point, by_split=study.criterion.overall(held_out, parts, self.workers))
        if study.needs_by_machine:
            point = replace(point, by_machine=study.criterion.by_machine(held_out, self.workers))
        return point
