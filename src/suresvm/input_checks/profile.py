"""What training showed of the raw rows, and which later rows are broken beside that."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suresvm.images.encoding import ImageEncoding
from suresvm.input_checks.cells import RawCells, raw_cells
from suresvm.input_checks.characters import CharacterProfile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, to_dense
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.columns.base import Cell
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.scaling import Scaler

BLANK = "blank"
NAMES_SHOWN = 3


class Anomalies(NamedTuple):
    """Rows x columns, in the order of `TableProfile.names`. A later kind is the likelier reason."""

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
    encoding: TableEncoding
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

    def __post_init__(self) -> None:
        n_columns, shares = len(self.encoding.columns), self.shares
        n_numbers = n_columns - len(self.encoding.spelt)
        if not (
            self.lowest.shape == self.highest.shape == shares.knots.shape[1:] == (n_numbers,)
            and shares.up_to_knots.shape == shares.knots.shape
            and (*self.most_anomalies.shape, n_columns) == shares.of_anomalies.shape
            and len(self.most_anomalies) == len(Anomalies._fields)
            and (self.least_contrast is None or n_numbers > 0)
        ):
            raise ValueError("The record of the training rows does not match the columns.")

    @cached_property
    def names(self) -> Array:
        """The columns of numbers, and then the others."""
        columns = sorted(self.encoding.columns, key=lambda column: not column.holds_numbers)
        return np.array([column.name for column in columns], object)

    def reasons(self, table: Any) -> Array:
        """For each row, why it is broken; or nothing."""
        parts = map(self._reasons, raw_cells(self.encoding, table).blocks())
        return np.concatenate([np.empty(0, object), *parts])

    def _reasons(self, raw: RawCells) -> Array:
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
                columns = listed(self.names[cells[row]], NAMES_SHOWN)
                reasons[row] = f"{kind.replace('_', ' ')}: {columns}"
        return reasons


@dataclass(frozen=True, eq=False)
class SparseProfile:
    """Their features are too many and too rare to have a range each."""

    encoding: TableEncoding
    highest: float
    """Of any feature's size."""
    takes_blank: bool

    def reasons(self, table: Any) -> Array:
        peaks, features = peaks_of(self.encoding, table)
        reasons = np.where((peaks == 0) & (not self.takes_blank), BLANK, "").astype(object)
        if len(rows := np.flatnonzero(peaks > self.highest)):
            for row, at in zip(rows, self.encoding.column_of_feature[features[rows]], strict=True):
                reasons[row] = f"out of range: {self.encoding.columns[int(at)].name!r}"
        return reasons


def peaks_of(encoding: TableEncoding, table: Any) -> tuple[Floats, Integers]:
    """The size of each row's largest feature, and which that is."""
    with progress.silenced():
        sizes = abs(encoding.apply(table))
    return to_dense(sizes.max(axis=1)).ravel(), np.ravel(sizes.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class ImageProfile:
    earlier: tuple[TableEncoding | Scaler, ...]
    """The steps that take the pixels out of a table, if they come in one."""
    encoding: ImageEncoding
    ink: CharacterProfile

    def reasons(self, raw: Any) -> Array:
        return self.ink.reasons(self.encoding, images_after(self.earlier, raw))


def images_after(steps: tuple[TableEncoding | Scaler, ...], raw: Any) -> Any:
    with progress.silenced():
        for step in steps:
            raw = step.apply(raw)
    return raw


Profile = TableProfile | SparseProfile | ImageProfile
