"""How good a set of held-out margins is: as one classifier, and machine by machine."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from suresvm.decoders import Decoder, Linear
from suresvm.decoders.base import HeldOut, by_blocks
from suresvm.decoders.losses import LossDecoder, count_votes
from suresvm.decoders.sigmoids import Outputs, fit_sigmoids
from suresvm.evaluation.curves import RANKINGS, mean_over_classes, rarer_of_two
from suresvm.evaluation.results import Results
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers

SHARES = ("accuracy", "balanced_accuracy", *RANKINGS)
"""The scorings whose best is 1. The others are losses."""
SCORINGS = ("log_loss", *SHARES, "area_under_error_reject_curve")


def multiclass_margins(
    margins: Floats, labels: Integers, code: Integers, loss: LossDecoder
) -> Floats:
    """Passerini's g: how much nearer the true class is than the nearest other."""
    distances, rows = loss.distances(margins, code), np.arange(len(labels))
    own = distances[rows, labels]
    distances[rows, labels] = np.inf
    return distances.min(axis=1) - own


@dataclass(frozen=True)
class Criterion:
    """Losses, so lower is better: one of `SHARES` counts as what it lacks of 1."""

    scoring: str
    decoder: Decoder | None
    """None if the machines vote."""
    is_bound: bool = False

    def overall(self, held_out: HeldOut, parts: list[slice], workers: Workers) -> Floats:
        """The loss of each of the `parts`, with one decoder fitted on them all."""
        labels, weights = held_out.labels, self._weights(held_out)
        margins, code = held_out.margins, held_out.code
        if self.is_bound:  # the theorem holds for any loss, and counts a tie as an error
            loss = self.decoder if isinstance(self.decoder, LossDecoder) else Linear()
            wrong = multiclass_margins(margins, labels, code, loss) <= 0
        elif self.decoder is None:
            wrong = count_votes(margins, code, True).argmax(axis=1) != labels
        else:
            fitted = self.decoder.fit(held_out, workers)
            proba = np.exp(by_blocks(fitted.log_proba, margins, workers))
            if self.scoring in RANKINGS:
                return 1 - self._ranked_by_part(proba, held_out, parts)
            results = [Results(code, labels[p], proba[p], weights=weights[p]) for p in parts]
            if self.scoring == "log_loss":
                return np.array([result.log_loss for result in results])
            if self.scoring == "area_under_error_reject_curve":
                return np.array([result.curve.area for result in results])
            wrong = proba.argmax(axis=1) != labels
        return np.array([np.average(wrong[part], weights=weights[part]) for part in parts])

    def by_machine(self, held_out: HeldOut, workers: Workers) -> Floats:
        """Each machine's binary loss, on the classes that it trains on."""
        outputs = Outputs.of(held_out)
        signs, weights = np.where(outputs.targets > 0.5, 1, -1), outputs.weights
        if self.scoring in RANKINGS:
            return 1 - self._ranked_by_machine(outputs)
        if self.scoring == "log_loss":
            fitted = fit_sigmoids(outputs, workers)
            z = fitted.slopes.repeat(outputs.sizes) * outputs.margins
            losses = np.logaddexp(0, signs * (z + fitted.offsets.repeat(outputs.sizes)))
        else:
            losses = signs * outputs.margins <= 0
        if self.scoring == "balanced_accuracy":
            high, low = (outputs.sum(weights * (signs == s)).repeat(outputs.sizes) for s in (1, -1))
            weights = weights / np.where(signs > 0, high, low)
        return outputs.sum(weights * losses) / outputs.sum(weights).clip(min=1e-300)

    def _ranked_by_part(self, proba: Floats, held_out: HeldOut, parts: list[slice]) -> Floats:
        """Of the rarer of two classes; of more, the mean of each against the rest."""
        labels, weights, priors = held_out.labels, held_out.weights, held_out.priors
        classes = [rarer_of_two(priors)] if len(priors) == 2 else list(range(len(priors)))

        def score(part: slice) -> float | None:
            rows = proba[part], labels[part], weights[part]
            return mean_over_classes(self.scoring, *rows, classes)

        scores = np.array([score(part) for part in parts], np.float64)
        if np.isnan(scores).any():  # a fold of one class has no ranking, but all together have
            together = score(slice(None))
            if together is None:
                raise ValueError(
                    f"scoring={self.scoring!r} needs two classes among cv's test rows."
                )
            scores[np.isnan(scores)] = together
        return scores

    def _ranked_by_machine(self, outputs: Outputs) -> Floats:
        """Of each machine's rarer side. With only one side held out, none is out of order."""
        scores = np.ones(len(outputs.sizes))
        for machine, (start, stop) in enumerate(pairwise(outputs.first)):
            margins, weights = outputs.margins[start:stop], outputs.weights[start:stop]
            sides = (outputs.targets[start:stop] > 0.5).astype(np.int64)
            rarer = rarer_of_two(np.bincount(sides, weights, 2))
            by_side = np.column_stack([-margins, margins])
            score = mean_over_classes(self.scoring, by_side, sides, weights, [rarer])
            if score is not None:
                scores[machine] = score
        return scores

    def _weights(self, held_out: HeldOut) -> Floats:
        if self.scoring == "balanced_accuracy":
            return held_out.weights / held_out.priors[held_out.labels]
        return held_out.weights

    def score(self, loss: Floats) -> Floats:
        """In scikit-learn's sense: higher is better."""
        return 1 - loss if self.scoring in SHARES else -loss
