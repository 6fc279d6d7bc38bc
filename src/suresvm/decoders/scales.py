"""Fit softmax(sum_k scale_k x scores_k): the temperatures of several decoders."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from suresvm.decoders.base import HeldOut
from suresvm.numerics.primitives import clipped_exp
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, blocks

# Short of 0, so that the scores still decide the label when they carry no information.
SMALLEST = 1e-3


def fit_scales(
    scores: Sequence[Floats],
    held_out: HeldOut,
    start: Sequence[float],
    pull: float | None = None,
    workers: Workers | None = None,
) -> Floats:
    """The positive scales of least log-loss, for score arrays of samples x classes.

    If every row is classified rightly, larger scales are always better. So either the scales are
    drawn to `start` with precision `pull`, or by default the targets are smoothed like Platt's:
    (N + 1) / (N + 2) for the true class, and the rest spread evenly.
    """
    weights, labels = held_out.unit_weights, held_out.labels
    # Scales x classes x samples: sums over a few classes are far faster along the slow axis.
    x = np.array([np.ascontiguousarray(s.T) for s in scores], dtype=np.float64)
    x -= x[:, labels, np.arange(len(labels))][:, None, :]  # so the true class scores 0
    spread = 0 if pull else 1 / (held_out.counts[labels] + 2) / (x.shape[1] - 1)
    expected = x.sum(axis=1) @ (weights * spread)
    centre, precision = np.array(start, np.float64), pull or 0.0

    parts = blocks(len(weights), 2**16 // x.shape[1] + 1)

    def of_part(scales: Floats, part: slice) -> tuple[float, Floats, Floats]:
        some, w = x[:, :, part], weights[part]
        p = np.einsum("k,kcn->cn", scales, some)
        top = p.max(axis=0)
        p = clipped_exp(p - top, -100, 0)
        total = p.sum(axis=0)
        weighted = some * p
        mean = weighted.sum(axis=1) / total
        second_moments = np.einsum("kcn,lcn->kln", weighted, some) @ (w / total)
        return (top + np.log(total)) @ w, mean @ w, second_moments - (mean * w) @ mean.T

    def evaluate(scales: Floats) -> tuple[float, Floats, Floats]:
        away = scales - centre
        loss = 0.5 * precision * away @ away - scales @ expected
        gradient = precision * away - expected
        hessian = (precision + 1e-12) * np.eye(len(x))
        for terms in (workers or Workers(1)).map(partial(of_part, scales), parts):
            loss, gradient, hessian = loss + terms[0], gradient + terms[1], hessian + terms[2]
        return float(loss), gradient, hessian

    scales = centre.clip(min=SMALLEST)
    loss, gradient, hessian = evaluate(scales)
    for _ in range(100):
        free = (scales > SMALLEST) | (gradient < 0)
        direction = np.zeros(len(x))
        direction[free] = -np.linalg.lstsq(hessian[free][:, free], gradient[free])[0]
        if -(gradient @ direction) < 1e-9 * (1 + loss):
            return (scales + direction).clip(min=SMALLEST)
        for step in 0.5 ** np.arange(60):
            trial = (scales + step * direction).clip(min=SMALLEST)
            terms = evaluate(trial)
            if terms[0] < loss:
                break
        else:
            break
        scales, (loss, gradient, hessian) = trial, terms
    return scales
