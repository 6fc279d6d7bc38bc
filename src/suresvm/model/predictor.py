"""The whole fitted model, and the one route from raw rows to answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from suresvm.decoders.base import Decoder, log_softmax, log_sum_exp
from suresvm.decoders.losses import count_votes
from suresvm.evaluation.history import History
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.input_checks.profile import BLANK, InputCheck, Profile
from suresvm.kernels.base import Kernel
from suresvm.kernels.function import FunctionKernel
from suresvm.model.first_stage import ROWS_A_TILE, FirstStage
from suresvm.model.machines import Machines, SupportRows
from suresvm.model.members import KernelMember, Member
from suresvm.model.temperature import Temperature
from suresvm.model.text_novelty import TextNovelty, TextRows
from suresvm.parallel.blocks import Job, spread
from suresvm.rejection.conformal import NO_SCORES, ConformalScores
from suresvm.rejection.rule import Answers, RejectRule, with_novel
from suresvm.runtime.arrays import Array, Floats, Integers, Labels, Mask, Matrix, in_order
from suresvm.runtime.lazy import cached_property
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.entities import Entities
from suresvm.tables.scaling import Scaler

# For so few rows, setting up threads would take as long as the answer.
_FEW_ROWS, _FEW_ROWS_FOR_FIRST_STAGE = 4, 64


@dataclass(frozen=True)
class TrainingFile:
    """Later files are read the same way, unless they plainly differ. None is unknown."""

    separator: str | None = None
    has_header: bool | None = None
    decimal_marks: str = ""
    """Those that its numbers were read with: none, "." or ",", or both."""
    quote: str | None = None
    """Empty if quotation marks were like any other character."""
    encoding: str | None = None
    group: str | None = None
    """The column of groups."""
    weight: str | None = None
    currencies: tuple[tuple[str, ...], ...] = ()
    """Pairs of a column and the sign that was dropped from its numbers."""


@dataclass(frozen=True, eq=False)
class Model:
    """The route is `decide`. The other methods that take rows are its stages."""

    classes: Labels
    n_features: int
    members: tuple[Member, ...]
    columns: tuple[str, ...] | None = None
    """Names of the raw features, if no step of the preparation knows them."""
    preparation: tuple[Step, ...] = ()
    reject: RejectRule | None = None
    break_ties: bool = False
    is_log_pool: bool = False
    """Whether the weights are of the members' log-probabilities, or else of their probabilities."""
    reference: int = 0
    """The member whose support vectors measure novelty, and whose scaling a first stage takes."""
    first_stage: FirstStage | None = None
    """Of a cascade. It answers the easy rows."""
    support: SupportRows | None = None
    """Prediction does not need it, and a mixture has none."""
    training_file: TrainingFile | None = None
    """If it was trained on a table in a file."""
    profile: Profile | None = None
    """Of the raw training rows. By it, the rows that are broken are rejected."""
    novelty_limit: float | None = None
    """The default check's least similarity to a support vector. A rule may have its own instead."""
    conformal_scores: ConformalScores | None = None
    """For prediction sets. Only a model on its way to or from a file has them here."""
    temperature: Temperature | None = None
    text_novelty: TextNovelty | None = None
    """If so, a row's similarity is this one's, and no kernel value."""
    fingerprints: Fingerprints | None = None
    """Of the prepared training rows."""
    entities: Entities | None = None
    for_known_entities: "Model | None" = None
    """It answers the rows of `entities`, and this model all others."""
    background: Matrix | None = None
    """A few prepared training rows that stand for all, for Shapley values."""
    history: History = History()

    def __post_init__(self) -> None:
        weights = [member.weight for member in self.members]
        if self.is_log_pool:
            if not (any(weights) and self.is_calibrated):
                raise ValueError("An ensemble needs members with probabilities and weights.")
        elif not all(weights) or abs(sum(weights) - 1) > 1e-9:
            raise ValueError("The members' weights must be above 0, and sum to 1.")
        if self.reject and not (
            self.is_calibrated and len(self.reject.thresholds) == len(self.classes)
        ):
            raise ValueError("The reject rule does not match the model.")
        if self.classes.ndim != 1 or self.reference not in range(len(self.members)):
            raise ValueError("The classes or the reference member are impossible.")
        for member in self.members:
            member.check_matches(member.n_scaled(self.n_features), len(self.classes))
        if self.first_stage is not None:
            if not self.is_calibrated:
                raise ValueError("A cascade needs a model with probabilities.")
            width = self.members[self.reference].n_scaled(self.n_features)
            self.first_stage.check_takes(width, len(self.classes))
        if self.temperature and len(self.temperature.log_priors) != len(self.classes):
            raise ValueError("The temperature does not match the classes.")

    @property
    def kernel_members(self) -> list[KernelMember]:
        return [member for member in self.members if isinstance(member, KernelMember)]

    @property
    def reference_member(self) -> KernelMember:
        member = self.members[self.reference]
        if not isinstance(member, KernelMember):
            raise ValueError("This needs support vectors, and the model has none.")
        return member

    @property
    def machines(self) -> Machines:
        """This and the next two are for a model of one member."""
        return self.reference_member.machines

    @property
    def decoder(self) -> Decoder | None:
        return self.reference_member.decoder

    @cached_property
    def kernel(self) -> Kernel:
        """If the member has several, they differ only in gamma."""
        return self.machines.blocks[0].kernel

    @property
    def takes_features(self) -> bool:
        """If not, its rows are kernel values, or objects that a function compares."""
        kernels = [member.machines.blocks[0].kernel for member in self.kernel_members]
        return not any(
            not kernel.takes_features
            or (isinstance(kernel, FunctionKernel) and kernel.takes_objects)
            for kernel in kernels
        )

    @cached_property
    def is_calibrated(self) -> bool:
        return all(member.is_calibrated for member in self.members)

    @property
    def reads_raw_rows(self) -> bool:
        """Whether its own preparation begins with a step for tables or for images."""
        return bool(self.preparation) and not isinstance(self.preparation[0], Scaler)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The preparation, beginning with a step that can read a raw table."""
        if self.reads_raw_rows:
            return self.preparation
        return (TableEncoding.of_numbers(self.columns or self.n_features), *self.preparation)

    @property
    def first_step(self) -> Step:
        """The one that knows all the columns that are read."""
        return (self.for_known_entities or self).steps[0]

    @cached_property
    def input_check(self) -> InputCheck | None:
        return None if self.profile is None else InputCheck(self.steps, self.profile)

    def parts(self, raw: Any) -> list[tuple["Model", Integers | slice, Any]]:
        """Each model that is to answer some of the raw rows, with their positions and the rows."""
        if self.entities is None or self.for_known_entities is None:
            return [(self, slice(None), raw)]
        assert isinstance(self.first_step, TableEncoding)
        return [
            (self.for_known_entities if is_known else self, positions, rows)
            for is_known, positions, rows in self.entities.split(raw, self.first_step)
        ]

    def decide(self, raw: Any, n_jobs: int | None = None, coverage: float | None = None) -> Answers:
        """With a `coverage`, the answers have their candidates."""
        return Answers.joined(
            [(own, model._decide(rows, n_jobs, coverage)) for model, own, rows in self.parts(raw)]
        )

    def _decide(self, raw: Any, n_jobs: int | None, coverage: float | None) -> Answers:
        is_empty = None
        if not self.reads_raw_rows and hasattr(raw, "isna"):
            # Such a model imputes nothing, but an empty line must not stop the answers to a file.
            is_empty = raw.isna().to_numpy().all(axis=1)
            if is_empty.any():
                raw = raw.mask(np.broadcast_to(is_empty[:, None], raw.shape), 0)
        rows = self.prepare(raw)
        defects = None if self.input_check is None else self.input_check.reasons(raw)
        if is_empty is not None:
            defects = np.where(is_empty, BLANK, "" if defects is None else defects).astype(object)
        text = self.text_novelty
        familiarity = None if text is None else text.familiarity(self.steps[0], TextRows(raw, rows))
        answers = self.answer(rows, n_jobs, self.reject, defects, self.novelty_limit, familiarity)
        if coverage is None:
            return answers
        if self.conformal_scores is None or answers.proba is None:
            raise ValueError(NO_SCORES)
        candidates = self.conformal_scores.candidates(answers.proba, coverage)
        return replace(answers, candidates=candidates)

    def training_rows_among(self, raw: Any) -> Mask:
        """None, unless more of them match than new rows would."""
        parts = self.parts(raw)
        found = [model.are_training_rows(model.prepare(rows)) for model, _, rows in parts]
        return in_order([own for _, own, _ in parts], found)

    def are_training_rows(self, rows: Matrix) -> Mask:
        """The same, for rows that are prepared for this very model."""
        if self.fingerprints is None:
            return np.zeros(rows.shape[0], bool)
        return self.fingerprints.training_rows_among(rows)

    def prepare(self, raw: Any) -> Matrix:
        for step in self.steps:
            raw = step.apply(raw)
        return raw

    def answer(
        self,
        rows: Matrix,
        n_jobs: int | None = None,
        rule: RejectRule | None = None,
        defects: Array | None = None,
        novelty_limit: float | None = None,
        familiarity: Floats | None = None,
    ) -> Answers:
        """Prepared rows to decisions, in one pass over the kernel. `rule` replaces its own.

        A text is checked for novelty only if its `familiarity` is given, which takes the raw row.
        """
        rule = rule or self.reject
        if not self.is_calibrated:
            votes = self.votes(rows, self.break_ties, n_jobs)
            return Answers.without_rule(None, votes.argmax(axis=1), defects)
        least_similarity = novelty_limit
        if rule is not None and novelty_limit is None:
            least_similarity = rule.least_similarity
        proba, similarity = self.outputs(rows, least_similarity, n_jobs, familiarity)
        if similarity is not None:
            defects = with_novel(defects, similarity < least_similarity)
        if rule is None:
            return Answers.without_rule(proba, proba.argmax(axis=1), defects)
        return rule.apply(proba, similarity, defects)

    def outputs(
        self, rows: Matrix, enough: float | None, n_jobs: int | None, familiarity: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """What a rule decides on: probabilities, and each row's similarity to the training rows.

        That is exact if it is below `enough`, and is not measured for None.
        """
        text = self.text_novelty
        if enough is not None and text is None and self.first_stage is None:  # in one pass
            columns = self._by_blocks(Model._proba_and_similarity, rows, n_jobs)
            return columns[:, :-1], columns[:, -1]
        proba = np.exp(self.log_proba(rows, n_jobs))
        if enough is None:
            return proba, None
        if text is None:
            return proba, self._by_blocks(partial(Model._similarity, enough=enough), rows, n_jobs)
        return proba, None if familiarity is None else text.similarity(familiarity, proba)

    def log_proba(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        if self.first_stage is None:
            return self._by_blocks(Model._log_proba, rows, n_jobs)
        if rows.shape[0] <= _FEW_ROWS_FOR_FIRST_STAGE:
            log_proba = self._early(rows)
        else:
            log_proba = spread(self, Job(Model._early, rows, n_jobs, ROWS_A_TILE))
        passed = np.flatnonzero(np.isnan(log_proba[:, 0]))
        if len(passed):  # gathered from all blocks, since the machines are slow on a few rows
            log_proba[passed] = self._by_blocks(Model._log_proba, rows[passed], n_jobs)
        return log_proba

    def votes(self, rows: Matrix, break_ties: bool, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(partial(Model._votes, break_ties=break_ties), rows, n_jobs)

    def margins(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        return self._by_blocks(Model._margins, rows, n_jobs)

    def _early(self, rows: Matrix) -> Floats:
        assert self.first_stage is not None
        return self._softened(self.first_stage.log_proba(self.members[self.reference].scaled(rows)))

    def _softened(self, log_proba: Floats) -> Floats:
        return log_proba if self.temperature is None else self.temperature.apply(log_proba)

    def _similarity(self, rows: Matrix, enough: float) -> Floats:
        return self.machines.similarity(self.members[self.reference].scaled(rows), enough)

    def _margins(self, rows: Matrix) -> Floats:
        return self.reference_member.margins(rows)

    def _votes(self, rows: Matrix, break_ties: bool) -> Floats:
        return count_votes(self._margins(rows), self.machines.code, break_ties)

    def _proba_and_similarity(self, rows: Matrix) -> Floats:
        similarity = np.zeros(rows.shape[0])
        return np.column_stack([np.exp(self._log_proba(rows, similarity)), similarity])

    def _log_proba(self, rows: Matrix, similarity: Floats | None = None) -> Floats:
        return self._softened(self._combined(rows, similarity))

    def _combined(self, rows: Matrix, similarity: Floats | None) -> Floats:
        if len(self.members) == 1 and similarity is None and not self.is_log_pool:
            return self.members[0].log_proba(rows)
        weights = [member.weight for member in self.members]
        terms = [
            self.reference_member.log_proba(rows, similarity)
            if k == self.reference and similarity is not None
            else member.log_proba(rows)
            for k, member in enumerate(self.members)
        ]
        if self.is_log_pool:
            return log_softmax(np.tensordot(weights, terms, 1))
        if len(terms) == 1:
            return terms[0]
        return log_sum_exp(np.stack(terms, axis=-1) + np.log(weights))[..., 0]

    def _by_blocks(
        self, stage: Callable[["Model", Matrix], Floats], rows: Matrix, n_jobs: int | None
    ) -> Floats:
        if rows.shape[0] <= _FEW_ROWS:
            return np.ascontiguousarray(stage(self, rows))
        return spread(self, Job(stage, rows, n_jobs, self.members[0].rows_per_block))
