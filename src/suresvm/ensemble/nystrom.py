"""Kernel logistic regression on landmarks (Nyström), and its length scales.

With K the Laplacian kernel between the rows and the landmarks, and L that among the landmarks, the
classes' scores are K a + log priors. The coefficients a minimise

    the sum of the rows' log-losses + penalty / 2 x a' L a.

For U U' = L^-1 and a = U b, that is ridge logistic regression on the features K U. The penalty and
the length scales maximise the evidence, which is the marginal likelihood in Laplace's approximation
(MacKay, 1992). Scores sum to 0, so c classes have c - 1 columns of b. They share one Hessian.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from suresvm.decoders.base import log_softmax
from suresvm.ensemble.ard import prior_slopes
from suresvm.kernels.distance import LaplacianKernel
from suresvm.numerics import lapack
from suresvm.numerics.loops import weighted_distances
from suresvm.parallel.tasks import Allowance
from suresvm.runtime.arrays import Floats, Integers, blocks

_JITTER = 1e-4  # on L's diagonal, so that landmarks may lie close in float32
_LEAST_PENALTY, _MOST_PENALTY = 1e-3, 1e3
_ROWS_A_LANDMARK = 4  # for a Hessian that only preconditions
_MOST_ITERATIONS, _TOLERANCE = 40, 1e-5

_STEPS, _ITERATIONS_A_STEP = 12, 6
_FIRST_DISTANCE, _FIRST_PENALTY = 0.5, 0.3
# Of a weight's logarithm, by Rprop (Riedmiller and Braun, 1993). It reads only the slope's sign,
# so it needs no line search, which a slope from unfinished fits would mislead.
_FIRST_MOVE, _LONGEST_MOVE, _LONGER, _SHORTER = 0.4, 0.8, 1.2, 0.5


@dataclass(frozen=True, eq=False)
class Rows:
    """In random order."""

    points: Floats
    labels: Integers
    weights: Floats

    def take(self, some: Integers | slice) -> Self:
        return type(self)(self.points[some], self.labels[some], self.weights[some])

    @property
    def log_priors(self) -> Floats:
        return np.log(np.bincount(self.labels, self.weights) / self.weights.sum())


class Regression:
    """Of some rows on the kernel exp(-sum of `feature_weights` x |x - z|) with the landmarks z."""

    def __init__(
        self, rows: Rows, landmarks: Floats, feature_weights: Floats, keeps_kernel: bool = False
    ) -> None:
        self.rows, self.scale = rows, feature_weights.astype(np.float32)
        self.landmarks = landmarks * self.scale
        self._basis = LaplacianKernel().basis_of_vectors(self.landmarks, np.float32)
        self.among_landmarks = self._kernel(landmarks).astype(np.float64)
        self.whitening = _inverse_root(self.among_landmarks, _JITTER)
        self.features = self._kernel(rows.points)
        self.kernel = self.features.copy() if keeps_kernel else None
        lapack.multiply_by_upper(self.features, self.whitening.astype(np.float32))

        self._log_priors = rows.log_priors
        n_classes = len(self._log_priors)
        self._contrasts = np.linalg.qr(np.eye(n_classes) - 1 / n_classes)[0][:, :-1]
        self.solution = np.zeros((len(landmarks), n_classes - 1))
        self.proba = np.tile(np.exp(self._log_priors), (len(rows.labels), 1))

    def _kernel(self, points: Floats) -> Floats:
        values = np.empty((len(points), len(self._basis)), np.float32)
        for part in blocks(len(points), self._basis.tile[0]):
            probe = self._basis.embed(points[part] * self.scale)
            self._basis.values(probe, slice(None), values[part])
        return values

    @property
    def coefficients(self) -> Floats:
        """Landmarks x classes."""
        return self.whitening @ self.solution @ self._contrasts.T

    def solve(
        self, penalty: float, n_rows: int, most_iterations: int, allowance: Allowance
    ) -> None:
        """From the last solution, by L-BFGS in the metric of the first `n_rows` rows' Hessian."""
        variances = (1 - np.vecdot(self.proba, self.proba)) / self.solution.shape[1]
        self._curvatures = (self.rows.weights * variances.clip(min=0)).astype(np.float32)
        some = self.features[:n_rows] * np.sqrt(self._curvatures[:n_rows, None])
        hessian = (some.T @ some).astype(np.float64) * (len(self.features) / len(some))
        # Float32 may leave it a little indefinite.
        root = _inverse_root(hessian, penalty + 1e-7 * hessian.diagonal().max())
        self._root, self._penalty, start = root, penalty, self.solution

        def loss(move: Floats) -> tuple[float, Floats]:
            self.solution = start + root @ move.reshape(start.shape)
            value, slopes = self._loss()
            return value, (root.T @ slopes).ravel()

        def stop_if_late(_: Floats) -> None:
            if allowance.share_used() > 1:
                raise StopIteration

        options = {"maxiter": most_iterations, "ftol": _TOLERANCE}
        found = minimize(
            loss,
            start.ravel() * 0,
            method="L-BFGS-B",
            jac=True,
            callback=stop_if_late,
            options=options,
        )
        self.solution = start + root @ found.x.reshape(start.shape)

    def _loss(self) -> tuple[float, Floats]:
        labels, weights, solution = self.rows.labels, self.rows.weights, self.solution
        scores = self._contrasts @ (self.features @ solution.astype(np.float32)).T
        log_proba = log_softmax(scores.T + self._log_priors)  # sums are faster along the slow axis
        self.proba = np.exp(log_proba)
        residuals = self.proba @ self._contrasts - self._contrasts[labels]
        self._residuals = (weights[:, None] * residuals).astype(np.float32)
        misfit = -weights @ log_proba[np.arange(len(labels)), labels]
        slopes = (self._residuals.T @ self.features).T + self._penalty * solution
        return misfit + self._penalty / 2 * np.vdot(solution, solution), slopes

    def next_penalty(self) -> float:
        """MacKay's update: the number of parameters that the rows determine, over their size."""
        n_landmarks, n_columns = self.solution.shape
        n_determined = n_landmarks - self._penalty * np.vdot(self._root, self._root)
        size = np.vdot(self.solution, self.solution) + 1e-12
        return float(np.clip(n_columns * n_determined / size, _LEAST_PENALTY, _MOST_PENALTY))

    def evidence_slopes(self) -> Floats:
        """Along the weights' logarithms, at fixed curvatures. It needs `keeps_kernel`."""
        n_landmarks, n_columns = self.solution.shape
        whitening, covariance = self.whitening, self._root @ self._root.T
        a = whitening @ self.solution
        # The slopes of the negated log-evidence along K and L, whose own slopes are negative.
        by_kernel = self.features @ (n_columns * covariance @ whitening.T).astype(np.float32)
        by_kernel *= self._curvatures[:, None]
        by_kernel += self._residuals @ a.T.astype(np.float32)
        by_kernel *= self.kernel
        unexplained = whitening @ (self._penalty * covariance - np.eye(n_landmarks)) @ whitening.T
        by_landmarks = (self._penalty * a @ a.T + n_columns * unexplained) / 2
        by_landmarks = (by_landmarks * self.among_landmarks).astype(np.float32)

        slopes, by_feature = np.zeros(len(self.scale)), np.ascontiguousarray(self.landmarks.T)
        weighted_distances(self.rows.points * self.scale, by_feature, by_kernel, slopes)
        weighted_distances(self.landmarks, by_feature, by_landmarks, slopes)
        return slopes


