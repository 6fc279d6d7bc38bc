"""The solver's interface, served from one store of kernel rows."""

from functools import partial

import numpy as np

from suresvm.kernels.base import Basis, KernelOverflowError
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.cpu.duals import Duals, start_duals
from suresvm.solver.cpu.fused import fastest_basis
from suresvm.solver.cpu.products import margins
from suresvm.solver.cpu.rounds import apply_changes
from suresvm.solver.cpu.screening import solve_screened
from suresvm.solver.cpu.small_spans import small_spans
from suresvm.solver.cpu.span import squared_spans
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.interface import Setup, Solver
from suresvm.solver.solution import Solution
from suresvm.solver.tolerances import LARGEST_ROUNDING, Stopping, predicts_well

# Up to so many samples, float64 costs too little to notice.
_MOST_IN_FLOAT64 = 1000
# The span of a machine with more free vectors than this takes long enough to want Ctrl-C.
_LONG_SPAN = 1000
# With fewer it is mostly Python's work, and threads would only wait for each other.
_SHORT_SPAN = 100
# So few are solved from nothing as soon as from a solution.
_FEW_SAMPLES = 1000
_LEAST_SPREAD = 100  # times `tol`


class CpuSolver(Solver):
    def __init__(self, setup: Setup, workers: Workers) -> None:
        super().__init__(setup, workers)
        basis = _first_basis(setup, workers)
        if basis.dtype == np.float32 and not basis.rounding < LARGEST_ROUNDING:
            basis = basis.in_float64()
        if not np.isfinite(basis.diagonal).all():
            raise KernelOverflowError
        segments = setup.class_starts if setup.omits_classes else np.array([0, len(basis)])
        self._store = RowStore(basis, segments, setup.settings.budget, workers)

    @property
    def diagonal(self) -> Floats:
        return self._store.basis.diagonal

    def solve(self, code: Integers, costs: Floats, start: Solution | None = None) -> Solution:
        assert self.setup.omits_classes or code.all()
        return self._finish(start_duals(self.setup, code, costs, start), code)

    def solve_without(self, omitted: Mask, full: Solution) -> Solution:
        if len(omitted) <= _FEW_SAMPLES or _would_leave_traces(full, self.setup.settings.stopping):
            return super().solve_without(omitted, full)
        duals = start_duals(self.setup, full.code, full.costs, full)
        apply_changes(duals.leave_out(omitted), duals, self._store)
        return self._finish(duals, full.code)

    def _finish(self, duals: Duals, code: Integers) -> Solution:
        setup = self.setup
        outcome = solve_screened(duals, self._store, setup.settings.stopping, setup.class_starts)
        return duals.solution(code, outcome)

    def margins(self, solution: Solution, samples: Integers | None = None) -> Floats:
        return margins(solution, self._store, self.setup.class_starts, samples)

    def spans(self, solution: Solution) -> Floats:
        vectors, phantom = solution.vectors, self.setup.settings.bias_in_kernel
        samples, cuts = vectors.samples.astype(np.int64), vectors.cuts
        spans, left = small_spans(self._store, samples, vectors.is_free, cuts, phantom)

        def estimate(machine: int, workers: Workers) -> None:
            own = slice(cuts[machine], cuts[machine + 1])
            is_free = vectors.is_free[own]
            free, bounded = samples[own][is_free], samples[own][~is_free]
            of_free, of_bounded = squared_spans(self._store, free, bounded, phantom, workers)
            spans[own][is_free] = of_free
            spans[own][~is_free] = of_bounded
            advance(1)

        most_free = int(vectors.count_by_machine(vectors.is_free).max())
        at_once = self._store.budget.tasks_at_once(8 * most_free**2)
        with progress.task("Estimating leave-one-out margins", len(left)) as advance:
            if most_free > _LONG_SPAN and min(len(left), at_once) < 2 * self.workers.count:
                for machine in left:  # too few to go round, so the threads share each
                    estimate(machine, self.workers)
            else:
                alone = partial(estimate, workers=Workers(1))
                at_once = at_once if most_free > _SHORT_SPAN else 1
                self.workers.map(alone, left, at_once, long=most_free > _LONG_SPAN)
        return spans

    def predicts_well_in_float32(self, solution: Solution) -> bool:
        return predicts_well(self._store.basis, solution)


def _would_leave_traces(full: Solution, stopping: Stopping) -> bool:
    """Whether a fold that starts from `full` could still show which samples it has lost.

    It would if a limit cut it short, or if the margins vary by little more than `tol`.
    """
    has_limit = stopping.max_iter is not None or stopping.deadline < np.inf
    return has_limit or not full.least_spread > _LEAST_SPREAD * stopping.tol


def _first_basis(setup: Setup, workers: Workers) -> Basis:
    if len(setup.rows) <= _MOST_IN_FLOAT64:
        return setup.kernel.basis(setup.matrix, setup.rows, np.float64)
    return fastest_basis(setup.kernel, setup.matrix, setup.rows, np.float32, workers)
