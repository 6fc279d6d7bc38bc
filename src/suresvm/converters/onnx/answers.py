"""The whole route from rows of features to a graph's outputs, as `Model.answer` has it."""

import math
from dataclasses import dataclass

import numpy as np

from suresvm.converters.onnx import members
from suresvm.converters.onnx.scalings import scaled_by
from suresvm.converters.onnx.tensor import (
    Tensor,
    log_softmax,
    nan_unless_finite,
    rows_unless,
    where,
)
from suresvm.evaluation.curves import LARGEST_LOG_ODDS
from suresvm.model.predictor import Model
from suresvm.model.temperature import LEAST_LOG_PROBA
from suresvm.rejection.rule import RejectRule
from suresvm.runtime.arrays import Array
from suresvm.tables.encoding import TableEncoding


def _adjust(rule: RejectRule, log_proba: Tensor) -> Tensor:
    """Bayes' rule, from the training priors to the new ones."""
    if rule.prior_ratios is None:
        return log_proba
    with np.errstate(divide="ignore"):
        log_ratios = np.log(rule.prior_ratios)
    return log_softmax(log_proba.at_least(math.log(1e-300)) + log_ratios)


def _choose(rule: RejectRule, log_proba: Tensor) -> Tensor:
    merits = log_proba if rule.costs is None else log_proba.exp() @ -rule.costs
    return merits.argmax(axis=1)


def _accepts(rule: RejectRule, proba: Tensor, chosen: Tensor) -> Tensor:
    """Each test is put so that NaN fails it."""
    is_chosen = chosen.equals(np.arange(len(rule.least_confidence)))
    of_chosen = where(is_chosen, proba, 0)
    confidence, doubt = of_chosen.sum(axis=1), (proba - of_chosen).sum(axis=1)
    least = math.exp(-LARGEST_LOG_ODDS)
    log_odds = confidence.at_least(least).log() - doubt.at_least(least).log()

    accepted = confidence >= proba.alike(rule.least_confidence).take(chosen)
    accepted &= log_odds >= proba.alike(rule.least_log_odds).take(chosen)
    if rule.costs is not None and rule.reject_cost is not None:
        accepted &= where(is_chosen, proba @ rule.costs, 0).sum(axis=1) <= rule.reject_cost
    if rule.certificate is not None:
        accepted &= rule.certificate.certified
    return accepted


@dataclass(frozen=True)
class Outputs:
    label: Tensor
    probabilities: Tensor | None = None
    """None if the machines only vote."""
    accepted: Tensor | None = None
    """None without a reject rule."""


def answer(model: Model, features: Tensor, labels: Array, is_sound: Tensor | None) -> Outputs:
    """`features` are encoded and not yet scaled. `labels` stand for the model's classes.

    `is_sound` tells the rows that are not broken, if the model has a training profile.
    """
    steps = model.steps[1:] if isinstance(model.steps[0], TableEncoding) else model.steps
    rows, reject = scaled_by(features, steps), model.reject
    if not model.is_calibrated:
        return Outputs(_label(labels, members.votes(model, rows).argmax(axis=1)))

    limit = None if reject is None else reject.least_similarity or model.novelty_limit
    log_proba, similarity = members.log_proba_and_similarity(model, rows, limit is not None)
    if (temperature := model.temperature) is not None:
        evidence = log_proba.at_least(LEAST_LOG_PROBA) - temperature.log_priors
        log_proba = log_softmax(evidence / temperature.value + temperature.log_priors)
    # Scalings and rules clip, and so would make a confident answer of NaN or infinity.
    faults = nan_unless_finite(features) + nan_unless_finite(log_proba)
    if reject is None:
        return Outputs(_label(labels, log_proba.argmax(axis=1)), log_proba.exp() + faults)

    log_proba = _adjust(reject, log_proba)
    proba, chosen = log_proba.exp() + faults, _choose(reject, log_proba)
    accepted = _accepts(reject, proba, chosen)
    if limit is not None and similarity is not None:
        accepted &= similarity >= limit
    if is_sound is not None:
        accepted &= is_sound
    return Outputs(_label(labels, chosen), proba, accepted.without_axis(1))


def either(is_first: Tensor, first: Outputs, second: Outputs) -> Outputs:
    """Row by row. `is_first` is rows x 1. ONNX Runtime's Where takes only some types."""
    places = rows_unless(is_first)

    def of(own: Tensor | None, other: Tensor | None) -> Tensor | None:
        if own is None or other is None:
            return None
        return own.apply("ScatterND", places.with_axis(1), other.take(places))

    label = of(first.label, second.label)
    assert label is not None
    return Outputs(
        label, of(first.probabilities, second.probabilities), of(first.accepted, second.accepted)
    )


def labels_of(classes: Array) -> Array:
    """The classes as booleans, int64 or float64 where they are such, and else as strings."""
    values = np.array(classes.tolist()) if classes.dtype == object else classes
    if values.dtype.kind == "b":
        return values
    if values.dtype.kind == "f":
        return values.astype(np.float64)
    if values.dtype.kind in "iu" and values.max() <= np.iinfo(np.int64).max:
        return values.astype(np.int64)
    return np.array([str(label) for label in classes], object)


def _label(labels: Array, chosen: Tensor) -> Tensor:
    return chosen.constant(labels).take(chosen.without_axis(1))
