"""A profile of the raw training rows, and which later rows are broken beside it.

Its limits have margins that ordinary new rows keep within.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suresvm.images.pixels import are_images
from suresvm.input_checks.cells import RawCells, raw_cells
from suresvm.input_checks.characters import CharacterProfile
from suresvm.runtime import progress
from suresvm.runtime.arrays import (
    Array,
    Floats,
    Integers,
    Mask,
    effective_size,
    is_sparse,
    to_dense,
)
from suresvm.runtime.wording import listed
from suresvm.tables.columns.base import Cell
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.frames import has_sparse_columns

BLANK = "blank"
_NAMES_SHOWN = 3

# What so few of the training rows show is not usual, or a stray empty line would void a check.
_RARE = 0.002
# With no usable cell a row has nothing to be answered by, so it takes more to make that usual.
_OFTEN = 0.05
# Beyond what training showed, a row may be anomalous in this share of the columns that can be.
_SPARE_COLUMNS = 0.25
# How far beyond its column's range a number may lie: in ranges, and over training's own outliers.
_LEAST_REACH, _REACH_OVER_OUTLIERS = 1.5, 6
# The share of a column's numbers in each of its tails, and of the columns that may lie beyond them.
_TAIL, _SPARE_TAILS = 0.05, 0.1
_ROUNDING = 1e-3  # of a number's size
_SPARE_WORDS = 2
# So many of the furthest training rows may be typos, which say nothing about the tails.
_TYPOS = 3
_REACH_OF_SPARSE_ROWS = 10
# Equal numbers are no accident if even the plainest training rows have so many that stand out.
_FEWEST_MARKS = 5
# Of the faintest training images' contrast.
_FAINTEST = 0.5
_KNOTS = np.linspace(0.05, 0.95, 10)
# At least so many evenly spaced rows stand for a larger table, except in the ranges.
_FEWEST_ROWS = 2000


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
class Tails:
    """Just beyond the training range. One number may lie further out, but not many of a row."""

    lowest: Floats
    highest: Floats
    most_beyond: int

    @classmethod
    def of(cls, numbers: Floats) -> "Tails":
        """Each half of the rows shows, beside the other, how many a new row may have."""
        halves = numbers[::2], numbers[1::2]
        counts = [
            cls(*_beyond_tails(own), 0).are_beyond(other).sum(axis=1)
            for own, other in (halves, halves[::-1])
        ]
        usual = int(np.quantile(np.concatenate(counts), 1 - _RARE, method="lower"))
        # Two, since a year and a running total outgrow any range. Of two columns, both are many.
        spare = max(int(_SPARE_TAILS * numbers.shape[1]), 2 if numbers.shape[1] > 2 else 1)
        return cls(*_beyond_tails(numbers), max(usual, spare))

    def are_beyond(self, numbers: Floats) -> Mask:
        return (numbers < self.lowest) | (numbers > self.highest)


def _beyond_tails(numbers: Floats) -> tuple[Floats, Floats]:
    """Each end of a column's range, moved outwards by the length of the tail at that end."""
    last = (np.count_nonzero(~np.isnan(numbers), axis=0) - 1).clip(min=0)
    places = np.array([0 * last, np.ceil(_TAIL * last), np.floor((1 - _TAIL) * last), last], int)
    least, low, high, most = np.take_along_axis(np.sort(numbers, axis=0), places, axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        rounding = _ROUNDING * np.fmax(abs(least), abs(most))
        return np.nan_to_num(2 * least - low - rounding), np.nan_to_num(2 * most - high + rounding)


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
    tails: Tails | None = None
    most_unknown_words: Integers | None = None
    """For each column that is not of numbers."""
    required: Integers | None = None
    """The important columns that training always had. None if no model has been asked yet."""

    @property
    def is_always_usable(self) -> Mask:
        """By column. Rare faults do not count, nor a single one among 200 rows or more."""
        shares, one_row = Anomalies(*self.shares.of_anomalies), min(1.5 / self.shares.n_rows, 0.005)
        return shares.missing + shares.unseen + shares.no_known_word <= max(_RARE, one_row)

    def check_matches(self, steps: Sequence[Step]) -> None:
        encoding, shares = _table(steps), self.shares
        tails, words = self.tails, self.most_unknown_words
        n_columns = len(encoding.columns)
        n_numbers = n_columns - len(encoding.spelt)
        if not (
            self.lowest.shape == self.highest.shape == shares.knots.shape[1:] == (n_numbers,)
            and shares.up_to_knots.shape == shares.knots.shape
            and (*self.most_anomalies.shape, n_columns) == shares.of_anomalies.shape
            and len(self.most_anomalies) == len(Anomalies._fields)
            and (self.least_contrast is None or n_numbers > 0)
            and (tails is None or tails.lowest.shape == tails.highest.shape == (n_numbers,))
            and (words is None or words.shape == (n_columns - n_numbers,))
            and (self.required is None or np.isin(self.required, range(n_columns)).all())
        ):
            raise ValueError("The training profile does not match the columns.")

    def reasons(self, steps: Sequence[Step], table: Any) -> Array:
        encoding = _table(steps)
        parts = [self._reasons(encoding, block) for block in raw_cells(encoding, table).blocks()]
        return np.concatenate([np.empty(0, object), *parts])

    def _reasons(self, encoding: TableEncoding, raw: RawCells) -> Array:
        """Of two reasons, the later is named."""
        reasons, names = np.full(len(raw), "", object), encoding.names_numbers_first
        n_numbers = raw.numbers.shape[1]

        def reject(kind: str, cells: Mask, most: Any, first_column: int = 0) -> None:
            for row in np.flatnonzero(cells.sum(axis=1) > most):
                columns = names[first_column + np.flatnonzero(cells[row])]
                reasons[row] = f"{kind.replace('_', ' ')}: {listed(columns, _NAMES_SHOWN)}"

        anomalies = anomalies_in(raw, self.lowest, self.highest)
        if self.tails is not None:
            reject("out of range", self.tails.are_beyond(raw.numbers), self.tails.most_beyond)
        if self.most_unknown_words is not None:
            reject("unknown words", raw.unknown_words > self.most_unknown_words, 0, n_numbers)
        if self.required is not None and len(self.required):
            is_required = np.bincount(self.required, minlength=len(names)) > 0
            for kind in ("missing", "unseen", "no_known_word"):
                reject(kind, getattr(anomalies, kind) & is_required, 0)
        if self.least_contrast is not None:
            reasons[np.ptp(raw.numbers, axis=1) <= self.least_contrast] = BLANK
        is_refused = anomalies.unusable.all(axis=1) & (not self.takes_unusable)
        for kind, most in zip(Anomalies._fields, self.most_anomalies, strict=True):
            reject(kind, getattr(anomalies, kind), np.where(is_refused, 0, most))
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
        peaks, features = _peaks_of(encoding, table)
        reasons = np.where((peaks == 0) & (not self.takes_blank), BLANK, "").astype(object)
        if len(rows := np.flatnonzero(peaks > self.highest)):
            for row, at in zip(rows, encoding.column_of_feature[features[rows]], strict=True):
                reasons[row] = f"out of range: {encoding.columns[int(at)].name!r}"
        return reasons


def _peaks_of(encoding: TableEncoding, table: Any) -> tuple[Floats, Integers]:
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


def profile_table(encoding: TableEncoding, table: Any) -> TableProfile | SparseProfile:
    if is_sparse(table) or has_sparse_columns(table):
        peaks = _peaks_of(encoding, table)[0]
        limit = min(_REACH_OF_SPARSE_ROWS * float(peaks.max()), sys.float_info.max)
        return SparseProfile(limit, bool(np.mean(peaks == 0) > _OFTEN))

    raw, is_of_images = raw_cells(encoding, table, is_training=True), are_images(table)
    sample = raw.take(slice(None, None, max(len(raw) // _sample_size(raw), 1)))
    lowest, highest = _bounds(raw, sample, is_of_images)
    anomalies = anomalies_in(sample, lowest, highest)
    most_words = np.quantile(sample.unknown_words, 1 - 2 * _RARE, axis=0, method="lower")
    return TableProfile(
        lowest=lowest,
        highest=highest,
        most_anomalies=_most_anomalies(encoding, anomalies),
        takes_unusable=_takes_unusable(anomalies),
        least_contrast=_least_contrast(sample.numbers, is_of_images),
        shares=_shares(sample.numbers, anomalies),
        tails=None if is_of_images or len(sample) < 2 else Tails.of(sample.numbers),
        most_unknown_words=np.maximum(most_words, _SPARE_WORDS),
    )


def with_shares_of(
    profile: TableProfile, encoding: TableEncoding, table: Any, weights: Floats, is_training: bool
) -> TableProfile:
    """For measuring drift from these rows, each drawn as often as its weight says."""
    raw = raw_cells(encoding, table, is_training)
    n_drawn = min(round(effective_size(weights)), _sample_size(raw))
    places = (np.arange(n_drawn) + 0.5) / n_drawn * weights.sum()
    sample = raw.take(np.searchsorted(weights.cumsum(), places))
    anomalies = anomalies_in(sample, profile.lowest, profile.highest)
    return replace(profile, shares=_shares(sample.numbers, anomalies))


def _sample_size(raw: RawCells) -> int:
    return max(raw.rows_a_block, _FEWEST_ROWS)


def _bounds(raw: RawCells, sample: RawCells, is_of_images: bool) -> tuple[Floats, Floats]:
    low, high = (
        np.nan_to_num(extreme.reduce(raw.numbers).astype(np.float64))
        for extreme in (np.fmin, np.fmax)
    )
    reach = _LEAST_REACH
    if is_of_images:  # a pixel that is blank in training may have ink later
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    else:
        reach = max(_REACH_OVER_OUTLIERS * _outliers_excess(sample.numbers), reach)
    with np.errstate(over="ignore"):
        margin = reach * _spreads(low, high)
        return np.nan_to_num(low - margin), np.nan_to_num(high + margin)


def _spreads(low: Floats, high: Floats) -> Floats:
    """A constant column shows no scale of its own, so it gets the widest."""
    spreads = high - low
    return np.where(spreads > 0, spreads, np.fmax.reduce(spreads, initial=0) or 1)


def _outliers_excess(numbers: Floats) -> float:
    """By how many ranges of the other rows an outlying training row lies beyond them."""
    if len(numbers) <= _TYPOS or numbers.size == 0:
        return 0.0
    lowest, low = np.sort(numbers, axis=0)[:2]  # NaN comes last
    highest, high = -np.sort(-numbers, axis=0)[:2]
    with np.errstate(over="ignore", invalid="ignore"):
        below = (low - numbers) / _spreads(low, highest)
        above = (numbers - high) / _spreads(lowest, high)
    by_row = np.nan_to_num(np.maximum(below, above)).max(axis=1)
    return float(np.sort(by_row)[::-1][int(_RARE * len(numbers)) + _TYPOS])


def _takes_unusable(anomalies: Anomalies) -> bool:
    """New categories are no fault where training had them too."""
    is_unusable = anomalies.unusable.all(axis=1)
    is_new = is_unusable & anomalies.unseen.any(axis=1)
    return bool(is_unusable.mean() > _OFTEN or is_new.mean() > _RARE)


def _most_anomalies(encoding: TableEncoding, anomalies: Anomalies) -> Integers:
    def shown(cells: Mask) -> int:
        return int(np.quantile(cells.sum(axis=1), 1 - _RARE, method="higher"))

    def spare(n_columns: int) -> int:
        return max(int(_SPARE_COLUMNS * n_columns), 1)

    missing = shown(anomalies.missing) + spare(len(encoding.columns))
    unseen = shown(anomalies.unseen) + spare(len(encoding.categorical))
    return np.array([missing, unseen, shown(anomalies.no_known_word), 0])


def _least_contrast(numbers: Floats, is_of_images: bool) -> float | None:
    if numbers.shape[1] <= _FEWEST_MARKS:
        return None
    middles = np.sort(numbers, axis=1)[:, [numbers.shape[1] // 2]]
    n_marks = np.count_nonzero(numbers != middles, axis=1)
    if np.quantile(n_marks, _RARE, method="lower") < _FEWEST_MARKS:
        return None
    if not is_of_images:  # a table's columns may be in any units, so only equal numbers are blank
        return 0.0
    return _FAINTEST * float(np.quantile(np.nan_to_num(np.ptp(numbers, axis=1)), _RARE))


def _shares(numbers: Floats, anomalies: Anomalies) -> Shares:
    counts = np.count_nonzero(~np.isnan(numbers), axis=0).clip(min=1)
    places = (_KNOTS[:, None] * counts).astype(np.int64)
    knots = np.nan_to_num(np.take_along_axis(np.sort(numbers, axis=0), places, axis=0))
    of_anomalies = np.array([cells.mean(axis=0) for cells in anomalies])
    return Shares(len(numbers), of_anomalies, knots, count_up_to(knots, numbers) / counts)
