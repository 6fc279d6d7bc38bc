"""Long calls on Dask's workers, which report their progress and stop when nobody waits."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import get_worker
from joblib.parallel import get_active_backend

from suresvm.parallel import cluster
from suresvm.parallel.memory import MEGABYTE, free_memory
from suresvm.runtime import progress

_TOPIC = "suresvm-progress"
_SECONDS_A_REPORT = 0.25


@dataclass(frozen=True, eq=False)
class Parcel:
    """Data that are made and sent when a call first needs them, and stay while this lives."""

    make: Callable[[], Any]


@dataclass(frozen=True, eq=False)
class Call:
    """`function` runs on a worker, on the parcels' data. `receive` gets its result here."""

    function: Callable[..., Any]
    parcels: Sequence[Parcel]
    receive: Callable[[Any], None]
    size: float
    """Its part in the total of the progress bar."""


class Dispatcher:
    """Hands Dask no more calls than there are threads: a worker fetches its whole queue's data.

    Dask places them. A call that preferred a worker would wait for ever, if that one died at a
    moment when no other was running.
    """

    def __init__(self) -> None:
        self._client = cluster.dask_client()
        self._options = get_active_backend()[0].submit_kwargs
        with cluster.one_line_errors(self._client):
            self.n_threads = next(cluster.count_threads(self._client))

    def run(self, calls: Iterable[Call], title: str, total: float) -> None:
        running: dict[Any, Call] = {}
        with cluster.one_line_errors(self._client), progress.task(title, total) as advance:
            try:
                self._run(iter(calls), title, running, progress.by_totals(advance))
            finally:
                for future in running:
                    future.release()

    def _run(
        self, calls: Iterator[Call], title: str, running: dict[Any, Call], report: progress.Advance
    ) -> None:
        finished: SimpleQueue[Any] = SimpleQueue()
        done = 0.0
        for n_threads in cluster.count_threads(self._client):
            for call in islice(calls, max(n_threads - len(running), 0)):
                future = self._submit(call, title)
                running[future] = call
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_SECONDS_A_REPORT)
            except Empty:
                report(done + self._under_way(running))
                continue
            running[future].receive(cluster.await_result(self._client, future))
            done += running.pop(future).size
            future.release()
            report(done)

    def _submit(self, call: Call, title: str) -> Any:
        client, options = self._client, self._options
        data = [cluster.send_once(client, own, own.make, options) for own in call.parcels]
        # Dask learns how long a kind of task takes by the start of its name.
        named = {**options, "key": f"suresvm_{title.replace(' ', '_')}-{uuid4().hex}"}
        return cluster.submit(client, named, _on_worker, call.function, title, *data)

    def _under_way(self, running: dict[Any, Call]) -> float:
        shares = dict(message for _, message in self._client.get_events(_TOPIC))
        return sum(call.size * shares.get(future.key, 0) for future, call in running.items())


def _on_worker(function: Callable[..., Any], title: str, *data: Any) -> Any:
    with progress.reporting_to(_Relay(title)):
        return function(*data)


class _Relay(progress.Reporter):
    """Tells the scheduler what share of a call is done, by the stages that have this title.

    It also ends a call that is no longer wanted, since Dask cannot stop a thread.
    """

    def __init__(self, title: str) -> None:
        self._title = title
        self._worker = get_worker()
        self._state = self._worker.state.tasks[self._worker.get_current_task()]
        self._done = 0.0
        self._told_at = 0.0

    @contextmanager
    def task(self, title: str, total: float | None) -> Iterator[progress.Advance]:
        # More stages may follow, so each counts for half of what is left.
        unit = (1 - self._done) / 2 / total if total and title == self._title else 0
        yield lambda amount: self._advance(unit * amount)

    def _advance(self, share: float) -> None:
        if self._state.state == "cancelled":
            raise CancelledError
        self._done += share
        if time.monotonic() - self._told_at > _SECONDS_A_REPORT:
            self._told_at = time.monotonic()
            self._worker.log_event(_TOPIC, (self._state.key, float(self._done)))


def megabytes_for_a_call() -> float:
    """On a worker: half of what the machine and Dask's limit leave, shared by its threads."""
    worker, room = get_worker(), free_memory()
    if limit := worker.memory_manager.memory_limit:
        room = min(room, max(limit - worker.monitor.get_process_memory(), 0))
    return room / 2 / worker.state.nthreads / MEGABYTE
