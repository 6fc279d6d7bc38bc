"""Platt's fit with a slip that ports of his pseudo-code have: while it sums the error, every row
gets the last row's target. It belongs to this study, not to the library."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from suresvm.decoders import Sigmoids


def stale_decoder(svc, y: np.ndarray):
    """The SVC's decoder, with sigmoids fitted that way on the same margins."""
    signs, margins = svc.code_[y], svc.held_out_margins_
    fits = [_fit(f[s != 0], s[s != 0] > 0) for f, s in zip(margins.T, signs.T, strict=True)]
    return replace(svc.decoder_, sigmoids=Sigmoids(*np.transpose(fits)))


def _fit(f: np.ndarray, positive: np.ndarray) -> np.ndarray:
    high, low = positive.sum(), (~positive).sum()
    targets = np.where(positive, (high + 1) / (high + 2), 1 / (low + 2))
    stale, rows = targets[-1], np.column_stack([f, np.ones(len(f))])
    point, damping, before, calm = np.array([0, np.log((low + 1) / (high + 1))]), 1e-3, 1e300, 0
    for _ in range(100):
        p, start = expit(-rows @ point), point
        gradient, hessian = rows.T @ (targets - p), rows.T @ (rows * (p * (1 - p))[:, None])
        while np.abs(gradient).max() >= 1e-9:
            point = start - np.linalg.solve(hessian + damping * np.eye(2), gradient)
            p = expit(-rows @ point)
            logs = np.log(np.maximum([p, 1 - p], np.exp(-200)))
            error = -np.sum(stale * logs[0] + (1 - stale) * logs[1])
            improved = error < before * (1 + 1e-7)
            damping *= 0.1 if improved else 10
            if improved or damping >= 1e6:
                break
        else:
            break
        scale = (error + before + 1) / 2
        calm, before = (calm + 1) * (-1e-3 * scale < error - before < 1e-7 * scale), error
        if calm == 3:
            break
    return point
