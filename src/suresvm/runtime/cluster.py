"""Independent tasks through joblib, and so on Dask where that is joblib's backend."""

import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from suresvm.runtime.extras import require

Result = TypeVar("Result")

_PATIENCE = 5
"""Seconds to wait for a scheduler, and then for its first worker."""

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
    if client is None and (hasattr(backend, "client") or not backend.supports_return_generator):
        return (function(shared, task) for task in tasks)
    if client is not None:
        sent = _sent.get(shared)
        if sent is None or sent.client is not client or sent.status != "finished":
            # Every worker gets a copy, so that none takes the only one with it if it dies.
            sent = _sent[shared] = client.scatter([shared], broadcast=True, hash=False)[0]
        shared = sent
    # In a list, a task's data travel inside the task, which the scheduler can send again.
    jobs = (delayed(_run)(function, shared, [task]) for task in tasks)
    return iter(Parallel(batch_size=1, return_as="generator")(jobs))


def _run(function: Callable[..., Result], shared: Any, boxed: list[Any]) -> Result:
    return function(shared, boxed[0])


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
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ValueError(f"The Dask scheduler at {address} has no workers.") from None
        with parallel_config("dask", client=client):
            yield
