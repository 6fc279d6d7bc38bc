"""Cut work into compiled calls. It is counted in elementary operations."""

import math

import numpy as np

from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers

WORK_PER_CALL = 4e8
"""One compiled call does at most about this much, so that Ctrl-C is heard."""
# Less work than this is done sooner than another thread wakes.
_WORK_PER_THREAD = 3e5
# More tasks than threads, so that unequal ones even out.
_TASKS_A_THREAD = 4


def task_count(work: float, workers: Workers) -> int:
    wanted = min(_TASKS_A_THREAD * workers.count, work / _WORK_PER_THREAD)
    return math.ceil(max(wanted, work / WORK_PER_CALL, 1))


def batches(machines: Integers, work: Floats, workers: Workers) -> list[Integers]:
    """Deal the machines, heaviest first, into calls of about equal work."""
    count = min(task_count(work.sum(), workers), len(machines))
    by_work = machines[np.argsort(-work)]
    return [by_work[k::count].copy() for k in range(count)]
