"""Boosted trees; see `model.trees` and `model.tree_inputs`.

ONNX's own operator for trees compares and sums in float32, which would move rows across splits.
"""

import numpy as np

from suresvm.converters.onnx.scalings import scaled_by
from suresvm.converters.onnx.tensor import (
    Tensor,
    concatenate,
    full_for,
    log_softmax,
    nan_unless_finite,
    where,
)
from suresvm.model.members import TreeMember
from suresvm.model.tree_inputs import MISSING, TargetStatistics, TreeInputs
from suresvm.tables.columns.categories import N_CODES


def log_proba_of_trees(member: TreeMember, rows: Tensor) -> Tensor:
    rows, trees = scaled_by(rows, member.preparation), member.trees
    inputs, thresholds = _inputs(member.inputs, rows), rows.alike(trees.thresholds)
    features, left = (rows.constant(own, np.int32) for own in (trees.features, trees.left))
    nodes = full_for(rows, 1, 0).astype(np.int32) + trees.roots
    for _ in range(trees.depths.max()):
        values = inputs.apply("GatherElements", features.take(nodes), axis=1)
        nodes = left.take(nodes) + (values > thresholds.take(nodes)).astype(np.int32)
    scores = rows.alike(trees.values).take(nodes) @ np.eye(trees.n_classes)[trees.classes]
    return log_softmax(scores) + nan_unless_finite(rows)


def _inputs(inputs: TreeInputs, rows: Tensor) -> Tensor:
    parts = [rows.take(inputs.features, axis=1)] if len(inputs.features) else []
    if len(inputs.with_missing):
        is_missing = rows.take(inputs.indicators, axis=1) > 0.5
        copies = parts[0].take(inputs.with_missing, axis=1)
        low, high = (where(is_missing, rows.alike(own), copies) for own in (-MISSING, MISSING))
        order = np.arange(len(inputs.features))
        order[inputs.with_missing] = len(order) + np.arange(len(inputs.with_missing))
        parts = [concatenate([parts[0], low], axis=1).take(order, axis=1), high]
    if inputs.statistics is not None:
        parts.append(_statistics(inputs.statistics, rows))
    return concatenate(parts, axis=1)


def _statistics(table: TargetStatistics, rows: Tensor) -> Tensor:
    """A bisection finds all keys at once."""
    first, second = (
        (rows.take(own, axis=1) * N_CODES).astype(np.int64) for own in table.combinations.T
    )
    keys = (first + np.arange(len(table.combinations)) * N_CODES) * N_CODES + second
    known, place = keys.alike(table.keys), keys * 0
    for power in reversed(range(len(table.keys).bit_length())):
        later = (place + 2**power).at_most(len(table.keys) - 1)
        place = where(known.take(later) <= keys, later, place)
    place = where(known.take(place).equals(keys), place, len(table.keys))
    return rows.alike(table.values).take(place).apply("Flatten", axis=1)
