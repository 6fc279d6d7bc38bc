"""A batch that has come back from review, beside what the model says of its rows now."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import log_odds
from suresvm.evaluation.history import Check
from suresvm.input_checks.fingerprints import scrambled
from suresvm.model.predictor import Model
from suresvm.monitoring.reviews import Reviews
from suresvm.monitoring.spot_checks import row_hashes, word_hashes
from suresvm.rejection.rule import LOW_CONFIDENCE
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.tables.labels import labelled

# With fewer different rows, two batches may have the same ones by chance.
_FEWEST_DISTINCT = 20
_SAMPLE_SIZE, _MOST = 32, 0.8


@dataclass(frozen=True, eq=False)
class Batch:
    """One value a row."""

    hashes: Integers
    labels: Array
    is_labelled: Mask
    proba: Floats
    chosen: Integers
    reason: Array
    is_known_entity: Mask
    is_training_row: Mask
    reviews: Reviews | None
    """From `predict`'s columns."""

    @classmethod
    def of(
        cls, model: Model, table: Any, labels: Array, reviews: Reviews | None, n_jobs: int | None
    ) -> Self:
        if not model.is_calibrated:
            raise ValueError("An update needs probabilities, and this model only votes.")
        answers = model.decide(table, n_jobs)
        assert answers.proba is not None
        is_known = np.zeros(len(labels), bool)
        with progress.silenced():  # the answers have told of the cells
            is_seen = model.training_rows_among(table)
            for own, positions, _ in model.parts(table):
                is_known[positions] = own is not model
        given = (row_hashes(model, table), labels, labelled(labels, None, model.classes))
        return cls(
            *given, answers.proba, answers.chosen, answers.reason, is_known, is_seen, reviews
        )

    def take(self, rows: Integers) -> Self:
        parts: dict[str, Any] = {
            name: own.take(rows) if name == "reviews" else own[rows]
            for name, own in vars(self).items()
            if own is not None
        }
        return replace(self, **parts)

    @property
    def scores(self) -> Floats:
        return log_odds(self.proba, self.chosen)

    @property
    def passes_checks(self) -> Mask:
        """Whether only the threshold may reject it."""
        return (self.reason == "") | (self.reason == LOW_CONFIDENCE)

    @property
    def rows_hash(self) -> int:
        """The same for any order of the rows."""
        if len(np.unique(self.hashes)) < _FEWEST_DISTINCT:
            return self.labels_hash(self.is_labelled)
        return int(self.hashes.sum())

    def labels_hash(self, rows: Mask) -> int:
        return int(scrambled(self.hashes ^ word_hashes(self.labels))[rows].sum())

    def sample_hashes(self, rows: Mask) -> tuple[int, ...]:
        """By these it is known with fewer rows, or a few corrected. None if rows recur anyway."""
        distinct = np.unique(self.hashes[rows])
        if len(distinct) < max(_FEWEST_DISTINCT, _MOST * rows.sum()):
            return ()
        return tuple(distinct[:_SAMPLE_SIZE].tolist())

    def divided(self, checks: tuple[Check, ...]) -> list[tuple[Integers, Check | None]]:
        """A file may grow by the month. The rows of each earlier check in it, and last any rest."""
        sums = np.append(np.uint64(0), self.hashes.cumsum())
        is_new, parts = np.ones(len(self.hashes), bool), []
        revision = None if self.reviews is None else self.reviews.revision
        for check in checks:
            size = check.n_rows_hashed
            starts = np.flatnonzero(sums[size:] - sums[:-size] == check.rows_hash)
            runs = [np.arange(start, start + size) for start in starts]
            if revision is not None:
                own = np.flatnonzero(revision == check.revision)
                runs += [own] * (int(self.hashes[own].sum()) == check.rows_hash)
            for rows in runs:
                if is_new[rows].all():
                    parts.append((rows, check))
                    is_new[rows] = False
        rest = np.flatnonzero(is_new)
        return [*parts, (rest, self.take(rest).counted_as(checks))] if len(rest) else [*parts]

    def counted_as(self, checks: tuple[Check, ...]) -> Check | None:
        rows_hash = self.rows_hash
        revision = None if self.reviews is None else self.reviews.revision
        labelled_rows = set(self.hashes[self.is_labelled].tolist())
        for check in checks:
            if check.rows_hash == rows_hash:
                return check
            n_shared = len(labelled_rows.intersection(check.sample_hashes))
            is_alike = n_shared > _MOST * len(check.sample_hashes)
            if is_alike and (revision is None or check.revision in revision):
                if _MOST * len(self.hashes) > max(check.n_rows_hashed, check.n_samples):
                    raise ValueError(
                        f"The rows of the check {check.name!r} are mixed among new ones, and would "
                        "count twice. Give only the new rows, or keep the rows in their order."
                    )
                return check
        return None


def parts_of(model: Model, batch: Batch) -> list[tuple[Model, Mask]]:
    """The model and any for known entities, each with its rows."""
    parts = [(model, ~batch.is_known_entity), (model.for_known_entities, batch.is_known_entity)]
    return [(own, rows) for own, rows in parts if own is not None]
