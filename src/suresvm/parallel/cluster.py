"""Independent tasks through joblib, or on Dask where that is joblib's backend."""

import logging
import pickle
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from suresvm.runtime.imports import require

Result = TypeVar("Result")

_PATIENCE = 5
"""Seconds to wait for a scheduler, and then for its first worker."""
_PATIENCE_WITHOUT_WORKERS = 60
"""Seconds for which work waits after the last worker has gone. One may be restarting."""

_sent: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def dask_client() -> Any:
    """The client that tasks would go to. None on a worker: its tasks must not wait for others."""
    if "distributed" not in sys.modules or "joblib" not in sys.modules:
        return None
    from distributed.worker import thread_state
    from joblib.parallel import get_active_backend

    if hasattr(thread_state, "execution_state"):
        return None
    return getattr(get_active_backend()[0], "client", None)


def run_tasks(
    function: Callable[..., Result], shared: Any, tasks: Sequence[Any]
) -> Iterator[Result]:
    """`function(shared, task)` for each task, in order. `shared` goes to each Dask worker once."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    client, backend = dask_client(), get_active_backend()[0]
    if client is not None:
        return _run_on_dask(client, backend.submit_kwargs, function, shared, tasks)
    if hasattr(backend, "client") or not backend.supports_return_generator:
        return (function(shared, task) for task in tasks)
    jobs = (delayed(function)(shared, task) for task in tasks)
    return iter(Parallel(batch_size=1, return_as="generator")(jobs))


def _run_on_dask(
    client: Any,
    options: dict[str, Any],
    function: Callable[..., Result],
    shared: Any,
    tasks: Sequence[Any],
) -> Iterator[Result]:
    with one_line_errors(client):
        sent = send_once(client, shared, lambda: shared, options)
        futures = [submit(client, options, function, sent, task) for task in tasks]
    while futures:
        with one_line_errors(client):
            result = await_result(client, futures.pop(0))
        yield result


def submit(client: Any, options: dict[str, Any], *call: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(*call, **{**options, "pure": False})


def send_once(client: Any, owner: Any, make: Callable[[], Any], options: dict[str, Any]) -> Any:
    """A future of `make()`, which stays on the cluster while `owner` lives."""
    from cloudpickle import dumps

    # Scattered data can die with a worker, since Dask drops spare copies. A task's result cannot:
    # the scheduler runs the task again.
    sent = _sent.get(owner)
    if sent is None or sent.client is not client or sent.status in ("cancelled", "error"):
        sent = _sent[owner] = submit(client, options, pickle.loads, dumps(make()))
    return sent


def await_result(client: Any, future: Any) -> Any:
    watch = count_threads(client)
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.status == "error":  # the task's own
                raise
        next(watch)


def count_threads(client: Any) -> Iterator[int]:
    """The workers' threads each time, or 1 while there are none. Too long of that is an error."""
    had_workers = time.monotonic()
    while True:
        threads = client.nthreads()
        if threads:
            had_workers = time.monotonic()
        elif time.monotonic() - had_workers > _PATIENCE_WITHOUT_WORKERS:
            raise ConnectionError("The Dask scheduler has no workers left")
        yield max(sum(threads.values()), 1)


@contextmanager
def one_line_errors(client: Any) -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker:
        raise ConnectionError(
            "One Dask worker after another died of the same task. They may lack memory"
        ) from None
    except Exception as error:  # its kind depends on what the client was doing at the time
        is_of_connection = type(error).__module__.startswith("distributed.comm")
        if client.status != "running" or is_of_connection:
            raise ConnectionError("The connection to the Dask scheduler was lost") from None
        raise


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Send tasks to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    distributed = require("distributed", extra="dask")
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with _without_logs(), client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ValueError(f"The Dask scheduler at {address} has no workers.") from None
        with parallel_config("dask", client=client):
            yield


@contextmanager
def _without_logs() -> Iterator[None]:
    """The client logs a traceback for each failure that we report in a line."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
