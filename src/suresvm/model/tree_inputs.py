"""From a model's prepared rows to what its trees split on."""

from dataclasses import dataclass

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Matrix, to_dense
from suresvm.tables.columns.categories import N_CODES
from suresvm.tables.scaling import are_positions

MISSING = 1e300
"""A missing number is this, or its negative."""

_MOST_COMBINATIONS = 1024  # so that a key fits 63 bits


def keys_of(rows: Matrix, combinations: Integers) -> Integers:
    """Rows x combinations: a number for each pair of codes, which no other combination has."""
    features, places = np.unique(combinations, return_inverse=True)
    codes = (to_dense(rows[:, features]).clip(0, 1) * N_CODES).astype(np.int64) % N_CODES
    first, second = (codes[:, own] for own in places.reshape(-1, 2).T)
    return (np.arange(len(combinations)) * N_CODES + first) * N_CODES + second


@dataclass(frozen=True, eq=False)
class TargetStatistics:
    """Target encoding: for each code, the classes' shares and the number of training rows."""

    combinations: Integers
    """Pairs of features that hold codes. A single column is paired with itself."""
    keys: Integers
    """Those that training had, ascending. See `keys_of`."""
    values: Floats
    """A row for each key, and a last one for any other."""

    def __post_init__(self) -> None:
        if not (
            self.combinations.dtype.kind == self.keys.dtype.kind == "i"
            and self.combinations.shape[1:] == (2,)
            and 0 < len(self.combinations) <= _MOST_COMBINATIONS
            and (self.keys.ndim, self.values.ndim) == (1, 2)
            and 1 < len(self.values) == len(self.keys) + 1
            and (self.keys[1:] > self.keys[:-1]).all()
        ):
            raise ValueError("The target statistics do not match their keys.")

    @property
    def width(self) -> int:
        return len(self.combinations) * self.values.shape[1]

    def apply(self, rows: Matrix) -> Floats:
        keys = keys_of(rows, self.combinations)
        places = np.searchsorted(self.keys, keys)
        places[self.keys.take(places, mode="clip") != keys] = len(self.keys)
        return self.values[places].reshape(len(keys), self.width)


@dataclass(frozen=True, eq=False)
class TreeInputs:
    """The `features`; those `with_missing` values again; and the target statistics.

    A missing number is the lowest in its first copy, and the highest in its second. So a split
    sends it either way by the copy that it reads, and needs no rule of its own.
    """

    features: Integers
    with_missing: Integers
    """Positions among the `features`. In the rows, each is followed by its missing indicator."""
    statistics: TargetStatistics | None = None

    def check_takes(self, n_features: int) -> None:
        codes = np.empty(0) if self.statistics is None else self.statistics.combinations
        if not (
            are_positions(self.features, n_features)
            and are_positions(self.with_missing, len(self.features))
            and are_positions(self.indicators, n_features)
            and ((codes >= 0) & (codes < n_features)).all()
        ):
            raise ValueError("The trees' inputs do not match the number of features.")

    @property
    def indicators(self) -> Integers:
        return self.features[self.with_missing] + 1

    @property
    def width(self) -> int:
        n_statistics = 0 if self.statistics is None else self.statistics.width
        return len(self.features) + len(self.with_missing) + n_statistics

    def numbers(self, rows: Matrix) -> Floats:
        """The `features`, with NaN for a missing one."""
        numbers = np.asarray(to_dense(rows[:, self.features]), np.float64)
        is_missing = to_dense(rows[:, self.indicators]) > 0.5
        numbers[:, self.with_missing] = np.where(is_missing, np.nan, numbers[:, self.with_missing])
        return numbers

    def apply(self, rows: Matrix) -> Floats:
        statistics = None if self.statistics is None else self.statistics.apply(rows)
        return self.joined(self.numbers(rows), statistics)

    def joined(self, numbers: Floats, statistics: Floats | None) -> Floats:
        parts = [np.fmax(numbers, -MISSING), np.fmin(numbers[:, self.with_missing], MISSING)]
        if statistics is not None:
            parts.append(statistics)
        return np.ascontiguousarray(np.hstack(parts))
