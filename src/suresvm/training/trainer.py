"""The machines of one code under one kernel: solve them, and read off what they learned."""

import copy
from typing import Self

from suresvm.kernels.base import Kernel
from suresvm.model.machines import KernelBlock, Machines
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Integers, Mask
from suresvm.runtime.lazy import cached_property
from suresvm.solver import make_solver
from suresvm.solver.interface import Settings, Setup
from suresvm.solver.solution import Outcome, Solution
from suresvm.training.data import TrainingSet
from suresvm.training.folds import Fold

# A model of no more values than this predicts in float64, which costs it too little to notice.
_SMALL_MODEL = 2**16


class Trainer:
    """Owns a solver, whose kernel values all of its solutions share."""

    def __init__(
        self,
        data: TrainingSet,
        kernel: Kernel,
        code: Integers,
        settings: Settings,
        workers: Workers,
        shared: dict[str, object] | None = None,
    ) -> None:
        self.data = data
        self.kernel = kernel
        self.code = code
        self.settings = settings
        self.outcomes: set[Outcome] = set()
        omits_classes = not code.all()
        setup = Setup(
            kernel, data.matrix, data.rows, data.class_starts, omits_classes, settings, shared
        )
        self.solver = make_solver(setup, workers)

    def for_code(self, code: Integers) -> Self:
        """Other machines on the same solver. `code` may have zeros if this one's has."""
        other = copy.copy(self)
        other.code = code
        return other

    def solve(
        self, C: float, omitted: Mask | None = None, start: Solution | None = None
    ) -> Solution:
        """Train without the `omitted` samples, from nothing or from a smaller C's solution."""
        costs = self.data.costs(C)
        if omitted is not None:
            costs[omitted] = 0
        return self._noted(self.solver.solve(self.code, costs, start))

    def solve_without(self, omitted: Mask, full: Solution) -> Solution:
        return self._noted(self.solver.solve_without(omitted, full))

    def _noted(self, solution: Solution) -> Solution:
        self.outcomes.add(solution.outcome)
        return solution

    def machines(self, solution: Solution) -> Machines:
        samples, coefficients = solution.coefficients_by_sample(self.data.class_starts)
        vectors = self.kernel.vectors_of(self.data.matrix, self.data.rows[samples])
        in_float32 = vectors.size > _SMALL_MODEL and self.solver.predicts_well_in_float32(solution)
        block = KernelBlock(
            self.kernel, vectors, coefficients, samples, "float32" if in_float32 else "float64"
        )
        return Machines(self.code, (block,), solution.bias.copy())


class Solutions:
    """A trainer's solutions at one C, each found when it is first asked for."""

    def __init__(self, trainer: Trainer, C: float) -> None:
        self.trainer = trainer
        self.C = C

    @cached_property
    def full(self) -> Solution:
        """On all samples."""
        return self.trainer.solve(self.C)

    def of_fold(self, fold: Fold) -> Solution:
        omitted = fold.omitted(len(self.trainer.data))
        if not (self.full.is_vector & omitted).any():  # only support vectors leave a trace
            return self.full
        return self.trainer.solve_without(omitted, self.full)
