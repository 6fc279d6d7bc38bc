"""Machines of unequal sizes as rectangular batches, and the state of one on the device."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from suresvm.kernels.cuda import tiles
from suresvm.kernels.cuda.points import Points
from suresvm.parallel import cuda
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.solution import Solution

# A batch's smallest machine has at least this share of its largest one's size, unless both are so
# small that another batch would cost more than the padding does.
_LEAST_SHARE, _SMALL = 0.25, 128

BYTES_AN_ENTRY = 160
"""With the temporary arrays of a round."""


def batches(sizes: Integers, bytes_at: Callable[[int], int], budget: int) -> Iterator[Integers]:
    """Positions in `sizes`, the largest first. Each takes `bytes_at` its batch's largest size."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        largest = int(sizes[order[0]])
        n_alike = np.count_nonzero(sizes[order] >= _LEAST_SHARE * largest)
        count = len(order) if largest <= _SMALL else n_alike
        count = max(min(count, budget // max(bytes_at(largest), 1)), 1)
        yield order[:count]
        order = order[count:]


def padded(starts: Integers, sizes: Integers) -> tuple[Integers, Mask]:
    """Runs of a flat array as rows of positions, and which of them are real. The others are 0."""
    offsets = np.arange(max(sizes.max(), 1))
    is_real = offsets < sizes[:, None]
    return (starts[:, None] + offsets) * is_real, is_real


@dataclass(frozen=True, eq=False)
class Standing:
    """By machine, in the CPU's memory."""

    gap: Floats
    """NaN where a residual is not finite."""
    bias: Floats
    norm: Floats
    """Of the coefficients. Errors in the kernel reach the margins times this."""
    n_active: Floats
    """The entries that are free, or have just moved."""


class Duals:
    """The tensors are machines x entries, padded with entries whose bounds are both 0."""

    def __init__(self, solution: Solution, machines: Integers, phantom: bool) -> None:
        """With the solution's coefficients. The residuals are not yet theirs."""
        self.phantom = phantom
        self.sizes = np.diff(solution.first)[machines]
        self.steps = np.zeros(len(machines), np.int64)
        self._machines = machines
        self._entries, self._is_real = padded(solution.first[machines], self.sizes)

        self.counts = cuda.upload(self.sizes)
        self.sample = cuda.upload(solution.sample[self._entries])
        self.sign = cuda.upload(solution.sign[self._entries] * self._is_real)
        self.coefficient = cuda.upload(solution.coefficient[self._entries] * self._is_real)
        costs = cuda.upload(solution.costs)[self.sample]
        self.lower = torch.where(self.sign < 0, -costs, 0.0)
        self.upper = torch.where(self.sign > 0, costs, 0.0)
        self.residual = self.sign.double()
        self.moved = torch.zeros_like(self.sign, dtype=torch.bool)

    def recompute_residuals(self, points: Points) -> None:
        """So that they hold no rounding from another precision. What overflowed starts again."""
        self.coefficient[~self.coefficient.isfinite().all(1)] = 0
        sums = tiles.weighted_sums(points, self.sample, self.counts, self.sample, self.coefficient)
        self.residual = self.sign - sums

    def standing(self) -> Standing:
        b, r = self.coefficient, self.residual
        rises, falls = b < self.upper, b > self.lower
        is_free = rises & falls
        by_machine = [
            torch.where(rises, r, -math.inf).amax(1),
            torch.where(falls, r, math.inf).amin(1),
            torch.where(is_free, r, 0.0).sum(1) / is_free.sum(1),
            b.sum(1),
            b.square().sum(1).sqrt(),
            (is_free | self.moved).sum(1).double(),
            r.sum(1),
        ]
        together = cuda.download(torch.stack(by_machine))  # each download waits for the device
        top, bottom, mean_free, total, norm, n_active, check = together
        if self.phantom:
            gap, bias = np.maximum(top, total) - np.minimum(bottom, total), total
        else:
            gap = top - bottom
            bias = np.where(np.isnan(mean_free), _between(top, bottom), mean_free)
        return Standing(np.where(np.isfinite(check), gap, np.nan), bias, norm, n_active)

    def write_to(self, solution: Solution) -> None:
        entries = self._entries[self._is_real]
        solution.coefficient[entries] = cuda.download(self.coefficient)[self._is_real]
        solution.residual[entries] = cuda.download(self.residual)[self._is_real]
        solution.bias[self._machines] = self.standing().bias
        solution.steps[self._machines] = self.steps


def _between(top: Floats, bottom: Floats) -> Floats:
    """A fold may leave a machine with one sign or none, and so with one of these or neither."""
    ends = np.array([top, bottom])
    is_there = np.isfinite(ends)
    return np.where(is_there, ends, 0).sum(axis=0) / is_there.sum(axis=0).clip(min=1)
