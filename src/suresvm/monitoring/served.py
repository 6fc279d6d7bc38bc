"""What became of a batch's rows when they were answered: from `predict`'s columns, or worked out.

Reviewers correct what they see, those columns too. So the model's own word goes first.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.evaluation.history import MOST_CHECKS
from suresvm.model.predictor import Model
from suresvm.monitoring.batches import Batch, parts_of
from suresvm.monitoring.reviews import Reviews, chance_of_so_many
from suresvm.monitoring.spot_checks import CHANCE, REVISION, draws_of
from suresvm.runtime import progress
from suresvm.runtime.arrays import Integers, Mask
from suresvm.tables.labels import match_labels

_ODDS_OF_THE_LATEST = 100  # against each earlier revision, before the labels are seen
_SURE = 1e-9
_ROUNDING, _FEW_CORRECTED = 0.02, 0.1  # of a confidence; and a share of the rows


@dataclass(frozen=True, eq=False)
class Served:
    reviews: Reviews
    revision: Integers
    accepted: Mask
    wrong: Mask

    @classmethod
    def of(cls, model: Model, batch: Batch, rate: float | None) -> Self:
        reviews = reviews_of(model, batch, rate)
        assert reviews.revision is not None
        is_of_this_rule = reviews.revision >= model.history.revision_of_rule
        accepted = np.zeros(len(is_of_this_rule), bool)
        if reviews.accepted is not None:
            accepted = reviews.accepted & ~is_of_this_rule
        for revision in np.unique(reviews.revision[is_of_this_rule]).tolist():
            accepted |= (reviews.revision == revision) & _accepted_by(model, batch, revision)
        _check_same_model(batch, reviews, accepted, is_of_this_rule)
        truth = match_labels(batch.labels, model.classes)
        wrong = (_chosen(model, batch, reviews, is_of_this_rule) != truth) | (truth < 0)
        return cls(reviews, reviews.revision, accepted | (reviews.chance < 1), wrong)


def reviews_of(model: Model, batch: Batch, rate: float | None) -> Reviews:
    """With their revisions and marks."""
    if (reviews := batch.reviews) is None:
        return _drawn_again(model, batch, rate)
    if rate is not None and (reviews.chance < 1).any() and rate not in reviews.chance:
        progress.notice(f"The rate of spot checks is taken from the column {CHANCE!r}.")
    latest, revision = model.history.revision, reviews.revision
    if revision is None:
        revision = np.full(len(batch.hashes), latest)
    if revision.max() > latest:
        raise ValueError(
            f"Revision {revision.max()} answered these rows, but this model is revision {latest}. "
            "Give the latest model."
        )
    marked, had_a_chance = draws_of(batch.hashes, revision) < reviews.chance, reviews.chance < 1
    if reviews.marked is not None:
        # Marks beyond the draw are complaints, unless they are of the server's draw.
        own, share = reviews.marked[marked & had_a_chance], reviews.marked[had_a_chance].sum()
        by_chance = chance_of_so_many(own.sum(), len(own), share / max(had_a_chance.sum(), 1))
        is_our_draw = by_chance < _SURE and own.mean() > 1 - _FEW_CORRECTED
        marked = reviews.marked & marked if is_our_draw else reviews.marked
    return replace(reviews, revision=revision, marked=marked)


def _check_same_model(batch: Batch, reviews: Reviews, accepted: Mask, rows: Mask) -> None:
    differs = (reviews.chance < 1) & ~accepted
    if reviews.confidence is not None:
        own = batch.proba[np.arange(len(rows)), batch.chosen]
        differs |= np.abs(reviews.confidence - own) > _ROUNDING
    if (n_different := np.count_nonzero(differs & rows)) > _FEW_CORRECTED * rows.sum() + 2:
        raise ValueError(
            f"This model gives other answers than those beside {n_different:,} of the rows. They "
            "are another model's, or were joined to the wrong rows."
        )


def _chosen(model: Model, batch: Batch, reviews: Reviews, is_of_this_rule: Mask) -> Integers:
    assert reviews.revision is not None
    if reviews.prediction is None:
        if (first := reviews.revision.min()) < model.history.revision_of_fit:
            raise ValueError(
                f"Revision {first} answered these rows, and the model has been trained again "
                "since. Keep the column 'prediction' that `predict` wrote."
            )
        return batch.chosen
    if reviews.is_edited is not None and (reviews.is_edited & ~is_of_this_rule).any():
        raise ValueError(
            "The column 'prediction' has been changed. Keep it as `predict` wrote it, and correct "
            "only the labels."
        )
    return np.where(is_of_this_rule, batch.chosen, match_labels(reviews.prediction, model.classes))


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
