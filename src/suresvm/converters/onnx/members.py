"""Prepared rows to what a model's members, and a cascade's first stage, say of them.

The functions take any number of rows, even none, and work on a block of them at a time.
"""

import math
from itertools import pairwise

import numpy as np

from suresvm.converters.onnx.decoders import count_votes, decode
from suresvm.converters.onnx.graph import refusal
from suresvm.converters.onnx.kernels import kernel_values, sums_of_differences
from suresvm.converters.onnx.loops import by_blocks
from suresvm.converters.onnx.scalings import scaled_by
from suresvm.converters.onnx.tensor import (
    Tensor,
    concatenate,
    full_for,
    log_softmax,
    log_sum_exp,
    nan_unless_finite,
    rows_unless,
    where,
)
from suresvm.kernels.coefficients import Coefficients
from suresvm.model.first_stage import FirstStage
from suresvm.model.members import KernelMember, TreeMember
from suresvm.model.predictor import Model
from suresvm.model.tree_inputs import MISSING, TargetStatistics, TreeInputs
from suresvm.numerics import LOWEST_EXPONENT
from suresvm.runtime.arrays import Integers
from suresvm.tables.columns.categories import N_CODES

# A block's widest tensor has about so many values, unless that leaves too few rows for a fast
# matrix product.
_VALUES_A_BLOCK, _FEWEST_ROWS = 2**17, 32

_ROWS_A_BLOCK = 128


def _margins(
    member: KernelMember, rows: Tensor, with_similarity: bool
) -> tuple[Tensor, Tensor | None]:
    """Rows x machines; and if it is wanted, each row's largest kernel value, as rows x 1."""
    rows, machines = scaled_by(rows, member.preparation), member.machines
    zeros = full_for(rows, 1, 0)
    similarity = zeros if with_similarity else None
    shares: list[Tensor] = []
    machine_of_share: list[int] = []
    for block in machines.blocks:
        if len(block.samples) == 0:
            continue
        values = kernel_values(block, rows)
        if similarity is not None:
            similarity = similarity.at_least(values.max(axis=1))
        for share, fed in _shares(block.coefficients, values):
            shares.append(share)
            machine_of_share += fed.tolist()
    positions = _positions_by_machine(machine_of_share, len(machines.bias))
    sums = concatenate([*shares, zeros], axis=1).take(positions, axis=1).sum(axis=1)
    return sums.without_axis(1) + machines.bias, similarity


def _shares(coefficients: Coefficients, values: Tensor) -> list[tuple[Tensor, Integers]]:
    """What each group of vectors adds to the margins, and of which machines.

    One matrix for all groups would be simpler, but for c classes about c / 2 times as large.
    """
    groups = zip(pairwise(coefficients.starts.tolist()), coefficients.feeds, strict=True)
    return [
        (values.between([start], [stop], axis=1) @ coefficients.values[start:stop], fed)
        for (start, stop), fed in groups
        if stop > start
    ]


def _positions_by_machine(machine_of_share: list[int], n_machines: int) -> Integers:
    """Column m lists machine m's shares, and then the position after the last, which holds 0."""
    depth = np.bincount(machine_of_share, minlength=n_machines).max(initial=1)
    positions = np.full((depth, n_machines), len(machine_of_share))
    n_listed = np.zeros(n_machines, np.int64)
    for position, machine in enumerate(machine_of_share):
        positions[n_listed[machine], machine] = position
        n_listed[machine] += 1
    return positions


def _of_members(model: Model, rows: Tensor, with_similarity: bool) -> tuple[Tensor, Tensor | None]:
    """Rows x classes; and if it is wanted, each row's largest kernel value, as rows x 1."""

    def of_block(block: Tensor) -> Tensor:
        log_proba, similarity = _combined(model, block, with_similarity)
        return log_proba if similarity is None else concatenate([log_proba, similarity], axis=1)

    columns, n_classes = by_blocks(of_block, rows, _rows_a_block(model)), len(model.classes)
    if not with_similarity:
        return columns, None
    return columns.between([0], [n_classes], axis=1), columns.take([n_classes], axis=1)


def votes(model: Model, rows: Tensor) -> Tensor:
    """Rows x classes, for a model without probabilities."""

    def of_block(block: Tensor) -> Tensor:
        margins, _ = _margins(model.reference_member, block, with_similarity=False)
        return count_votes(margins, model.machines.code, model.break_ties)

    return by_blocks(of_block, rows, _rows_a_block(model))


