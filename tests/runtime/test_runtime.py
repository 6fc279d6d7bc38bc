import signal
import subprocess
import sys
import threading
import time

import pytest

from suresvm.parallel.threads import Workers, thread_count


def test_a_workers_error_reaches_the_caller():
    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        workers.map(lambda k: 1 / k, range(-5, 5))


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_waits_for_the_work_in_hand(long, failing):
    both_began, finished = threading.Barrier(2, timeout=60), []

    def work(item):
        both_began.wait()
        if item == failing:
            raise ZeroDivisionError
        time.sleep(0.05)
        finished.append(item)

    with Workers(2) as workers:
        with pytest.raises(ZeroDivisionError):
            workers.map(work, range(2), long=long)
        assert finished == [1 - failing]


def test_openmps_limit_is_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(k) for k in (None, -1, -4, 3)] == [1, 1, 1, 3]


LONG_FIT = """
import signal, numpy as np, suresvm
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = np.random.default_rng(0).normal(size=(40000, 10)), np.arange(40000) % 3
for rows in (100, 1100):
    suresvm.SVC().fit(X[:rows], y[:rows])
print("compiled", flush=True)
try:
    suresvm.SVC(C=1e4, cache_size=300).fit(X, y)
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


def test_ctrl_c_is_heard_within_two_seconds():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE, text=True
    ) as fit:
        assert fit.stdout.readline() == "compiled\n"
        time.sleep(3)
        fit.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert fit.stdout.readline() == "interrupted\n"
        assert time.monotonic() - sent < 2
