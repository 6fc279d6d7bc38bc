"""One task of a search: one gamma, and a rising path of values of C."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, Self

import numpy as np

from suresvm.arrays import Floats, Integers, is_sparse
from suresvm.kernels.basis import Basis
from suresvm.kernels.distances import Distances, GaussianOfDistances
from suresvm.kernels.kernel import Kernel, KernelOverflowError
from suresvm.runtime.memory import Budget
from suresvm.runtime.threads import Workers
from suresvm.solver.duals import Duals
from suresvm.solver.rounds import Outcome
from suresvm.solver.span import SingularSpanError
from suresvm.training.data import TrainingSet
from suresvm.training.folds import DEFAULT_FOLDS, Split, fold_margins, make_splits
from suresvm.training.held_out import TRUSTED_SPAN, Method, aligned, omitted, pessimistic_margins
from suresvm.training.span_margins import SpanDeclinedError, span_margins
from suresvm.training.trainer import SMALL_TRAINING_SET, Settings, Trainer
from suresvm.tuning.criteria import Criterion

_FEWEST_A_CLASS = 30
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


@dataclass(frozen=True)
class Task:
    gamma: float
    costs: Sequence[float]
    deadline: float
    """By the wall clock, which machines share."""


@dataclass(frozen=True, eq=False)
class Study:
    """All that the tasks have in common."""

    data: TrainingSet
    kernel: Kernel
    code: Integers
    settings: Settings
    source: Literal["auto", "span", "bound"] | Sequence[Split]
    criterion: Criterion
    needs_overall: bool
    needs_by_machine: bool
    cache_size: float | None
    n_jobs: int | None
    seed: int | None
    aligns_folds: bool = False
    """Whether folds are `aligned`, as they will be for calibration, or judged as they are."""
    _distances: list[Distances] = field(default_factory=list, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_distances": []}

    def subsample(self, size: int) -> Self:
        """Each class's first samples, which are as good as random."""
        sizes = np.diff(self.data.class_starts)
        wanted = np.maximum(sizes * size // len(self.data), _FEWEST_A_CLASS)
        rank = np.arange(len(self.data)) - self.data.class_starts[self.data.labels]
        kept = rank < wanted[self.data.labels]
        source = self.source
        if not isinstance(source, str):
            renumbered = kept.cumsum() - 1
            source = [(renumbered[a[kept[a]]], renumbered[b[kept[b]]]) for a, b in source]
        return replace(self, data=self.data.select(kept), source=source)

    def trainer(self, task: Task, workers: Workers) -> Trainer:
        kernel, budget = replace(self.kernel, gamma=task.gamma), Budget.of(self.cache_size)
        basis: Basis | None = None
        data, size = self.data, 4 * len(self.data) ** 2
        costly = kernel.name == "rbf" and not is_sparse(data.source) and data.source.shape[1] > 50
        if (
            costly
            and len(data) > SMALL_TRAINING_SET
            and (self._distances or 2 * size < budget.rows)
        ):
            if not self._distances:
                self._distances.append(Distances(data.source, data.rows, workers))
            basis = GaussianOfDistances(kernel, self._distances[0])
            budget = replace(budget, rows=max(budget.rows - size, 0))
        deadline = time.monotonic() + task.deadline - time.time()
        stopping = replace(self.settings.stopping, deadline=deadline)
        settings = replace(self.settings, budget=budget, stopping=stopping)
        return Trainer(data, kernel, self.code, settings, workers, basis)


def evaluate(study: Study, task: Task) -> list[Point]:
    """Once a point fails, those of larger C are not tried: they are only harder."""
    points: list[Point] = []
    status = Outcome.OUT_OF_TIME.value
    with Workers(study.n_jobs) as workers:
        try:
            path = (
                _Path(study, study.trainer(task, workers)) if time.time() < task.deadline else None
            )
            for C in task.costs:
                if path is None or time.time() > task.deadline:
                    break
                point = path.advance(C)
                if failures := path.trainer.outcomes - {Outcome.CONVERGED}:
                    status = min(outcome.value for outcome in failures)
                    break
                points.append(point)
        except KernelOverflowError:
            status = "overflowed"
        except SingularSpanError:
            status = "indefinite kernel"
    left = task.costs[len(points) :]
    return points + [Point(C, task.gamma, len(study.data), status) for C in left]


class _Path:
    """Each solution starts from the one for the last C."""

    def __init__(self, study: Study, trainer: Trainer) -> None:
        self.study, self.trainer = study, trainer
        self._solutions: dict[int | None, Duals] = {}
        self._last: Point | None = None

    def advance(self, C: float) -> Point:
        # With no coefficient at its bound, a larger C changes nothing.
        if self._last and not any(duals.any_at_bound() for duals in self._solutions.values()):
            return replace(self._last, C=C, seconds=0.0)
        began, study, workers = time.perf_counter(), self.study, self.trainer.workers
        method, samples, margins = self._margins(C)
        ends = np.cumsum([len(some) for some in samples]).tolist()
        parts = [slice(end - len(some), end) for end, some in zip(ends, samples, strict=True)]
        held_out = study.data.held_out(margins, study.code, np.concatenate(samples))
        point = Point(C, self.trainer.kernel.gamma, len(study.data), method=method)
        if study.needs_overall:
            pooled = [slice(None)] if isinstance(study.source, str) else parts
            point = replace(point, by_split=study.criterion.overall(held_out, pooled, workers))
        if study.needs_by_machine:
            point = replace(point, by_machine=study.criterion.by_machine(held_out, workers))
        self._last = replace(point, seconds=time.perf_counter() - began)
        return self._last

    def _margins(self, C: float) -> tuple[Method, list[Integers], Floats]:
        """The method, the samples tested in each split, and their margins in that order."""
        trainer, source = self.trainer, self.study.source
        full = cache(lambda: self._solve(C, None, None))  # folds may not need it
        if not isinstance(source, str):
            return Method("folds"), *self._by_folds(C, source, full)
        everything, duals = [np.arange(len(trainer.data))], full()
        if source == "bound":
            return Method("bound"), everything, pessimistic_margins(trainer, duals)
        if source == "span":
            return Method("span"), everything, span_margins(trainer, duals, insist=True)
        try:
            margins = span_margins(trainer, duals)
        except SpanDeclinedError as declined:
            splits = make_splits(trainer.data, DEFAULT_FOLDS, self.study.seed)
            return Method("folds", str(declined)), *self._by_folds(C, splits, full)
        self._solutions = {None: duals}
        return TRUSTED_SPAN, everything, margins

    def _by_folds(
        self, C: float, splits: Sequence[Split], full: Callable[[], Duals]
    ) -> tuple[list[Integers], Floats]:
        trainer = self.trainer

        def seen(samples: Integers) -> Floats:
            return trainer.margins(full(), samples)

        tested, margins = [], []
        for number, (train, test) in enumerate(splits):
            if len(test) == 0:
                continue
            fold = self._solve(C, number, train)
            unseen = trainer.margins(fold, test)
            if self.study.aligns_folds:
                unseen = aligned(unseen, fold, full())
            margins.append(fold_margins(trainer.data, train, test, unseen, seen))
            tested.append(test)
        return tested, np.concatenate(margins)

    def _solve(self, C: float, fold: int | None, train: Integers | None) -> Duals:
        left_out = None if train is None else omitted(self.trainer, train)
        self._solutions[fold] = self.trainer.solve(C, left_out, self._solutions.get(fold))
        return self._solutions[fold]
