"""How much of each stage of a fit only one thread can do, and so what more cores would give.

The fit cuts its work as for 16 cores, but one thread does all the tasks, and times each.
"""

import heapq
import time
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from benchmarks import contenders
from benchmarks.data import load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import isolated, medians_in_turns
from benchmarks.shapes import SHAPES
from suresvm import SVC
from suresvm.parallel.threads import Workers
from suresvm.solver.cpu.solver import CpuSolver
from suresvm.training import fit
from suresvm.training.data import TrainingSet

CORES = 16
STAGES = {
    "duplicates": (TrainingSet, "of"),
    "layout": (CpuSolver, "__init__"),
    "training": (CpuSolver, "solve"),
    "spans": (CpuSolver, "spans"),
    "margins": (CpuSolver, "margins"),
    "calibration": (fit, "calibrate"),
    "the rest": (SVC, "fit"),
}


class Clock:
    """Seconds by stage: in all, of those the serial ones, and all on `CORES` cores."""

    def __init__(self) -> None:
        self.total, self.serial, self.on_cores = Counter(), Counter(), Counter()
        self._stage, self._since, self._is_shared = "the rest", time.perf_counter(), False

    def _lap(self) -> float:
        before, self._since = self._since, time.perf_counter()
        self.total[self._stage] += self._since - before
        return self._since - before

    def _serial_lap(self) -> None:
        spent = self._lap()
        self.serial[self._stage] += spent
        self.on_cores[self._stage] += spent

    def timed(self, stage: str, function):
        def run_stage(*arguments, **keywords):
            self._serial_lap()
            outer, self._stage = self._stage, stage
            result = function(*arguments, **keywords)
            self._serial_lap()
            self._stage = outer
            return result

        return run_stage

    def map(self, workers: Workers, function, items, at_once=None, long=False) -> list:
        items = list(items)
        lanes = [0.0] * min(workers.count, len(items), at_once or CORES)
        if len(lanes) < 2 or self._is_shared:
            return [function(item) for item in items]
        self._serial_lap()
        self._is_shared, results = True, []
        for item in items:  # each goes to the core that is free first
            results.append(function(item))
            heapq.heapreplace(lanes, lanes[0] + self._lap())
        self.on_cores[self._stage] += max(lanes)
        self._is_shared = False
        return results


def run(options: Namespace) -> None:
    names = options.sets or ("optdigits", "letter", "mnist")
    loads = {name: partial(load_task, options.data, name) for name in names}
    loads["two classes"] = SHAPES["two classes, 10,000 rows"]
    for name, load in loads.items():
        clock, one, both = isolated(_measure, load)
        whole = clock.total.total()
        header(name, "stage", "share of the fit", "serial, as a share of the fit")
        for stage in STAGES:
            row(stage, f"{clock.total[stage] / whole:.1%}", f"{clock.serial[stage] / whole:.1%}")
        row("sum", "", f"{clock.serial.total() / whole:.1%}")
        print(f"\nOne thread takes {one:.3g} s, and all cores are {times(one / both)} as fast.")
        print(f"Estimate for {CORES} cores: {times(whole / clock.on_cores.total())}.")


def _measure(load) -> tuple[Clock, float, float]:
    task = load()

    def train(n_jobs: int) -> None:
        contenders.ours(task, n_jobs=n_jobs)[0].fit(task.X, task.y)

    train(-1)  # compiles
    one, both = medians_in_turns(partial(train, 1), partial(train, -1), patience=15)
    clock = Clock()
    with ExitStack() as patches:
        patches.enter_context(patch.object(Workers, "map", lambda *a, **k: clock.map(*a, **k)))
        for stage, (owner, name) in STAGES.items():
            timed = clock.timed(stage, getattr(owner, name))
            patches.enter_context(patch.object(owner, name, timed))
        train(CORES)
    return clock, one, both
