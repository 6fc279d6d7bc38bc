"""What runs on a worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Kernel
from suresvm.model.machines import Machines
from suresvm.parallel.blocks import Job, spread
from suresvm.parallel.dispatch import megabytes_for_a_call
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse
from suresvm.solver import make_solver
from suresvm.solver.interface import Settings, Setup, Solver
from suresvm.solver.solution import Solution


@dataclass(frozen=True, eq=False)
class Subproblem:
    """Some of the machines, on some samples of their classes."""

    kernel: Kernel
    code: Integers
    rows: Integers
    """Of the blocks that come with it, laid end to end."""
    class_starts: Integers
    settings: Settings
    deadline: float
    """By the wall clock, which machines share."""

    @contextmanager
    def solver(self, blocks: tuple[Matrix, ...]) -> Iterator[Solver]:
        """With the memory, the clock and the threads of the machine that runs it."""
        settings = self.settings.until(time.monotonic() + self.deadline - time.time())
        megabytes = settings.cache_size or megabytes_for_a_call()
        settings = replace(settings, budget=Budget.of(megabytes))
        matrix, omits_classes = _end_to_end(blocks), not self.code.all()
        setup = Setup(self.kernel, matrix, self.rows, self.class_starts, omits_classes, settings)
        with Workers(settings.n_jobs) as workers:
            yield make_solver(setup, workers)


def solve(problem: Subproblem, costs: Floats, start: Solution | None, *blocks: Matrix) -> Solution:
    with problem.solver(blocks) as solver:
        return solver.solve(problem.code, costs, start)


def spans(problem: Subproblem, solution: Solution, *blocks: Matrix) -> Floats:
    with problem.solver(blocks) as solver:
        return solver.spans(solution)


def margins(
    rows: Integers, dtype: DTypeLike, n_jobs: int | None, machines: Machines, block: Matrix
) -> Floats:
    job: Job[Machines] = Job(Machines.margins, block[rows], n_jobs, machines.rows_per_block)
    return spread(machines, job).astype(dtype, order="F")


def _end_to_end(blocks: tuple[Matrix, ...]) -> Matrix:
    if is_sparse(blocks[0]):
        from scipy.sparse import vstack

        return vstack(blocks, format="csr")
    return np.concatenate(blocks)
