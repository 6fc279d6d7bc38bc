"""How the rows of a batch were answered and marked for review, and so what each label weighs."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask

_BY_CHANCE = 1e-3
_FEW_UNLABELLED, _FEWEST_UNMARKED = 0.1, 5


class Weights(NamedTuple):
    of_labels: Floats
    """How many rows each label stands for. 0 for a row that has none, or was not marked."""
    of_rows: Floats
    """The same for all rows: 1 each, unless the file has only the marked ones."""


@dataclass(frozen=True, eq=False)
class Reviews:
    """One value a row. None is what a file does not say."""

    chance: Floats
    revision: Integers | None
    marked: Mask | None
    accepted: Mask | None
    prediction: Array | None = None
    confidence: Floats | None = None
    is_edited: Mask | None = None
    """Whether the prediction is not the class that has that probability."""

    def take(self, rows: Integers) -> Self:
        parts: dict[str, Any] = {k: own[rows] for k, own in vars(self).items() if own is not None}
        return replace(self, **parts)

    def weights(self, is_labelled: Mask) -> Weights:
        """Rows of one chance are a stratum, in which those that have labels stand for all."""
        marked = is_labelled if self.marked is None else self.marked
        counted = marked & is_labelled
        self._check_labels_follow(marked, is_labelled)
        chances, strata = np.unique(self.chance, return_inverse=True)
        n_rows, n_marked = np.bincount(strata), np.bincount(strata, marked)
        is_whole = chance_of_so_many(n_marked, n_rows, chances) > _BY_CHANCE
        totals = np.where(is_whole, n_rows, n_marked / chances)
        each = totals / np.bincount(strata, counted).clip(min=1)
        of_rows = np.where(is_whole[strata], 1.0, marked / self.chance)
        return Weights(each[strata] * counted, of_rows)

    def _check_labels_follow(self, marked: Mask, is_labelled: Mask) -> None:
        """Complaints alone, or another draw's labels, would fall on some marked rows by chance."""
        was_drawn, n_unlabelled = self.chance < 1, np.count_nonzero(marked & ~is_labelled)
        own = marked[was_drawn & is_labelled]
        if (marked & was_drawn & ~is_labelled).any() and (~own).sum() >= _FEWEST_UNMARKED:
            chance = chance_of_so_many(own.sum(), len(own), marked[was_drawn].mean())
            if chance > 100 * _BY_CHANCE or (chance > _BY_CHANCE and len(own) > 30):
                raise ValueError(
                    f"Of {len(own):,} accepted rows with a label, only {own.sum():,} were drawn "
                    "for review, so the labels are no spot check of this model. Label the rows "
                    "that `predict --spot-check` marked, and keep its columns beside them."
                )
        if n_unlabelled > _FEW_UNLABELLED * marked.sum():
            progress.warn(
                f"{n_unlabelled:,} of the {marked.sum():,} rows marked for review have no label. "
                "The others stand for them, which misleads if only wrong answers were labelled."
            )


def chance_of_so_many(n_drawn: Any, n_rows: Any, rate: Any) -> Any:
    """Or more, if each row is drawn at this rate."""
    from scipy.special import betainc

    return np.where(n_drawn > 0, betainc(np.maximum(n_drawn, 1), n_rows - n_drawn + 1, rate), 1.0)


def check_is_no_sample(reviews: Reviews | None, is_labelled: Mask) -> None:
    """For work that counts every row alike."""
    if reviews is None or not (had_a_chance := reviews.chance < 1).any():
        return
    are_marked = reviews.marked is not None and reviews.marked[had_a_chance].mean() > 0.9
    if are_marked or not is_labelled[had_a_chance].all():
        raise ValueError(
            "These rows are a spot check, whose labels are mostly on the hard rows and would "
            "mislead here. Give them to `update`, which weighs them."
        )


def training_weights(reviews: Reviews, is_labelled: Mask) -> Floats:
    progress.notice(
        "Only rows that were marked for review are trained on, each weighted by one over its "
        "chance of that."
    )
    return reviews.weights(is_labelled).of_labels
