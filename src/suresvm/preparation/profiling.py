"""Find what is usual in a training table, with margins that ordinary new rows keep within."""

from typing import Any

import numpy as np

from suresvm.preparation.frames import has_sparse_columns
from suresvm.preparation.survey import Survey, survey_of
from suresvm.preparation.table import TableEncoding
from suresvm.preparation.usual import (
    Flaws,
    Shares,
    UsualRows,
    UsualSparseRows,
    count_up_to,
    flaws_in,
)
from suresvm.runtime.arrays import Floats, Integers, Mask, is_sparse

# What so few of the training rows show is not usual, or a stray empty line would void a check.
_RARE = 0.002
# With no usable cell a row has nothing to be answered by, so it takes more to make that usual.
_OFTEN = 0.05
# Beyond what training showed, a row may be flawed in this share of the columns that can be.
_SPARE_COLUMNS = 0.25
# How far beyond its column's range a number may lie: in ranges, and over training's own outliers.
_LEAST_REACH, _REACH_OVER_OUTLIERS = 1.5, 3
# Fewer numbers may well be equal by chance.
_FEWEST_FOR_BLANK = 10
# Of the faintest training images' contrast.
_FAINTEST = 0.5
_KNOTS = np.linspace(0.05, 0.95, 10)
# At least so many evenly spaced rows stand for a larger table, except in the ranges.
_FEWEST_ROWS = 2000


def usual_rows(encoding: TableEncoding, table: Any) -> UsualRows | UsualSparseRows | None:
    """None for sparse rows that are often blank."""
    if is_sparse(table) or has_sparse_columns(table):
        usual = UsualSparseRows(encoding)
        return usual if np.mean(usual.reasons(table) != "") <= _OFTEN else None

    survey, are_images = survey_of(encoding, table, is_training=True), getattr(table, "ndim", 2) > 2
    step = max(len(survey) // max(survey.rows_a_block, _FEWEST_ROWS), 1)
    sample = survey.take(slice(None, None, step))
    lowest, highest = _bounds(survey, sample, are_images)
    flaws = flaws_in(sample, lowest, highest)
    return UsualRows(
        encoding=encoding,
        lowest=lowest,
        highest=highest,
        most_flaws=_most_flaws(encoding, flaws),
        takes_unusable=bool(flaws.unusable.all(axis=1).mean() > _OFTEN),
        least_contrast=_least_contrast(sample.numbers, are_images),
        shares=_shares(sample.numbers, flaws),
    )


def _bounds(survey: Survey, sample: Survey, are_images: bool) -> tuple[Floats, Floats]:
    low, high = (
        np.nan_to_num(extreme.reduce(survey.numbers).astype(np.float64))
        for extreme in (np.fmin, np.fmax)
    )
    reach = _LEAST_REACH
    if are_images:  # a pixel that is blank in training may have ink later
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    else:
        reach = max(_REACH_OVER_OUTLIERS * _outliers_excess(sample.numbers), reach)
    with np.errstate(over="ignore"):
        margin = reach * _spreads(low, high)
        return np.nan_to_num(low - margin), np.nan_to_num(high + margin)


def _spreads(low: Floats, high: Floats) -> Floats:
    """A constant column shows no scale of its own, so it gets the widest."""
    spreads = high - low
    return np.where(spreads > 0, spreads, spreads.max(initial=0) or 1)


def _outliers_excess(numbers: Floats) -> float:
    """How many ranges of the other rows a rare training row lies beyond them.

    The very furthest does not count, since it may be a slip.
    """
    counts = np.count_nonzero(~np.isnan(numbers), axis=0)
    ordered, last = np.sort(numbers, axis=0)[:, counts > 2], counts[counts > 2] - 1
    if len(last) == 0:
        return 0.0
    columns = np.arange(len(last))
    lowest, low, high, highest = ordered[0], ordered[1], *ordered[[last - 1, last], columns]
    with np.errstate(over="ignore", invalid="ignore"):
        below = (low - lowest) / _spreads(low, highest)
        above = (highest - high) / _spreads(lowest, high)
    excesses = np.sort(np.nan_to_num(np.append(below, above)))[::-1]
    return float(excesses[min(int(_RARE * len(numbers)) + 1, len(excesses) - 1)])


def _most_flaws(encoding: TableEncoding, flaws: Flaws) -> Integers:
    def shown(cells: Mask) -> int:
        return int(np.quantile(cells.sum(axis=1), 1 - _RARE, method="higher"))

    def spare(n_columns: int) -> int:
        return max(int(_SPARE_COLUMNS * n_columns), 1)

    missing = shown(flaws.missing) + spare(len(encoding.columns))
    unseen = shown(flaws.unseen) + spare(len(encoding.categorical))
    return np.array([missing, unseen, shown(flaws.no_known_word), 0])


def _least_contrast(numbers: Floats, are_images: bool) -> float | None:
    if numbers.shape[1] < _FEWEST_FOR_BLANK:
        return None
    with np.errstate(over="ignore"):
        contrasts = np.nan_to_num(np.ptp(numbers, axis=1), nan=np.inf)
    faintest = float(np.quantile(contrasts, _RARE, method="lower"))
    if faintest == 0:
        return None
    # A table's columns may be in any units, so there only equal numbers are blank.
    return _FAINTEST * faintest if are_images else 0.0


def _shares(numbers: Floats, flaws: Flaws) -> Shares:
    counts = np.count_nonzero(~np.isnan(numbers), axis=0).clip(min=1)
    places = (_KNOTS[:, None] * counts).astype(np.int64)
    knots = np.nan_to_num(np.take_along_axis(np.sort(numbers, axis=0), places, axis=0))
    of_flaws = np.array([cells.mean(axis=0) for cells in flaws])
    return Shares(len(numbers), of_flaws, knots, count_up_to(knots, numbers) / counts)
