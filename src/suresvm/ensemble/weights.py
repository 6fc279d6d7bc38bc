"""The members' weights in a logarithmic opinion pool, p = softmax(sum of w log p).

They are fitted on held-out values, and decide which members are kept.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from suresvm.decoders.base import log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.ensemble.base import Fitted
from suresvm.runtime.arrays import Floats
from suresvm.training.data import TrainingSet
from suresvm.training.problem import Problem

# The precision of the weights' prior, about the plain mean. They need not sum to 1, so they are a
# temperature as well.
_PULL = 10.0
# So many held-out values a member are plenty for a weight.
_MOST_VALUES = 2**21
_LEAST_SHARE = 0.05  # of the weights


@dataclass(frozen=True, eq=False)
class Weighted:
    members: list[Fitted]
    weights: Floats
    loss: float

    @classmethod
    def of(cls, members: list[Fitted], problem: Problem, n_tried: int = 0) -> Self:
        some = slice(None, None, members[0].log_proba.size // _MOST_VALUES + 1)
        scores = [fitted.log_proba[some] for fitted in members]
        held_out = problem.data.held_out(scores[0], problem.code, some)
        start = [1 / max(n_tried, len(members))] * len(members)
        weights = fit_scales(scores, held_out, start, _PULL)
        return cls(members, weights, log_loss(_combined(scores, weights), problem.data, some))

    def gain_of(self, fitted: Fitted, problem: Problem) -> float | None:
        """The share of the loss that it saves the others. None if it is alone."""
        others = [own for own in self.members if own is not fitted]
        return 1 - self.loss / max(self.of(others, problem).loss, 1e-300) if others else None

    @property
    def log_proba(self) -> Floats:
        return _combined([fitted.log_proba for fitted in self.members], self.weights)


def _combined(scores: list[Floats], weights: Floats) -> Floats:
    return log_softmax(np.tensordot(weights, scores, 1))


def log_loss(log_proba: Floats, data: TrainingSet, samples: slice = slice(None)) -> float:
    of_truth = log_proba[np.arange(len(log_proba)), data.labels[samples]]
    return float(-np.average(of_truth, weights=data.importance[samples]))


def select_by_weight(members: list[Fitted], problem: Problem) -> Weighted:
    """For few rows, where the loss would choose by chance, and the prior must keep its hold."""
    whole = Weighted.of(members, problem)
    is_kept = whole.weights >= _LEAST_SHARE * whole.weights.sum()
    is_kept[np.argmax(whole.weights * [own.has_kernel for own in members])] = True
    kept = list(compress(members, is_kept))
    return whole if len(kept) == len(members) else Weighted.of(kept, problem, len(members))


def eliminate_backwards(
    members: list[Fitted],
    least_gains: Mapping[Fitted, float],
    problem: Problem,
    needs_kernel: bool = False,
) -> Weighted:
    """Drop members, the least useful first, while one saves less than its share of the loss.

    One that is not in `least_gains` stays. With `needs_kernel`, so does the last kernel machine.
    """
    kept = Weighted.of(members, problem)
    while len(kept.members) > 1:
        worst, best_without = 0.0, None
        for fitted in filter(least_gains.__contains__, kept.members):
            others = [own for own in kept.members if own is not fitted]
            if needs_kernel and not any(own.has_kernel for own in others):
                continue
            without = Weighted.of(others, problem)
            surplus = without.loss - kept.loss - least_gains[fitted] * kept.loss
            if surplus < worst:
                worst, best_without = surplus, without
        if best_without is None:
            break
        kept = best_without
    return kept
