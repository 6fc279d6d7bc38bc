"""All that training knows of a solver."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from suresvm.kernels.base import Kernel
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix
from suresvm.solver.solution import Solution
from suresvm.solver.tolerances import Stopping


@dataclass(frozen=True)
class Settings:
    """What stays the same over the folds and the points of a search."""

    budget: Budget
    bias_in_kernel: bool = False
    stopping: Stopping = field(default_factory=Stopping)
    device: str = "cpu"
    cache_size: float | None = None
    n_jobs: int | None = None
    """These two are for a Dask worker to apply to its own machine."""

    def until(self, deadline: float) -> Self:
        return replace(self, stopping=replace(self.stopping, deadline=deadline))


@dataclass(frozen=True, eq=False)
class Setup:
    """The samples `matrix[rows]`, sorted by class, under one kernel."""

    kernel: Kernel
    matrix: Matrix
    rows: Integers
    class_starts: Integers
    omits_classes: bool
    """Whether a code that it will be given may have zeros."""
    settings: Settings
    shared: dict[str, object] | None = None
    """Where a search's solvers, of the same samples at other gammas, leave things for the next."""


class Solver(ABC):
    """Whatever it keeps between calls, such as kernel values, serves any code, fold and C."""

    def __init__(self, setup: Setup, workers: Workers) -> None:
        self.setup = setup
        self.workers = workers

    @abstractmethod
    def solve(self, code: Integers, costs: Floats, start: Solution | None = None) -> Solution:
        """The machines of `code` (classes x machines), with a bound on each sample's alpha.

        A cost of 0 leaves a sample out. `start` is of the same code, at costs that are no larger.
        Kernel values that are not finite raise `KernelOverflowError`.
        """

    def solve_without(self, omitted: Mask, full: Solution) -> Solution:
        """The problem of `full` with some samples left out, which it may start from `full`."""
        return self.solve(full.code, np.where(omitted, 0, full.costs))

    @abstractmethod
    def margins(self, solution: Solution, samples: Integers | None = None) -> Floats:
        """Samples (ascending; by default all) x machines, in an array from `empty_margins`."""

    @abstractmethod
    def spans(self, solution: Solution) -> Floats:
        """Vapnik and Chapelle's S^2 for each of `solution.vectors`, or `SingularSpanError`."""

    @property
    @abstractmethod
    def diagonal(self) -> Floats:
        """K(x, x) of each sample."""

    def predicts_well_in_float32(self, solution: Solution) -> bool:
        """Whether a probability would then still move by under 1e-5 with its batch."""
        return False


class SingularSpanError(ValueError):
    def __init__(self, *_: object) -> None:  # unpickling passes the message back
        super().__init__(
            "cv='span' needs a positive definite kernel, and this one is not. "
            "Use cv='auto' or a number of folds."
        )
