"""Which columns made an answer: their Shapley values in its log-odds.

They are sampled, after Štrumbelj and Kononenko: a training row becomes the row asked about, one
column at a time, and each column is credited with the change that it brings. That needs only the
model's answers, so it suits any ensemble. The features of one column change together.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suresvm.decoders.base import log_sum_exp
from suresvm.input_checks.fingerprints import scrambled
from suresvm.model.predictor import Model
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix, blocks, is_sparse, to_dense
from suresvm.runtime.wording import shortened
from suresvm.tables.cells import spell
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import as_frame
from suresvm.tables.scaling import Scaler

_N_BACKGROUND, _N_CANDIDATES = 16, 256
_CELLS_A_BLOCK, _SPARSE_ROWS_A_BLOCK = 2**21, 16
_LEAST_LOG_PROBA = -30.0
_LONGEST_VALUE = 40


class Contribution(NamedTuple):
    """One column's part in an answer, as a named tuple.

    Attributes
    ----------
    column : str
        Its name.
    value : str
        The row's cell in it, as text. Empty if it is missing.
    weight : float
        Its Shapley value: what it adds to the answer's log-odds, beside a typical training row.

    Examples
    --------
    >>> from suresvm.review import Contribution
    >>> print(Contribution("age", "31", -0.4))
    age=31 (-0.40)
    """

    column: str
    value: str
    weight: float

    def __str__(self) -> str:
        return f"{self.column}={shortened(self.value, _LONGEST_VALUE)} ({self.weight:+.2f})"


def why_column(model: Model, raw: Any, top: int, n_jobs: int | None = None) -> Array:
    """Each raw row's `contributions`, as one text."""
    texts = [
        "|".join(re.sub(r"[|\\]", r"\\\g<0>", str(own)) for own in row)
        for row in contributions(model, raw, top, n_jobs)
    ]
    return np.array(texts, object)


def background_among(matrix: Matrix, rows: Integers) -> Matrix:
    """A few of these rows. Each is the one that brings their mean nearest to that of all."""
    size = _N_BACKGROUND if is_sparse(matrix) else _N_CANDIDATES
    candidates = matrix[rows[np.unique(((np.arange(size) + 0.5) * len(rows) / size).astype(int))]]
    if candidates.shape[0] <= _N_BACKGROUND:
        return candidates
    ranks = np.stack([np.searchsorted(np.sort(own), own) for own in candidates.T], axis=1)
    deviations, total = ranks - ranks.mean(axis=0), np.zeros(ranks.shape[1])
    chosen: list[int] = []
    for _ in range(_N_BACKGROUND):
        distances = np.square(total + deviations).sum(axis=1)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
        total += deviations[chosen[-1]]
    return candidates[chosen]


def obstacle(model: Model) -> str | None:
    """Why the model's answers cannot be put down to columns."""
    if not (model.takes_features and all(isinstance(own, Scaler) for own in model.steps[1:])):
        return "This model describes each row as a whole, so no columns make its answers."
    if not isinstance(model.steps[0], TableEncoding):
        return "This model takes images, so no columns make its answers."
    if model.background is None and all(own.preparation for own in model.kernel_members):
        return "This model holds no training rows to compare a row with. Train it again."
    return None


def contributions(
    model: Model, raw: Any, top: int, n_jobs: int | None = None, against: int | None = None
) -> list[list[Contribution]]:
    """For each raw row, the heaviest first. They are `against` one class, or else all others."""
    found: dict[int, list[Contribution]] = {}
    with progress.silenced():  # the answers tell of the cells
        for own, positions, table in model.parts(raw):
            if cause := obstacle(own):
                raise ValueError(cause)
            rows = own.prepare(table)
            places = np.arange(rows.shape[0]) if isinstance(positions, slice) else positions
            of_part = _of_one_model(own, table, rows, top, n_jobs, against)
            found.update(zip(places.tolist(), of_part, strict=True))
    return [found[row] for row in range(len(found))]


