"""Which of the caller's rows are support vectors, for scikit-learn's attributes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class SupportRows:
    """By class, then by row. Identical rows are one sample, and share its coefficients."""

    rows: Integers
    labels: Integers
    samples: Integers
    shares: Floats

    def __post_init__(self) -> None:
        numbers = (self.rows, self.labels, self.samples)
        is_whole = all(values.dtype.kind == "i" for values in numbers)
        shapes = {values.shape for values in (*numbers, self.shares)}
        if not (is_whole and self.shares.dtype.kind == "f" and shapes == {(self.rows.size,)}):
            raise ValueError("The support rows do not match their labels, samples and shares.")

    def among(self, samples: Integers) -> Self:
        """The rows of these samples."""
        kept = np.isin(self.samples, samples)
        return type(self)(self.rows[kept], self.labels[kept], self.samples[kept], self.shares[kept])
