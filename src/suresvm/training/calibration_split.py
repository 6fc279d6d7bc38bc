"""Which rows a guarantee keeps for itself, and which of those it may count.

Its proof needs a plain random sample. So a record that recurs is counted as often as it occurs,
even if training has seen it: new rows will repeat it too. Only rows that are not independent go
together, as one *unit*: the rows of a group, and those that were plainly copied.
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
from suresvm.training.duplicates import times_entered

# The chance that a draw by priors needs more rows of some class than there are.
_RUNS_OUT = 1e-3

# With more of its rows than this in training too, a guarantee leans on their recurring.
_MANY_SEEN = 0.25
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
    duplicate_sets: Integers
    """A number that duplicates share."""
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
        duplicate_sets = seen.representatives[seen.sample_of_row]
        keys = [raw.sample_of_row] if groups is None else [groups, raw.sample_of_row]
        ordered = np.lexsort(keys)[np.count_nonzero(~present) :]  # the absent sort first
        # Sorted rows are no random sample at fixed positions, so the data seed the draw too.
        digest = hashlib.sha256(raw.records[raw.sample_of_row[ordered]].tobytes()).digest()
        random = np.random.default_rng([seed or 0, *digest])

        first_copies = _first_copies(duplicate_sets[ordered])
        names = first_copies if groups is None else groups[ordered[first_copies]]
        distinct, units = np.unique(names, return_inverse=True)
        places = np.full(len(labels), -1)
        places[ordered] = random.permutation(len(distinct))[units]
        return cls(places, duplicate_sets, ordered, random, groups is not None)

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

    def spared(self, calibration: Mask, labels: Integers) -> Mask:
        """The calibration rows that training must have, or it would lose a class."""
        present, spared = self.present, np.zeros(len(labels), bool)
        for label in np.setdiff1d(labels[present], labels[present & ~calibration]):
            if label not in labels[spared]:
                spared |= self.places == self.places[present & (labels == label)].min()
        return spared

    def remark(self, counted: Integers, calibration: Mask, trained: Mask | None = None) -> str:
        """What a user should know about the rows counted, if anything."""
        if len(counted) < calibration.sum():
            cause = "The classes must have the shares in priors"
            if self.largest_unit > 1:
                cause = "The rows come in groups" if self.has_groups else "Many rows are copies"
            return (
                f"{cause}, so the guarantee can count only {len(counted):,} of its "
                f"{calibration.sum():,} rows."
            )
        n_seen = (
            0
            if trained is None
            else np.isin(self.duplicate_sets[counted], self.duplicate_sets[trained]).sum()
        )
        if n_seen > _MANY_SEEN * len(counted):
            return (
                f"{n_seen:,} of the guarantee's {len(counted):,} rows occur in training too. It "
                "holds only if new rows repeat them as often. If they are copies, remove them."
            )
        return ""


@dataclass(frozen=True, eq=False)
class CalibrationSplit:
    """What becomes of each of the caller's rows under a guarantee."""

    untrained: Mask
    planning: Mask
    counted: Integers
    remark: str

    def divide(self, rows: HeldOutPredictions) -> GuaranteeRows:
        # A calibration row that training needed proves nothing. To drop it would hide an error.
        was_trained_on = ~self.untrained[self.counted]
        counted = rows.take(self.counted).with_sure_errors(was_trained_on)
        return GuaranteeRows(rows.take(self.planning), counted, self.remark)


def split_training_rows(shuffled: ShuffledRows, labels: Integers, share: float) -> CalibrationSplit:
    """Keep a share of the units out of training. The others' held-out values plan the tests."""
    calibration = shuffled.first(share * shuffled.n_units - 1e-9)
    untrained = calibration & ~shuffled.spared(calibration, labels)
    if not untrained.any():
        unit = "groups" if shuffled.has_groups else "rows"
        raise ValueError(f"There are too few {unit} for a calibration split of {share:.0%}.")
    trained, counted = shuffled.present & ~untrained, shuffled.counted(calibration)
    return CalibrationSplit(
        untrained, trained, counted, shuffled.remark(counted, calibration, trained)
    )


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
    return CalibrationSplit(
        shuffled.present, planning, counted, shuffled.remark(counted, calibration)
    )


def _first_copies(duplicate_sets: Integers) -> Integers:
    """For each row, the position of the first row that is the same observation.

    If rows were entered k times, each run of k duplicates is one observation. A record that recurs
    besides has several such runs.
    """
    by_record = np.argsort(duplicate_sets, kind="stable")
    _, starts, sizes = np.unique(duplicate_sets[by_record], return_index=True, return_counts=True)
    positions = np.arange(len(duplicate_sets))
    place_in_run = (positions - starts.repeat(sizes)) % times_entered(sizes)
    first = np.empty_like(positions)
    first[by_record] = by_record[positions - place_in_run]
    return first
