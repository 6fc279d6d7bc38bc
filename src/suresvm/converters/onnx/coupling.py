"""Pairwise probabilities to class probabilities: the decoders that solve or iterate.

The symbols are those of `decoders.wu_lin_weng` and `decoders.hastie_tibshirani`. Here the rows come
first: r and q are rows x classes x classes, and p and s are rows x classes x 1.
"""

from collections.abc import Sequence

import numpy as np

from suresvm.codes.regular import pairs
from suresvm.converters.onnx.loops import fold, repeat
from suresvm.converters.onnx.tensor import Tensor, concatenate, full_for, log_softmax
from suresvm.decoders.pairs import LARGEST_LOGIT
from suresvm.runtime.arrays import Floats

_MOST_NEWTON_STEPS, _SETTLED = 200, 1e-6


def by_class(for_first: Tensor, for_second: Tensor, n_classes: int, diagonal: float) -> Tensor:
    """From one column a pair. Entry [row, j, k] is class j's value in its pair with k."""
    first, second = pairs(n_classes)
    n_pairs = len(first)
    source = np.full((n_classes, n_classes), 2 * n_pairs)
    source[first, second] = np.arange(n_pairs)
    source[second, first] = n_pairs + np.arange(n_pairs)
    columns = concatenate([for_first, for_second, full_for(for_first, 1, diagonal)], axis=1)
    return columns.take(source, axis=1)


def wu_lin_weng(logits: Tensor, n_classes: int) -> Tensor:
    """Log-probabilities, solved exactly."""
    q = _quadratic_form(_pair_probabilities(logits, n_classes), n_classes)
    ones = full_for(logits, n_classes, 1).with_axis(2)
    p = _solve(q + 1, ones, n_classes).without_axis(2).at_least(1e-16)
    return (p / p.sum(axis=1)).log()


def wu_lin_weng_as_libsvm(logits: Tensor, order: Sequence[int]) -> Tensor:
    """Log-probabilities by LIBSVM's sweeps, which stop a little short."""
    n_classes = len(order)
    q = _quadratic_form(_pair_probabilities(logits, n_classes), n_classes)

    def residuals(p: Tensor) -> Tensor:
        qp = q @ p
        return (p * qp).sum(axis=1) - qp

    def sweep(p: Tensor) -> tuple[Tensor, Tensor]:
        is_moving = abs(residuals(p)).max(axis=1) >= 0.005 / n_classes

        def update(p: Tensor, j: Tensor, unit: Tensor) -> Tensor:
            step = residuals(p).take(j, axis=1) / q.take(j, axis=1).take(j, axis=2)
            step *= is_moving.astype(np.float64)
            return (p + step * unit) / (1 + step)

        return fold(update, p, *_positions_and_units(p, order), ndim=3), is_moving

    start = full_for(logits, n_classes, 1 / n_classes).with_axis(2)
    p = repeat(sweep, start, max(100, n_classes), ndim=3)
    return p.without_axis(2).at_least(1e-300).log()


def hastie_tibshirani(logits: Tensor, n: Floats) -> Tensor:
    """Log-probabilities by Newton's method. n has the pairs' weights, and 0 on its diagonal."""
    n_classes = len(n)
    r = _pair_probabilities(logits, n_classes)
    r_transposed = _transposed(r)

    def newton_step(s: Tensor) -> tuple[Tensor, Tensor]:
        mu = 1 / (1 + (_transposed(s) - s).clip(-700, 700).exp())
        mu_transposed = _transposed(mu)
        gradient = ((mu * r_transposed - mu_transposed * r) * n).sum(axis=2)
        curvatures = mu * mu_transposed * n
        hessian = curvatures.sum(axis=2) * ((1 + 1e-12) * np.eye(n_classes)) - curvatures
        step = _solve(hessian, gradient, n_classes)
        step -= step.sum(axis=1) / n_classes
        t = step.ptp(axis=1).at_least(1e-300)
        return s - step * (1 + t).log() / t, t > _SETTLED

    start = full_for(logits, n_classes, 0).with_axis(2)
    return log_softmax(repeat(newton_step, start, _MOST_NEWTON_STEPS, ndim=3).without_axis(2))


def _pair_probabilities(logits: Tensor, n_classes: int) -> Tensor:
    odds = logits.clip(-LARGEST_LOGIT, LARGEST_LOGIT).exp()
    against = 1 / (1 + odds)
    return by_class(odds * against, against, n_classes, diagonal=0)


def _quadratic_form(r: Tensor, n_classes: int) -> Tensor:
    return r.square().sum(axis=1) * np.eye(n_classes) - r * _transposed(r)


def _solve(matrices: Tensor, targets: Tensor, size: int) -> Tensor:
    """By Gauss-Jordan elimination. The matrices are positive definite, so it needs no pivoting."""

    def eliminate(system: Tensor, k: Tensor, unit: Tensor) -> Tensor:
        row, column = system.take(k, axis=1), system.take(k, axis=2)
        # With 1 less as its factor, row k is left divided by its pivot instead of vanishing.
        return system - (column - unit) * (row / row.take(k, axis=2))

    system = concatenate([matrices, targets], axis=2)
    solved = fold(eliminate, system, *_positions_and_units(system, range(size)), ndim=3)
    return solved.take([size], axis=2)


def _positions_and_units(beside: Tensor, order: Sequence[int]) -> tuple[Tensor, Tensor]:
    """For a loop over the classes: each one's position, of shape (1,), and its unit column."""
    positions = np.array(order)
    units = np.eye(len(positions))[positions]
    return beside.indices(positions[:, None]), beside.alike(units[:, :, None])


def _transposed(matrices: Tensor) -> Tensor:
    return matrices.transpose(0, 2, 1)
