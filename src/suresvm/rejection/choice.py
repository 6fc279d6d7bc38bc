"""Choose the reject rule that the options ask for, on rows that the model has not seen."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from suresvm.rejection.calibration_data import HeldOutPredictions, ScoredRows
from suresvm.rejection.guarantee import certify
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import RejectRule
from suresvm.rejection.thresholds import Target, class_thresholds, common_threshold
from suresvm.runtime.arrays import Array, Floats

_FEW_BROKEN = 0.02


def with_novelty(rule: RejectRule, rows: HeldOutPredictions, share: float) -> RejectRule:
    """Turn away at most `share` of rows like these: the next one would be among them by chance."""
    assert rows.similarity is not None
    order = np.argsort(rows.similarity)
    weights = rows.weights[order] * len(order) / max(rows.weights.sum(), 1e-300)
    turned_away = int(np.searchsorted(weights.cumsum(), share * (len(order) + 1), side="right"))
    if turned_away == 0:
        raise ValueError(
            f"novelty={share:g} needs at least {int(np.ceil(1 / share)) - 1:,} rows to be set on; "
            f"there are {len(order):,}."
        )
    # A little below that row's, so that rounding cannot turn away the rows that tie with it.
    least = float(rows.similarity[order[turned_away - 1]]) * (1 - 1e-5)
    return replace(rule, least_similarity=least)


def with_target(
    rule: RejectRule, rows: HeldOutPredictions, target: Target, per_class: bool
) -> RejectRule:
    return replace(rule, least_log_odds=_thresholds(rule, rows, target, per_class))


def with_guarantee(
    rule: RejectRule,
    planning: HeldOutPredictions,
    calibration: HeldOutPredictions,
    max_error: float,
    guarantee: float,
    per_class: bool,
) -> RejectRule:
    """`calibration` has served for nothing else."""
    offsets = np.zeros(len(rule.thresholds))
    if per_class and len(planning.truth):
        offsets = _thresholds(rule, planning, Target(max_error), per_class).clip(-5, 40)
    thresholds, certificate = certify(
        ScoredRows.of(planning, rule),
        ScoredRows.of(calibration, rule),
        offsets,
        max_error,
        guarantee,
    )
    return replace(rule, least_log_odds=thresholds, certificate=certificate)


def _thresholds(
    rule: RejectRule, rows: HeldOutPredictions, target: Target, per_class: bool
) -> Floats:
    scored, n_classes = ScoredRows.of(rows, rule), len(rule.thresholds)
    if per_class:
        return class_thresholds(scored, target, n_classes)
    return np.full(n_classes, common_threshold(scored, target))


@dataclass(frozen=True, eq=False)
class GuaranteeRows:
    planning: HeldOutPredictions
    calibration: HeldOutPredictions
    """Independent draws, which have served for nothing else."""
    remark: str
    """For users, about those draws; often empty."""


@dataclass(frozen=True, eq=False)
class CalibrationData:
    """All that a rule is chosen on."""

    classes: Array
    training_priors: Floats
    """The classes' shares that the probabilities assume."""
    rows: HeldOutPredictions | None
    """None if the rule needs none, and they would have cost a cross-validation."""
    split: GuaranteeRows | None = None


def choose_rule(options: RejectOptions, data: CalibrationData) -> RejectRule:
    rule, rows = options.given_rule(data.classes), rows_under_priors(options, data)
    split = data.split
    priors = options.priors_of(data.classes)
    if priors is not None:
        rule = replace(rule, prior_ratios=priors / data.training_priors.clip(min=1e-12))
    if rows is None:
        return rule
    _check_defects(rows)
    if options.novelty is not None:
        planning = rows if split is None else split.planning
        rule = with_novelty(rule, planning, options.novelty)

    chosen = rule
    if options.target is not None:
        chosen = with_target(rule, rows, options.target, options.per_class)
    estimate = rows.estimate(chosen)  # with a guarantee too, it tells what one would have without
    if split is not None:
        assert options.max_error is not None
        assert options.guarantee is not None
        chosen = with_guarantee(
            rule,
            split.planning.unweighted(),
            split.calibration.unweighted(),
            options.max_error,
            options.guarantee,
            options.per_class,
        )
    return replace(chosen, estimate=estimate)


def _check_defects(rows: HeldOutPredictions) -> None:
    counts = Counter(() if rows.defects is None else filter(None, rows.defects))
    if counts.total() <= _FEW_BROKEN * len(rows.truth):
        return
    ((commonest, _),) = counts.most_common(1)
    text = (
        f"{counts.total():,} of the {len(rows.truth):,} rows for the rule are broken ({commonest})"
    )
    if counts.total() == len(rows.truth):
        raise ValueError(f"{text}. Mend them, or train on rows like them.")
    warnings.warn(f"{text}. Such rows are rejected whatever the target.", stacklevel=4)


def rows_under_priors(options: RejectOptions, data: CalibrationData) -> HeldOutPredictions | None:
    rows, priors = data.rows, options.priors_of(data.classes)
    return rows if rows is None or priors is None else rows.with_priors(priors)
