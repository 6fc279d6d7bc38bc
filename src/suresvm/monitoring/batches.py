"""A batch that has come back from review, beside what the model says of its rows now."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import log_odds
from suresvm.evaluation.history import MOST_CHECKS, Check
from suresvm.input_checks.fingerprints import scrambled
from suresvm.model.predictor import Model
from suresvm.monitoring.reviews import Reviews, chance_of_so_many
from suresvm.monitoring.spot_checks import CHANCE, REVISION, draws_of, row_hashes, word_hashes
from suresvm.rejection.rule import LOW_CONFIDENCE
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.tables.labels import labelled, match_labels

# With fewer different rows, two batches may have the same ones by chance.
_FEWEST_DISTINCT = 20
_ODDS_OF_THE_LATEST = 100  # against each earlier revision, before the labels are seen
_SURE = 1e-9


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

    def divided(self, checks: tuple[Check, ...]) -> tuple[list[Integers], Integers]:
        """A file may grow by the month. The runs of rows that are earlier batches, and the rest."""
        sums, is_new = (
            np.append(np.uint64(0), self.hashes.cumsum()),
            np.ones(len(self.hashes), bool),
        )
        earlier = []
        for check in checks:
            if 0 < (size := check.n_rows_hashed) <= len(self.hashes):
                for start in np.flatnonzero(sums[size:] - sums[:-size] == check.rows_hash):
                    if is_new[start : start + size].all():
                        earlier.append(np.arange(start, start + size))
                        is_new[earlier[-1]] = False
        return earlier, np.flatnonzero(is_new)


@dataclass(frozen=True, eq=False)
class Served:
    """What became of a batch's rows when they were answered."""

    reviews: Reviews
    revision: Integers
    accepted: Mask
    wrong: Mask

    @classmethod
    def of(cls, model: Model, batch: Batch, rate: float | None) -> Self:
        """What `predict`'s columns do not say is worked out again."""
        history, reviews = model.history, batch.reviews or _drawn_again(model, batch, rate)
        revision = reviews.revision
        if revision is None:
            revision = np.full(len(batch.hashes), history.revision)
        if revision.max() > history.revision:
            raise ValueError(
                f"Revision {revision.max()} answered these rows, but this model is revision "
                f"{history.revision}. Give the latest model."
            )
        if reviews.marked is None:
            reviews = replace(reviews, marked=draws_of(batch.hashes, revision) < reviews.chance)
        accepted = reviews.chance < 1 if reviews.accepted is None else reviews.accepted
        if reviews.accepted is None and not accepted.any():
            accepted = _accepted_by(model, batch, int(revision.max()))
        truth, chosen = match_labels(batch.labels, model.classes), batch.chosen
        if reviews.prediction is not None:
            chosen = match_labels(reviews.prediction, model.classes)
        elif revision.min() < history.revision_of_fit:
            raise ValueError(
                f"Revision {revision.min()} answered these rows, and the model has been trained "
                "again since. Keep the column 'prediction' that `predict` wrote."
            )
        return cls(reviews, revision, accepted, (chosen != truth) | (truth < 0))


def _drawn_again(model: Model, batch: Batch, rate: float | None) -> Reviews:
    """By the revision whose draw the labels follow."""
    if rate is None:
        raise ValueError(
            f"The rows' chance of review is unknown. Keep the columns {CHANCE!r} and {REVISION!r} "
            "that `predict --spot-check` wrote, or give its rate again with --spot-check "
            "(spot_check in Python). If every row was reviewed, that is 1."
        )
    latest, first = model.history.revision, model.history.revision_of_rule

    def drawn_by(revision: int) -> tuple[float, Reviews]:
        accepted = _accepted_by(model, batch, revision)
        chance = np.where(accepted, rate, 1.0)
        marked = draws_of(batch.hashes, revision) < chance
        own = marked[accepted & batch.is_labelled]
        by_chance = float(chance_of_so_many(own.sum(), len(own), rate))
        reviews = Reviews(chance, np.full(len(chance), revision), marked, accepted)
        return by_chance * (1 if revision == latest else _ODDS_OF_THE_LATEST), reviews

    best = drawn_by(latest)
    for revision in range(first, latest)[::-1][:MOST_CHECKS]:
        if best[0] > _SURE:
            best = min(best, drawn_by(revision), key=lambda found: found[0])
    return best[1]


def _accepted_by(model: Model, batch: Batch, revision: int) -> Mask:
    accepted, n_later = batch.reason == "", model.history.revision - revision
    for own, rows in parts_of(model, batch):
        if own.reject is not None and 0 < n_later <= len(own.reject.past_log_odds):
            thresholds = own.reject.past_log_odds[n_later - 1][batch.chosen]
            accepted[rows] = (batch.passes_checks & (batch.scores >= thresholds))[rows]
    return accepted


def parts_of(model: Model, batch: Batch) -> list[tuple[Model, Mask]]:
    """The model and any for known entities, each with its rows."""
    parts = [(model, ~batch.is_known_entity), (model.for_known_entities, batch.is_known_entity)]
    return [(own, rows) for own, rows in parts if own is not None]
