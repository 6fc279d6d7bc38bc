"""The random codes of Allwein, Schapire and Singer (2000): the best of many candidates."""

import math
from functools import lru_cache

import numpy as np

from suresvm.codes.matrix import check_size, first_of_each
from suresvm.codes.regular import complete
from suresvm.runtime.arrays import Integers

_CANDIDATES = 10_000
_CANDIDATES_PER_POOL = 200
# Comparing the rows of one candidate costs classes^2 x machines, so many classes get fewer.
_MOST_WORK = 2e9


def dense(n_classes: int, random_state: int = 0) -> Integers:
    """Make a random code of -1 and +1 (Allwein, Schapire and Singer, 2000).

    It has `ceil(10 log2 n_classes)` columns. Of up to 10,000 candidates, it is the one whose two
    closest rows are farthest apart. Under 6 classes fewer columns exist, and it takes them all.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    random_state : int, default=0
        Seeds the candidates.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_svms)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> codes.dense(8).shape
    (8, 30)
    """
    length = math.ceil(10 * math.log2(max(n_classes, 1)))
    if n_classes < 6:
        return complete(n_classes)
    return _best(n_classes, length, (-1, 1), 2 ** (n_classes - 1) - 1, random_state).copy()


def sparse(n_classes: int, random_state: int = 0) -> Integers:
    """Make a random code with about half its entries 0 (Allwein, Schapire and Singer, 2000).

    It has `ceil(15 log2 n_classes)` columns, and is chosen as `dense` is. Under 5 classes fewer
    columns exist, and it takes them all.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    random_state : int, default=0
        Seeds the candidates.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_svms)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> codes.sparse(8).shape
    (8, 45)
    """
    existing = (3**n_classes - 2 ** (n_classes + 1) + 1) // 2
    length = min(math.ceil(15 * math.log2(max(n_classes, 1))), existing)
    return _best(n_classes, length, (-1, 0, 0, 1), existing, random_state).copy()


@lru_cache(16)
def _best(
    n_classes: int, length: int, entries: tuple[int, ...], existing: int, random_state: int
) -> Integers:
    """The candidate whose two closest rows are farthest apart."""
    check_size(n_classes, length)
    random = np.random.default_rng(random_state)
    if length == existing:
        return _distinct_columns(n_classes, length, entries, random)
    wanted = max(1, min(_CANDIDATES, int(_MOST_WORK / (n_classes**2 * length))))
    batch = min(wanted, _CANDIDATES_PER_POOL)
    best, least_overlap, tried = None, math.inf, 0
    while best is None or tried < wanted:
        # Drawing whole matrices would hardly ever give distinct columns: 5e-8 at six classes.
        pool = _distinct_columns(n_classes, min(3 * length, existing), entries, random)
        picks = random.random((batch, pool.shape[1])).argsort(axis=1)[:, :length]
        codes = np.ascontiguousarray(pool[:, picks].transpose(1, 0, 2), np.float32)
        overlap = codes @ codes.mT  # the distance is (length - overlap) / 2
        overlap[:, np.arange(n_classes), np.arange(n_classes)] = -length
        never_opposed = (np.abs(codes) @ np.abs(codes).mT == overlap).any(axis=(1, 2))
        worst = np.where(never_opposed, np.inf, overlap.max(axis=(1, 2)))
        if worst.min() < least_overlap:
            best, least_overlap = codes[worst.argmin()], worst.min()
        tried += batch
    return best.astype(np.int8)


def _distinct_columns(
    n_classes: int, count: int, entries: tuple[int, ...], random: np.random.Generator
) -> Integers:
    columns = np.empty((n_classes, 0), np.int8)
    while columns.shape[1] < count:
        drawn = random.choice(np.array(entries, np.int8), (n_classes, 3 * count))
        two_sided = (drawn.max(axis=0) == 1) & (drawn.min(axis=0) == -1)
        columns = first_of_each(np.hstack([columns, drawn[:, two_sided]]))
    return columns[:, :count]
