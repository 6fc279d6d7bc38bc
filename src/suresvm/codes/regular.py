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
    """Make the one-against-one code: a binary SVM for each pair of classes.

    The pairs come in the order (0, 1), (0, 2) ... (1, 2) ..., and the first of each is +1.

    Parameters
    ----------
    n_classes : int
        The number of classes.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_classes * (n_classes - 1) / 2)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> print(codes.ovo(3))
    [[ 1  1  0]
     [-1  0  1]
     [ 0 -1 -1]]
    """
    n_pairs = n_classes * (n_classes - 1) // 2
    check_size(n_classes, n_pairs)
    code = np.zeros((n_classes, n_pairs), np.int8)
    first, second = pairs(n_classes)
    code[first, np.arange(n_pairs)] = 1
    code[second, np.arange(n_pairs)] = -1
    return code


def ova(n_classes: int) -> Integers:
    """Make the one-against-all code: a binary SVM for each class against the rest.

    Parameters
    ----------
    n_classes : int
        The number of classes.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_classes)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> print(codes.ova(3))
    [[ 1 -1 -1]
     [-1  1 -1]
     [-1 -1  1]]
    """
    check_size(n_classes, n_classes)
    return 2 * np.eye(n_classes, dtype=np.int8) - 1


def two_against_all(n_classes: int) -> Integers:
    """Make the code of each pair of classes against the rest (Moreira and Mayoraz, 1998).

    The pairs are in the order of `ovo`. The decoder "corrected" trains these binary SVMs.

    Parameters
    ----------
    n_classes : int
        The number of classes.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_classes * (n_classes - 1) / 2)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> print(codes.two_against_all(3))
    [[ 1  1 -1]
     [ 1 -1  1]
     [-1  1  1]]
    """
    return 2 * np.abs(ovo(n_classes)) - 1


def ordinal(n_classes: int) -> Integers:
    """Make the code for ordered classes: binary SVM k has +1 for the classes after class k.

    Parameters
    ----------
    n_classes : int
        The number of classes.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_classes - 1)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> print(codes.ordinal(3))
    [[-1 -1]
     [ 1 -1]
     [ 1  1]]
    """
    check_size(n_classes, n_classes - 1)
    return 2 * np.tri(n_classes, n_classes - 1, -1, np.int8) - 1


def complete(n_classes: int) -> Integers:
    """Make the code of every way to split the classes in two.

    Parameters
    ----------
    n_classes : int
        The number of classes, from 2 to 16.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, 2 ** (n_classes - 1) - 1)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> codes.complete(5).shape
    (5, 15)
    """
    n_machines = 2 ** (n_classes - 1) - 1
    # Each of them trains on every row, so the limit is far below that for pairs.
    check_size(n_classes, n_machines, most_machines=2**15)
    bits = np.arange(1, n_machines + 1) >> np.arange(n_classes)[::-1, None]
    return (1 - 2 * (bits & 1)).astype(np.int8)
