"""Coarse to fine over C and gamma."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.cluster import run_tasks
from suresvm.training.held_out import TRUSTED_SPAN, Method
from suresvm.tuning.study import Point, Study, Task, evaluate

# Data of twice this many samples or more are searched coarsely on this many first.
_SUBSAMPLE = 2500
# A smaller gain than this is noise, and no reason to look further.
_WORTHWHILE = 0.99
# The span flatters a large C a little even where it passes its checks, and the best of many noisy
# losses flatters any. So ten times the C must gain this; and more where no folds will check it.
_GAIN_PER_DECADE, _UNCHECKED_GAIN_PER_DECADE = 0.02, 0.1
FIRST_GAMMAS = range(-2, 5, 2)
_MANY_CLASSES = 30
_LAST_WORD = Method("folds", "folds had the last word in the search")


@dataclass(frozen=True)
class Axis:
    """The values that may be tried, ascending, and the positions of the first, coarse ones."""

    values: tuple[float, ...]
    coarse: range
    gain_per_decade: float = 0.0
    suspect_from: float = 0.0
    """Of C: from here on, ten times as much must gain that share of the loss."""

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        distinct = tuple(sorted(set(values)))
        return cls(distinct, range(len(distinct)))

    @classmethod
    def for_cost(cls) -> Self:
        """1, 10, 100 and 1000 first; from 0.001 to 100,000 if need be."""
        values = tuple(m * 10.0**k for k in range(-3, 6) for m in (1, 3))[:-1]
        return cls(values, range(6, 13, 2), _GAIN_PER_DECADE)

    @classmethod
    def for_cost_in_a_pool(cls) -> Self:
        """By factors of four. A tiny C makes a poor partner, however well it scores alone."""
        values = tuple(2.0**k for k in range(-3, 16, 2))
        return cls(values, range(1, 5), _UNCHECKED_GAIN_PER_DECADE, suspect_from=32)

    @classmethod
    def for_gamma(cls, typical: float, first: range = FIRST_GAMMAS) -> Self:
        """The typical value times powers of two. Those in `first` are the coarse ones."""
        values = tuple(typical * 2.0**k for k in range(-16, 17))
        return cls(values, range(16 + first.start, 16 + first.stop, first.step))

    @classmethod
    def for_gamma_in_a_pool(cls, typical: float, n_classes: int, first: range) -> Self:
        """Too narrow a kernel makes every row a support vector of every machine. With many
        classes such a point would take longer than all the others, so gamma creeps up."""
        return cls.for_gamma(typical, first if n_classes <= _MANY_CLASSES else range(-2, 1))

    @property
    def is_given(self) -> bool:
        return len(self.coarse) == len(self.values)

    @property
    def coarse_values(self) -> list[float]:
        return [self.values[k] for k in self.coarse]

    def around(self, value: float, reach: int, step: int = 1) -> list[float]:
        at = self.values.index(value)
        positions = range(at - reach * step, at + reach * step + 1, step)
        return [self.values[k] for k in positions if 0 <= k < len(self.values)]


class Search:
    def __init__(
        self, study: Study, costs: Axis, gammas: Axis, local: bool, seconds: float
    ) -> None:
        self.study = study
        self.costs = costs
        self.gammas = gammas
        self.local = local
        """Whether points are judged by their machines' binary losses."""
        self._deadline = time.time() + seconds
        self._points: dict[tuple[int, float, float], Point] = {}
        self._checked: list[Point] = []

    @property
    def points(self) -> list[Point]:
        return [self._points[key] for key in sorted(self._points)] + self._checked

    def run(self, checks_cost: bool = True) -> Point | None:
        """The best point, if any could be evaluated."""
        study = self.study
        is_grid = self.costs.is_given and self.gammas.is_given
        coarse = study
        if not is_grid and len(study.data) >= 2 * _SUBSAMPLE:
            coarse = study.subsample(_SUBSAMPLE)
        self._evaluate(coarse, self.costs.coarse_values, self.gammas.coarse_values)
        if not is_grid:
            self._climb(coarse, self.costs.coarse.step, self.gammas.coarse.step)  # past an edge
            self._climb(study, 1, 1)
            if checks_cost:
                self._check_cost()
        return self.best()

    def across_gammas(self, centre: Point) -> list[Point]:
        """The finished points of this C, over a wider range of gammas, ascending."""
        if centre.n_samples == len(self.study.data):
            self._evaluate(self.study, [centre.C], self.gammas.around(centre.gamma, 3))
        alike = [
            p
            for _, p in sorted(self._points.items())
            if (p.n_samples, p.C) == (centre.n_samples, centre.C)
        ]
        return [point for point in alike if point.loss(self.local) < math.inf]

    def standing(self, point: Point) -> tuple[bool, int, float]:
        """Lower is better: finished, then checked by folds, then on more samples, then by loss."""
        loss = point.loss(self.local)
        if point in self._checked:
            return loss == math.inf, -point.n_samples - 1, loss
        if self.study.scheme.name in ("auto", "span"):
            decades = math.log10(max(point.C, self.costs.suspect_from))
            loss *= (1 + self.costs.gain_per_decade) ** decades
        return loss == math.inf, -point.n_samples, loss

    def best(self) -> Point | None:
        """A tie goes to the smaller C, then the smaller gamma."""
        best = min(self.points, key=self.standing)
        return best if best.loss(self.local) < math.inf else None

    def _check_cost(self) -> None:
        """The span errs by a few per cent with the share of bounded vectors, which is as much as
        neighbouring values of C differ. So folds have the last word on C."""
        best, study = self.best(), self.study
        if best is None or best.method != TRUSTED_SPAN or self.costs.is_given:
            return
        by_folds = replace(study, scheme=replace(study.scheme, name="folds"))
        task = Task(best.gamma, self.costs.around(best.C, 2), self._deadline)
        with progress.task("Checking C by folds"):
            (points,) = run_tasks(evaluate, by_folds, [task])
        if points[len(points) // 2].loss(self.local) < math.inf:
            self._checked = [replace(point, method=_LAST_WORD) for point in points]

    def _climb(self, study: Study, cost_step: int, gamma_step: int) -> None:
        """Surround the best point, and move on for as long as that pays."""
        while (centre := self.best()) is not None:
            costs = self.costs.around(centre.C, 1, cost_step)
            self._evaluate(study, costs, self.gammas.around(centre.gamma, 1, gamma_step))
            before = self.standing(self._points[len(study.data), centre.C, centre.gamma])[-1]
            best = self.best()
            if best is None or best is centre or self.standing(best)[-1] >= _WORTHWHILE * before:
                return

    def _evaluate(self, study: Study, costs: Sequence[float], gammas: Sequence[float]) -> None:
        size, tasks = len(study.data), []
        # The middle first: it is the best guess if time runs out.
        for k in np.argsort(np.abs(np.arange(len(gammas)) - (len(gammas) - 1) / 2), kind="stable"):
            if new := [C for C in costs if (size, C, gammas[k]) not in self._points]:
                tasks.append(Task(gammas[k], new, self._deadline))
        if tasks:
            with progress.task(f"Tuning on {size:,} rows", len(tasks)) as advance:
                for points in run_tasks(evaluate, study, tasks):
                    self._points.update({(size, point.C, point.gamma): point for point in points})
                    advance(1)
