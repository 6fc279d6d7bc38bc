"""A training set in canonical form: distinct rows, sorted by class, with weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.decoders.base import HeldOut
from suresvm.model.machines import SupportRows
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix, blocks, is_sparse
from suresvm.runtime.lazy import cached_property
from suresvm.training.duplicates import (
    find_representatives,
    fingerprints,
    observations_across_groups,
    recur_by_themselves,
    row_of_home_group,
)

# A subsample keeps this many of a rare class, so that its machines can be judged.
_FEWEST_A_CLASS = 30


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The *samples* `matrix[rows]`. The caller's matrix is never copied or changed.

    Identical rows of one class are one sample, so that they are held out together (`duplicates`).
    Within a class the samples are ordered by fingerprint. That order looks random but depends on
    the data alone, so shuffling the rows, or repeating them in place of weights, gives exactly the
    same model.
    """

    matrix: Matrix
    rows: Integers
    records: Integers
    """A number for each distinct row, whatever its label, in the order of the fingerprints."""
    labels: Integers
    weights: Floats
    """The caller's sample weights, summed over identical rows."""
    class_weights: Floats
    sample_of_row: Integers
    """-1 for a row of weight 0."""
    copies: Floats
    """How many separate observations each sample stands for: 1 unless it recurs by itself."""
    groups: Integers | None = None
    """Of the caller's rows."""
    boosts: Floats | None = None
    """By class: what multiplies C but not the weight in calibration, which so undoes it."""
    inherited_representatives: Integers | None = None
    """Those that were found on other features of the same samples."""

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        labels: Integers,
        weights: Floats,
        class_weights: Floats,
        groups: Integers | None,
        workers: Workers,
    ) -> Self:
        present = np.flatnonzero(weights > 0)
        records = _numbered(fingerprints(matrix, workers))
        samples = _numbered(labels[present] * len(labels) + records[present])
        sample_of_row = np.full(len(labels), -1)
        sample_of_row[present] = samples
        rows = np.full(samples.max() + 1, len(labels))
        np.minimum.at(rows, samples, present)
        present = present[np.argsort(weights[present])]  # a sum's rounding depends on its order
        observations = merged = np.bincount(sample_of_row[present], weights[present])
        if groups is not None:
            observations = observations_across_groups(
                sample_of_row[present], groups[present], weights[present]
            )
        recur = recur_by_themselves(records[rows], labels[rows], merged)
        return cls(
            matrix=matrix,
            rows=rows,
            records=records[rows],
            labels=labels[rows],
            weights=merged,
            class_weights=class_weights,
            sample_of_row=sample_of_row,
            copies=np.where(recur, np.maximum(observations, 1), 1.0),
            groups=groups,
        )

    @classmethod
    def unweighted(
        cls, matrix: Matrix, labels: Integers, groups: Integers | None, present: Mask | None = None
    ) -> Self:
        """For finding duplicates, where nothing is trained."""
        weights = np.ones(len(labels)) if present is None else present.astype(np.float64)
        with Workers() as workers:
            return cls.of(matrix, labels, weights, np.ones(labels.max() + 1), groups, workers)

    def select(self, kept: Mask) -> Self:
        """Some of the samples."""
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        return replace(
            self,
            rows=self.rows[kept],
            records=self.records[kept],
            labels=self.labels[kept],
            weights=self.weights[kept],
            copies=self.copies[kept],
            sample_of_row=renumbered[self.sample_of_row],
            inherited_representatives=None,
        )

    def subsample(self, size: int) -> Mask:
        """About so many: each class's first samples, which are as good as random."""
        wanted = np.maximum(np.diff(self.class_starts) * size // len(self), _FEWEST_A_CLASS)
        return np.arange(len(self)) - self.class_starts[self.labels] < wanted[self.labels]

    def sample(self, size: int) -> Self:
        """A `subsample` that has all the duplicates of its samples, so the rest are unseen."""

        def with_duplicates(n_drawn: int) -> Mask:
            return np.isin(self.representatives, self.representatives[self.subsample(n_drawn)])

        kept = with_duplicates(size * self.subsample(size).sum() // with_duplicates(size).sum())
        renumbered = (kept.cumsum() - 1)[self.representatives[kept]]
        return replace(self.select(kept), inherited_representatives=renumbered)

    def places_of(self, sample: Self) -> Integers:
        """Which of its samples are those of this `sample` of them."""
        return self.sample_of_row[sample.rows]

    def described_by(self, matrix: Matrix, boosts: Floats | None = None) -> Self:
        """The same samples and duplicates, and so the same folds, with other features."""
        return replace(
            self, matrix=matrix, boosts=boosts, inherited_representatives=self.representatives
        )

    def rows_of(self, samples: Integers) -> Integers:
        """All of the caller's rows that are these samples."""
        return np.flatnonzero(np.isin(self.sample_of_row, samples))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @cached_property
    def class_starts(self) -> Integers:
        return np.searchsorted(self.labels, np.arange(self.n_classes + 1))

    @cached_property
    def importance(self) -> Floats:
        """What multiplies C, and weights calibration."""
        return self.weights * self.class_weights[self.labels]

    def costs(self, C: float) -> Floats:
        return C * self.importance * (1 if self.boosts is None else self.boosts[self.labels])

    @cached_property
    def representatives(self) -> Integers:
        """The sample with which each is held out: itself, or a near duplicate.

        Near duplicates stay samples of their own, so the machines are those of the rows as given.
        """
        if self.inherited_representatives is not None:
            return self.inherited_representatives
        return find_representatives(self.matrix, self.rows, self.records, self.labels, self.weights)

    @cached_property
    def is_representative(self) -> Mask:
        return self.representatives == np.arange(len(self))

    @cached_property
    def deciding_rows(self) -> Integers:
        """For each sample, the caller's row whose fold it takes. Duplicates share it."""
        if self.groups is None:
            return self.rows[self.representatives]
        rows = np.flatnonzero(self.sample_of_row >= 0)
        representatives = self.representatives[self.sample_of_row[rows]]
        chosen = rows[row_of_home_group(representatives, self.groups[rows])]
        return chosen[self.is_representative.cumsum()[self.representatives] - 1]

    @property
    def units(self) -> Integers:
        """A number for each sample, which those that are held out together share."""
        return self.representatives if self.groups is None else self.groups[self.deciding_rows]

    @property
    def originals(self) -> Integers:
        """For each of the caller's rows, the one that it is a copy of, or itself."""
        samples, own = self.sample_of_row, np.arange(len(self.sample_of_row))
        is_no_copy = (samples < 0) | (self.copies[samples] > 1)
        return np.where(is_no_copy, own, self.rows[self.representatives[samples]])

    def following_representatives(self, margins: Floats) -> Floats:
        """Give near duplicates their representative's margins, in place."""
        if len(duplicates := np.flatnonzero(~self.is_representative)):
            margins[duplicates] = margins[self.representatives[duplicates]]
        return margins

    @cached_property
    def share_held_out(self) -> Floats:
        """How much of each sample leave-one-out takes away: one observation, but never all of a
        class, which would say nothing about a model that knows that class."""
        has_others = np.bincount(self.labels, self.is_representative) > 1
        return has_others[self.labels] / self.copies

    def held_out(
        self, margins: Floats, code: Integers, samples: Integers | slice = slice(None)
    ) -> HeldOut:
        observations = self.copies / np.bincount(self.representatives)[self.representatives]
        return HeldOut(
            margins, self.labels[samples], self.importance[samples], code, observations[samples]
        )

    def support_rows(self, vectors: Integers, row_weights: Floats) -> SupportRows:
        """The caller's rows behind the samples `vectors`."""
        is_vector = np.zeros(len(self) + 1, bool)  # the last is for rows that have no sample
        is_vector[vectors] = True
        rows = np.flatnonzero(is_vector[self.sample_of_row])
        rows = rows[np.argsort(self.labels[self.sample_of_row[rows]], kind="stable")]
        samples = self.sample_of_row[rows]
        shares = row_weights[rows] / self.weights[samples]
        return SupportRows(rows, self.labels[samples], samples, shares)

    def variance(self) -> float:
        """Of all feature values together, as if each row were repeated by its weight."""
        share = self.weights / (self.weights.sum() * self.matrix.shape[1])
        if is_sparse(self.matrix):
            points = self.matrix[self.rows].astype(np.float64)
            squares, sums = points.multiply(points).sum(axis=1), points.sum(axis=1)
            return max(float(share @ squares - (share @ sums) ** 2), 0.0)
        origin = np.float64(self.matrix[self.rows[0]].mean())  # so that an offset cannot cancel
        mean = square = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for part in blocks(len(self), 2**16 // self.matrix.shape[1] + 1):
                values = self.matrix[self.rows[part]] - origin
                mean += share[part] @ values.sum(axis=1)
                square += share[part] @ np.vecdot(values, values)
            return max(float(square - mean**2), 0.0)


def _numbered(values: Integers) -> Integers:
    """Each value's place among the distinct ones."""
    return np.unique(values, return_inverse=True)[1]
