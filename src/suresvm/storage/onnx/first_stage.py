"""A cascade: its first stage for every row, and the full model for those that are passed on."""

import math

import numpy as np

from suresvm.kernels.gaussian import LOWEST_EXPONENT
from suresvm.model.first_stage import FirstStage
from suresvm.model.model import Model
from suresvm.storage.onnx import members
from suresvm.storage.onnx.loops import by_blocks
from suresvm.storage.onnx.numerics import log_softmax
from suresvm.storage.onnx.scalings import rescaled
from suresvm.storage.onnx.sums import sums_of_differences
from suresvm.storage.onnx.tensor import Tensor, where

_ROWS_A_BLOCK = 128


def log_proba_and_closeness(
    model: Model, rows: Tensor, with_closeness: bool
) -> tuple[Tensor, Tensor | None]:
    """Like that of `members`. A closeness takes the full model's kernel, so it saves no time."""
    stage = model.first_stage
    if stage is None:
        return members.log_proba_and_closeness(model, rows, with_closeness)

    def of_block(block: Tensor) -> Tensor:
        return _scores(stage, rescaled(block, model.members[0].preparation))

    scores = by_blocks(of_block, rows, _ROWS_A_BLOCK)
    early = log_softmax(scores * stage.scale + stage.offsets)
    is_early = _lead(scores, len(model.classes)) >= stage.least_lead
    if with_closeness:
        full, closeness = members.log_proba_and_closeness(model, rows, with_closeness)
        return where(is_early, early, full), closeness

    passed = is_early.without_axis(1).apply("Not").apply("NonZero", gives=np.int64).take(0)
    full, _ = members.log_proba_and_closeness(model, rows.take(passed), with_closeness)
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
