"""Automatic relevance determination (ARD): a length scale 1 / w for each feature.

They maximise a Gaussian process's marginal likelihood.
The process regresses the one-hot labels Y on the rows, with the covariance s (K + noise I),
where K = exp(-sum_k w_k |x_k - z_k|). With A = K + noise I and the best s put in, n rows of c
classes have the loss

    (c - 1) / 2 x (n log tr(Y' A^-1 Y) + log det A),

which is least where the w of features that tell nothing are small. It is summed over blocks of
rows, as if those were independent, so its cost does not grow with the data.
"""

import time

import numpy as np
from scipy.optimize import minimize

from suresvm.numerics import LOWEST_EXPONENT, lapack
from suresvm.numerics.loops import weighted_differences
from suresvm.numerics.primitives import DifferenceSums, clipped_exp
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers

_ROWS_A_BLOCK, _MOST_BLOCKS = 350, 6
# Fewer blocks are taken where they would hold more values than this.
_MOST_VALUES = 250_000
_MOST_STEPS = 20
# The prior on each feature's log w, about a common value, is Student's t: it holds the many that
# differ only by chance together, and lets the few that matter go.
_PRIOR_SCALE, _PRIOR_FREEDOM = 0.3, 4
_LEAST_NOISE = 0.05  # with less, the few features that part the rows best take all
_LARGEST_LOG = 8.0


def feature_weights(points: Floats, labels: Integers, workers: Workers, deadline: float) -> Floats:
    """The w. The features must be of like size, and the rows by class and else in random order.

    At the `deadline`, on the clock of `time.monotonic`, it stops with what it has.
    """
    n_rows, n_features = points.shape
    n_parts = -(-n_rows // _ROWS_A_BLOCK)
    n_affordable = max(_MOST_VALUES // (_ROWS_A_BLOCK * n_features), 1)
    blocks = [
        _Block(points[first::n_parts], labels[first::n_parts])
        for first in range(min(n_parts, _MOST_BLOCKS, n_affordable))
    ]
    even = 1 / max(np.abs(points - points.mean(axis=0)).mean(axis=0).sum(), 1e-12)

    def loss(logs: Floats) -> tuple[float, Floats]:
        common, log_noise, own = logs[0], logs[1], logs[2:]
        weights = even * np.exp(common + own)
        terms = workers.map(lambda block: block.loss(weights, np.exp(log_noise)), blocks)
        value, by_noise, by_weight = (np.sum(parts, axis=0) for parts in zip(*terms, strict=True))
        widened = _PRIOR_FREEDOM * _PRIOR_SCALE**2 + own**2
        value += common**2 / 2 + (_PRIOR_FREEDOM + 1) / 2 * np.log(widened).sum()
        by_own = by_weight + prior_slopes(own)
        return value, np.append([by_weight.sum() + common, by_noise], by_own)

    def stop_if_late(_: Floats) -> None:
        if time.monotonic() > deadline:
            raise StopIteration

    bounds = [(-_LARGEST_LOG, _LARGEST_LOG)] * (n_features + 2)
    bounds[1] = (np.log(_LEAST_NOISE), _LARGEST_LOG)
    logs = minimize(
        loss,
        np.append([-0.5, -1], np.zeros(n_features)),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        callback=stop_if_late,
        options={"maxfun": _MOST_STEPS, "maxiter": _MOST_STEPS, "ftol": 1e-5},
    ).x
    return even * np.exp(logs[0] + logs[2:])


def prior_slopes(own: Floats) -> Floats:
    """Of the negated log prior, where the log w lie so far from their common value."""
    return (_PRIOR_FREEDOM + 1) * own / (_PRIOR_FREEDOM * _PRIOR_SCALE**2 + own**2)


class _Block:
    def __init__(self, points: Floats, labels: Integers) -> None:
        self._points = points.astype(np.float32)
        self._by_feature = np.ascontiguousarray(self._points.T)
        one_hot = labels[:, None] == np.unique(labels)
        self._targets = one_hot - one_hot.mean(axis=0)

    def loss(self, weights: Floats, noise: float) -> tuple[float, float, Floats]:
        """With its slopes along the logarithms of the noise and of the weights."""
        n, c = self._targets.shape
        if c == 1:
            return 0.0, 0.0, np.zeros(len(weights))
        scaled = self._points * weights.astype(np.float32)
        kernel = clipped_exp(-DifferenceSums(power=1)(scaled, scaled), LOWEST_EXPONENT, 0)
        root = kernel + noise * np.eye(n)
        lapack.cholesky(root)
        log_determinant = 2 * np.log(root.diagonal()).sum()
        lapack.invert_upper(root)
        inverse = root @ root.T
        solved = inverse @ self._targets
        misfit = np.vdot(self._targets, solved)
        by_entry = (c - 1) / 2 * (inverse - n / misfit * solved @ solved.T)
        totals = np.zeros(len(weights))
        weighted_differences(self._by_feature, (by_entry * kernel).astype(np.float32), totals)
        value = (c - 1) / 2 * (n * np.log(misfit) + log_determinant)
        return value, noise * by_entry.trace(), -2 * weights * totals
