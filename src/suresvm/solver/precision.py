"""When float32 will do."""

import numpy as np

from suresvm.kernels.basis import Basis
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.solution import Solution

LARGEST_ROUNDING = 1e-4
"""Kernel values that err by more than this could not reach the usual tolerance."""

# In float32 a probability moves with its batch by up to 0.4 of the estimated error where there are
# many features, and 0.7 where there are few. The promise is 1e-5.
_LARGEST_ERROR_IF_COSTLY, _LARGEST_ERROR = 2e-5, 1e-5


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
