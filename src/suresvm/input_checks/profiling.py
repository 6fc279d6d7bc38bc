"""Profile a training table, with margins that ordinary new rows keep within."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.images.pixels import are_images
from suresvm.input_checks.cells import RawCells, raw_cells
from suresvm.input_checks.profile import (
    Anomalies,
    Shares,
    SparseProfile,
    TableProfile,
    anomalies_in,
    count_up_to,
    peaks_of,
)
from suresvm.runtime.arrays import Floats, Integers, Mask, effective_size, is_sparse
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import has_sparse_columns

# What so few of the training rows show is not usual, or a stray empty line would void a check.
_RARE = 0.002
# With no usable cell a row has nothing to be answered by, so it takes more to make that usual.
_OFTEN = 0.05
# Beyond what training showed, a row may be anomalous in this share of the columns that can be.
_SPARE_COLUMNS = 0.25
# How far beyond its column's range a number may lie: in ranges, and over training's own outliers.
_LEAST_REACH, _REACH_OVER_OUTLIERS = 1.5, 6
# So many of the furthest training rows may be slips, which say nothing about the tails.
_SLIPS = 3
_REACH_OF_SPARSE_ROWS = 10
# Equal numbers are no accident if even the plainest training rows have so many that stand out.
_FEWEST_MARKS = 5
# Of the faintest training images' contrast.
_FAINTEST = 0.5
_KNOTS = np.linspace(0.05, 0.95, 10)
# At least so many evenly spaced rows stand for a larger table, except in the ranges.
_FEWEST_ROWS = 2000


def profile_table(encoding: TableEncoding, table: Any) -> TableProfile | SparseProfile:
    if is_sparse(table) or has_sparse_columns(table):
        peaks = peaks_of(encoding, table)[0]
        limit = min(_REACH_OF_SPARSE_ROWS * float(peaks.max()), sys.float_info.max)
        return SparseProfile(limit, bool(np.mean(peaks == 0) > _OFTEN))

    raw, is_of_images = raw_cells(encoding, table, is_training=True), are_images(table)
    sample = raw.take(slice(None, None, max(len(raw) // _sample_size(raw), 1)))
    lowest, highest = _bounds(raw, sample, is_of_images)
    anomalies = anomalies_in(sample, lowest, highest)
    return TableProfile(
        lowest=lowest,
        highest=highest,
        most_anomalies=_most_anomalies(encoding, anomalies),
        takes_unusable=_takes_unusable(anomalies),
        least_contrast=_least_contrast(sample.numbers, is_of_images),
        shares=_shares(sample.numbers, anomalies),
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
    if len(numbers) <= _SLIPS or numbers.size == 0:
        return 0.0
    lowest, low = np.sort(numbers, axis=0)[:2]  # NaN comes last
    highest, high = -np.sort(-numbers, axis=0)[:2]
    with np.errstate(over="ignore", invalid="ignore"):
        below = (low - numbers) / _spreads(low, highest)
        above = (numbers - high) / _spreads(lowest, high)
    by_row = np.nan_to_num(np.maximum(below, above)).max(axis=1)
    return float(np.sort(by_row)[::-1][int(_RARE * len(numbers)) + _SLIPS])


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
