"""One sigmoid a machine: P(+1 | f) = 1 / (1 + exp(A f + B)), fitted by maximum likelihood.

The targets t are Platt's, (N+ + 1) / (N+ + 2) and 1 / (N- + 2): with 1 and 0, separable margins
would have no finite solution.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from suresvm.codes.matrix import memberships, sizes_of_sides
from suresvm.decoders.base import Decoder, HeldOut, fitted
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers
from suresvm.runtime.lazy import cached_property

# A larger margin must never mean a smaller probability, although the held-out margins of a tiny
# class suggest just that. The limit is short of 0 so that margins still break ties.
FLATTEST = -1e-3

_ENTRIES_PER_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """One sigmoid for each binary SVM, from its margin to a probability (Platt, 1999).

    The probability of the +1 side is `1 / (1 + exp(slope * margin + offset))`.

    Attributes
    ----------
    slopes, offsets : ndarray of shape (n_svms,)
        The two parameters of each sigmoid. A fitted slope is negative.

    Examples
    --------
    >>> import numpy as np
    >>> from suresvm.decoders import Sigmoids
    >>> sigmoids = Sigmoids(slopes=np.array([-2.0]), offsets=np.array([0.5]))
    >>> sigmoids.logits(np.array([[1.0], [-1.0]])).tolist()
    [[1.5], [-2.5]]
    """

    slopes: Floats = field(default_factory=lambda: np.empty(0))  # A
    offsets: Floats = field(default_factory=lambda: np.empty(0))  # B

    def __post_init__(self) -> None:
        if self.slopes.ndim != 1 or self.slopes.shape != self.offsets.shape:
            raise ValueError("The sigmoids' slopes and offsets do not match.")

    def logits(self, margins: Floats) -> Floats:
        """Turn margins into the log-odds of each binary SVM's +1 side.

        Parameters
        ----------
        margins : ndarray of shape (n_samples, n_svms)
            The raw outputs of the binary SVMs, as from `SVC.margins`.

        Returns
        -------
        logits : ndarray of shape (n_samples, n_svms)
            `log P(+1) - log P(-1)`.
        """
        return margins * -self.slopes - self.offsets


@dataclass(frozen=True, eq=False)
class Outputs:
    """Held-out margins in flat arrays: machine m's are `first[m]:first[m + 1]`."""

    first: Integers
    margins: Floats
    targets: Floats
    weights: Floats

    @classmethod
    def of(cls, held_out: HeldOut, doubt: float = 1.0) -> Self:
        """`doubt` is how many rows of the other sign the targets imagine; Platt's is 1."""
        code, counts = held_out.code, np.bincount(held_out.labels, minlength=len(held_out.code))
        first, positions, signs = memberships(code, np.append(0, counts.cumsum()))
        rows = np.argsort(held_out.labels, kind="stable")[positions]
        machines = np.repeat(np.arange(code.shape[1]), np.diff(first))
        sides = sizes_of_sides(code, held_out.counts)
        high, low = 1 - doubt / (sides[1] + 2 * doubt), doubt / (sides[-1] + 2 * doubt)
        targets = np.where(signs > 0, high[machines], low[machines])
        margins = held_out.margins[rows, machines].astype(np.float64, copy=False)
        return cls(first, margins, targets, held_out.unit_weights[rows])

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.first)

    def select(self, machines: slice) -> Self:
        first = self.first[machines.start : machines.stop + 1]
        part = slice(first[0], first[-1])
        return type(self)(
            first - first[0], self.margins[part], self.targets[part], self.weights[part]
        )

    def sum(self, values: Floats) -> Floats:
        """Each machine's sum."""
        if self.sizes.all():
            return np.add.reduceat(values, self.first[:-1])
        return np.add.reduceat(np.append(values, 0), self.first[:-1]) * (self.sizes > 0)

    def evaluate(self, point: Floats) -> Floats:
        """At `point` (A and B, by machine): the loss, its gradient, the Hessian's AA, AB, BB."""
        from suresvm.numerics.vector_math import logistic_terms  # prediction does without Numba

        terms = np.empty((6, len(self.sizes)))
        logistic_terms(self.first, self.margins, self.targets, self.weights, point.copy(), terms)
        return terms


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian pull on (A, B). Both arrays are 2 x machines."""

    mean: Floats
    precision: Floats

    @classmethod
    def none(cls, n_machines: int) -> Self:
        return cls(np.zeros((2, n_machines)), np.zeros((2, n_machines)))


def fit_sigmoids(
    outputs: Outputs,
    workers: Workers,
    prior: Prior | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-5,
) -> Sigmoids:
    """By the Newton method of Lin, Lin and Weng (2007), many machines at a time.

    It ends with one more step once that promises to lower the loss by less than `tolerance`.
    """
    n_machines = len(outputs.sizes)
    pull = prior or Prior.none(n_machines)
    if start is None:
        typical = outputs.sum(np.abs(outputs.margins)) / np.maximum(outputs.sizes, 1)
        start = np.array([-3 / np.maximum(typical, 1), np.zeros(n_machines)])
    cuts = np.flatnonzero(np.diff(outputs.first[:-1] // _ENTRIES_PER_BATCH, prepend=-1)).tolist()

    def fit(batch: slice) -> Floats:
        some, pulled = outputs.select(batch), Prior(pull.mean[:, batch], pull.precision[:, batch])
        return limit_slopes(some, _newton(some, start[:, batch], pulled, tolerance), pulled)

    batches = [slice(*ends) for ends in zip(cuts, [*cuts[1:], n_machines], strict=True)]
    return Sigmoids(*np.hstack(workers.map(fit, batches)))


def limit_slopes(outputs: Outputs, point: Floats, prior: Prior) -> Floats:
    """Hold at `FLATTEST` any slope that has passed it, and refit its offset there."""
    too_flat = point[0] > FLATTEST
    if not too_flat.any():
        return point
    start = np.where(too_flat, [[FLATTEST], [0.0]], point)
    return np.where(too_flat, _newton(outputs, start, prior, slope_is_free=False), point)


def _newton(
    outputs: Outputs,
    point: Floats,
    prior: Prior,
    tolerance: float = 1e-5,
    slope_is_free: bool = True,
) -> Floats:
    def evaluate(at: Floats) -> Floats:
        terms, away = outputs.evaluate(at), at - prior.mean
        terms[0] += 0.5 * (prior.precision * away**2).sum(axis=0)
        terms[1:3] += prior.precision * away
        terms[[3, 5]] += prior.precision + 1e-12
        terms[[1, 4]] *= slope_is_free
        return terms

    terms = evaluate(point)
    step = np.ones(point.shape[1])
    for _ in range(200):
        loss, g_a, g_b, h_aa, h_ab, h_bb = terms
        determinant = np.maximum(h_aa * h_bb - h_ab**2, 1e-12 * h_aa * h_bb)
        direction = np.array([h_ab * g_b - h_bb * g_a, h_ab * g_a - h_aa * g_b]) / determinant
        slope = g_a * direction[0] + g_b * direction[1]
        is_close = -slope < tolerance
        going = ~is_close & (step >= 1e-10)
        if not going.any():
            return point + is_close * direction  # so near the optimum, a step needs no check
        trial = point + step * going * direction
        trial_terms = evaluate(trial)
        # Near the optimum the decrease drowns in the loss's own rounding.
        better = trial_terms[0] < loss * (1 + 1e-14) + 1e-4 * step * slope
        point, terms = np.where(better, trial, point), np.where(better, trial_terms, terms)
        step = np.where(better, 1.0, step / 2)
    return point


def fit_sigmoids_as_platt(outputs: Outputs, workers: Workers) -> Sigmoids:
    """Platt's own optimiser (1999), which Milgram et al. compare with Lin, Lin and Weng's.

    Its flaws are kept: 1 - p cancels, the damping is ad hoc, and when it gives up it keeps the last
    point that it tried.
    """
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
