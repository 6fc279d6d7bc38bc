"""Codes that follow from the number of classes alone."""

from functools import lru_cache

import numpy as np

from suresvm.codes.matrix import check_size
from suresvm.runtime.arrays import Integers


@lru_cache(4)
def pairs(n_classes: int) -> tuple[Integers, Integers]:
    """The first and the second class of each of `ovo`'s machines."""
    return np.triu_indices(n_classes, 1)


def ovo(n_classes: int) -> Integers:
    """One against one: the pairs (0, 1), (0, 2) ... (1, 2) ..., positive for the first."""
    n_pairs = n_classes * (n_classes - 1) // 2
    check_size(n_classes, n_pairs)
    code = np.zeros((n_classes, n_pairs), np.int8)
    first, second = pairs(n_classes)
    code[first, np.arange(n_pairs)] = 1
    code[second, np.arange(n_pairs)] = -1
    return code


def ova(n_classes: int) -> Integers:
    """One against all."""
    check_size(n_classes, n_classes)
    return 2 * np.eye(n_classes, dtype=np.int8) - 1


def two_against_all(n_classes: int) -> Integers:
    """Each pair against the rest, in `ovo`'s order: Moreira and Mayoraz's correcting machines."""
    return 2 * np.abs(ovo(n_classes)) - 1


def ordinal(n_classes: int) -> Integers:
    """For classes in order: machine k is positive for the classes after the k-th."""
    check_size(n_classes, n_classes - 1)
    return 2 * np.tri(n_classes, n_classes - 1, -1, np.int8) - 1


def complete(n_classes: int) -> Integers:
    """Every way to split the classes in two: 2^(c - 1) - 1 machines."""
    n_machines = 2 ** (n_classes - 1) - 1
    # Each of them trains on every row, so the limit is far below that for pairs.
    check_size(n_classes, n_machines, most_machines=2**15)
    bits = np.arange(1, n_machines + 1) >> np.arange(n_classes)[::-1, None]
    return (1 - 2 * (bits & 1)).astype(np.int8)
