"""Coarse to fine over C and gamma."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.cluster import run_tasks
from suresvm.training.folds import DEFAULT_FOLDS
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
SOME_FOLDS = Method("folds", "some of the folds had the last word in the search")
# To tell values of C apart, folds need so many rows. And since a loss is mostly that of a few bad
# rows, their losses must sum to this.
_ENOUGH_ROWS, _ENOUGH_LOSS = 2000, 150
# Beyond a gamma that is this much worse than the one before it, a subsample is not searched.
_CLEARLY_WORSE = 1.1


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
        is_large = not is_grid and len(study.data) >= 2 * _SUBSAMPLE
        coarse = study.subsample(_SUBSAMPLE) if is_large else study
        has_last_word = checks_cost and not self.costs.is_given
        goes_by_lines = is_large and has_last_word and study.scheme.name == "auto"
        if goes_by_lines and not self.gammas.is_given:
            self._evaluate_outwards(coarse)
        else:
            self._evaluate(coarse, self.costs.coarse_values, self.gammas.coarse_values)
        if is_grid:
            return self.best()
        self._climb(coarse, self.costs.coarse.step, self.gammas.coarse.step)  # past an edge
        if goes_by_lines:
            self._follow_gamma()
            self._follow_cost()
        else:
            self._climb(study, 1, 1)
            if has_last_word:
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
        best = self.best()
        if best is not None and best.method == TRUSTED_SPAN:
            by_folds = self.study.by_folds(DEFAULT_FOLDS)
            self._check(by_folds, best, self.costs.around(best.C, 2), _LAST_WORD)

    def _check(self, by_folds: Study, centre: Point, costs: list[float], method: Method) -> None:
        """Judge more values of C at the centre's gamma. None counts if the centre's own fails."""
        with progress.task("Checking C by folds"):
            (points,) = run_tasks(evaluate, by_folds, [Task(centre.gamma, costs, self._deadline)])
        if all(p.loss(self.local) < math.inf for p in points if p.C == centre.C):
            self._checked += [replace(point, method=method) for point in points]

    def _evaluate_outwards(self, study: Study) -> None:
        """The coarse points, but not an outer gamma towards which the loss already rises."""
        costs, (lowest, *middle, highest) = self.costs.coarse_values, self.gammas.coarse_values
        self._evaluate(study, costs, middle)
        low, high = (
            min(self._points[len(study.data), C, gamma].loss(self.local) for C in costs)
            for gamma in (middle[0], middle[-1])
        )
        outer = [lowest] if low <= _CLEARLY_WORSE * high else []
        outer += [highest] if high <= _CLEARLY_WORSE * low else []
        self._evaluate(study, costs, outer)

    def _follow_gamma(self) -> None:
        """On all rows, at the subsample's C: move on while the next gamma promises a gain."""
        size = len(self.study.data)
        while (centre := self.best()) is not None:
            gammas = self.gammas.around(centre.gamma, 1)
            self._evaluate(self.study, [centre.C], gammas)
            losses = [self._points[size, centre.C, gamma].loss(self.local) for gamma in gammas]
            if len(losses) < 3 or self.best() is centre:
                return
            worst, middle, least = sorted(losses, reverse=True)
            # By the parabola through the three. One step too far costs more than all before it.
            promised = worst - 3 * middle + 3 * least
            if middle != losses[1] or not promised < _WORTHWHILE * least:
                return

    def _follow_cost(self) -> None:
        """At the best gamma, by as few folds as can tell: move on while C gains at an edge."""
        centre, size = self.best(), len(self.study.data)
        if centre is None or centre.n_samples < size:
            return
        n_rows = max(_ENOUGH_ROWS, _ENOUGH_LOSS / max(centre.loss(self.local), 1 / size))
        by_folds = self.study.by_folds(math.ceil(DEFAULT_FOLDS * n_rows / size))
        # The smallest C would take the longest, and more rows seldom want it.
        costs = [C for C in self.costs.around(centre.C, 2) if centre.C < 4 * C]
        self._check(by_folds, centre, costs, SOME_FOLDS)
        while len(self._checked) > 1:
            checked = sorted(self._checked, key=lambda point: point.C)
            best, second = sorted(checked, key=self.standing)[:2]
            beyond = [
                C for C in self.costs.around(best.C, 2) if not checked[0].C <= C <= checked[-1].C
            ]
            is_at_edge = best in (checked[0], checked[-1])
            has_gained = best.loss(self.local) < _WORTHWHILE * second.loss(self.local)
            if not (beyond and is_at_edge and has_gained):
                break
            self._check(by_folds, best, beyond, SOME_FOLDS)
        # Those rows may be easier than the rest. They tell only how much better one C is.
        at_centre = [point.loss(self.local) for point in self._checked if point.C == centre.C]
        if at_centre and at_centre[0] > 0 and centre.loss(self.local) > 0:
            factor = centre.loss(self.local) / at_centre[0]
            self._checked = [point.scaled(factor) for point in self._checked]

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
