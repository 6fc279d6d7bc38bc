"""A training set in canonical form: distinct rows, sorted by class, with weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from suresvm.arrays import Floats, Integers, Mask, Matrix, blocks, is_sparse
from suresvm.decoders.base import HeldOut
from suresvm.runtime.threads import Workers
from suresvm.training.fingerprints import fingerprints


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The *samples* `source[rows]`. The caller's matrix is never copied or changed.

    Identical rows of one class are one sample, so that they are held out together: a twin left in
    training would make every held-out estimate too hopeful. Within a class the samples are
    ordered by fingerprint. That order looks random but depends on the data alone, so shuffling
    the rows, or repeating them in place of weights, gives exactly the same model.
    """

    source: Matrix
    rows: Integers
    labels: Integers
    weights: Floats
    """The caller's sample weights, summed over identical rows."""
    class_weights: Floats
    sample_of_row: Integers
    """-1 for a row of weight 0."""
    copies: Floats
    """How many separate observations each sample stands for; see `_copies`."""
    groups: Integers | None = None

    @classmethod
    def of(
        cls,
        source: Matrix,
        labels: Integers,
        weights: Floats,
        class_weights: Floats,
        groups: Integers | None,
        workers: Workers,
    ) -> Self:
        present = np.flatnonzero(weights > 0)
        prints = fingerprints(source, workers)
        order = present[np.lexsort((prints[present], labels[present]))]
        is_new = np.append(True, (np.diff(prints[order]) != 0) | (np.diff(labels[order]) != 0))
        sample_of_row = np.full(len(labels), -1)
        sample_of_row[order] = is_new.cumsum() - 1
        rows = order[is_new]
        merged = np.add.reduceat(weights[order], np.flatnonzero(is_new))
        own_groups = None if groups is None else groups[rows]
        copies = _copies(prints[rows], merged) if groups is None else np.ones(len(rows))
        return cls(
            source, rows, labels[rows], merged, class_weights, sample_of_row, copies, own_groups
        )

    def select(self, kept: Mask) -> Self:
        """Some of the samples."""
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        return replace(
            self,
            rows=self.rows[kept],
            labels=self.labels[kept],
            weights=self.weights[kept],
            copies=self.copies[kept],
            sample_of_row=renumbered[self.sample_of_row],
            groups=None if self.groups is None else self.groups[kept],
        )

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

    @cached_property
    def share_held_out(self) -> Floats:
        """How much of each sample leave-one-out takes away: one observation, but never all of a
        class, which would say nothing about a model that knows that class."""
        return (np.diff(self.class_starts)[self.labels] > 1) / self.copies

    def held_out(
        self, margins: Floats, code: Integers, samples: Integers | slice = slice(None)
    ) -> HeldOut:
        return HeldOut(
            margins, self.labels[samples], self.importance[samples], code, self.copies[samples]
        )

    def variance(self) -> float:
        """Of all feature values together, as if each row were repeated by its weight."""
        share = self.weights / (self.weights.sum() * self.source.shape[1])
        if is_sparse(self.source):
            points = self.source[self.rows].astype(np.float64)
            squares, sums = points.multiply(points).sum(axis=1), points.sum(axis=1)
            return max(float(share @ squares - (share @ sums) ** 2), 0.0)
        origin = np.float64(self.source[self.rows[0]].mean())  # so that an offset cannot cancel
        mean = square = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for part in blocks(len(self), 2**16 // self.source.shape[1] + 1):
                values = self.source[self.rows[part]] - origin
                mean += share[part] @ values.sum(axis=1)
                square += share[part] @ np.vecdot(values, values)
            return max(float(square - mean**2), 0.0)


def _copies(prints: Integers, weights: Floats) -> Floats:
    """Twins are usually one observation, entered twice. But discrete features make rows recur by
    themselves, in new data too, and holding out all of a row's copies would then be far too
    gloomy. The signs of that are many rows that recur under different labels, or a common row."""
    _, position, labels_each = np.unique(prints, return_inverse=True, return_counts=True)
    is_discrete = weights @ (labels_each[position] > 1) > 0.1 * weights.sum()
    is_common = weights >= max(20, 0.02 * weights.sum())
    return np.where(is_discrete | is_common, np.maximum(weights, 1), 1.0)
