"""Blocks of classes, and groups of machines that need few blocks."""

import math

import numpy as np

from suresvm.runtime.arrays import Integers

CALLS_A_THREAD = 2
"""So that unequal ones even out. With more, more kernel values would be computed twice."""


def class_blocks(class_starts: Integers, n_threads: int) -> Integers:
    """The first class of each block, and the end. The blocks have about equally many samples."""
    n_blocks = 2
    while math.comb(n_blocks, 2) < CALLS_A_THREAD * n_threads:
        n_blocks += 1
    middles = (class_starts[:-1] + class_starts[1:]) / 2
    cuts = np.searchsorted(middles, np.linspace(0, class_starts[-1], n_blocks + 1)[1:-1])
    return np.unique([0, *cuts, len(middles)])


def machine_groups(
    code: Integers, class_starts: Integers, block_starts: Integers, n_threads: int
) -> list[Integers]:
    """Each group's machines, ascending. The largest groups come first.

    The machines between two blocks are a group, and those within a block join the group of it and
    the next. All that need more blocks are one group. A group with more than one thread's share of
    the work is then cut up.
    """
    needs = np.logical_or.reduceat(code != 0, block_starts[:-1])  # blocks x machines
    n_needed = needs.sum(axis=0)
    needs[:, n_needed == 1] |= np.roll(needs[:, n_needed == 1], 1, axis=0)
    needs[:, n_needed > 2] = True
    group_of_machine = np.unique(needs, axis=1, return_inverse=True)[1].ravel()

    work = np.diff(class_starts) @ (code != 0)
    groups = []
    for group in range(group_of_machine.max() + 1):
        machines = np.flatnonzero(group_of_machine == group)
        n_parts = math.ceil(n_threads * work[machines].sum() / work.sum())
        groups += np.array_split(machines, min(n_parts, len(machines)))
    return sorted(groups, key=lambda machines: -work[machines].sum())
