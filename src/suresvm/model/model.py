"""The whole fitted model, and the one route from raw rows to answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from suresvm.decoders.base import Decoder, log_sum_exp
from suresvm.decoders.votes import count_votes
from suresvm.kernels.base import Kernel
from suresvm.model.machines import Machines
from suresvm.model.spreading import Job, spread
from suresvm.model.support import SupportRows
from suresvm.model.training_file import TrainingFile
from suresvm.preparation.images import ImageEncoding
from suresvm.preparation.scaling import Scaling
from suresvm.preparation.table import TableEncoding
from suresvm.rejection.rule import Answers, RejectRule
from suresvm.runtime.arrays import Array, Floats, Matrix
from suresvm.runtime.lazy import cached_property

Step = TableEncoding | ImageEncoding | Scaling

# For so few rows, setting up threads would take as long as the answer.
_FEW_ROWS = 4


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
    """The route is `answer(prepare(raw))`. The other methods that take rows are its stages."""

    classes: Array
    n_features: int
    members: tuple[Member, ...]
    """The probabilities are the members' weighted mean."""
    columns: tuple[str, ...] | None = None
    """Names of the raw features, if no step of the preparation knows them."""
    preparation: tuple[Step, ...] = ()
    reject: RejectRule | None = None
    break_ties: bool = False
    support: SupportRows | None = None
    """Prediction does not need it, and a mixture has none."""
    training_file: TrainingFile | None = None
    """If it was trained on a table in a file."""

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
                if not block.kernel.accepts_vectors(block.vectors, self.n_features):
                    raise ValueError("The support vectors do not match the number of features.")

    @property
    def machines(self) -> Machines:
        return self.members[0].machines

    @property
    def decoder(self) -> Decoder | None:
        return self.members[0].decoder

    @property
    def kernel(self) -> Kernel:
        """If there are several, they differ only in gamma."""
        return self.machines.blocks[0].kernel

    @property
    def is_calibrated(self) -> bool:
        return all(member.decoder is not None for member in self.members)

    @property
    def reads_raw_rows(self) -> bool:
        """Whether its own preparation begins with a step for tables or for images."""
        return bool(self.preparation) and not isinstance(self.preparation[0], Scaling)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The preparation, beginning with a step that can read a raw table."""
        if self.reads_raw_rows:
            return self.preparation
        return (TableEncoding.of_numbers(self.columns or self.n_features), *self.preparation)

    def with_machines(self, machines: Machines, decoder: Decoder | None) -> Self:
        return replace(self, members=(Member(machines, decoder),))

    def prepare(self, raw: Any) -> Matrix:
        for step in self.steps:
            raw = step.apply(raw)
        return raw

    def answer(
        self, rows: Matrix, n_jobs: int | None = None, rule: RejectRule | None = None
    ) -> Answers:
        """Prepared rows to decisions, in one pass over the kernel. `rule` replaces its own."""
        rule = rule or self.reject
        if not self.is_calibrated:
            votes = self.votes(rows, self.break_ties, n_jobs)
            return Answers.all_accepted(None, votes.argmax(axis=1))
        with_closeness = rule is not None and rule.least_closeness is not None
        proba, closeness = self.outputs(rows, with_closeness, n_jobs)
        if rule is None:
            return Answers.all_accepted(proba, proba.argmax(axis=1))
        return rule.apply(proba, closeness)

    def outputs(
        self, rows: Matrix, with_closeness: bool, n_jobs: int | None = None
    ) -> tuple[Floats, Floats | None]:
        """What a rule decides on: probabilities, and each row's largest kernel value."""
        if not with_closeness:
            return np.exp(self.log_proba(rows, n_jobs)), None
        columns = self._by_blocks(Model._proba_and_closeness, rows, n_jobs)
        return columns[:, :-1], columns[:, -1]

    def log_proba(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(Model._log_proba, rows, n_jobs)

    def votes(self, rows: Matrix, break_ties: bool, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(partial(Model._votes, break_ties=break_ties), rows, n_jobs)

    def margins(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(Model._margins, rows, n_jobs)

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

    def _by_blocks(
        self, stage: Callable[["Model", Matrix], Floats], rows: Matrix, n_jobs: int | None
    ) -> Floats:
        if rows.shape[0] <= _FEW_ROWS:
            return np.ascontiguousarray(stage(self, rows))
        return spread(self, Job(stage, rows, n_jobs, self.machines.rows_per_block))
