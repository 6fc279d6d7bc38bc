"""Pool members in log space: p = softmax(sum of w log p), with w fitted on held-out values."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from suresvm.decoders.base import log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.ensemble.members import Fitted
from suresvm.runtime.arrays import Floats, Integers
from suresvm.training.data import TrainingSet

# The precision of the weights' prior, about the plain mean. They need not sum to 1, so they are a
# temperature as well.
_PULL = 10.0
# So many held-out values a member are plenty for a weight.
_MOST_VALUES = 2**21
_LEAST_SHARE = 0.05  # of the weights


@dataclass(frozen=True, eq=False)
class Pool:
    members: list[Fitted]
    weights: Floats
    loss: float

    @classmethod
    def of(cls, members: list[Fitted], data: TrainingSet, code: Integers, n_tried: int = 0) -> Self:
        some = slice(None, None, members[0].log_proba.size // _MOST_VALUES + 1)
        scores = [fitted.log_proba[some] for fitted in members]
        held_out = data.held_out(scores[0], code, some)
        start = [1 / max(n_tried, len(members))] * len(members)
        weights = fit_scales(scores, held_out, start, _PULL)
        return cls(members, weights, log_loss(_pooled(scores, weights), data, some))

    @property
    def log_proba(self) -> Floats:
        return _pooled([fitted.log_proba for fitted in self.members], self.weights)


def _pooled(scores: list[Floats], weights: Floats) -> Floats:
    return log_softmax(np.tensordot(weights, scores, 1))


def log_loss(log_proba: Floats, data: TrainingSet, samples: slice = slice(None)) -> float:
    of_truth = log_proba[np.arange(len(log_proba)), data.labels[samples]]
    return float(-np.average(of_truth, weights=data.importance[samples]))


def those_with_a_say(members: list[Fitted], data: TrainingSet, code: Integers) -> Pool:
    """For few rows, where the loss would choose by chance, and the prior must keep its hold."""
    pool = Pool.of(members, data, code)
    has_a_say = pool.weights >= _LEAST_SHARE * pool.weights.sum()
    kept = list(compress(members, has_a_say))
    return pool if len(kept) == len(members) else Pool.of(kept, data, code, len(members))


def those_that_pay(
    members: list[Fitted], least_gains: dict[str, float], data: TrainingSet, code: Integers
) -> Pool:
    """Drop members, the least useful first, while one gains less than its share of the loss.

    One that `least_gains` does not name stays.
    """
    pool = Pool.of(members, data, code)
    while len(pool.members) > 1:
        worst, best_without = 0.0, None
        for fitted in pool.members:
            if fitted.candidate.name in least_gains:
                without = Pool.of([own for own in pool.members if own is not fitted], data, code)
                asked = least_gains[fitted.candidate.name] * pool.loss
                surplus = without.loss - pool.loss - asked
                if surplus < worst:
                    worst, best_without = surplus, without
        if best_without is None:
            break
        pool = best_without
    return pool
