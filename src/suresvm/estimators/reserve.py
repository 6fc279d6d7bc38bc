"""Which rows a guarantee keeps for itself, and which of those it may count.

Its proof needs a plain random sample. So a record that recurs is counted as often as it occurs,
even if training has seen it: new rows will repeat it too. Only rows that are not independent go
together, as one *unit*: the rows of a group, and those that were plainly copied.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.arrays import Integers, Mask
from suresvm.rejection.sampling import one_row_a_group
from suresvm.training.data import TrainingSet
from suresvm.training.twins import times_entered


@dataclass(frozen=True, eq=False)
class Lottery:
    """The rows in a random order that depends on the data and the seed, not on their own order."""

    rows: Integers
    """Without those of weight 0."""
    units: Integers
    """Of those rows, ascending from 0."""
    random: np.random.Generator
    dependence: str | None
    """Why units have several rows, for users."""

    @classmethod
    def of(
        cls, raw: TrainingSet, features: TrainingSet, groups: Integers | None, seed: int | None
    ) -> Self:
        """Both sets are of the same rows: as given, and as the classifier sees them."""
        rows = np.flatnonzero(raw.sample_of_row >= 0)
        if groups is not None:
            rows = rows[np.argsort(groups[rows])]
        rows = rows[np.argsort(raw.sample_of_row[rows], kind="stable")]
        # Sorted rows are no random sample at fixed positions, so the data seed the draw too.
        digest = hashlib.sha256(raw.records[raw.sample_of_row[rows]].tobytes()).digest()
        random = np.random.default_rng([seed or 0, *digest])

        first = _first_copies(features.leaders[features.sample_of_row[rows]])
        names = first if groups is None else groups[rows[first]]
        names, units = np.unique(names, return_inverse=True)
        units = random.permutation(len(names))[units]
        order = np.argsort(units, kind="stable")
        dependence = None
        if len(names) < len(rows):
            dependence = "Many rows are copies" if groups is None else "The rows come in groups"
        return cls(rows[order], units[order], random, dependence)

    @property
    def n_units(self) -> int:
        return int(self.units[-1]) + 1

    def counted(self, is_reserved: Mask) -> Integers:
        """Among the reserved ones of `rows`, the caller's numbers of those that count."""
        largest = int(np.bincount(self.units).max())
        drawn = one_row_a_group(self.units[is_reserved], largest, self.random)
        return self.rows[is_reserved][drawn]

    def spared(self, is_reserved: Mask, labels: Integers) -> Mask:
        """The reserved ones of `rows` that training must have, or it would lose a class."""
        labels, spared = labels[self.rows], np.zeros(len(self.rows), bool)
        for label in np.setdiff1d(labels, labels[~is_reserved]):
            if label not in labels[spared]:
                spared |= self.units == self.units[np.argmax(labels == label)]
        return spared


def _first_copies(records: Integers) -> Integers:
    """For each row, the position of the first row that is the same observation."""
    by_record = np.argsort(records, kind="stable")
    _, starts, sizes = np.unique(records[by_record], return_index=True, return_counts=True)
    positions = np.arange(len(records))
    rank = positions - starts.repeat(sizes)
    first = np.empty_like(positions)
    first[by_record] = by_record[positions - rank % times_entered(sizes)]
    return first
