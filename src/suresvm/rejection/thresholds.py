"""Thresholds that meet a target on held-out rows: one for all (Chow), or one a class (Fumera)."""

from dataclasses import dataclass

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve, probability
from suresvm.rejection.calibration_data import ScoredRows
from suresvm.rejection.rule import ACCEPT_ALL, ACCEPT_NONE
from suresvm.runtime.arrays import Floats, Integers

# With unit weights the search is exact up to this many errors; past it, options are thinned.
_MOST_OPTIONS = 1000
# The levels at which real tables meet `max_error` nine times in ten. The second is for held-out
# rows that have also chosen the model, and so are optimistic.
_CONFIDENCE, _CONFIDENCE_AFTER_TUNING = 0.92, 0.98
# Tuning also hides a share of the errors: this, divided by the number of rows.
_HIDDEN_BY_TUNING = 50
_PRIOR_ERRORS = 2.0
_LUCK_A_CUT = 2.0  # errors


@dataclass(frozen=True)
class Target:
    """Exactly one of the two."""

    max_error: float | None = None
    max_reject: float | None = None


def common_threshold(scored: ScoredRows, target: Target) -> float:
    """As log-odds: the most lenient within the error, or the strictest within the budget."""
    curve = scored.curve()
    if target.max_error is not None:
        return _cut_after(curve, _last_safely_within(scored, curve, target.max_error))
    assert target.max_reject is not None
    return _cut_after(curve, int(np.sum(curve.reject_rate > target.max_reject + 1e-12)))


def _last_safely_within(scored: ScoredRows, curve: ErrorRejectCurve, max_error: float) -> int:
    """The most lenient point whose error on new rows will likely meet the target; or -1.

    The bound is the posterior quantile of a Poisson count. Its prior is the count that the
    probabilities expect, since a few dozen rows without an error prove little by themselves.
    """
    from scipy.special import gammaincinv

    if max_error in (0, 1):  # no bound is ever 0, and none matters for 1
        point = curve.last_within(max_error)
        return -1 if point is None else point
    doubts = probability(-curve.scores) * np.diff(curve.accepted, prepend=0)
    errors = scored.effective_share * curve.errors
    expected = np.maximum(scored.effective_share * doubts.cumsum(), errors)
    shrinkage = expected / (expected + _PRIOR_ERRORS)
    mean = (errors + _PRIOR_ERRORS) * shrinkage
    level = _CONFIDENCE_AFTER_TUNING if scored.chose_the_model else _CONFIDENCE
    margin = gammaincinv(errors + _PRIOR_ERRORS, level) * shrinkage - mean
    bound = np.maximum(mean + margin * np.sqrt(1 - max_error), errors)  # a binomial varies less
    if scored.chose_the_model:
        bound *= 1 + _HIDDEN_BY_TUNING / max(scored.effective_share * scored.total, 1)
    is_within = bound <= max_error * scored.effective_share * curve.accepted
    return int(np.flatnonzero(is_within).max(initial=-1))


def class_thresholds(scored: ScoredRows, target: Target, n_classes: int) -> Floats:
    """The best combination of cuts, by a knapsack over the classes.

    After each class it keeps only the totals of (accepted, errors) that no other total beats.
    """
    common = common_threshold(scored, target)
    predicted = np.unique(scored.chosen)
    curves = [scored.curve(label) for label in predicted]
    accepted, errors, ways = np.zeros(1), np.zeros(1), []
    for curve in curves:
        own_accepted, own_errors = np.append(0, curve.accepted), np.append(0, curve.errors)
        cuts = _unbeaten(own_accepted, own_errors)
        accepted = np.add.outer(accepted, own_accepted[cuts]).ravel()
        errors = np.add.outer(errors, own_errors[cuts]).ravel()
        kept = _unbeaten(accepted, errors)
        accepted, errors = accepted[kept], errors[kept]
        ways.append((kept // len(cuts), cuts[kept % len(cuts)]))

    if target.max_error is not None:
        # It keeps the margin that one threshold has. Each further cut can dodge errors by luck.
        weights, margin = scored.weights * (scored.scores >= common), 0.0
        if target.max_error > 0:
            margin = weights @ (target.max_error - scored.wrong) if weights.any() else np.inf
            margin += _LUCK_A_CUT * (len(curves) - 1) / scored.effective_share
        is_within = errors + margin <= target.max_error * accepted * (1 + 1e-12)
        best = int(np.argmax(accepted * is_within))
        if accepted[best] < weights.sum():
            return np.full(n_classes, common)
    else:
        assert target.max_reject is not None
        enough = accepted >= min((1 - target.max_reject - 1e-12) * scored.total, accepted[-1])
        best = int(np.argmin(np.where(enough, errors / accepted.clip(min=1e-300), np.inf)))

    thresholds = np.full(n_classes, common)  # also for the classes that were never predicted
    for label, curve, (before, cut) in zip(predicted[::-1], curves[::-1], ways[::-1], strict=True):
        thresholds[label] = _cut_after(curve, int(cut[best]) - 1)
        if thresholds[label] == ACCEPT_ALL:  # the rows say nothing of scores below their own
            thresholds[label] = min(common, curve.scores[-1] - 1e-6)
        best = before[best]
    return thresholds


def _unbeaten(accepted: Floats, errors: Floats) -> Integers:
    """The options that accept more than any with as few errors, by rising errors."""
    order = np.lexsort((-accepted, errors))
    kept = order[np.diff(np.maximum.accumulate(accepted[order]), prepend=-1) > 0]
    if len(kept) > _MOST_OPTIONS:
        kept = kept[np.unique(np.geomspace(1, len(kept), _MOST_OPTIONS).round().astype(int) - 1)]
    return kept


def _cut_after(curve: ErrorRejectCurve, point: int) -> float:
    """Between two scores, so that rounding cannot move a row across. Point -1 accepts nothing."""
    if point >= len(curve.scores) - 1:
        return ACCEPT_ALL
    if point < 0:
        return ACCEPT_NONE
    accepted, rejected = curve.scores[point : point + 2]
    return float(
        max(accepted - min((accepted - rejected) / 2, 0.5), np.nextafter(rejected, np.inf))
    )
