"""How well a text belongs among the training texts, for rejecting what is out of scope.

Neither the confidence nor the distance to the training rows shows that well alone: a message may
share one telling word with a class, or be worded anew and yet be clear. So the two are added.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import log_odds, probability
from suresvm.runtime.arrays import Floats, Matrix, blocks, to_dense
from suresvm.runtime.lazy import cached_property
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import Step, TableEncoding

_WEIGHT_OF_FAMILIARITY = 0.5  # beside the evidence, each in its own standard deviations
_MOST_EXAMPLES, _ROWS_A_BLOCK = 10_000, 512
_SAME_TEXT = 0.999


@dataclass(frozen=True, eq=False)
class TextNovelty:
    """A text is familiar by its nearest embedding; or without those, by its known words."""

    column: int
    """Among those of the model's table."""
    start: int
    """Of the column's features."""
    examples: Floats | None
    """Embeddings of training rows."""
    log_prior_odds: Floats
    weights: Floats
    """Of the evidence for the likeliest class, of the familiarity, and of 1."""

    def __post_init__(self) -> None:
        if self.weights.shape != (3,) or not (self.examples is None or self.examples.ndim == 2):
            raise ValueError("The novelty check of the texts is impossible.")

    def check_matches(self, table: Step, n_classes: int) -> None:
        places = table.free_texts if isinstance(table, TableEncoding) else {}
        middle = self.start + (0 if self.examples is None else self.examples.shape[1])
        is_for_column = places.get(self.column, ())[:2] == (self.start, middle)
        if not (is_for_column and self.log_prior_odds.shape == (n_classes,)):
            raise ValueError("The novelty check of the texts does not match the model.")

    @classmethod
    def fit(
        cls,
        table: TableEncoding,
        column: int,
        raw: Any,
        rows: Matrix,
        proba: Floats,
        priors: Floats,
    ) -> Self:
        """On the training rows, raw and prepared, and their held-out probabilities."""
        (start, stop, _), examples = table.free_texts[column], None
        if start < stop:
            chosen = np.random.default_rng(0).permutation(rows.shape[0])[:_MOST_EXAMPLES]
            examples = to_dense(rows[chosen, start:stop]).astype(np.float16)
        novelty = cls(column, start, examples, np.log(priors / (1 - priors)), np.zeros(3))
        terms = novelty._terms(novelty.familiarity(table, raw, rows, are_training=True), proba)
        weights = [1, _WEIGHT_OF_FAMILIARITY] / terms.std(axis=0).clip(min=0.05)
        return replace(novelty, weights=np.append(weights, -terms.mean(axis=0) @ weights))

    def familiarity(
        self, table: Step, raw: Any, rows: Matrix, are_training: bool = False
    ) -> Floats:
        """Training rows must come all together, and are each judged by the others."""
        if self.examples is not None:
            embeddings = rows[:, self.start : self.start + self.examples.shape[1]]
            return self._nearest(embeddings, are_training)
        assert isinstance(table, TableEncoding)
        column = table.columns[self.column]
        assert isinstance(column, TextColumn)
        return column.known_shares(table.cells_of(raw, self.column), are_training)

    def similarity(self, familiarity: Floats, proba: Floats) -> Floats:
        """Between 0 and 1, as a kernel value is."""
        return probability(self._terms(familiarity, proba) @ self.weights[:2] + self.weights[2])

    def _terms(self, familiarity: Floats, proba: Floats) -> Floats:
        likeliest = proba.argmax(axis=1)
        evidence = log_odds(proba, likeliest) - self.log_prior_odds[likeliest]
        return np.column_stack([evidence, familiarity])

    def _nearest(self, embeddings: Matrix, are_training: bool) -> Floats:
        """The largest cosine with an example."""
        nearest = np.empty(embeddings.shape[0])
        for part in blocks(len(nearest), _ROWS_A_BLOCK):
            cosines = to_dense(embeddings[part]).astype(np.float32) @ self._examples.T
            if are_training:
                cosines[cosines > _SAME_TEXT] = 0
            nearest[part] = cosines.max(axis=1)
        return nearest

    @cached_property
    def _examples(self) -> Floats:
        return np.asarray(self.examples, np.float32)
