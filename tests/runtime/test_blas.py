"""BLAS limits among threads, and a fork beside running work."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from suresvm.parallel import blas
from suresvm.parallel.threads import Workers


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def in_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def two_threads():
    """From a thread that has ended, and so owns the limit no longer."""
    limit = in_a_thread(lambda: threadpool_limits(2))
    yield
    in_a_thread(limit.restore_original_limits)


def test_blas_is_limited_inside_and_restored_after():
    with threadpool_limits(2):
        with Workers(2) as workers:
            with Workers(2):
                pass
            assert workers.map(lambda _: blas_threads(), range(3)) == [{1}] * 3
        assert blas_threads() == {2}


def test_another_thread_can_set_its_limit_afterwards(two_threads):
    def limited():
        with threadpool_limits(1):
            return blas_threads()

    with Workers(2):
        pass
    assert (in_a_thread(limited), blas_threads()) == ({1}, {2})


def test_the_limit_lasts_until_the_last_thread_leaves(two_threads):
    first, second = Workers(2), Workers(2)
    with ThreadPoolExecutor(1) as other:
        with first:
            other.submit(second.__enter__).result()
        assert blas_threads() == {1}
        other.submit(second.__exit__, None).result()
    assert blas_threads() == {2}


class LimitOfEachThread:
    """As MKL has it."""

    internal_api = "mkl"

    def __init__(self):
        self.own = threading.local()

    @property
    def num_threads(self):
        return getattr(self.own, "limit", 8)

    def set_num_threads(self, limit):
        self.own.limit = limit


def test_limits_that_belong_to_threads_are_set_and_restored_by_each(monkeypatch):
    library, both = LimitOfEachThread(), threading.Barrier(2, timeout=60)
    found = SimpleNamespace(lib_controllers=[library], select=ThreadpoolController().select)
    monkeypatch.setattr(blas, "_libraries", lambda: found)

    def use(limit):
        library.set_num_threads(limit)
        with Workers(2) as workers:
            both.wait()
            inside = workers.map(lambda _: library.num_threads, range(4), long=True)
        return {*inside}, library.num_threads

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(use, (3, 5))) == [({1}, 3), ({1}, 5)]


FORK = """
import os, signal, threading, time, numpy as np, suresvm
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits
from suresvm.parallel.threads import Workers
from suresvm.training.data import TrainingSet

X, y = np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) % 3
limits = lambda: {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
suresvm.SVC()  # imports SciPy, and its BLAS
setter = threading.Thread(target=threadpool_limits, args=[2])
setter.start(), setter.join()
inside = threading.Event()

class Stuck:
    def __getattr__(self, name):
        inside.set()
        time.sleep(600)

def work():
    lazy = next(v for v in vars(TrainingSet).values() if type(v).__name__ == "cached_property")
    with Workers(2):
        lazy.__get__(Stuck())

def compile_something():
    with global_compiler_lock:
        inside.set()
        time.sleep(0.5)

for target in (work, compile_something):
    threading.Thread(target=target, daemon=True).start()
    inside.wait(), inside.clear()
if os.fork() == 0:
    signal.alarm(120)
    print(limits(), suresvm.SVC(n_jobs=2).fit(X, y).predict(X).shape, limits(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_beside_running_work_fits_with_the_limits_of_before():
    output = subprocess.check_output([sys.executable, "-W", "ignore", "-c", FORK], timeout=200)
    assert output == b"{2} (90,) {2}\n"
