"""Scale features: (x - offset) / spread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.preparation.strays import range_without_strays
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix, is_sparse

# Strays are brought to within one range of the rest, where they cannot sway a variance.
_LIMITS_OF_STRAYS = (-1.0, 2.0)


@dataclass(frozen=True, eq=False)
class Scaling:
    offset: Floats
    spread: Floats
    limits: tuple[float, ...] | None = None
    """The lowest and highest result, if results are clipped."""

    def __post_init__(self) -> None:
        if self.offset.ndim != 1 or self.offset.shape != self.spread.shape or not self.spread.all():
            raise ValueError("The scaling needs one offset and one nonzero spread a feature.")
        if self.limits is not None and len(self.limits) != 2:
            raise ValueError("The scaling's limits must be a lowest and a highest value.")

    @classmethod
    def fit(cls, rows: Matrix, method: str) -> Self:
        """By "minmax", "robust", "standard", "shared" or "none". Sparse rows keep their zeros."""
        zeros, limits = np.zeros(rows.shape[1]), None
        if method == "none":
            return cls(zeros, zeros + 1)
        if is_sparse(rows):
            offset, spread = zeros, (rows.max(axis=0) - rows.min(axis=0)).toarray().ravel()
            spread = zeros + spread.max() if method == "shared" else spread
        elif method == "shared":
            offset, spread = zeros + rows.min(), zeros + rows.max() - rows.min()
        else:
            offset, spread = zeros + rows.min(axis=0), zeros + rows.max(axis=0) - rows.min(axis=0)
            if method == "standard":
                ordered = np.sort(rows, axis=0)  # a sum's rounding depends on its order
                offset, spread = zeros + ordered.mean(axis=0), (spread > 0) * ordered.std(axis=0)
            elif method == "robust":
                low, high = range_without_strays(rows)
                if (high - low < spread).any():
                    offset, spread, limits = low, high - low, _LIMITS_OF_STRAYS
        return cls(offset, np.where(spread > 0, spread, 1.0), limits)

    @property
    def n_features(self) -> int:
        return len(self.offset)

    n_inputs = n_features

    def apply(self, rows: Matrix) -> Matrix:
        if is_sparse(rows) and not self.offset.any():
            scaled = rows.astype(np.float64)
            scaled.data /= self.spread[scaled.indices]
            values = scaled.data
        else:
            values = scaled = (rows.toarray() if is_sparse(rows) else rows) - self.offset
            scaled /= self.spread
        if self.limits is not None:
            values.clip(*self.limits, out=values)
        return scaled


def report_strays(rows: Floats, scaling: Scaling, names: Sequence[str]) -> None:
    for name, values, scaled in zip(names, rows.T, scaling.apply(rows).T, strict=True):
        strays = values[(scaled < 0) | (scaled > 1)]
        if len(strays):
            progress.notice(
                f"Column {name!r}: values far outside the rest are clipped, such as {strays[0]:g} "
                f"({len(strays):,} of {len(values):,} rows)."
            )
