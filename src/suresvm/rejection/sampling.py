"""Turn rows into what the guarantee's proof needs: independent draws of the rows that will come."""

import numpy as np
from scipy import stats

from suresvm.runtime.arrays import Floats, Integers

# The chance that a draw by priors needs more rows of some class than there are.
_RUNS_OUT = 1e-3


def one_row_a_group(groups: Integers, largest: int, random: np.random.Generator) -> Integers:
    """Positions of rows: each has the chance 1 / `largest`, and no two are of one group.

    Rows of a group may all fail together, so only one can count. But a large group sends more of
    the rows that will come, so a group gives its row with a chance in proportion to its size.
    """
    by_group = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[by_group], return_index=True, return_counts=True)
    drawn = random.integers(largest, size=len(sizes))
    return np.sort(by_group[(starts + drawn)[drawn < sizes]])


def drawn_by_priors(truth: Integers, priors: Floats, random: np.random.Generator) -> Integers:
    """Positions of as many rows as can be drawn with the classes in these shares.

    Rows of a label that the model lacks keep the share that they have.
    """
    if len(truth) == 0:
        return np.empty(0, np.int64)
    kinds = truth + 1  # the labels that the model lacks come first
    sizes = np.bincount(kinds, minlength=len(priors) + 1)
    unknown = sizes[0] / len(truth)
    shares = np.append(unknown, (1 - unknown) * priors)
    wanted = shares > 0
    # A class of n rows runs out at its draw n + 1. The number of other draws before that one is
    # negative binomial, so its low quantile gives a length of draw that the class will last.
    others = stats.nbinom.ppf(_RUNS_OUT / wanted.sum(), sizes[wanted] + 1, shares[wanted])
    counts = random.multinomial(int((sizes[wanted] + others).min()), shares)
    if (counts > sizes).any():
        return np.empty(0, np.int64)
    by_kind = np.lexsort((random.random(len(truth)), kinds))
    rank = np.arange(len(truth)) - (sizes.cumsum() - sizes)[kinds[by_kind]]
    return np.sort(by_kind[rank < counts[kinds[by_kind]]])
