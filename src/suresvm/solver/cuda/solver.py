"""The solver's interface, served from the samples on the device."""

from dataclasses import replace

import numpy as np
import torch

from suresvm.kernels.base import KernelOverflowError
from suresvm.kernels.cuda.margins import Expansion
from suresvm.kernels.cuda.points import Points
from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.cuda import rounds
from suresvm.solver.cuda.duals import BYTES_AN_ENTRY, Duals, batches
from suresvm.solver.cuda.span import Spans
from suresvm.solver.interface import Setup, SingularSpanError, Solver
from suresvm.solver.solution import Outcome, Solution, empty_margins, unsolved, worst_of
from suresvm.solver.tolerances import LARGEST_ROUNDING, predicts_well

_SAMPLE_OF_ROUNDING = 1000


class CudaSolver(Solver):
    def __init__(self, setup: Setup, workers: Workers) -> None:
        super().__init__(setup, workers)
        with cuda.turn():
            self._rows = _uploaded_samples(setup)
            self._points = Points.of(setup.kernel, self._rows, torch.float32)
            if not self._points.rounding() < LARGEST_ROUNDING:
                self._points = self._in_float64()
        if not np.isfinite(self.diagonal).all():
            raise KernelOverflowError

    @property
    def diagonal(self) -> Floats:
        with cuda.turn():
            return self._points.diagonal()

    def _in_float64(self) -> Points:
        return Points.of(self.setup.kernel, self._rows, torch.float64)

    def _scratch(self) -> int:
        return cuda.scratch_bytes(self.setup.settings.budget.rows)

    def solve(self, code: Integers, costs: Floats, start: Solution | None = None) -> Solution:
        solution = unsolved(code, costs, self.setup.class_starts, start)
        outcomes = set()
        with cuda.turn(), progress.task("Training the SVMs", solution.n_machines) as advance:
            half = self._scratch() // 2  # for the machines' state, and the other for the squares
            for machines in batches(np.diff(solution.first), lambda n: BYTES_AN_ENTRY * n, half):
                duals = Duals(solution, machines, self.setup.settings.bias_in_kernel)
                if start is not None:
                    duals.recompute_residuals(self._points)
                outcomes.add(self._solve_batch(duals, half, progress.by_totals(advance)))
                duals.write_to(solution)
        return replace(solution, outcome=worst_of(outcomes))

    def _solve_batch(self, duals: Duals, scratch: int, report: progress.Advance) -> Outcome:
        stopping = self.setup.settings.stopping
        outcome = rounds.solve(duals, self._points, stopping, scratch, report)
        if outcome is not Outcome.IMPRECISE:
            return outcome
        self._points = self._in_float64()
        duals.recompute_residuals(self._points)
        return rounds.solve(duals, self._points, stopping, scratch, report)

    def margins(self, solution: Solution, samples: Integers | None = None) -> Floats:
        if samples is None:
            samples = np.arange(len(solution.costs))
        out = empty_margins(len(samples), solution.n_machines)
        out[:] = solution.bias
        if solution.code.all():  # the residuals hold them all
            out += (solution.sign - solution.residual).reshape(solution.n_machines, -1).T[samples]
            return out
        vectors, coefficients = solution.coefficients_by_sample(self.setup.class_starts)
        with cuda.turn():
            expansion = Expansion(self._points, cuda.upload(vectors), coefficients)
            expansion.add_margins(self._points, cuda.upload(samples), out.T, self._scratch(), None)
        return out

    def spans(self, solution: Solution) -> Floats:
        phantom, title = self.setup.settings.bias_in_kernel, "Estimating leave-one-out margins"
        with cuda.turn(), progress.task(title, solution.n_machines) as advance:
            spans = Spans(solution.vectors, phantom, self._scratch())
            singular = spans.fill(self._points, np.arange(solution.n_machines), advance)
            if len(singular) and self._points.dtype == torch.float32:
                singular = spans.fill(self._in_float64(), singular, advance)
        if len(singular):
            raise SingularSpanError
        return spans.values

    def predicts_well_in_float32(self, solution: Solution) -> bool:
        """On the CPU. Its rounding follows from a sample, and from the farthest point."""
        if self._points.dtype != torch.float32:
            return False
        setup = self.setup
        with cuda.turn():
            farthest = setup.rows[self._points.squares.argmax()]
        rows = np.append(setup.rows[:: len(setup.rows) // _SAMPLE_OF_ROUNDING + 1], farthest)
        return predicts_well(setup.kernel.basis(setup.matrix, rows, np.float32), solution)


def _uploaded_samples(setup: Setup) -> Tensor:
    """A search's solvers share them."""
    shared = {} if setup.shared is None else setup.shared
    if "on the device" not in shared:
        if 2 * len(setup.rows) > len(setup.matrix):  # the device sorts them much sooner
            shared["on the device"] = cuda.upload(setup.matrix)[cuda.upload(setup.rows)]
        else:
            shared["on the device"] = cuda.upload(setup.matrix[setup.rows])
    return shared["on the device"]
