"""One fit on 2 and on 4 worker processes beside the local one, and an estimate for 10 million rows.

Each process has one thread. They all share this machine, so the seconds show no gain beyond its
cores; the processor time shows what is done twice.
"""

import os
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from joblib import parallel_config

from benchmarks.augmented import load_augmented
from benchmarks.data import Task, load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import isolated, warm_up
from suresvm import SVC
from suresvm.solver.cluster import tasks

WORKERS = (2, 4)
LARGE, ESTIMATED = 195_000, 10_000_000
_STEP = 4  # a fit on every fourth row shows how the support vectors grow
CACHE_MB = 5000
"""More than any of these fits uses, so that none computes a value again for lack of room."""
MALLOC = {"MALLOC_TRIM_THRESHOLD_": "64000000", "MALLOC_MMAP_THRESHOLD_": "32000000"}
"""As docs/tasks/large-data.md advises."""


@dataclass(frozen=True)
class Usage:
    """Of one process, during one fit."""

    seconds: float
    """Of the processor."""
    megabytes: float
    """At the peak, above that before the fit."""
    rows_in_task: int
    rows_held: int


class Meter:
    """Watches the process that makes it."""

    def __init__(self, worker=None) -> None:
        self.rows_in_task = self.rows_held = 0
        solver = self._solver = tasks.Subproblem.solver

        def counted_solver(problem, blocks):
            held = (data for data in list(worker.data.values()) if isinstance(data, np.ndarray))
            self.rows_held = max(self.rows_held, sum(len(a) for a in held if a.ndim == 2))
            self.rows_in_task = max(self.rows_in_task, sum(map(len, blocks)))
            return solver(problem, blocks)

        tasks.Subproblem.solver = counted_solver
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
        self._began, self._before = time.process_time(), _megabytes("VmRSS")

    def stop(self) -> Usage:
        tasks.Subproblem.solver = self._solver
        seconds, peak = time.process_time() - self._began, _megabytes("VmHWM") - self._before
        return Usage(seconds, peak, self.rows_in_task, self.rows_held)


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


@dataclass(frozen=True)
class Run:
    seconds: float
    margins: np.ndarray
    """Of the test rows."""
    n_rows: int
    n_vectors: int
    client: Usage
    workers: list[Usage]
    scheduler: list[Usage]

    @property
    def processor_seconds(self) -> float:
        return sum(own.seconds for own in (self.client, *self.workers, *self.scheduler))


def run(options: Namespace) -> None:
    os.environ.update(MALLOC)  # for all the processes that follow, the local fit's too
    columns = ("data", "workers", "fit, s", "processor time", "rows of a task")
    memory = ("most rows held", "largest worker's peak MB", "client's", "scheduler's")
    header("One fit on workers of one thread", *columns, *memory, "margins differ by")
    for name in options.sets or ["letter"]:
        load = partial(load_task, options.data, name)
        _compare(name, load, WORKERS)
        if options.slow:
            _compare(f"{name}, cv=5", load, WORKERS[:1], cv=5)
    if not options.sets:
        runs = _compare("195,000 digits", partial(load_augmented, options.data, LARGE), WORKERS)
        _estimate(isolated(_fit, partial(_fewer_digits, options.data), None, {}), runs)


def _fewer_digits(folder: Path) -> Task:
    task = load_augmented(folder, LARGE)
    return replace(task, X=task.X[::_STEP], y=task.y[::_STEP])


def _compare(
    name: str, load: Callable[[], Task], counts: tuple[int, ...], **more
) -> dict[int, Run]:
    local = isolated(_fit, load, None, more)
    own = ("", round(local.client.megabytes), "", "")
    row(name, "none", local.seconds, f"{local.client.seconds:.1f} s", "", "", *own)
    runs = {0: local}
    for n_workers in counts:
        with LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster:
            spread = runs[n_workers] = isolated(_fit, load, cluster.scheduler_address, more)
        row(
            name,
            n_workers,
            spread.seconds,
            times(spread.processor_seconds / local.processor_seconds),
            f"{max(own.rows_in_task for own in spread.workers) / spread.n_rows:.0%}",
            f"{max(own.rows_held for own in spread.workers) / spread.n_rows:.0%}",
            round(max(own.megabytes for own in spread.workers)),
            round(spread.client.megabytes),
            round(spread.scheduler[0].megabytes),
            f"{np.abs(spread.margins - local.margins).max():.1e}",
        )
    return runs


def _fit(load: Callable[[], Task], address: str | None, more: dict) -> Run:
    task = load()
    svc = SVC(**task.arguments, cache_size=CACHE_MB, n_jobs=1, **more)
    warm_up(svc, task.X, task.y)
    workers, scheduler = [], []
    if address is None:
        seconds, own = _timed(svc, task)
    else:
        with Client(address) as client:
            few = np.unique(task.y)[:3]
            rows = np.concatenate([np.flatnonzero(task.y == label)[:600] for label in few])
            client.run(warm_up, svc, task.X[rows], task.y[rows])
            client.run(_start_meter)
            client.run_on_scheduler(_start_meter)
            with parallel_config("dask"):
                seconds, own = _timed(svc, task)
            workers = list(client.run(_stop_meter).values())
            scheduler = [client.run_on_scheduler(_stop_meter)]
    n_rows, n_vectors = len({own.tobytes() for own in task.X}), len(svc.support_)
    return Run(seconds, svc.margins(task.X_test), n_rows, n_vectors, own, workers, scheduler)


def _timed(svc: SVC, task: Task) -> tuple[float, Usage]:
    meter, began = Meter(), time.perf_counter()
    svc.fit(task.X, task.y)
    return time.perf_counter() - began, meter.stop()


_meters: list[Meter] = []


def _start_meter(dask_worker=None) -> None:
    _meters.append(Meter(dask_worker))


def _stop_meter() -> Usage:
    return _meters.pop().stop()


def _estimate(smaller: Run, runs: dict[int, Run]) -> None:
    """Work and kernel rows grow as rows times support vectors, and all else as the rows."""
    local = runs[0]
    power = np.log(local.n_vectors / smaller.n_vectors) / np.log(local.n_rows / smaller.n_rows)
    more_rows = ESTIMATED / local.n_rows
    more_work = more_rows ** (1 + power)
    columns = ("workers", "processor hours", "a task's rows, GB", "its kernel rows, GB")
    title = f"An estimate for {ESTIMATED:,} such digits, not a measurement"
    header(title, *columns, "client's peak, GB", "scheduler's, GB")
    for n_workers in WORKERS:
        spread = runs[n_workers]
        here = spread.client.seconds + spread.scheduler[0].seconds
        there = spread.processor_seconds - here
        rows_in_task = max(own.rows_in_task for own in spread.workers) * more_rows
        row(
            n_workers,
            (here * more_rows + there * more_work) / 3600,
            rows_in_task * 132 * 4 / 2**30,
            max(own.megabytes for own in spread.workers) * more_work / 1024,
            spread.client.megabytes * more_rows / 1024,
            spread.scheduler[0].megabytes * more_rows / 1024,
        )
    n_vectors = local.n_vectors * more_rows**power
    print(
        f"\nFrom {smaller.n_rows:,} to {local.n_rows:,} rows the support vectors grew as the rows "
        f"to the power {power:.2f}, which would make about {round(n_vectors, -4):,.0f}."
    )
