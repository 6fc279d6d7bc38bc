"""What became of each class's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Tally:
    """Total weights, one a class. A rate of no rows is NaN."""

    rows: Floats
    predicted: Floats
    """The rows, of any label, for which the class is the prediction."""
    right: Floats
    accepted: Floats
    accepted_errors: Floats

    @classmethod
    def of(
        cls, truth: Integers, chosen: Integers, accepted: Mask, weights: Floats, n_classes: int
    ) -> Self:
        """`truth` is -1 for a label that the model lacks."""

        def total(where: Mask) -> Floats:
            return np.bincount(truth[where], weights[where], n_classes)

        known = truth >= 0
        return cls(
            rows=total(known),
            predicted=np.bincount(chosen, weights, n_classes),
            right=total(chosen == truth),
            accepted=total(known & accepted),
            accepted_errors=total(known & accepted & (chosen != truth)),
        )

    @property
    def precision(self) -> Floats:
        return rate(self.right, self.predicted)

    @property
    def recall(self) -> Floats:
        return rate(self.right, self.rows)

    @property
    def reject_rate(self) -> Floats:
        return 1 - rate(self.accepted, self.rows)

    @property
    def accepted_error_rate(self) -> Floats:
        return rate(self.accepted_errors, self.accepted)


def rate(parts: Floats, wholes: Floats) -> Floats:
    return np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)
