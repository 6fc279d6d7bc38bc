"""Choose the reject rule that the options ask for, on rows that the model has not seen."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from suresvm.rejection.calibration_data import HeldOutPredictions, ScoredRows
from suresvm.rejection.guarantee import certify, fewest_rows
from suresvm.rejection.novelty import least_similarity
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import ACCEPT_NONE, NOVEL, Certificate, RejectRule
from suresvm.rejection.thresholds import class_thresholds, common_threshold
from suresvm.runtime.arrays import Array, Floats

_FEW_BROKEN = 0.02


@dataclass(frozen=True, eq=False)
class GuaranteeRows:
    planning: HeldOutPredictions
    calibrations: list[HeldOutPredictions]
    """Samples that have served for nothing else. At least one is of independent draws."""
    remark: str
    """For users, about those draws; often empty."""


@dataclass(frozen=True, eq=False)
class CalibrationData:
    """All that a rule is chosen on."""

    classes: Array
    training_priors: Floats
    """The classes' shares that the probabilities assume."""
    rows: HeldOutPredictions | None
    """None if there are none; or if the rule needs none, and they would take a cross-validation."""
    split: GuaranteeRows | None = None
    other_rows: HeldOutPredictions | None = None
    """If `rows` are held out in time, those held out at random. `max_error` holds on both."""
    kept_thresholds: Floats | None = None
    kept_similarity: float | None = None
    """These two are an earlier rule's, and are not chosen again."""


def choose_rule(options: RejectOptions, data: CalibrationData) -> RejectRule:
    rule, rows = options.given_rule(data.classes), rows_under_priors(options, data)
    split, priors = data.split, options.priors_of(data.classes)
    if priors is not None:
        rule = replace(rule, prior_ratios=priors / data.training_priors.clip(min=1e-12))
    rule = replace(rule, least_similarity=data.kept_similarity)
    if rows is None:
        return _without_rows(rule, options, data)
    _check_defects(rows)
    if options.novelty and data.kept_similarity is None:
        planning = rows if split is None else split.planning
        rule = replace(rule, least_similarity=least_similarity(planning, options.novelty))

    chosen = rule
    if data.kept_thresholds is not None:
        chosen = replace(rule, least_log_odds=data.kept_thresholds)
    elif options.target is not None:
        thresholds = _thresholds(rule, options, rows)
        if data.other_rows is not None and options.max_error is not None:
            others = data.other_rows if priors is None else data.other_rows.with_priors(priors)
            thresholds = np.maximum(thresholds, _thresholds(rule, options, others))
        chosen = replace(rule, least_log_odds=thresholds)
    estimate = rows.estimate(chosen)  # with a guarantee too, it tells what one would have without
    if split is not None:
        chosen = _with_guarantee(rule, options, split)
    return replace(chosen, estimate=estimate)


def _thresholds(rule: RejectRule, options: RejectOptions, rows: HeldOutPredictions) -> Floats:
    assert options.target is not None
    scored, n_classes = ScoredRows.of(rows, rule), len(rule.thresholds)
    if options.per_class:
        return class_thresholds(scored, options.target, n_classes)
    return np.full(n_classes, common_threshold(scored, options.target))


def _with_guarantee(rule: RejectRule, options: RejectOptions, split: GuaranteeRows) -> RejectRule:
    assert options.max_error is not None
    assert options.guarantee is not None
    planning, offsets = split.planning.unweighted(), np.zeros(len(rule.thresholds))
    if options.per_class and len(planning.truth):
        offsets = _thresholds(rule, options, planning).clip(-5, 40)
    calibrations = [ScoredRows.of(own.unweighted(), rule) for own in split.calibrations]
    thresholds, certificate = certify(
        ScoredRows.of(planning, rule), calibrations, offsets, options.max_error, options.guarantee
    )
    return replace(rule, least_log_odds=thresholds, certificate=certificate)


def _without_rows(rule: RejectRule, options: RejectOptions, data: CalibrationData) -> RejectRule:
    if options.target is None:
        return rule
    if data.kept_thresholds is not None and options.guarantee is None:
        return replace(rule, least_log_odds=data.kept_thresholds)
    certificate = None
    if options.guarantee is not None and options.max_error is not None:
        fewest = fewest_rows(options.max_error, options.guarantee)
        certificate = Certificate(False, options.max_error, options.guarantee, 0, 0, fewest, fewest)
    nothing = np.full(len(data.classes), ACCEPT_NONE)
    return replace(rule, least_log_odds=nothing, certificate=certificate)


def _check_defects(rows: HeldOutPredictions) -> None:
    rows = rows.take(rows.truth >= 0)  # the others should be rejected
    counts = Counter(() if rows.defects is None else filter(None, rows.defects))
    del counts[NOVEL]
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
