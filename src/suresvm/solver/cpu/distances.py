"""All squared distances of a training set, so that each further gamma costs only exponentials."""

from dataclasses import replace

import numpy as np

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.kernels.gaussian import DecayingBasis, GaussianKernel
from suresvm.numerics import LOWEST_EXPONENT
from suresvm.numerics.primitives import clipped_exp
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, is_sparse
from suresvm.solver.interface import Setup

# With no more features than this, computing a distance again is as fast as fetching it.
_FEW_FEATURES = 50
_ROWS_A_STRIP = 256
_KEY = "squared distances"


def are_worth_sharing(setup: Setup) -> bool:
    if setup.shared is None or not isinstance(setup.kernel, GaussianKernel):
        return False
    if is_sparse(setup.matrix) or setup.matrix.shape[1] <= _FEW_FEATURES:
        return False
    # They may take half of the rows' budget.
    return _KEY in setup.shared or 2 * _bytes_needed(setup) < setup.settings.budget.rows


def shared_basis(setup: Setup, workers: Workers) -> tuple[Basis, Budget]:
    """A basis on the distances that an earlier solver left, or on new ones; and the budget left."""
    assert setup.shared is not None
    distances = setup.shared.get(_KEY)
    if not isinstance(distances, Distances):
        distances = setup.shared[_KEY] = Distances(setup.matrix, setup.rows, workers)
    budget = setup.settings.budget
    left = replace(budget, rows=max(budget.rows - _bytes_needed(setup), 0))
    return _GaussianOfDistances(setup.kernel, distances), left


def _bytes_needed(setup: Setup) -> int:
    return 4 * len(setup.rows) ** 2


class Distances:
    def __init__(self, matrix: Matrix, rows: Integers, workers: Workers) -> None:
        self.matrix, self.rows = matrix, rows
        points = matrix[rows]
        points = (points - points.mean(axis=0)).astype(np.float32)
        self.norms = np.vecdot(points, points)
        self.squared = np.empty((len(rows), len(rows)), np.float32)

        def fill(down: slice) -> None:
            across = slice(down.start, None)  # the upper triangle, and then its mirror image
            strip = np.matmul(-2 * points[down], points[across].T, out=self.squared[down, across])
            strip += self.norms[down, None]
            strip += self.norms[across]
            self.squared[down.stop :, down] = self.squared[down, down.stop :].T

        workers.map(fill, blocks(len(rows), _ROWS_A_STRIP))


class _GaussianOfDistances(DecayingBasis):
    """For training only: it has no values for outside rows."""

    costly = False

    def __init__(self, kernel: Kernel, distances: Distances) -> None:
        super().__init__(kernel, distances.matrix, distances.rows, np.float32)
        self._distances = distances

    def take(self, points: Integers) -> Probe:
        return points

    def embed(self, outside: Matrix) -> Probe:
        raise NotImplementedError

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows = probe if isinstance(columns, slice) else probe[:, None]
        exponent = np.multiply(self._distances.squared[rows, columns], -self.kernel.gamma, out=out)
        return clipped_exp(exponent, LOWEST_EXPONENT, 0)

    def reaches(self) -> Floats:
        return self.kernel.gamma * self._distances.norms
