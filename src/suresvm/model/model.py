"""The whole fitted model: raw rows in, probabilities out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from suresvm.arrays import Array, Floats, Integers, Matrix, blocks
from suresvm.decoders.base import Decoder, log_sum_exp
from suresvm.decoders.votes import count_votes
from suresvm.model.machines import Machines
from suresvm.preparation.images import ImageEncoding
from suresvm.preparation.scaling import Scaling
from suresvm.preparation.table import TableEncoding
from suresvm.rejection.rule import Answers, RejectRule
from suresvm.runtime import progress
from suresvm.runtime.cluster import dask_client, run_tasks
from suresvm.runtime.threads import Workers

Step = TableEncoding | ImageEncoding | Scaling

_ROWS_A_TASK = 2048


@dataclass(frozen=True, eq=False)
class Member:
    """Machines and their decoder. With no decoder they only vote."""

    machines: Machines
    decoder: Decoder | None
    weight: float = 1.0

    def __post_init__(self) -> None:
        if self.decoder is not None and not np.array_equal(self.decoder.code, self.machines.code):
            raise ValueError("The decoder was fitted for another code.")
        if not 0 < self.weight <= 1:
            raise ValueError("A member's weight must be above 0 and at most 1.")


@dataclass(frozen=True, eq=False)
class Model:
    """`prepare` takes raw rows; the other methods take what it returns."""

    classes: Array
    n_features: int
    members: tuple[Member, ...]
    """The probabilities are the members' weighted mean."""
    columns: tuple[str, ...] | None = None
    """Names of the raw features, if no step of the preparation knows them."""
    preparation: tuple[Step, ...] = ()
    reject: RejectRule | None = None
    break_ties: bool = False

    def __post_init__(self) -> None:
        if not self.members or abs(sum(member.weight for member in self.members) - 1) > 1e-9:
            raise ValueError("The members' weights must sum to 1.")
        if self.reject and not (
            self.is_calibrated and len(self.reject.thresholds) == len(self.classes)
        ):
            raise ValueError("The reject rule does not match the model.")
        for member in self.members:
            if self.classes.shape != member.machines.code.shape[:1]:
                raise ValueError("The classes do not match the code.")
            for block in member.machines.blocks:
                if block.kernel.name == "precomputed":
                    fits = ((block.vectors >= 0) & (block.vectors < self.n_features)).all()
                else:
                    fits = block.vectors.shape[1] == self.n_features
                if not fits:
                    raise ValueError("The support vectors do not match the number of features.")

    @property
    def machines(self) -> Machines:
        return self.members[0].machines

    @property
    def is_calibrated(self) -> bool:
        return all(member.decoder is not None for member in self.members)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The preparation, beginning with a step that can read a raw table."""
        if self.preparation and not isinstance(self.preparation[0], Scaling):
            return self.preparation
        return (TableEncoding.of_numbers(self.columns or self.n_features), *self.preparation)

    def prepare(self, raw: Any) -> Matrix:
        for step in self.steps:
            raw = step.apply(raw)
        return raw

    def margins(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(Model._margins, rows, n_jobs)

    def log_proba(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(Model._log_proba, rows, n_jobs)

    def votes(self, rows: Matrix, break_ties: bool, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(partial(Model._votes, break_ties=break_ties), rows, n_jobs)

    def predict(self, rows: Matrix, n_jobs: int | None = None) -> Integers:
        """Positions in `classes`."""
        if self.is_calibrated:
            return np.asarray(np.exp(self.log_proba(rows, n_jobs)).argmax(axis=1))
        return np.asarray(self.votes(rows, self.break_ties, n_jobs).argmax(axis=1))

    def proba_and_closeness(self, rows: Matrix, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """Closeness is the largest kernel value between a row and a support vector."""
        columns = self._by_blocks(Model._proba_and_closeness, rows, n_jobs)
        return columns[:, :-1], columns[:, -1]

    def answer(self, rows: Matrix, n_jobs: int | None = None) -> Answers:
        """All the way to the decision, in one pass over the kernel."""
        if self.reject is not None:
            return self.reject.apply(*self.proba_and_closeness(rows, n_jobs))
        proba = np.exp(self.log_proba(rows, n_jobs)) if self.is_calibrated else None
        chosen = self.predict(rows, n_jobs) if proba is None else proba.argmax(axis=1)
        return Answers(proba, chosen, np.full(len(chosen), "", object))

    def _margins(self, rows: Matrix) -> Floats:
        return self.machines.margins(rows)

    def _votes(self, rows: Matrix, break_ties: bool) -> Floats:
        return count_votes(self.machines.margins(rows), self.machines.code, break_ties)

    def _proba_and_closeness(self, rows: Matrix) -> Floats:
        closeness = np.zeros(rows.shape[0])
        return np.column_stack([np.exp(self._log_proba(rows, closeness)), closeness])

    def _log_proba(self, rows: Matrix, closeness: Floats | None = None) -> Floats:
        terms = []
        for member in self.members:
            assert member.decoder is not None
            terms.append(member.decoder.log_proba(member.machines.margins(rows, closeness)))
            closeness = None  # it is the first member's, like the margins
        if len(terms) == 1:
            return terms[0]
        weights = np.log([member.weight for member in self.members])
        return log_sum_exp(np.stack(terms, axis=-1) + weights)[..., 0]

    def _by_blocks(self, method: "_Method", rows: Matrix, n_jobs: int | None) -> Floats:
        if rows.shape[0] <= 4:  # setting up threads would take as long as the answer
            return np.ascontiguousarray(method(self, rows))
        if rows.shape[0] > _ROWS_A_TASK and dask_client() is not None:
            tasks = [(method, rows[part], n_jobs) for part in blocks(rows.shape[0], _ROWS_A_TASK)]
            return np.concatenate(list(run_tasks(Model._on_threads, self, tasks)))
        return self._on_threads((method, rows, n_jobs))

    def _on_threads(self, task: tuple["_Method", Matrix, int | None]) -> Floats:
        method, rows, n_jobs = task

        def work(part: slice) -> Floats:
            result = method(self, rows[part])
            advance(len(result))
            return result

        with Workers(n_jobs) as workers, progress.task("Predicting", rows.shape[0]) as advance:
            # At least four blocks for the threads to share, if that leaves them worth a thread.
            parts = blocks(
                rows.shape[0], min(self.machines.rows_per_block, max(rows.shape[0] // 4 + 1, 256))
            )
            return np.ascontiguousarray(np.concatenate(workers.map(work, parts)))


_Method = Callable[[Model, Matrix], Floats]
