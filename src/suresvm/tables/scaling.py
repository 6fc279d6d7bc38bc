"""Scalings: the steps from numbers to numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense

# A larger share of the rows, at one end, is part of the data.
_MOST_OUTLIERS = 0.05
# An outlier lies beyond an empty stretch this many times as long as the range of the rest.
_GAP = 3
# Marks for "unknown" repeat one value, and typos are few. More different values than this at one
# end are a cluster, perhaps a rare class, whose differences must not be clipped away.
_MOST_VALUES, _MOST_VALUES_A_ROW = 5, 0.002

# Outliers are brought to within one range of the rest, where they cannot sway a variance.
_LIMITS_OF_OUTLIERS = (-1.0, 2.0)

# Between so many knots a line errs by about a thousandth of a standard deviation, on smooth data.
_MOST_KNOTS = 1000


def _range_without_outliers(column: Floats) -> tuple[float, float]:
    """The central values give a first range, which grows outwards."""
    values = np.sort(column)
    outer = max(int(_MOST_OUTLIERS * len(values)), 1)
    if len(values) < 8:  # too few to say what is usual
        return values[0], values[-1]
    low, high = values[outer], values[-1 - outer]
    if low == high:  # nearly constant, so its nearest other value must give the scale
        others = values[values != low]
        if len(others) == 0:
            return low, high
        nearest = others[np.abs(others - low).argmin()]
        low, high = min(low, nearest), max(high, nearest)
    distinct = np.unique(values)
    most = max(_MOST_VALUES, int(_MOST_VALUES_A_ROW * len(values)))
    if len(distinct) > most:
        low, high = min(low, distinct[most]), max(high, distinct[-1 - most])
    while True:
        reach = _GAP * (high - low)
        lower = values[np.searchsorted(values, low - reach, side="left")]
        higher = values[np.searchsorted(values, high + reach, side="right") - 1]
        if (lower, higher) == (low, high):
            return low, high
        low, high = lower, higher


@dataclass(frozen=True, eq=False)
class Scaling:
    """(x - offset) / spread"""

    name: ClassVar[str] = "scaling"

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
                low, high = np.array(list(map(_range_without_outliers, rows.T)), np.float64).T
                if (high - low < spread).any():
                    offset, spread, limits = low, high - low, _LIMITS_OF_OUTLIERS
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


def report_outliers(rows: Floats, scaling: Scaling, names: Sequence[str]) -> None:
    for name, values, scaled in zip(names, rows.T, scaling.apply(rows).T, strict=True):
        outliers = values[(scaled < 0) | (scaled > 1)]
        if len(outliers):
            progress.detail(
                f"Column {name!r}: outliers are clipped, such as {outliers[0]:g} "
                f"({len(outliers):,} of {len(values):,} rows)."
            )


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Each value's rank among the training rows, through the normal quantile.

    They undo any skew and any outlier, and are the same in every unit, even a logarithmic one.
    Feature k has the knots `starts[k]:starts[k + 1]`.

    A value between two knots is interpolated, and one outside them takes the nearest one's score.
    """

    name: ClassVar[str] = "normal scores"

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
        starts = np.cumsum([0, *map(len, values)])
        return cls(starts, np.concatenate(values), np.concatenate(scores))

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


@dataclass(frozen=True, eq=False)
class PartScaling:
    """Scales only some features, as of rows that are too wide to be dense."""

    name: ClassVar[str] = "part scaling"

    n_inputs: int
    features: Integers
    """Ascending. These alone are made dense, and scaled."""
    scaling: Scaling | NormalScores
    keeps_rest: bool = True
    """If so, the result is sparse, and the other features are in it as they were."""

    def __post_init__(self) -> None:
        is_for_them = self.features.shape == (self.scaling.n_features,)
        if not (is_for_them and are_positions(self.features, self.n_inputs)):
            raise ValueError("The scaling does not match the features that it is for.")

    @property
    def n_features(self) -> int:
        return self.n_inputs if self.keeps_rest else len(self.features)

    def apply(self, rows: Matrix) -> Matrix:
        from scipy.sparse import coo_array, csr_array

        scaled = self.scaling.apply(to_dense(rows[:, self.features]))
        if not self.keeps_rest:
            return scaled
        own, rest = coo_array(scaled), csr_array(rows, dtype=np.float64, copy=True)
        rest.data[np.isin(rest.indices, self.features)] = 0
        return rest + csr_array((own.data, (own.row, self.features[own.col])), rest.shape)


@dataclass(frozen=True, eq=False)
class Selection:
    """Leaves out some features. Sparse rows stay sparse."""

    name: ClassVar[str] = "selection"

    n_inputs: int
    features: Integers
    """Those that it keeps, ascending."""

    def __post_init__(self) -> None:
        if not are_positions(self.features, self.n_inputs):
            raise ValueError("The selection does not match its features.")

    @property
    def n_features(self) -> int:
        return len(self.features)

    def apply(self, rows: Matrix) -> Matrix:
        return rows[:, self.features] if is_sparse(rows) else rows.take(self.features, axis=1)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Adds features: how far each of the `targets` lies from a line through its `sources`."""

    name: ClassVar[str] = "residuals"

    n_inputs: int
    targets: Integers
    sources: Integers
    slopes: Floats
    intercepts: Floats
    units: Floats
    """A residual is a whole number of these, so that errors of rounding become no feature."""

    def __post_init__(self) -> None:
        pairs, lines = (self.targets, self.sources), (self.slopes, self.intercepts, self.units)
        if not (
            {own.shape for own in (*pairs, *lines)} == {(self.units.size,)}
            and all(own.dtype.kind == "i" for own in pairs)
            and are_positions(np.union1d(*pairs), self.n_inputs)
            and self.units.all()
        ):
            raise ValueError("The residuals do not match their features.")

    @property
    def n_features(self) -> int:
        return self.n_inputs + len(self.units)

    def apply(self, rows: Matrix) -> Matrix:
        targets, sources = (to_dense(rows[:, own]) for own in (self.targets, self.sources))
        residuals = np.rint((targets - sources * self.slopes - self.intercepts) / self.units)
        if not is_sparse(rows):
            return np.hstack([rows, residuals])
        from scipy.sparse import csr_array, hstack

        return hstack([csr_array(rows), csr_array(residuals)], format="csr")


def are_positions(features: Integers, n_features: int) -> bool:
    """Whether they ascend, and are among so many."""
    is_list = features.dtype.kind == "i" and features.ndim == 1
    return is_list and bool((np.diff(features, prepend=-1, append=n_features) > 0).all())


Scaler = Scaling | NormalScores | PartScaling | Selection | Residuals
"""A step from numbers to numbers. Each takes `n_inputs` features, and gives `n_features`.

A model file holds any of these, under its `name`.
"""


def scaled_by(rows: Matrix, steps: tuple[Scaler, ...]) -> Matrix:
    for step in steps:
        rows = step.apply(rows)
    return rows
