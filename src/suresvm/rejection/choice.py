"""Choose the reject rule that the options ask for, on rows that the model has not seen."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace

from suresvm.preparation.usual import Usual
from suresvm.rejection import fitting
from suresvm.rejection.evidence import Rows
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import RejectRule
from suresvm.runtime.arrays import Array, Floats

_FEW_BROKEN = 0.02


@dataclass(frozen=True, eq=False)
class GuaranteeRows:
    planning: Rows
    calibration: Rows
    """Independent draws, which have served for nothing else."""
    remark: str
    """For users, about those draws; often empty."""


@dataclass(frozen=True, eq=False)
class Grounds:
    """All that a rule is chosen on."""

    classes: Array
    training_priors: Floats
    """The classes' shares that the probabilities assume."""
    usual: Usual | None
    """It gives the rows their faults."""
    rows: Rows | None
    """None if the rule needs none, and they would have cost a cross-validation."""
    reserved: GuaranteeRows | None = None


def choose_rule(options: RejectOptions, grounds: Grounds) -> RejectRule:
    rule, rows = options.given_rule(grounds.classes), rows_under_priors(options, grounds)
    reserved = grounds.reserved
    priors = options.priors_of(grounds.classes)
    if priors is not None:
        rule = replace(rule, prior_ratios=priors / grounds.training_priors.clip(min=1e-12))
    if rows is None:
        return rule
    _check_faults(rows)
    if options.novelty is not None:
        planning = rows if reserved is None else reserved.planning
        rule = fitting.with_novelty(rule, planning, options.novelty)

    chosen = rule
    if options.target is not None:
        chosen = fitting.with_target(rule, rows, options.target, options.per_class)
    estimate = rows.estimate(chosen)  # with a guarantee too, it tells what one would have without
    if reserved is not None:
        assert options.max_error is not None
        assert options.guarantee is not None
        chosen = fitting.with_guarantee(
            rule,
            reserved.planning.unweighted(),
            reserved.calibration.unweighted(),
            options.max_error,
            options.guarantee,
            options.per_class,
        )
    return replace(chosen, estimate=estimate)


def _check_faults(rows: Rows) -> None:
    counts = Counter(() if rows.faults is None else filter(None, rows.faults))
    if counts.total() <= _FEW_BROKEN * len(rows.truth):
        return
    ((commonest, _),) = counts.most_common(1)
    text = (
        f"{counts.total():,} of the {len(rows.truth):,} rows for the rule are broken ({commonest})"
    )
    if counts.total() == len(rows.truth):
        raise ValueError(f"{text}. Mend them, or train on rows like them.")
    warnings.warn(f"{text}. Such rows are rejected whatever the target.", stacklevel=4)


def rows_under_priors(options: RejectOptions, grounds: Grounds) -> Rows | None:
    rows, priors = grounds.rows, options.priors_of(grounds.classes)
    return rows if rows is None or priors is None else rows.with_priors(priors)
