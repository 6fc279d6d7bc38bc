"""For a solver that solves some of the machines at a time."""

from collections.abc import Iterable

import numpy as np

from suresvm.codes.matrix import memberships
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.solution import Outcome, Solution

_WORST_FIRST = (Outcome.OUT_OF_TIME, Outcome.OUT_OF_STEPS, Outcome.STALLED, Outcome.CONVERGED)


def worst_of(outcomes: Iterable[Outcome]) -> Outcome:
    """The whole solution's outcome, from those of its parts."""
    return min(outcomes, key=_WORST_FIRST.index)


def unsolved(
    code: Integers, costs: Floats, class_starts: Integers, start: Solution | None
) -> Solution:
    """Arrays for the parts to fill, with the coefficients to start from."""
    first, sample, sign = memberships(code, class_starts)
    return Solution(
        code=code,
        outcome=Outcome.STALLED,
        costs=costs.astype(np.float64),
        first=first,
        bias=np.empty(code.shape[1]),
        steps=np.empty(code.shape[1], np.int64),
        sample=sample.astype(np.int32),
        sign=sign,
        coefficient=np.zeros(len(sample)) if start is None else start.coefficient.copy(),
        residual=np.empty(len(sample)),
    )
