"""Hold BLAS to one thread while ours run, and leave its limits as they were found.

Most builds have one limit for the process: the first thread to need it sets it, and the last
restores it. MKL, and OpenBLAS on OpenMP, have one for each thread.
"""

import os
import sys
import threading
from collections import Counter
from functools import cache
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

_Limits: TypeAlias = dict[Any, int]
"""By library, the number of threads to go back to."""


class _Holds:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._depths: Counter[int] = Counter()
        self._of_process: _Limits = {}
        self._of_threads: dict[int, _Limits] = {}

    def acquire(self) -> None:
        thread = threading.get_ident()
        with self.lock:
            self._depths[thread] += 1
            if self._depths[thread] > 1:
                return
            own = self._of_threads[thread] = {}
            for library in _libraries().lib_controllers:
                if (limit := library.num_threads or 1) > 1:
                    _set({library: 1})
                    if library.num_threads == 1:  # not while another thread's block owns the limit
                        (own if _limits_each_thread(library) else self._of_process)[library] = limit

    def release(self) -> None:
        thread = threading.get_ident()
        with self.lock:
            self._depths[thread] -= 1
            if self._depths[thread] == 0:
                del self._depths[thread]
                _set(self._of_threads.pop(thread))
                self._restore_if_unused()

    def resume_in_child(self) -> None:
        """Only the thread that forked lives on, so the others will never release."""
        for thread in set(self._depths) - {threading.get_ident()}:
            del self._depths[thread], self._of_threads[thread]
        self._restore_if_unused()
        self.lock.release()

    def _restore_if_unused(self) -> None:
        if not self._depths:
            _set(self._of_process)
            self._of_process.clear()


def hold_this_thread() -> None:
    """For a thread that ends with its work, within another's hold."""
    for library in filter(_limits_each_thread, _libraries().lib_controllers):
        library.set_num_threads(1)


def _limits_each_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set(limits: _Limits) -> None:
    for library, limit in limits.items():
        library.set_num_threads(limit)
    if limits:
        # threadpoolctl ignores all other threads until the one that set a limit leaves a block.
        with _libraries().select(user_api=[]).limit():
            pass


def _libraries() -> Any:
    return _search("scipy.linalg" in sys.modules)


@cache
def _search(scipy_is_loaded: bool) -> Any:
    """It takes milliseconds, so it is repeated only once SciPy has brought its own BLAS."""
    return ThreadpoolController().select(user_api="blas")


_holds = _Holds()
acquire, release = _holds.acquire, _holds.release

if hasattr(os, "register_at_fork"):
    # OpenBLAS stops its threads at a fork. A limit set at that moment would hang both processes.
    os.register_at_fork(
        before=_holds.lock.acquire,
        after_in_parent=_holds.lock.release,
        after_in_child=_holds.resume_in_child,
    )
