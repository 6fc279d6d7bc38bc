"""What the training rows are like, and the scalings of them that members can choose among."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from suresvm.ensemble.collinear import residuals_of
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense
from suresvm.runtime.lazy import cached_property
from suresvm.tables.scaling import NormalScores, PartScaling, Scaler, Scaling, scaled_by
from suresvm.tables.tree_features import TreeFeatures

Preparation = tuple[Scaler, ...]

# With more samples than this, members must first prove their worth on samples.
_LARGE = 2500
# A class is rare if the largest has this many times its weight.
_RARE = 3
# Of sparse rows. A feature that half of them have is a measurement; any other is a word or is
# one-hot, which a scale of its own would inflate. Length scales are for the commonest of both.
_MEASUREMENT, _COMMON, _MOST_COMMON = 0.5, 0.05, 200


def range_scaling(distinct: Matrix) -> Preparation:
    """Each feature to [0, 1]. That suits pixels, which the other scalings inflate."""
    if is_sparse(distinct):  # rows within [-1, 1] are weighted already, as TF-IDF is
        return () if abs(distinct).max() <= 1 else (Scaling.fit(distinct, "robust"),)
    # A constant feature has no scale, so in a new row its unit would decide.
    varying = np.flatnonzero(np.ptp(distinct, axis=0))
    if len(varying) in (0, distinct.shape[1]):
        return (Scaling.fit(distinct, "robust"),)
    inner = Scaling.fit(distinct[:, varying], "robust")
    return (PartScaling(distinct.shape[1], varying, inner, keeps_rest=False),)


class Texts(NamedTuple):
    """The features of the texts that have an embedding."""

    embeddings: Integers = np.empty(0, np.int64)
    words: Integers = np.empty(0, np.int64)

    @classmethod
    def of(cls, places: Sequence[Sequence[int]]) -> "Texts":
        """From the values of `TableEncoding.free_texts`."""
        embeddings = [k for start, middle, _ in places for k in range(start, middle)]
        words = [k for _, middle, stop in places for k in range(middle, stop)]
        return cls(np.array(embeddings, np.int64), np.array(words, np.int64))


@dataclass(frozen=True, eq=False)
class Features:
    """Each scaling goes from the raw rows, and is fitted when it is first asked for."""

    samples: Matrix
    """The distinct raw rows."""
    weights: Floats
    labels: Integers
    ranges: Preparation
    """To the rows of the kernels: by `range_scaling`, unless the user has scaled them."""
    for_trees: TreeFeatures | None = None
    """None if there are to be no trees."""
    texts: Texts = field(default_factory=Texts)

    @property
    def n_classes(self) -> int:
        return int(self.labels[-1]) + 1

    @property
    def n_nonzero(self) -> float:
        """In an average row. A category counts once, however many one-hot features it has."""
        return float(self._shares.sum())

    @property
    def is_large(self) -> bool:
        return len(self.labels) > _LARGE

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self._rows)

    @property
    def are_words(self) -> bool:
        """Whether all are as rare as words are. No other scaling suits those."""
        return self.is_sparse and len(self._measurements) == 0

    @property
    def are_texts(self) -> bool:
        """Whether they are words with weights, and not one-hot categories."""
        has_codes = self.for_trees is not None and len(self.for_trees.codes) > 0
        return self.are_words and not has_codes and bool((self._rows.data != 1).any())

    @cached_property
    def balancing(self) -> Floats | None:
        """Factors that give each class the same total weight, if one is rare.

        Under equal costs a machine gives up on a rare class, and its margins then rank nothing.
        """
        totals = np.bincount(self.labels, self.weights)
        return totals.mean() / totals if totals.max() > _RARE * totals.min() else None

    @cached_property
    def standardised(self) -> Preparation:
        return self._of_measurements(_standardisation(self._measured, self.weights))

    @cached_property
    def normal_scores(self) -> Preparation:
        return self._of_measurements(NormalScores.fit(self._measured, self.weights))

    @cached_property
    def dense_normal_scores(self) -> Preparation:
        """Of sparse rows, it keeps only the commonest features."""
        if not self.is_sparse:
            return self.normal_scores
        commonest = np.argsort(-self._shares, kind="stable")[:_MOST_COMMON]
        common = np.union1d(self._measurements, commonest[self._shares[commonest] >= _COMMON])
        scores = NormalScores.fit(to_dense(self._rows[:, common]), self.weights)
        return (*self.ranges, PartScaling(self._rows.shape[1], common, scores, keeps_rest=False))

    @cached_property
    def normal_scores_with_residuals(self) -> Preparation:
        """Dense."""
        residuals = residuals_of(self._rows)
        features = replace(self, ranges=(*self.ranges, *residuals)) if residuals else self
        return features.dense_normal_scores

    @cached_property
    def _rows(self) -> Matrix:
        return scaled_by(self.samples, self.ranges)

    @cached_property
    def _shares(self) -> Floats:
        return self.weights @ (self._rows != 0) / self.weights.sum()

    @property
    def _measurements(self) -> Integers:
        return np.flatnonzero(self._shares >= _MEASUREMENT)

    @property
    def _measured(self) -> Floats:
        return to_dense(self._rows[:, self._measurements]) if self.is_sparse else self._rows

    def _of_measurements(self, scaling: Scaling | NormalScores) -> Preparation:
        if not self.is_sparse:
            return (*self.ranges, scaling)
        return (*self.ranges, PartScaling(self._rows.shape[1], self._measurements, scaling))


def _standardisation(rows: Floats, weights: Floats) -> Scaling:
    """To variance 1. A feature of two values gets the range 1, so that a rare one is no outlier."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    mean = np.average(rows, axis=0, weights=weights)
    deviation = np.sqrt(np.average((rows - mean) ** 2, axis=0, weights=weights))
    spread = np.where(((rows == low) | (rows == high)).all(axis=0), high - low, deviation)
    return Scaling(low, np.where(spread > 0, spread, 1.0))
