"""Which rows a guarantee keeps for itself, and which of those it may count.

Its proof needs a plain random sample of *units*: rows, or groups. If a record recurs by nature,
that counts it as often as it occurs, even if training has seen it. If the rows were copied or
resampled, it counts each record once, and only those that training has not seen. The data seldom
show which is the case, so the guarantee must pass on both samples.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from suresvm.rejection.calibration_data import HeldOutPredictions
from suresvm.rejection.choice import GuaranteeRows
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix
from suresvm.training.data import TrainingSet
from suresvm.training.duplicates import cannot_be_copies

# The chance that a draw by priors needs more rows of some class than there are.
_RUNS_OUT = 1e-3

# A few duplicates are not worth a remark.
_MOST_COUNTED = 0.9
# Of rows that are all new, planning the tests takes this share. But it leaves so many times the
# rows that passing a test is sure to need.
_PLANNING_SHARE, _TIMES_THE_FEWEST = 0.15, 1.5


def one_row_a_group(groups: Integers, largest: int, random: np.random.Generator) -> Integers:
    """Positions of rows: each has the chance 1 / `largest`, and no two are of one group.

    Rows of a group may all fail together, so only one can count. But a large group sends more of
    the rows that will come, so a group gives its row with a chance in proportion to its size.
    """
    by_group = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[by_group], return_index=True, return_counts=True)
    drawn = random.integers(largest, size=len(sizes))
    return np.sort(by_group[(starts + drawn)[drawn < sizes]])


def drawn_by_priors(truth: Integers, priors: Floats, random: np.random.Generator) -> Integers:
    """Positions of as many rows as can be drawn with the classes in these shares.

    Rows of a label that the model lacks keep the share that they have.
    """
    if len(truth) == 0:
        return np.empty(0, np.int64)
    kinds = truth + 1  # the labels that the model lacks come first
    sizes = np.bincount(kinds, minlength=len(priors) + 1)
    unknown = sizes[0] / len(truth)
    shares = np.append(unknown, (1 - unknown) * priors)
    wanted = shares > 0
    # A class of n rows runs out at its draw n + 1. The number of other draws before that one is
    # negative binomial, so its low quantile gives a length of draw that the class will last.
    others = stats.nbinom.ppf(_RUNS_OUT / wanted.sum(), sizes[wanted] + 1, shares[wanted])
    counts = random.multinomial(int((sizes[wanted] + others).min()), shares)
    if (counts > sizes).any():
        return np.empty(0, np.int64)
    by_kind = np.lexsort((random.random(len(truth)), kinds))
    rank = np.arange(len(truth)) - (sizes.cumsum() - sizes)[kinds[by_kind]]
    return np.sort(by_kind[rank < counts[kinds[by_kind]]])


@dataclass(frozen=True, eq=False)
class ShuffledRows:
    """The units in a random order that depends on the data and the seed, not on the rows' order.

    Its arrays, and the masks that it takes, have an entry for each of the caller's rows.
    """

    places: Integers
    """Of each row's unit in that order; -1 for a row that is absent."""
    originals: Integers
    """The row that each may be a copy of, or itself."""
    ordered_rows: Integers
    """The rows present, in an order that does not depend on the caller's."""
    random: np.random.Generator
    has_groups: bool

    @classmethod
    def of(
        cls,
        rows: Matrix,
        features: Matrix,
        labels: Integers,
        present: Mask,
        groups: Integers | None,
        seed: int | None,
    ) -> Self:
        """`features` are the rows as the classifier sees them, which is where copies show."""
        raw = seen = TrainingSet.unweighted(rows, labels, None, present)
        if features is not rows:
            seen = TrainingSet.unweighted(features, labels, None, present)
        keys = [raw.sample_of_row] if groups is None else [groups, raw.sample_of_row]
        ordered = np.lexsort(keys)[np.count_nonzero(~present) :]  # the absent sort first
        # Sorted rows are no random sample at fixed positions, so the data seed the draw too.
        digest = hashlib.sha256(raw.records[raw.sample_of_row[ordered]].tobytes()).digest()
        random = np.random.default_rng([seed or 0, *digest])

        names = np.arange(len(ordered)) if groups is None else groups[ordered]
        distinct, units = np.unique(names, return_inverse=True)
        places = np.full(len(labels), -1)
        places[ordered] = random.permutation(len(distinct))[units]
        return cls(places, _originals(seen, ordered), ordered, random, groups is not None)

    @property
    def present(self) -> Mask:
        return self.places >= 0

    @property
    def n_units(self) -> int:
        return int(self.places.max()) + 1

    @property
    def largest_unit(self) -> int:
        return int(np.bincount(self.places[self.ordered_rows]).max())

    def first(self, n_units: float) -> Mask:
        return self.present & (self.places < n_units)

    def counted(self, calibration: Mask) -> Integers:
        """The calibration rows that count: independent draws of the rows that will come."""
        rows = self.ordered_rows[calibration[self.ordered_rows]]
        return rows[one_row_a_group(self.places[rows], self.largest_unit, self.random)]

    def counted_once(self, counted: Integers) -> Integers:
        """Without the copies of other units' rows."""
        return counted[self.places[self.originals[counted]] == self.places[counted]]

    def with_copies(self, rows: Mask) -> Mask:
        return rows | rows[self.originals]

    def spared(self, calibration: Mask, labels: Integers) -> Mask:
        """The calibration rows that training must have, or it would lose a class."""
        present, spared = self.present, np.zeros(len(labels), bool)
        for label in np.setdiff1d(labels[present], labels[present & ~calibration]):
            if label not in labels[spared]:
                spared |= self.places == self.places[present & (labels == label)].min()
        return self.with_copies(spared)

    def split(
        self, untrained: Mask, planning: Mask, calibration: Mask, counted: Integers
    ) -> "CalibrationSplit":
        once, remark = self.counted_once(counted), ""
        if len(once) < _MOST_COUNTED * calibration.sum():
            cause = "The classes must have the shares in priors"
            if len(once) < _MOST_COUNTED * len(counted):
                cause = "Many rows may be copies"
            elif self.largest_unit > 1:
                cause = "The rows come in groups"
            remark = (
                f"{cause}, so the guarantee can count only {len(once):,} of its "
                f"{calibration.sum():,} rows."
            )
        samples = [counted] if len(once) == len(counted) else [counted, once]
        return CalibrationSplit(untrained, planning, samples, remark)


