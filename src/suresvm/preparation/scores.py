"""Normal scores: each value's rank among the training rows, through the normal quantile.

They undo any skew and any stray, and they are the same in every unit, even a logarithmic one.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Matrix, to_dense

# Between so many knots a line errs by about a thousandth of a standard deviation, on smooth data.
_MOST_KNOTS = 1000


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Feature k has the knots `starts[k]:starts[k + 1]`.

    A value between two knots is interpolated, and one outside them takes the nearest one's score.
    """

    starts: Integers
    values: Floats
    scores: Floats

    def __post_init__(self) -> None:
        if not (
            self.starts.dtype.kind == "i"
            and self.starts.ndim == self.values.ndim == 1
            and self.values.shape == self.scores.shape
            and (self.starts[0], self.starts[-1]) == (0, len(self.values))
            and (np.diff(self.starts) > 0).all()
        ):
            raise ValueError("The normal scores do not match their features.")

    @classmethod
    def fit(cls, rows: Floats, weights: Floats | None = None) -> Self:
        """To mean 0 and variance 1. But a feature of two values becomes 0 and 1."""
        weights = np.ones(len(rows)) if weights is None else weights
        values, scores = zip(*(_knots(column, weights) for column in rows.T), strict=True)
        return cls(
            np.cumsum([0, *map(len, values)]), np.concatenate(values), np.concatenate(scores)
        )

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

    n_inputs = n_features

    def apply(self, rows: Matrix) -> Floats:
        result = np.array(to_dense(rows), np.float64)
        for column, (start, stop) in zip(result.T, pairwise(self.starts.tolist()), strict=True):
            column[:] = np.interp(column, self.values[start:stop], self.scores[start:stop])
        return result


def _knots(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    from scipy.special import ndtri

    values, positions = np.unique(column.astype(np.float64), return_inverse=True)
    if len(values) <= 2:
        return values, np.arange(len(values), dtype=np.float64)
    shares = np.bincount(positions, weights) / weights.sum()
    mid_ranks = shares.cumsum() - shares / 2
    scores = ndtri(mid_ranks.clip(1e-15, 1 - 1e-15))
    scores -= shares @ scores
    scores /= np.sqrt(shares @ scores**2)
    if len(values) <= _MOST_KNOTS:
        return values, scores
    # The values on both sides of each step, so that a frequent one keeps its own score.
    above = np.searchsorted(scores, np.linspace(scores[0], scores[-1], _MOST_KNOTS // 2))
    kept = np.unique(np.append(above, above - 1).clip(0, len(values) - 1))
    return values[kept], scores[kept]
