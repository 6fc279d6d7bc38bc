"""Recognise a model's training rows among others, by a hash of each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.runtime.arrays import (
    Floats,
    Integers,
    Mask,
    Matrix,
    blocks,
    distinct_by_column,
    is_sparse,
)

_FALSE_ALARMS = 1e-3
_MANY_REPEATS, _UNEVEN = 0.3, 6
_CELLS_A_BLOCK = 2**15


@dataclass(frozen=True, eq=False)
class Fingerprints:
    hashes: Integers
    """Distinct and ascending."""
    n_rows: int
    n_repeated: int
    """The rows that equal another, unless by copying. New rows repeat old ones at that rate."""
    features: Integers | None = None
    """Those that are hashed, if not all. An embedding's last digits depend on its batch."""
    of_originals: Integers | None = None
    """By training row, if jittered copies were trained on too. No given row equals one of those."""

    def __post_init__(self) -> None:
        if self.hashes.ndim != 1 or not 0 <= self.n_repeated <= self.n_rows:
            raise ValueError("The fingerprints of the training rows are impossible.")

    @classmethod
    def of(cls, rows: Matrix, labels: Integers, is_trained: Mask) -> Self:
        trained = np.flatnonzero(is_trained)
        hashes, firsts, records, counts = np.unique(
            hashes_of(rows)[trained], return_index=True, return_inverse=True, return_counts=True
        )
        n_repeated = int(counts[counts > 1].sum())
        if n_repeated > _MANY_REPEATS * len(trained) and not is_sparse(rows):
            disagree = labels[trained] != labels[trained[firsts]][records]
            if _are_copies(rows[trained[firsts]], counts, disagree):
                return cls(hashes, len(hashes), 0)
        return cls(hashes, len(trained), n_repeated)

    def with_originals(self, rows: Matrix) -> Self:
        return replace(self, of_originals=hashes_of(rows))

    def are_originals(self, rows: Matrix, positions: Integers) -> Mask:
        """Whether each is one of the training rows at these positions."""
        assert self.of_originals is not None
        return np.isin(hashes_of(rows), self.of_originals.take(positions, mode="clip"))

    def training_rows_among(self, rows: Matrix) -> Mask:
        """All false, unless more of them match than new rows would."""
        hashes = hashes_of(rows if self.features is None else rows[:, self.features])
        matches = np.isin(hashes, self.hashes)
        if matches.any() and self._chance_of(int(matches.sum()), len(matches)) < _FALSE_ALARMS:
            return matches
        return np.zeros(len(matches), bool)

    def _chance_of(self, n_matches: int, n_rows: int) -> float:
        from scipy.stats import betabinom

        # Repeats come in pairs, so they tell of their rate as half as many rows would.
        repeated, single = self.n_repeated / 2, (self.n_rows - self.n_repeated) / 2
        counts = np.arange(n_matches, n_rows + 1)
        return float(betabinom.pmf(counts, n_rows, repeated + 0.5, single + 0.5).sum())


def _are_copies(records: Floats, counts: Integers, disagree: Mask) -> bool:
    """Whether so many repeats come from resampling, which new rows will not have.

    Then measurements repeat exactly, the labels agree, and no record is far commoner than the rest.
    """
    are_measurements = np.count_nonzero(distinct_by_column(records) > len(records) / 2) >= 2
    is_even = counts.max() <= _UNEVEN * counts[counts > 1].mean()
    return bool(are_measurements and is_even and disagree.mean() < 0.01 and len(records) >= 30)


def hashes_of(rows: Matrix) -> Integers:
    """32 bits of a multilinear hash, the same for dense and sparse rows. Model files hold these.

    It is of float32, since programs differ in the last digit when they parse a number.
    """
    if is_sparse(rows):
        terms = _bits(rows.data) * _multipliers(rows.indices)
        sums = np.diff(np.append(np.uint64(0), terms.cumsum())[rows.indptr])
    else:
        multipliers = _multipliers(np.arange(rows.shape[1]))
        parts = blocks(len(rows), _CELLS_A_BLOCK // rows.shape[1] + 1)
        sums = np.concatenate([np.einsum("ij,j", _bits(rows[own]), multipliers) for own in parts])
    return (sums >> np.uint64(32)).astype(np.uint32)


def _bits(values: Matrix) -> Integers:
    with np.errstate(over="ignore"):
        rounded = np.add(values, 0, dtype=np.float32)  # the sum makes -0 a 0
    return rounded.view(np.uint32).astype(np.uint64)


def _multipliers(columns: Integers) -> Integers:
    """As good as random, and the same with any version of NumPy."""
    mixed = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed ^ (mixed >> np.uint64(27))


def scrambled(values: Integers) -> Integers:
    """64 bits that look unrelated to the given ones."""
    return _multipliers(_multipliers(values))