def _of_one_model(
    model: Model, table: Any, rows: Matrix, top: int, n_jobs: int | None, against: int | None
) -> list[list[Contribution]]:
    encoding, background = model.steps[0], model.background
    assert isinstance(encoding, TableEncoding)
    if background is None:
        plain = next(own for own in model.kernel_members if not own.preparation)
        vectors = plain.machines.blocks[0].vectors
        background = background_among(vectors, np.arange(vectors.shape[0]))
    chosen, found = model.answer(rows, n_jobs).chosen, []
    cells: dict[int, Array] = {}

    def contribution(row: int, at: int, weight: float) -> Contribution:
        if is_sparse(table):
            value = table[row, at] if at < table.shape[1] else 0
        else:
            if at not in cells:
                cells[at] = np.asarray(encoding.cells_of(table, at), object)
            value = cells[at][row]
        return Contribution(encoding.columns[at].name, spell(value), weight)

    table = table.tocsr() if is_sparse(table) else table
    table = table if is_sparse(table) or isinstance(table, list | dict) else as_frame(table)
    size = _CELLS_A_BLOCK // (_N_BACKGROUND * max(rows.shape[1], len(model.classes)))
    for part in blocks(len(chosen), max(size, _SPARSE_ROWS_A_BLOCK * is_sparse(rows))):
        game = _Game(model, chosen[part], against, n_jobs)
        columns, values = game.shapley_values(rows[part], background, encoding.column_of_feature)
        for row, own in enumerate(values, part.start):
            heaviest = np.argsort(-np.abs(own), kind="stable")[:top]
            found.append([contribution(row, int(columns[k]), float(own[k])) for k in heaviest])
    return found


@dataclass(frozen=True, eq=False)
class _Game:
    model: Model
    chosen: Integers
    against: int | None
    n_jobs: int | None

    def shapley_values(
        self, rows: Matrix, background: Matrix, column_of_feature: Integers
    ) -> tuple[Integers, Floats]:
        """The columns that may matter, and rows x those."""
        features = None
        if is_sparse(rows) and is_sparse(background):  # all other features are 0 on every way
            features = np.union1d(rows.indices, background.indices)
            rows, background = rows[:, features], background[:, features]
            column_of_feature = column_of_feature[features]
        rows, background = to_dense(rows), to_dense(background)
        columns, owners = np.unique(column_of_feature, return_inverse=True)
        orders: Integers = _orders(columns, len(background))
        turns = orders.argsort(axis=1)[:, owners]

        now = np.tile(background.astype(np.float64), (len(rows), 1, 1))
        asked, ways = np.meshgrid(np.arange(len(rows)), np.arange(len(background)), indexing="ij")
        lead = self._lead(self._scores(background, features)[ways.ravel()], asked.ravel())
        lead, values = lead.reshape(asked.shape), np.zeros((len(rows), len(columns)))
        for turn in range(len(columns)):
            changes = (turns == turn) & (now != rows[:, None])
            if (moved := changes.any(axis=2)).any():
                np.copyto(now, rows[:, None], where=changes)
                after = self._lead(self._scores(now[moved], features), asked[moved])
                np.add.at(values, (asked[moved], orders[ways[moved], turn]), after - lead[moved])
                lead[moved] = after
        return columns, values / len(background)

    def _scores(self, rows: Floats, features: Integers | None) -> Floats:
        matrix: Matrix = rows
        if features is not None:
            from scipy.sparse import csr_array

            own = csr_array(rows)
            parts = (own.data, features[own.indices], own.indptr)
            matrix = csr_array(parts, shape=(len(rows), self.model.n_features))
        if not self.model.is_calibrated:
            return self.model.votes(matrix, True, self.n_jobs)
        return self.model.log_proba(matrix, self.n_jobs).clip(min=_LEAST_LOG_PROBA)

    def _lead(self, scores: Floats, asked: Integers) -> Floats:
        scores, answers = scores.astype(np.float64), (np.arange(len(asked)), self.chosen[asked])
        own, scores[answers] = scores[answers], -np.inf
        rival = log_sum_exp(scores)[:, 0] if self.against is None else scores[:, self.against]
        return own - rival


def _orders(columns: Integers, n_ways: int) -> Integers:
    """Random ones, each followed by its reverse. Two columns' order is the same in any block."""
    keys = (columns + (np.arange(n_ways)[:, None] // 2 << 32)).astype(np.uint64)
    orders = scrambled(keys).argsort(axis=1)
    orders[1::2] = orders[1::2, ::-1]
    return orders
