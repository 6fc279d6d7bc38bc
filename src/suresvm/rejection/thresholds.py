"""Thresholds that meet a target on held-out rows: one for all (Chow), or one a class (Fumera)."""

from dataclasses import dataclass

import numpy as np

from suresvm.evaluation.curves import ErrorRejectCurve
from suresvm.rejection.calibration_data import ScoredRows
from suresvm.rejection.rule import ACCEPT_ALL, ACCEPT_NONE
from suresvm.runtime.arrays import Floats, Integers

# With unit weights the search is exact up to this many errors; past it, options are thinned.
_MOST_OPTIONS = 1000


@dataclass(frozen=True)
class Target:
    """Exactly one of the two."""

    max_error: float | None = None
    max_reject: float | None = None


def common_threshold(scored: ScoredRows, target: Target) -> float:
    """As log-odds: the most lenient within the error, or the strictest within the budget."""
    curve = scored.curve()
    if target.max_error is not None:
        point = curve.last_within(target.max_error)
        return _cut_after(curve, -1 if point is None else point)
    assert target.max_reject is not None
    return _cut_after(curve, int(np.sum(curve.reject_rate > target.max_reject + 1e-12)))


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
        best = int(np.argmax(accepted * (errors <= target.max_error * accepted * (1 + 1e-12))))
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
