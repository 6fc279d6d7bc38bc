"""All squared distances of a training set, so that each further gamma costs only exponentials."""

from functools import cached_property

import numpy as np

from suresvm.arrays import Floats, Integers, Matrix, blocks
from suresvm.kernels.basis import LOWEST_EXPONENT, Basis, Columns, Probe
from suresvm.kernels.kernel import Kernel
from suresvm.runtime.exponential import clipped_exp
from suresvm.runtime.threads import Workers


class Distances:
    def __init__(self, source: Matrix, rows: Integers, workers: Workers) -> None:
        self.source, self.rows = source, rows
        points = source[rows]
        points = (points - points.mean(axis=0)).astype(np.float32)
        self.norms = np.vecdot(points, points)
        self.squared = np.empty((len(rows), len(rows)), np.float32)

        def fill(down: slice) -> None:
            across = slice(down.start, None)  # the upper triangle, and then its mirror image
            strip = np.matmul(-2 * points[down], points[across].T, out=self.squared[down, across])
            strip += self.norms[down, None]
            strip += self.norms[across]
            self.squared[down.stop :, down] = self.squared[down, down.stop :].T

        workers.map(fill, blocks(len(rows), 256))


class GaussianOfDistances(Basis):
    """For training only: it has no values for outside rows."""

    costly = False

    def __init__(self, kernel: Kernel, distances: Distances) -> None:
        super().__init__(kernel, distances.source, distances.rows, np.float32)
        self._distances = distances

    def take(self, points: Integers) -> Probe:
        return points

    def embed(self, outside: Matrix) -> Probe:
        raise NotImplementedError

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        rows = probe if isinstance(columns, slice) else probe[:, None]
        exponent = np.multiply(self._distances.squared[rows, columns], -self.kernel.gamma, out=out)
        return clipped_exp(exponent, LOWEST_EXPONENT, 0)

    @cached_property
    def diagonal(self) -> Floats:
        return np.ones(len(self), self.dtype)

    @cached_property
    def rounding(self) -> float:
        return self.gaussian_rounding(self.kernel.gamma * self._distances.norms)
