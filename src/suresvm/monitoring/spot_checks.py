"""Which rows a person is to review: all rejected ones, and a random share of the others.

The draw is a hash of the row and the model's revision, so that it can be repeated from those.
"""

from typing import Any

import numpy as np

from suresvm.input_checks.fingerprints import hashes_of, scrambled
from suresvm.model.predictor import Model
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_number
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, is_sparse
from suresvm.tables.cells import category_of, fold, to_words
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.dates import DateColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import as_frame, has_sparse_columns

REVIEW, CHANCE, REVISION = "review", "review_chance", "revision"


def check_rate(rate: Any) -> float:
    if (share := check_number("The rate of spot checks", rate, 0, 1, closed=True)) == 0:
        raise ValueError("The rate of spot checks must be above 0, or no error could be seen.")
    return share


def review_columns(accepted: Mask, draws: Floats, rate: float, revision: int) -> dict[str, Array]:
    """`draws` are uniform between 0 and 1."""
    chance = np.where(accepted, rate, 1.0)
    return {REVIEW: draws < chance, CHANCE: chance, REVISION: np.full(len(chance), revision)}


class SpotChecker:
    """Is given a file's rows a batch at a time."""

    def __init__(self, model: Model, rate: float) -> None:
        self._model, self._rate = model, check_rate(rate)
        self._seen = np.empty(0, np.uint64)

    def columns(self, raw: Any, accepted: Mask) -> dict[str, Array]:
        hashes, revision = row_hashes(self._model, raw), self._model.history.revision
        earlier = self._seen.searchsorted(hashes, "right") - self._seen.searchsorted(hashes)
        self._seen = np.sort(np.append(self._seen, np.sort(hashes)), kind="stable")  # a merge
        draws = draws_of(hashes, revision, earlier)
        return review_columns(accepted, draws, self._rate, revision)


def draws_of(hashes: Integers, revision: int | Integers, n_earlier: int | Integers = 0) -> Floats:
    """Equal rows are numbered, or else all of them would be drawn or none."""
    import pandas as pd

    numbers = pd.Series(hashes).groupby(hashes).cumcount().to_numpy() + n_earlier
    salts = scrambled(((np.asarray(revision) << 32) + numbers).astype(np.uint64))
    return (scrambled(hashes ^ salts) >> np.uint64(11)) / 2.0**53


def row_hashes(model: Model, raw: Any) -> Integers:
    """Of what the model's columns hold, so the same in any file format and after retraining."""
    step = model.first_step
    with progress.silenced():  # the answers tell of the cells
        if not isinstance(step, TableEncoding) or is_sparse(raw) or has_sparse_columns(raw):
            return scrambled(hashes_of(step.apply(raw)).astype(np.uint64))
        frame = as_frame(raw)
        hashes = np.zeros(len(frame), np.uint64)
        for column, at in zip(step.columns, step.positions(frame), strict=True):
            name = word_hashes([column.name])
            hashes += scrambled(_cell_hashes(column, frame.iloc[:, at]) ^ name)
    return hashes


def _cell_hashes(column: Column, cells: Any) -> Integers:
    if isinstance(column, DateColumn):  # to the minute, since a spreadsheet drops the seconds
        minutes = np.floor(1440 * column.days_of(cells, cells.index) + 1e-4)
        return np.nan_to_num(minutes).astype(np.int64).view(np.uint64)
    if not column.holds_numbers:
        return word_hashes(cells)
    numbers = column.numbers_in(cells)[0]
    return hashes_of(np.where(np.isnan(numbers), np.inf, numbers)[:, None]).astype(np.uint64)


def word_hashes(cells: Any) -> Integers:
    import pandas as pd

    words, positions = to_words(cells)
    plain = np.array([fold(category_of(word)) for word in words], object)
    return pd.util.hash_array(plain, categorize=False)[positions]
