"""Codes that follow from the number of classes alone."""

import numpy as np

from suresvm.arrays import Integers
from suresvm.codes.matrix import check_size


def ovo(n_classes: int) -> Integers:
    """One against one: the pairs (0, 1), (0, 2) ... (1, 2) ..., positive for the first."""
    n_pairs = n_classes * (n_classes - 1) // 2
    check_size(n_classes, n_pairs)
    code = np.zeros((n_classes, n_pairs), np.int8)
    first, second = np.triu_indices(n_classes, 1)
    code[first, np.arange(n_pairs)] = 1
    code[second, np.arange(n_pairs)] = -1
    return code


def ova(n_classes: int) -> Integers:
    """One against all."""
    check_size(n_classes, n_classes)
    return 2 * np.eye(n_classes, dtype=np.int8) - 1