def _inverse_root(matrix: Floats, ridge: float) -> Floats:
    """The upper triangle U for which U U' is the inverse of the matrix with this ridge."""
    while not lapack.cholesky(root := matrix + ridge * np.eye(len(matrix))):
        ridge *= 10
    lapack.invert_upper(root)
    return root


def learn_feature_weights(
    rows: Rows, landmarks: Floats, allowance: Allowance, share_of_time: float
) -> tuple[Floats, float]:
    """One over the length scales; and the penalty that goes with them."""
    distance = np.abs(np.diff(rows.points, axis=0)).mean(axis=0).sum()
    logs = np.full(rows.points.shape[1], np.log(_FIRST_DISTANCE / max(distance, 1e-12)))
    moves, last_slopes = np.full(len(logs), _FIRST_MOVE), np.zeros(len(logs))
    penalty, last = _FIRST_PENALTY, None
    for _ in range(_STEPS):
        regression = Regression(rows, landmarks, np.exp(logs), keeps_kernel=True)
        if last is not None:  # from the same scores at the landmarks
            at_landmarks = last.among_landmarks @ (last.whitening @ last.solution)
            regression.solution = regression.whitening.T @ at_landmarks
            regression.proba = last.proba
        regression.solve(penalty, len(rows.labels), _ITERATIONS_A_STEP, allowance)
        pulls = prior_slopes(logs - np.median(logs))
        slopes = regression.evidence_slopes() - pulls + pulls.mean()
        agreement = slopes * last_slopes
        moves *= np.select([agreement > 0, agreement < 0], [_LONGER, _SHORTER], 1)
        logs += np.sign(slopes) * moves.clip(max=_LONGEST_MOVE, out=moves)
        penalty, last, last_slopes = regression.next_penalty(), regression, slopes
        if allowance.share_used() > share_of_time:
            break
    return np.exp(logs), penalty


def fit_coefficients(
    rows: Rows, landmarks: Floats, feature_weights: Floats, penalty: float, allowance: Allowance
) -> Floats:
    """Landmarks x classes. A few iterations first show the curvatures near the solution."""
    regression = Regression(rows, landmarks, feature_weights)
    for most_iterations in (_ITERATIONS_A_STEP, _MOST_ITERATIONS):
        regression.solve(penalty, _ROWS_A_LANDMARK * len(landmarks), most_iterations, allowance)
    return regression.coefficients
