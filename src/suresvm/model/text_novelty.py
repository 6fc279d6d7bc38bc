"""How well a text belongs among the training texts, for rejecting what is out of scope.

Neither the confidence nor the distance to the training rows shows that well alone: a message may
share one telling word with a class, or be worded anew and yet be clear. So the two are added.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from suresvm.evaluation.curves import log_odds, probability
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, to_dense
from suresvm.runtime.lazy import cached_property
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import Step, TableEncoding

# Of a unit of log-odds, and of a standard deviation of the familiarity.
_WEIGHT_OF_EVIDENCE, _WEIGHT_OF_FAMILIARITY = 0.4, 0.5
# A class is forgiven only a part of its unfamiliarity, or it would let in all that is strange.
_SHARE_OF_CLASS, _PRIOR_ROWS = 0.5, 10
_MOST_EXAMPLES, _ROWS_A_BLOCK = 10_000, 512
# Rewordings among the training rows reach beyond these, and would set a bar that new texts miss.
_MOST_SIMILAR, _MOST_LOG_ODDS = 0.85, 3.0


class TextRows(NamedTuple):
    raw: Any
    features: Matrix
    groups: Integers | None = None
    """Only for all the training rows together. Each is then judged by those of other groups."""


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
    """Of the evidence for the likeliest class, and of the familiarity."""
    offsets: Floats
    """By that class. Some are unfamiliar by nature, as requests to define a word are."""

    def __post_init__(self) -> None:
        if self.weights.shape != (2,) or not (self.examples is None or self.examples.ndim == 2):
            raise ValueError("The novelty check of the texts is impossible.")

    def check_matches(self, table: Step, n_classes: int) -> None:
        places = table.free_texts if isinstance(table, TableEncoding) else {}
        middle = self.start + (0 if self.examples is None else self.examples.shape[1])
        is_for_column = places.get(self.column, ())[:2] == (self.start, middle)
        if not (is_for_column and self.log_prior_odds.shape == self.offsets.shape == (n_classes,)):
            raise ValueError("The novelty check of the texts does not match the model.")

    @classmethod
    def fit(
        cls, table: TableEncoding, column: int, rows: TextRows, proba: Floats, priors: Floats
    ) -> Self:
        """On the training rows, and their held-out probabilities."""
        (start, stop, _), examples = table.free_texts[column], None
        if start < stop:
            examples = to_dense(rows.features[_examples_among(len(proba)), start:stop])
            examples = examples.astype(np.float16)
        log_prior_odds = np.log(priors / (1 - priors))
        novelty = cls(column, start, examples, log_prior_odds, np.zeros(2), 0 * priors)
        terms = novelty._terms(novelty.familiarity(table, rows), proba)
        spread = max(terms[:, 1].std(), 0.05)
        weights = np.array([_WEIGHT_OF_EVIDENCE, _WEIGHT_OF_FAMILIARITY / spread])
        likeliest, n_classes = proba.argmax(axis=1), len(priors)
        sums = np.bincount(likeliest, terms[:, 1] - terms[:, 1].mean(), n_classes)
        by_class = sums / (np.bincount(likeliest, minlength=n_classes) + _PRIOR_ROWS)
        offsets = terms.mean(axis=0) @ weights + _SHARE_OF_CLASS * weights[1] * by_class
        return replace(novelty, weights=weights, offsets=offsets)

    def familiarity(self, table: Step, rows: TextRows) -> Floats:
        if self.examples is not None:
            embeddings = rows.features[:, self.start : self.start + self.examples.shape[1]]
            return self._nearest(embeddings, rows.groups)
        assert isinstance(table, TableEncoding)
        column = table.columns[self.column]
        assert isinstance(column, TextColumn)
        return column.known_shares(table.cells_of(rows.raw, self.column), rows.groups)

    def similarity(self, familiarity: Floats, proba: Floats) -> Floats:
        """Between 0 and 1, as a kernel value is."""
        scores = self._terms(familiarity, proba) @ self.weights
        return probability(scores - self.offsets[proba.argmax(axis=1)])

    def _terms(self, familiarity: Floats, proba: Floats) -> Floats:
        likeliest = proba.argmax(axis=1)
        odds = log_odds(proba, likeliest) - self.log_prior_odds[likeliest]
        most = _MOST_LOG_ODDS + math.log(len(self.log_prior_odds) - 1)
        return np.column_stack([odds.clip(max=most), familiarity])

    def _nearest(self, embeddings: Matrix, groups: Integers | None) -> Floats:
        """The largest cosine with an example."""
        nearest = np.empty(embeddings.shape[0])
        of_examples = None if groups is None else groups[_examples_among(len(groups))]
        for part in blocks(len(nearest), _ROWS_A_BLOCK):
            cosines = to_dense(embeddings[part]).astype(np.float32) @ self._examples.T
            if groups is not None:
                cosines[(cosines > _MOST_SIMILAR) | (groups[part, None] == of_examples)] = 0
            nearest[part] = cosines.max(axis=1)
        return nearest.clip(max=_MOST_SIMILAR)

    @cached_property
    def _examples(self) -> Floats:
        return np.asarray(self.examples, np.float32)


def _examples_among(n_rows: int) -> Integers:
    return np.random.default_rng(0).permutation(n_rows)[:_MOST_EXAMPLES]