def _combined(model: Model, rows: Tensor, with_similarity: bool) -> tuple[Tensor, Tensor | None]:
    weighted, similarity = [], None
    for member in model.members:
        if isinstance(member, TreeMember):
            weighted.append((member.weight, _log_proba_of_trees(member, rows)))
            continue
        if not isinstance(member, KernelMember):
            raise refusal(f"the member {type(member).__name__}")
        is_reference = member is model.members[model.reference]
        margins, own = _margins(member, rows, with_similarity and is_reference)
        weighted.append((member.weight, _log_proba(member, margins)))
        similarity = own if is_reference else similarity

    if model.is_log_pool:
        terms = [weight * log_proba for weight, log_proba in weighted]
        return log_softmax(sum(terms[1:], start=terms[0])), similarity
    if len(weighted) == 1:
        return weighted[0][1], similarity
    terms = [(log_proba + math.log(weight)).with_axis(0) for weight, log_proba in weighted]
    return log_sum_exp(concatenate(terms, axis=0), axis=0).without_axis(0), similarity


def _log_proba(member: KernelMember, margins: Tensor) -> Tensor:
    """NaN where the kernel overflows, which a decoder's clipping would hide."""
    assert member.decoder is not None
    return decode(member.decoder, margins) + nan_unless_finite(margins)


def _rows_a_block(model: Model) -> int:
    widths = [model.n_features, len(model.classes) ** 2]
    widths += [len(own.trees.roots) for own in model.members if isinstance(own, TreeMember)]
    for member in model.kernel_members:
        widths.append(len(member.machines.bias))
        widths += [len(block.samples) for block in member.machines.blocks]
    return max(_VALUES_A_BLOCK // max(widths), _FEWEST_ROWS)


def log_proba_and_similarity(
    model: Model, rows: Tensor, with_similarity: bool
) -> tuple[Tensor, Tensor | None]:
    """Like `_of_members`, after any first stage. That saves no time if a similarity is wanted."""
    stage = model.first_stage
    if stage is None:
        return _of_members(model, rows, with_similarity)

    def of_block(block: Tensor) -> Tensor:
        return _scores(stage, scaled_by(block, model.members[model.reference].preparation))

    scores = by_blocks(of_block, rows, _ROWS_A_BLOCK)
    early = log_softmax(scores * stage.scale + stage.offsets)
    is_early = _lead(scores, len(model.classes)) >= stage.least_lead
    if with_similarity:
        full, similarity = _of_members(model, rows, with_similarity)
        return where(is_early, early, full), similarity

    passed = rows_unless(is_early)
    full, _ = _of_members(model, rows.take(passed), with_similarity)
    return early.apply("ScatterND", passed.with_axis(1), full), None


def _scores(stage: FirstStage, rows: Tensor) -> Tensor:
    units = stage.units
    centred = rows - units.projection.origin
    inside = centred @ units.projection.axes
    outside = (centred.square().sum(axis=1) - inside.square().sum(axis=1)).at_least(0)
    within = sums_of_differences(inside, units.centres, 2, math.sqrt(units.gamma))
    return (-(within + outside * units.gamma)).at_least(LOWEST_EXPONENT).exp() @ stage.weights


def _lead(scores: Tensor, n_classes: int) -> Tensor:
    is_best = scores.argmax(axis=1).equals(np.arange(n_classes))
    return scores.max(axis=1) - where(is_best, scores.alike(-np.inf), scores).max(axis=1)


def _log_proba_of_trees(member: TreeMember, rows: Tensor) -> Tensor:
    """ONNX's own operator compares and sums in float32, which would move rows across splits."""
    rows, trees = scaled_by(rows, member.preparation), member.trees
    inputs, thresholds = _tree_inputs(member.inputs, rows), rows.alike(trees.thresholds)
    features, left = (rows.constant(own, np.int32) for own in (trees.features, trees.left))
    nodes = full_for(rows, 1, 0).astype(np.int32) + trees.roots
    for _ in range(trees.depths.max()):
        values = inputs.apply("GatherElements", features.take(nodes), axis=1)
        nodes = left.take(nodes) + (values > thresholds.take(nodes)).astype(np.int32)
    scores = rows.alike(trees.values).take(nodes) @ np.eye(trees.n_classes)[trees.classes]
    return log_softmax(scores) + nan_unless_finite(rows)


def _tree_inputs(inputs: TreeInputs, rows: Tensor) -> Tensor:
    parts = [rows.take(inputs.features, axis=1)] if len(inputs.features) else []
    if len(inputs.with_missing):
        is_missing = rows.take(inputs.indicators, axis=1) > 0.5
        copies = parts[0].take(inputs.with_missing, axis=1)
        low, high = (where(is_missing, rows.alike(own), copies) for own in (-MISSING, MISSING))
        order = np.arange(len(inputs.features))
        order[inputs.with_missing] = len(order) + np.arange(len(inputs.with_missing))
        parts = [concatenate([parts[0], low], axis=1).take(order, axis=1), high]
    if inputs.statistics is not None:
        parts.append(_target_statistics(inputs.statistics, rows))
    return concatenate(parts, axis=1)


def _target_statistics(table: TargetStatistics, rows: Tensor) -> Tensor:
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
