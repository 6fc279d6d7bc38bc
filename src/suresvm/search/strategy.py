"""Coarse to fine over C and gamma."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from suresvm.parallel.cluster import run_tasks
from suresvm.runtime import progress
from suresvm.runtime.arrays import effective_size
from suresvm.search.axis import Axis
from suresvm.search.study import Point, Study, Task, evaluate
from suresvm.training.folds import Split
from suresvm.training.held_out import TRUSTED_SPAN, Method

# Data of twice this many samples or more are searched coarsely on this many first.
_SUBSAMPLE = 2500
# A smaller gain than this is noise, and no reason to look further.
_WORTHWHILE = 0.99
_LAST_WORD = Method("folds", "folds had the last word in the search")
SOME_FOLDS = Method("folds", "some of the folds had the last word in the search")
# To tell values of C apart, folds need so many rows, and so many of each class. And since a loss is
# mostly that of a few bad rows, their losses must sum to this.
_ENOUGH_ROWS, _ENOUGH_A_CLASS, _ENOUGH_LOSS = 2000, 50, 150
# Beyond a gamma that is this much worse than the one before it, a subsample is not searched.
_CLEARLY_WORSE = 1.1


class Search:
    def __init__(
        self, study: Study, c_axis: Axis, gamma_axis: Axis, local: bool, seconds: float
    ) -> None:
        self.study = study
        self.c_axis = c_axis
        self.gamma_axis = gamma_axis
        self.local = local
        """Whether points are judged by their machines' binary losses."""
        self._deadline = time.time() + seconds
        self._points: dict[tuple[int, float, float], Point] = {}
        self._checked: list[Point] = []

    @property
    def points(self) -> list[Point]:
        return [self._points[key] for key in sorted(self._points)] + self._checked

    def run(self, checks_c: bool) -> Point | None:
        """The best point, if any could be evaluated."""
        study = self.study
        is_grid = self.c_axis.is_given and self.gamma_axis.is_given
        is_large = not is_grid and len(study.data) >= 2 * _SUBSAMPLE
        coarse = study.subsample(_SUBSAMPLE) if is_large else study
        has_last_word = checks_c and not self.c_axis.is_given
        has_list_of_gammas = self.gamma_axis.is_given and len(self.gamma_axis.values) > 1
        may_shorten = has_last_word and study.scheme.name == "auto" and not has_list_of_gammas
        goes_by_lines = is_large and may_shorten
        if goes_by_lines and not self.gamma_axis.is_given:
            self._evaluate_outwards(coarse)
        else:
            self._evaluate(coarse, self.c_axis.coarse_values, self.gamma_axis.coarse_values)
        if is_grid:
            return self.best()
        self._climb(coarse, self.c_axis.coarse.step, self.gamma_axis.coarse.step)  # past an edge
        if goes_by_lines and (centre := self._follow_gamma()):
            self._follow_c(centre)
        else:
            self._climb(study, 1, 1)
            if has_last_word:
                self._check_c()
        return self.best()

    def across_gammas(self, centre: Point) -> list[Point]:
        """The finished points of this C, over a wider range of gammas, ascending."""
        if centre.n_samples == len(self.study.data):
            self._evaluate(self.study, [centre.C], self.gamma_axis.around(centre.gamma, 3))
        points = [self._points[key] for key in sorted(self._points)]
        alike = [p for p in points if (p.n_samples, p.C) == (centre.n_samples, centre.C)]
        return [point for point in alike if point.loss(self.local) < math.inf]

    def standing(self, point: Point) -> tuple[bool, int, float]:
        """Lower is better: finished, then checked by folds, then on more samples, then by loss."""
        loss = point.loss(self.local)
        if point in self._checked:
            return loss == math.inf, -point.n_samples - 1, loss
        if self.study.scheme.name in ("auto", "span"):
            decades = math.log10(max(point.C, self.c_axis.suspect_from))
            loss *= (1 + self.c_axis.gain_per_decade) ** decades
        return loss == math.inf, -point.n_samples, loss

    def best(self) -> Point | None:
        """A tie goes to the smaller C, then the smaller gamma."""
        best = min(self.points, key=self.standing)
        return best if best.loss(self.local) < math.inf else None

    def _check_c(self) -> None:
        """The span errs by a few per cent with the share of bounded vectors, which is as much as
        neighbouring values of C differ. So folds have the last word on C."""
        best = self.best()
        if best is not None and best.method == TRUSTED_SPAN:
            by_folds = self.study.by_folds(self.study.scheme.splits_of(self.study.data))
            self._check(by_folds, best, self.c_axis.around(best.C, 2), _LAST_WORD)

    def _check(self, by_folds: Study, centre: Point, c_values: list[float], method: Method) -> None:
        """Judge more values of C at the centre's gamma. None counts if the centre's own fails."""
        task = Task(centre.gamma, c_values, self._deadline)
        with progress.task("Checking C by folds"):
            (points,) = run_tasks(evaluate, by_folds, [task])
        if all(p.loss(self.local) < math.inf for p in points if p.C == centre.C):
            self._checked += [replace(point, method=method) for point in points]

    def _evaluate_outwards(self, study: Study) -> None:
        """The coarse points, but not an outer gamma towards which the loss already rises."""
        c_values = self.c_axis.coarse_values
        lowest, *middle, highest = self.gamma_axis.coarse_values
        self._evaluate(study, c_values, middle)
        low, high = (
            min(self._points[len(study.data), C, gamma].loss(self.local) for C in c_values)
            for gamma in (middle[0], middle[-1])
        )
        outer = [lowest] if low <= _CLEARLY_WORSE * high else []
        outer += [highest] if high <= _CLEARLY_WORSE * low else []
        self._evaluate(study, c_values, outer)

    def _follow_gamma(self) -> Point | None:
        """On all rows, at the subsample's C: move on while the next gamma promises a gain.

        Returns the best point, unless that C fails on all rows.
        """
        size = len(self.study.data)
        while (centre := self.best()) is not None:
            gammas = self.gamma_axis.around(centre.gamma, 1)
            self._evaluate(self.study, [centre.C], gammas)
            losses = [self._points[size, centre.C, gamma].loss(self.local) for gamma in gammas]
            if len(losses) < 3 or self.best() is centre:
                break
            worst, middle, least = sorted(losses, reverse=True)
            # By the parabola through the three. One step too far costs more than all before it.
            promised = worst - 3 * middle + 3 * least
            if middle != losses[1] or not promised < _WORTHWHILE * least:
                break
        best = self.best()
        return best if best is not None and best.n_samples == size else None

    def _follow_c(self, centre: Point) -> None:
        """At the centre's gamma, by as few folds as can tell: move on while C gains at an edge."""
        splits = self.study.scheme.splits_of(self.study.data)
        few = self._enough_of(splits, centre.loss(self.local))
        by_folds = self.study.by_folds(few)
        # Where the span was not trusted, the last fit must take folds too.
        may_take_span = len(few) < len(splits) and centre.method == TRUSTED_SPAN
        method = SOME_FOLDS if may_take_span else _LAST_WORD
        # The smallest C would take the longest, and more rows seldom want it.
        c_values = [C for C in self.c_axis.around(centre.C, 2) if centre.C < 4 * C]
        self._check(by_folds, centre, c_values, method)
        while len(self._checked) > 1:
            checked = sorted(self._checked, key=lambda point: point.C)
            best, second = sorted(checked, key=self.standing)[:2]
            beyond = [
                C for C in self.c_axis.around(best.C, 2) if not checked[0].C <= C <= checked[-1].C
            ]
            is_at_edge = best in (checked[0], checked[-1])
            has_gained = best.loss(self.local) < _WORTHWHILE * second.loss(self.local)
            if not (beyond and is_at_edge and has_gained):
                break
            self._check(by_folds, best, beyond, method)
        # Those rows may be easier than the rest. They tell only how much better one C is.
        at_centre = [point.loss(self.local) for point in self._checked if point.C == centre.C]
        if len(few) < len(splits) and at_centre and at_centre[0] > 0:
            factor = centre.loss(self.local) / at_centre[0]
            self._checked = [point.scaled(factor) for point in self._checked]

    def _enough_of(self, splits: Sequence[Split], loss: float) -> Sequence[Split]:
        data = self.study.data
        for count in range(1, len(splits)):
            tested = np.concatenate([test for _, test in splits[:count]])
            n_rows = round(effective_size(data.importance[tested]))
            fewest = np.bincount(data.labels[tested], minlength=data.n_classes).min()
            has_enough_rows = n_rows >= _ENOUGH_ROWS and fewest >= _ENOUGH_A_CLASS
            if has_enough_rows and n_rows * loss >= _ENOUGH_LOSS:
                return splits[:count]
        return splits

    def _climb(self, study: Study, c_step: int, gamma_step: int) -> None:
        """Surround the best point, and move on for as long as that pays."""
        while (centre := self.best()) is not None:
            c_values = self.c_axis.around(centre.C, 1, c_step)
            self._evaluate(study, c_values, self.gamma_axis.around(centre.gamma, 1, gamma_step))
            before = self.standing(self._points[len(study.data), centre.C, centre.gamma])[-1]
            best = self.best()
            if best is None or best is centre or self.standing(best)[-1] >= _WORTHWHILE * before:
                return

    def _evaluate(self, study: Study, c_values: Sequence[float], gammas: Sequence[float]) -> None:
        size, tasks = len(study.data), []
        # The middle first: it is the best guess if time runs out.
        for k in np.argsort(np.abs(np.arange(len(gammas)) - (len(gammas) - 1) / 2), kind="stable"):
            if new := [C for C in c_values if (size, C, gammas[k]) not in self._points]:
                tasks.append(Task(gammas[k], new, self._deadline))
        if tasks:
            with progress.task(f"Tuning on {size:,} rows", len(tasks)) as advance:
                for points in run_tasks(evaluate, study, tasks):
                    self._points.update({(size, point.C, point.gamma): point for point in points})
                    advance(1)
