"""Complete a reject rule from held-out rows."""

from dataclasses import replace

import numpy as np

from suresvm.rejection.evidence import Evidence, Rows
from suresvm.rejection.guarantee import certify
from suresvm.rejection.rule import RejectRule
from suresvm.rejection.thresholds import Target, class_thresholds, common_threshold
from suresvm.runtime.arrays import Floats


def with_novelty(rule: RejectRule, rows: Rows, share: float) -> RejectRule:
    """Turn away at most `share` of rows like these: the next one would be among them by chance."""
    assert rows.closeness is not None
    order = np.argsort(rows.closeness)
    weights = rows.weights[order] * len(order) / max(rows.weights.sum(), 1e-300)
    turned_away = int(np.searchsorted(weights.cumsum(), share * (len(order) + 1), side="right"))
    if turned_away == 0:
        raise ValueError(
            f"novelty={share:g} needs at least {int(np.ceil(1 / share)) - 1:,} rows to be set on; "
            f"there are {len(order):,}."
        )
    # A little below that row's, so that rounding cannot turn away the rows that tie with it.
    least = float(rows.closeness[order[turned_away - 1]]) * (1 - 1e-5)
    return replace(rule, least_closeness=least)


def with_target(rule: RejectRule, rows: Rows, target: Target, per_class: bool) -> RejectRule:
    return replace(rule, least_log_odds=_thresholds(rule, rows, target, per_class))


def with_guarantee(
    rule: RejectRule,
    planning: Rows,
    reserved: Rows,
    max_error: float,
    guarantee: float,
    per_class: bool,
) -> RejectRule:
    """`reserved` has served for nothing else."""
    offsets = np.zeros(len(rule.thresholds))
    if per_class and len(planning.truth):
        offsets = _thresholds(rule, planning, Target(max_error), per_class).clip(-5, 40)
    thresholds, certificate = certify(
        Evidence.of(planning, rule), Evidence.of(reserved, rule), offsets, max_error, guarantee
    )
    return replace(rule, least_log_odds=thresholds, certificate=certificate)


def _thresholds(rule: RejectRule, rows: Rows, target: Target, per_class: bool) -> Floats:
    evidence, n_classes = Evidence.of(rows, rule), len(rule.thresholds)
    if per_class:
        return class_thresholds(evidence, target, n_classes)
    return np.full(n_classes, common_threshold(evidence, target))
