"""Conformal prediction sets: the shortest lists of labels that hold the truth at a given rate.

A list has every label whose probability reaches one level, which makes lists shortest on average
(Sadinle, Lei and Wasserman). The level comes from the true labels' held-out probabilities.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arguments import check_number
from suresvm.runtime.arrays import Floats, Integers

# Of many rows, only ranks that rise by this factor are kept. A list then errs on the safe side.
_RANK_STEP = 1.005

NO_SCORES = (
    "Candidates need held-out probabilities, and this model has kept none. Train it again, with "
    "probabilities and not with cv='train'; or give it a reject rule that is chosen on rows."
)


@dataclass(frozen=True, eq=False)
class ConformalScores:
    """The probabilities that held-out rows gave their true labels, as a distribution."""

    levels: Floats
    """Ascending."""
    ranks: Floats
    """For each, the rows that did not exceed it. The last is all the rows."""

    def __post_init__(self) -> None:
        is_paired = self.levels.ndim == 1 and self.levels.shape == self.ranks.shape
        if not (is_paired and len(self.levels) and (np.diff([self.levels, self.ranks]) >= 0).all()):
            raise ValueError("The held-out probabilities need a rank each, in ascending order.")

    @classmethod
    def of(cls, proba: Floats, truth: Integers, weights: Floats) -> Self:
        """`truth` is -1 for a label that the model lacks. An average row counts as one."""
        levels = np.where(truth < 0, 0.0, proba[np.arange(len(truth)), truth])
        order = np.argsort(levels, kind="stable")
        ranks = weights[order].cumsum() * (len(order) / weights.sum())
        n_steps = math.ceil(math.log(len(order), _RANK_STEP)) + 1
        kept = np.unique(np.geomspace(1, len(order), n_steps).round().astype(np.int64)) - 1
        return cls(levels[order[kept]], ranks[kept])

    def least_proba(self, coverage: float) -> float:
        """The next row is one of n + 1, and as likely to have any rank among them."""
        misses = (1 - check_number("coverage", coverage, 0, 1)) * (self.ranks[-1] + 1)
        n_levels = int(np.searchsorted(self.ranks, misses * (1 + 1e-9), side="right"))
        if n_levels == 0:
            progress.warn(
                f"{self.ranks[-1]:,.0f} held-out rows are too few to rule out a label at "
                f"{100 * coverage:g}%, so every list has them all."
            )
            return 0.0
        # A little lower, so that rounding cannot drop a row that ties with it.
        return float(self.levels[n_levels - 1]) * (1 - 1e-5)

    def candidates(self, proba: Floats, coverage: float) -> list[Integers]:
        """Each row's classes, the likeliest first. That one is always among them."""
        lengths = np.count_nonzero(proba >= self.least_proba(coverage), axis=1).clip(min=1)
        orders = np.argsort(-proba, axis=1, kind="stable")
        return [order[:length] for order, length in zip(orders, lengths.tolist(), strict=True)]
