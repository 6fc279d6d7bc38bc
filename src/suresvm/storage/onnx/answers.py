"""The whole route from rows of features to a graph's outputs, as `Model.answer` has it."""

from dataclasses import dataclass

import numpy as np

from suresvm.model.model import Model
from suresvm.runtime.arrays import Array
from suresvm.storage.onnx import first_stage, members, rule
from suresvm.storage.onnx.numerics import nan_unless_finite
from suresvm.storage.onnx.scalings import rescaled
from suresvm.storage.onnx.tensor import Tensor


@dataclass(frozen=True)
class Outputs:
    label: Tensor
    probabilities: Tensor | None = None
    """None if the machines only vote."""
    accepted: Tensor | None = None
    """None without a reject rule."""


def answer(model: Model, features: Tensor, labels: Array, is_sound: Tensor | None) -> Outputs:
    """`features` are encoded and not yet scaled. `labels` stand for the model's classes.

    `is_sound` tells the rows that are not broken, if the model knows what is usual.
    """
    rows, reject = rescaled(features, model.steps[1:]), model.reject
    if not model.is_calibrated:
        return Outputs(_label(labels, members.votes(model, rows).argmax(axis=1)))

    with_closeness = reject is not None and reject.least_closeness is not None
    log_proba, closeness = first_stage.log_proba_and_closeness(model, rows, with_closeness)
    # Scalings and rules clip, and so would make a confident answer of NaN or infinity.
    faults = nan_unless_finite(features) + nan_unless_finite(log_proba)
    if reject is None:
        return Outputs(_label(labels, log_proba.argmax(axis=1)), log_proba.exp() + faults)

    log_proba = rule.adjust(reject, log_proba)
    proba, chosen = log_proba.exp() + faults, rule.choose(reject, log_proba)
    accepted = rule.accepts(reject, proba, chosen, closeness)
    if is_sound is not None:
        accepted &= is_sound
    return Outputs(_label(labels, chosen), proba, accepted.without_axis(1))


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
