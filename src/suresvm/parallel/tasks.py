"""Long independent tasks, on our threads or on Dask. They stop when nobody waits for them."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any

from suresvm.parallel import cluster
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress


@dataclass(frozen=True)
class Allowance:
    """One task's part of the time and of the threads."""

    began: float
    seconds: float
    n_threads: int
    _stop_if_abandoned: Callable[[], object]

    def share_used(self) -> float:
        """Of its time. A task must ask often, since this is also where it is interrupted."""
        self._stop_if_abandoned()
        return (time.monotonic() - self.began) / self.seconds if self.seconds > 0 else math.inf


Function = Callable[[int, Allowance], Any]


def run_each(
    functions: Sequence[Function], n_calls: int, title: str, seconds: float, workers: Workers
) -> list[list[Any]]:
    """For each function, its results for 0, 1 ... `n_calls` - 1. A task may use what others leave
    of the `seconds`. A function holds its data, and goes to each Dask worker once.
    """
    tasks = [(function, number) for function in functions for number in range(n_calls)]
    run = _on_threads if cluster.dask_client() is None else _on_dask
    results = run(tasks, title, time.time() + seconds, workers)
    return [results[start : start + n_calls] for start in range(0, len(tasks), n_calls)]


def _allowance(deadline: float, n_turns: int, n_threads: int, stop: Callable[[], Any]) -> Allowance:
    """`deadline` is by the wall clock, which machines share."""
    return Allowance(time.monotonic(), (deadline - time.time()) / n_turns, n_threads, stop)


def _on_threads(
    tasks: list[tuple[Function, int]], title: str, deadline: float, workers: Workers
) -> list[Any]:
    abandoned = threading.Event()

    def stop_if_abandoned() -> None:
        if abandoned.is_set():
            raise CancelledError

    def run(position: int) -> Any:
        function, number = tasks[position]
        n_turns = math.ceil((len(tasks) - position) / workers.count)
        n_threads = max(workers.count // len(tasks), 1)
        result = function(number, _allowance(deadline, n_turns, n_threads, stop_if_abandoned))
        advance(1)
        return result

    with progress.task(title, len(tasks)) as advance:
        try:
            return workers.map(run, range(len(tasks)), long=True)
        finally:
            abandoned.set()


def _on_dask(
    tasks: list[tuple[Function, int]], title: str, deadline: float, workers: Workers
) -> list[Any]:
    from suresvm.parallel.dispatch import Call, Dispatcher, Parcel

    dispatcher, results = Dispatcher(), dict[int, Any]()
    parcels = {function: Parcel(partial(_itself, function)) for function, _ in tasks}
    calls = []
    for position, (function, number) in enumerate(tasks):
        n_turns = math.ceil((len(tasks) - position) / dispatcher.n_threads)
        work = partial(_on_worker, number, title, deadline, n_turns)
        calls.append(Call(work, [parcels[function]], partial(results.__setitem__, position), 1))
    dispatcher.run(calls, title, len(calls))
    return [results[position] for position in range(len(tasks))]


def _itself(function: Function) -> Function:
    return function


def _on_worker(number: int, title: str, deadline: float, n_turns: int, function: Function) -> Any:
    with Workers(1), progress.task(title, 1) as advance:  # whose reporter ends an unwanted call
        return function(number, _allowance(deadline, n_turns, 1, partial(advance, 0)))
