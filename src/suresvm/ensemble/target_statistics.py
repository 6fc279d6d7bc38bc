"""Target encoding of categorical columns, and of pairs of them, cross-fitted."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from suresvm.ensemble.bagging import Folds
from suresvm.model.tree_inputs import TargetStatistics, keys_of
from suresvm.runtime.arrays import Floats, Integers, Matrix, distinct_by_column, to_dense

_PRIOR_ROWS = 2.0  # how strongly a code's shares are drawn to those of all rows
# Pairs are taken only so far: their statistics cost time, and their keys room in the model.
_MOST_STATISTICS, _MOST_KEYS = 128, 2**22
_MOST_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class CodedRows:
    combinations: Integers
    keys: Integers
    places: Integers
    """Rows x combinations: positions among the keys."""
    folds: Folds

    @classmethod
    def of(cls, rows: Matrix, codes: Integers, folds: Folds) -> Self:
        """The columns of most values come first, and so do their pairs."""
        codes = codes[np.argsort(-distinct_by_column(to_dense(rows[:, codes])), kind="stable")]
        singles = [(own, own) for own in codes[:_MOST_COLUMNS]]
        pairs = sorted(combinations(range(len(singles)), 2), key=sum)
        affordable = min(_MOST_STATISTICS // folds.n_classes, _MOST_KEYS // rows.shape[0])
        n_pairs = max(affordable - len(singles), 0)
        chosen = np.array([*singles, *(codes[list(pair)] for pair in pairs[:n_pairs])])
        keys, places = np.unique(keys_of(rows, chosen), return_inverse=True)
        return cls(chosen, keys, places.reshape(-1, len(chosen)), folds)

    @property
    def width(self) -> int:
        return len(self.combinations) * self._n_values

    @property
    def _n_values(self) -> int:
        return 2 if self.folds.n_classes == 2 else self.folds.n_classes + 1

    def table(self) -> TargetStatistics:
        """From all rows, for new rows."""
        return TargetStatistics(self.combinations, self.keys, self._values(self.folds.weights))

    def for_fold(self, fold: int) -> Floats:
        """Rows x statistics. None has seen its own fold's labels, nor those of this fold."""
        statistics = np.empty((len(self.places), self.width))
        for own in range(self.folds.count):
            statistics[self.folds.tested_in(own)] = self.unseen(own, fold)
        return statistics

    def unseen(self, fold: int, *others: int) -> Floats:
        """For the rows of one fold."""
        values = self._values(self.folds.weights_without(fold, *others))
        return values[self.places[self.folds.tested_in(fold)]].reshape(-1, self.width)

    def _values(self, weights: Floats) -> Floats:
        labels, n_classes = self.folds.labels, self.folds.n_classes
        cells = (self.places * n_classes + labels[:, None]).ravel()
        size = (len(self.keys) + 1) * n_classes
        totals = np.bincount(cells, weights.repeat(self.places.shape[1]), size)
        totals = totals.reshape(-1, n_classes)
        # All rows' priors: if they differed by fold, they would mark its unknown codes.
        priors = np.bincount(labels, self.folds.weights) / self.folds.weights.sum()
        counts = totals.sum(axis=1, keepdims=True)
        shares = (totals + _PRIOR_ROWS * priors) / (counts + _PRIOR_ROWS)
        return np.hstack([shares, counts])[:, -self._n_values :].astype(np.float32)