@dataclass(frozen=True, eq=False)
class CalibrationSplit:
    """What becomes of each of the caller's rows under a guarantee."""

    untrained: Mask
    planning: Mask
    samples: list[Integers]
    """The rows that count; and if some are copies, the same without those."""
    remark: str

    def divide(self, rows: HeldOutPredictions) -> GuaranteeRows:
        # A calibration row that training needed proves nothing. To drop it would hide an error.
        samples = [rows.take(own).with_sure_errors(~self.untrained[own]) for own in self.samples]
        return GuaranteeRows(rows.take(self.planning), samples, self.remark)


def split_training_rows(shuffled: ShuffledRows, labels: Integers, share: float) -> CalibrationSplit:
    """Keep a share of the units out of training. The others' held-out values plan the tests."""
    calibration = shuffled.first(share * shuffled.n_units - 1e-9)
    untrained = shuffled.with_copies(calibration)
    untrained &= ~shuffled.spared(untrained, labels)
    if not untrained.any():
        unit = "groups" if shuffled.has_groups else "rows"
        raise ValueError(f"There are too few {unit} for a calibration split of {share:.0%}.")
    trained = shuffled.present & ~untrained
    return shuffled.split(untrained, trained, calibration, shuffled.counted(calibration))


def split_new_rows(
    shuffled: ShuffledRows, truth: Integers, fewest_rows: int, priors: Floats | None
) -> CalibrationSplit:
    """For a model that has seen none of the rows."""
    spare_units = shuffled.n_units - _TIMES_THE_FEWEST * fewest_rows
    planning = shuffled.first(min(_PLANNING_SHARE * shuffled.n_units, spare_units))
    calibration = shuffled.present & ~planning
    counted = shuffled.counted(calibration)
    if priors is not None:
        counted = counted[drawn_by_priors(truth[counted], priors, shuffled.random)]
    planning &= ~shuffled.with_copies(calibration)
    return shuffled.split(shuffled.present, planning, calibration, counted)


def _originals(data: TrainingSet, ordered: Integers) -> Integers:
    """For each of the caller's rows, the first of its duplicates among the `ordered`."""
    samples, originals = data.sample_of_row[ordered], np.arange(len(data.sample_of_row))
    _, firsts, sets = np.unique(
        data.representatives[samples], return_index=True, return_inverse=True
    )
    are_apart = cannot_be_copies(data.matrix, data.rows, data.records, data.labels, data.weights)
    are_apart = are_apart[samples]
    originals[ordered] = np.where(are_apart, ordered, ordered[firsts[sets]])
    return originals
