"""One level of parallelism: our threads, with BLAS held to one thread beneath them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, Self, TypeVar

from suresvm.parallel import blas

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """`None` and -1 mean all that the process may use, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    available = _usable_cores()
    # joblib's worker processes learn their share of the machine through this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
    if limit.isdigit() and int(limit) > 0:
        available = min(available, int(limit))
    return max(1, available + 1 + (n_jobs or -1))


@cache
def _usable_cores() -> int:
    from joblib import cpu_count  # knows about affinity and container quotas; slow to import

    return int(cpu_count())


class Workers:
    """A thread pool that lives for one `with` block, so that nothing outlives a call or a fork."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None

    @property
    def count(self) -> int:
        return thread_count(self._n_jobs)

    def __enter__(self) -> Self:
        blas.acquire()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=error_type is not KeyboardInterrupt, cancel_futures=True)
            self._pool = None
        blas.release()

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        at_once: int | None = None,
        long: bool = False,
    ) -> list[Result]:
        """Apply `function` to each item, at most `at_once` at a time.

        The calling thread takes its share, which spares short work the wait for a thread to wake.
        But if one item may take `long`, the caller stays free to hear Ctrl-C.
        """
        items = list(items)
        lanes = 1 if len(items) < 2 else min(self.count, len(items), at_once or len(items))
        if lanes == 1 and not long:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        errors: list[Exception] = []
        waiting = list(reversed(range(len(items))))

        def work() -> None:
            while True:
                try:
                    position = waiting.pop()
                except IndexError:
                    return
                try:
                    results[position] = function(items[position])
                except Exception as error:  # raised once no thread writes to shared arrays
                    waiting.clear()
                    errors.append(error)

        pool = self._pool or ThreadPoolExecutor(self.count, "suresvm", blas.hold_this_thread)
        self._pool = pool
        try:
            n_helpers = lanes if long else lanes - 1
            helpers = [pool.submit(copy_context().run, work) for _ in range(n_helpers)]
            if not long:
                work()
                helpers = [helper for helper in helpers if not helper.cancel()]
            for helper in helpers:
                helper.result()
        finally:
            waiting.clear()
        if errors:
            raise errors[0]
        return results
