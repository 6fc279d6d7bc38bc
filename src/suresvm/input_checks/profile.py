"""A profile of the raw training rows, and which later rows are broken beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suresvm.input_checks.cells import RawCells, raw_cells
from suresvm.input_checks.characters import CharacterProfile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, to_dense
from suresvm.runtime.wording import listed
from suresvm.tables.columns.base import Cell
from suresvm.tables.encoding import Step, TableEncoding

BLANK = "blank"
NAMES_SHOWN = 3


class Anomalies(NamedTuple):
    """Rows x columns, in the order of `names_numbers_first`. Of two kinds, the later is named."""

    missing: Mask
    unseen: Mask
    no_known_word: Mask
    out_of_range: Mask

    @property
    def unusable(self) -> Mask:
        return self.missing | self.unseen | self.no_known_word


def anomalies_in(raw: RawCells, lowest: Floats, highest: Floats) -> Anomalies:
    numbers, cells = raw.numbers, raw.cells
    no_number, no_cell = np.zeros(numbers.shape, bool), np.zeros(cells.shape, bool)
    return Anomalies(
        missing=np.concatenate([np.isnan(numbers), cells == Cell.MISSING], axis=1),
        unseen=np.concatenate([no_number, cells == Cell.UNSEEN], axis=1),
        no_known_word=np.concatenate([no_number, cells == Cell.NO_KNOWN_WORD], axis=1),
        out_of_range=np.concatenate([(numbers < lowest) | (numbers > highest), no_cell], axis=1),
    )


@dataclass(frozen=True, eq=False)
class Shares:
    """The training rows as a whole, column by column. A file's drift is measured from them."""

    n_rows: int
    of_anomalies: Floats
    """Kinds of `Anomalies` x columns."""
    knots: Floats
    """Some values x the columns of numbers."""
    up_to_knots: Floats
    """The share of a column's numbers that do not exceed each."""


def count_up_to(knots: Floats, numbers: Floats) -> Integers:
    return np.array([np.count_nonzero(numbers <= knot, axis=0) for knot in knots])


@dataclass(frozen=True, eq=False)
class TableProfile:
    lowest: Floats
    highest: Floats
    """For each column of numbers. They lie well beyond those of training."""
    most_anomalies: Integers
    """How many cells of a row may have each kind of `Anomalies`."""
    takes_unusable: bool
    """Whether a row may have no usable cell at all."""
    least_contrast: float | None
    """A row is blank unless its numbers differ by more."""
    shares: Shares

    def check_matches(self, steps: Sequence[Step]) -> None:
        encoding, shares = _table(steps), self.shares
        n_columns = len(encoding.columns)
        n_numbers = n_columns - len(encoding.spelt)
        if not (
            self.lowest.shape == self.highest.shape == shares.knots.shape[1:] == (n_numbers,)
            and shares.up_to_knots.shape == shares.knots.shape
            and (*self.most_anomalies.shape, n_columns) == shares.of_anomalies.shape
            and len(self.most_anomalies) == len(Anomalies._fields)
            and (self.least_contrast is None or n_numbers > 0)
        ):
            raise ValueError("The training profile does not match the columns.")

    def reasons(self, steps: Sequence[Step], table: Any) -> Array:
        encoding = _table(steps)
        parts = [self._reasons(encoding, block) for block in raw_cells(encoding, table).blocks()]
        return np.concatenate([np.empty(0, object), *parts])

    def _reasons(self, encoding: TableEncoding, raw: RawCells) -> Array:
        reasons = np.full(len(raw), "", object)
        if self.least_contrast is not None:
            reasons[np.ptp(raw.numbers, axis=1) <= self.least_contrast] = BLANK
        anomalies = anomalies_in(raw, self.lowest, self.highest)
        is_refused = anomalies.unusable.all(axis=1) & (not self.takes_unusable)
        for kind, cells, most in zip(
            anomalies._fields, anomalies, self.most_anomalies, strict=True
        ):
            counts = cells.sum(axis=1)
            for row in np.flatnonzero(counts > np.where(is_refused, 0, most)):
                columns = listed(encoding.names_numbers_first[cells[row]], NAMES_SHOWN)
                reasons[row] = f"{kind.replace('_', ' ')}: {columns}"
        return reasons


@dataclass(frozen=True, eq=False)
class SparseProfile:
    """Their features are too many and too rare to have a range each."""

    highest: float
    """Of any feature's size."""
    takes_blank: bool

    def check_matches(self, steps: Sequence[Step]) -> None:
        _table(steps)

    def reasons(self, steps: Sequence[Step], table: Any) -> Array:
        encoding = _table(steps)
        peaks, features = peaks_of(encoding, table)
        reasons = np.where((peaks == 0) & (not self.takes_blank), BLANK, "").astype(object)
        if len(rows := np.flatnonzero(peaks > self.highest)):
            for row, at in zip(rows, encoding.column_of_feature[features[rows]], strict=True):
                reasons[row] = f"out of range: {encoding.columns[int(at)].name!r}"
        return reasons


def peaks_of(encoding: TableEncoding, table: Any) -> tuple[Floats, Integers]:
    """The size of each row's largest feature, and which that is."""
    with progress.silenced():
        sizes = abs(encoding.apply(table))
    return to_dense(sizes.max(axis=1)).ravel(), np.ravel(sizes.argmax(axis=1))


def _table(steps: Sequence[Step]) -> TableEncoding:
    if not isinstance(steps[0], TableEncoding):
        raise ValueError("The training profile is of a table, but the model takes images.")
    return steps[0]


Profile = TableProfile | SparseProfile | CharacterProfile


@dataclass(frozen=True, eq=False)
class InputCheck:
    """A training profile, with the steps that read the raw rows."""

    steps: Sequence[Step]
    profile: Profile

    def __post_init__(self) -> None:
        self.profile.check_matches(self.steps)

    def reasons(self, raw: Any) -> Array:
        """For each row, why it is broken; or nothing."""
        return self.profile.reasons(self.steps, raw)
