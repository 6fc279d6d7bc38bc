"""When a solver stops and what it then says, and when float32 will do."""

import math
import time
from dataclasses import dataclass

import numpy as np

from suresvm.kernels.base import Basis
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.solution import Outcome, Solution

SHARE_OF_GAP, SHARE_OF_TOL = 0.1, 0.8
"""Where SMO on a working set stops. While the gap is large the set will change anyway, so solving
it exactly would be wasted."""

# LIBSVM's limit on a machine's steps.
_STEPS_A_SAMPLE, _FEWEST_STEPS = 100, 10**7
# A machine has stalled after so many rounds, and so many more for each set that its samples fill.
_ROUNDS, _ROUNDS_A_SET = 2000, 5000

LARGEST_ROUNDING = 1e-4
"""Kernel values that err by more than this could not reach the usual tolerance."""

# In float32 a probability moves with its batch by up to 0.4 of the estimated error where there are
# many features, and 0.7 where there are few. The promise is 1e-5.
_LARGEST_ERROR_IF_COSTLY, _LARGEST_ERROR = 2e-5, 1e-5


@dataclass(frozen=True)
class Stopping:
    """The methods take and give arrays by machine. `sizes` are their numbers of samples."""

    tol: float = 1e-3
    max_iter: int | None = None
    """Steps a machine. The default is LIBSVM's: 100 a sample, and at least ten million."""
    deadline: float = math.inf
    """On the clock of `time.monotonic`."""

    def most_steps(self, sizes: Integers) -> Integers:
        if self.max_iter is None:
            return np.maximum(_STEPS_A_SAMPLE * sizes, _FEWEST_STEPS)
        return np.full(len(sizes), min(self.max_iter, np.iinfo(np.int64).max))

    def most_rounds(self, sizes: Integers, largest_set: Integers | int) -> Integers:
        return _ROUNDS + _ROUNDS_A_SET * sizes // largest_set

    def machines_done(self, gaps: Floats) -> float:
        """For the progress bar. A gap falls from 2 to `tol` about geometrically."""
        tol = self.tol
        left = np.log(gaps.clip(tol, 2 + tol) / tol) / math.log(2 / tol + 1)
        return float((1 - left).sum())

    def outcome(self, unsolved: Mask, steps: Integers, in_float32: bool) -> Outcome:
        """Once no machine can go on."""
        if not unsolved.any():
            return Outcome.CONVERGED
        if time.monotonic() > self.deadline:
            return Outcome.OUT_OF_TIME
        if self.max_iter is not None and steps.max() >= self.max_iter:
            return Outcome.OUT_OF_STEPS
        return Outcome.IMPRECISE if in_float32 else Outcome.STALLED


def largest_norm(coefficient: Floats, first: Integers) -> float:
    """Of any machine's coefficients. Errors in the kernel reach the margins times this."""
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.add.reduceat(coefficient**2, first[:-1]).max()))


def predicts_well(basis: Basis, solution: Solution) -> bool:
    """See `Solver.predicts_well_in_float32`."""
    if basis.dtype != np.float32:
        return False
    error = basis.rounding * largest_norm(solution.coefficient, solution.first)
    return error < (_LARGEST_ERROR_IF_COSTLY if basis.costly else _LARGEST_ERROR)
