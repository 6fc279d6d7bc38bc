"""The base of the decoders that begin with one sigmoid a machine, and Platt's own optimiser (1999).

It is here because Milgram et al. compare it with Lin, Lin and Weng's. Its flaws are kept: 1 - p
cancels, the damping is ad hoc, and when it gives up it keeps the last point that it tried.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from suresvm.decoders.base import Decoder, HeldOut, fitted
from suresvm.decoders.sigmoids import Outputs, Prior, Sigmoids, fit_sigmoids, limit_slopes
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats


def fit_sigmoids_as_platt(outputs: Outputs, workers: Workers) -> Sigmoids:
    machines = [outputs.select(slice(m, m + 1)) for m in range(len(outputs.sizes))]
    point = np.array(workers.map(_levenberg_marquardt, machines)).T
    return Sigmoids(*limit_slopes(outputs, point, Prior.none(len(machines))))


def _levenberg_marquardt(machine: Outputs) -> Floats:
    t, w = machine.targets, machine.weights
    jacobian = np.column_stack([machine.margins, np.ones(len(t))])
    n_positive = np.count_nonzero(t > 0.5)
    point = np.array([0, np.log((len(t) - n_positive + 1) / (n_positive + 1))])

    def probabilities(at: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(jacobian @ at))

    def log(values: Floats) -> Floats:
        return np.log(values, out=np.full(len(t), -200.0), where=values > 0)

    damping, last_error, calm_steps = 1e-3, 1e300, 0
    p = probabilities(point)
    for _ in range(100):
        gradient = jacobian.T @ (w * (t - p))
        hessian = jacobian.T @ (jacobian * (w * p * (1 - p))[:, None])
        if np.abs(gradient).max() < 1e-9:
            break
        start = point
        while True:
            damped = hessian + damping * np.eye(2)
            if np.linalg.det(damped) == 0:
                damping *= 10
                continue
            point = start - np.linalg.solve(damped, gradient)
            p = probabilities(point)
            error = -w @ (t * log(p) + (1 - t) * log(1 - p))
            if error < last_error * (1 + 1e-7):
                damping *= 0.1
                break
            damping *= 10
            if damping >= 1e6:
                break
        scale = (error + last_error + 1) / 2
        calm_steps = calm_steps + 1 if -1e-3 * scale < error - last_error < 1e-7 * scale else 0
        last_error = error
        if calm_steps == 3:
            break
    return point


@dataclass(frozen=True)
class SigmoidDecoder(Decoder):
    optimizer: Literal["newton", "platt"] = field(default="newton", kw_only=True)
    """Lin, Lin and Weng's Newton method, or Platt's Levenberg-Marquardt."""
    sigmoids: Sigmoids = fitted(Sigmoids)

    def __post_init__(self) -> None:
        if self.optimizer not in ("newton", "platt"):
            raise ValueError(f"optimizer must be 'newton' or 'platt'; got {self.optimizer!r}.")

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        fit = fit_sigmoids if self.optimizer == "newton" else fit_sigmoids_as_platt
        return replace(self, sigmoids=fit(Outputs.of(held_out), workers))
