"""The steps from numbers to numbers; see `tables.scaling`."""

from collections.abc import Sequence

import numpy as np

from suresvm.converters.onnx.graph import refusal
from suresvm.converters.onnx.images import features_of
from suresvm.converters.onnx.tensor import Tensor, concatenate, where
from suresvm.images.encoding import ImageEncoding
from suresvm.runtime.arrays import Floats
from suresvm.tables.encoding import Step
from suresvm.tables.scaling import NormalScores, PartScaling, Residuals, Scaler, Scaling, Selection


def scaled_by(rows: Tensor, steps: Sequence[Step]) -> Tensor:
    for k, step in enumerate(steps):
        is_after_images = k > 0 and isinstance(steps[k - 1], ImageEncoding)
        if isinstance(step, Scaling):
            rows = _scaled(step, rows)
        elif isinstance(step, NormalScores):
            rows = _normal_scores(step, rows)
        elif isinstance(step, PartScaling):
            rows = _partly_scaled(step, rows)
        elif isinstance(step, Selection):
            rows = rows.take(step.features, axis=1)
        elif isinstance(step, Residuals):
            rows = _with_residuals(step, rows)
        elif isinstance(step, Scaler):
            raise refusal(f"the scaling {type(step).__name__}")
        elif isinstance(step, ImageEncoding):
            rows = features_of(rows, step)
        elif not step.spelt and step.n_features == len(step.columns) and is_after_images:
            continue  # features of images are plain numbers, of which none is missing
        else:
            raise refusal("a TablePreparer that is not the first step")
    return rows


def _scaled(scaling: Scaling, rows: Tensor) -> Tensor:
    scaled = (rows - scaling.offset) / scaling.spread
    return scaled if scaling.limits is None else scaled.clip(*scaling.limits)


def _partly_scaled(part: PartScaling, rows: Tensor) -> Tensor:
    scaled = scaled_by(rows.take(part.features, axis=1), [part.scaling])
    if not part.keeps_rest:
        return scaled
    order = np.arange(part.n_inputs)
    order[part.features] = part.n_inputs + np.arange(len(part.features))
    return concatenate([rows, scaled], axis=1).take(order, axis=1)


def _with_residuals(step: Residuals, rows: Tensor) -> Tensor:
    targets, sources = (rows.take(own, axis=1) for own in (step.targets, step.sources))
    residuals = (targets - sources * step.slopes - step.intercepts) / step.units
    return concatenate([rows, residuals.apply("Round")], axis=1)


def _normal_scores(knots: NormalScores, rows: Tensor) -> Tensor:
    """Interpolate from each value's last knot, which a bisection of all features at once finds."""
    first, last = knots.starts[:-1], knots.starts[1:] - 1
    values, last_knot = rows.alike(knots.values), rows.indices(last)
    rows = rows.clip(knots.values[first], knots.values[last])
    knot = rows.indices(first)
    for power in reversed(range(int((last - first).max()).bit_length())):
        later = (knot + 2**power).at_most(last_knot)
        knot = where(values.take(later) <= rows, later, knot)
    score, slope = rows.alike(knots.scores).take(knot), rows.alike(_slopes(knots)).take(knot)
    return score + slope * (rows - values.take(knot))


def _slopes(knots: NormalScores) -> Floats:
    """From each knot to the next; 0 for a feature's last."""
    has_next = np.ones(len(knots.values), bool)
    has_next[knots.starts[1:] - 1] = False
    rises, runs = np.diff(knots.scores, append=0), np.diff(knots.values, append=0)
    return np.divide(rises, runs, out=np.zeros(len(runs)), where=has_next)
