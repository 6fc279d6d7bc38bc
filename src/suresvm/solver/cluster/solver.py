"""The solver's interface, served by calls to the workers."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import getitem, setitem
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis
from suresvm.model.machines import KernelBlock, Machines
from suresvm.parallel.dispatch import Call, Dispatcher, Parcel
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.lazy import cached_property
from suresvm.solver.cluster import tasks
from suresvm.solver.interface import Setup, Solver
from suresvm.solver.solution import Solution, empty_margins, unsolved, worst_of
from suresvm.solver.tolerances import LARGEST_ROUNDING, largest_norm, predicts_well

CALLS_A_THREAD = 2
"""So that unequal ones even out. With more, more kernel values would be computed twice."""

# The client lays out so many values of the samples at a time, and gets so many margins a piece.
_VALUES_A_PIECE = 2**22


def class_blocks(class_starts: Integers, n_threads: int) -> Integers:
    """The first class of each block, and the end. The blocks have about equally many samples."""
    n_blocks = 2
    while math.comb(n_blocks, 2) < CALLS_A_THREAD * n_threads:
        n_blocks += 1
    middles = (class_starts[:-1] + class_starts[1:]) / 2
    cuts = np.searchsorted(middles, np.linspace(0, class_starts[-1], n_blocks + 1)[1:-1])
    return np.unique([0, *cuts, len(middles)])


def machine_groups(
    code: Integers, class_starts: Integers, block_starts: Integers, n_threads: int
) -> list[Integers]:
    """Each group's machines, ascending. The largest groups come first.

    The machines between two blocks are a group, and those within a block join the group of it and
    the next. All that need more blocks are one group. A group with more than one thread's share of
    the work is then cut up.
    """
    needs = np.logical_or.reduceat(code != 0, block_starts[:-1])  # blocks x machines
    n_needed = needs.sum(axis=0)
    needs[:, n_needed == 1] |= np.roll(needs[:, n_needed == 1], 1, axis=0)
    needs[:, n_needed > 2] = True
    group_of_machine = np.unique(needs, axis=1, return_inverse=True)[1].ravel()

    work = np.diff(class_starts) @ (code != 0)
    groups = []
    for group in range(group_of_machine.max() + 1):
        machines = np.flatnonzero(group_of_machine == group)
        n_parts = math.ceil(n_threads * work[machines].sum() / work.sum())
        groups += np.array_split(machines, min(n_parts, len(machines)))
    return sorted(groups, key=lambda machines: -work[machines].sum())


@dataclass(frozen=True, eq=False)
class _Group:
    """Some machines and some samples, and what a worker needs to work on them."""

    machines: Integers
    has_sample: Mask
    problem: tasks.Subproblem
    parcels: list[Parcel]

    def owns(self, cuts: Integers) -> Mask:
        """Of items among which machine m has `cuts[m]:cuts[m + 1]`."""
        return np.isin(np.arange(len(cuts) - 1), self.machines).repeat(np.diff(cuts))

    def part_of(self, whole: Solution) -> Solution:
        entries = np.flatnonzero(self.owns(whole.first))
        entries = entries[self.has_sample[whole.sample[entries]]]
        return Solution(
            code=self.problem.code,
            outcome=whole.outcome,
            costs=whole.costs[self.has_sample],
            first=np.append(np.searchsorted(entries, whole.first[self.machines]), len(entries)),
            bias=whole.bias[self.machines],
            steps=whole.steps[self.machines],
            sample=(self.has_sample.cumsum(dtype=np.int32) - 1)[whole.sample[entries]],
            sign=whole.sign[entries],
            coefficient=whole.coefficient[entries],
            residual=whole.residual[entries],
        )


class ClusterSolver(Solver):
    def __init__(self, setup: Setup, workers: Workers) -> None:
        super().__init__(setup, workers)
        self._dispatcher = Dispatcher()
        self._block_classes = class_blocks(setup.class_starts, self._dispatcher.n_threads)
        self._block_starts = setup.class_starts[self._block_classes]
        self._parcels = [
            Parcel(partial(getitem, setup.matrix, setup.rows[start:stop]))
            for start, stop in pairwise(self._block_starts)
        ]

    def solve(self, code: Integers, costs: Floats, start: Solution | None = None) -> Solution:
        whole, outcomes = unsolved(code, costs, self.setup.class_starts, None), []

        def receive(group: _Group, part: Solution) -> None:
            entries, machines = group.owns(whole.first), group.machines
            whole.coefficient[entries], whole.residual[entries] = part.coefficient, part.residual
            whole.bias[machines], whole.steps[machines] = part.bias, part.steps
            outcomes.append(part.outcome)

        def call(group: _Group) -> Call:
            own_start = None if start is None else group.part_of(start)
            function = partial(tasks.solve, group.problem, costs[group.has_sample], own_start)
            return Call(function, group.parcels, partial(receive, group), len(group.machines))

        groups = self._groups(code, np.ones(len(costs), bool))
        self._dispatcher.run(map(call, groups), "Training the SVMs", code.shape[1])
        return replace(whole, outcome=worst_of(outcomes))

    def spans(self, solution: Solution) -> Floats:
        spans = np.empty(len(solution.vectors.entries))

        def call(group: _Group) -> Call:
            function = partial(tasks.spans, group.problem, group.part_of(solution))
            receive = partial(setitem, spans, group.owns(solution.vectors.cuts))
            return Call(function, group.parcels, receive, len(group.machines))

        calls = map(call, self._groups(solution.code, solution.is_vector))
        self._dispatcher.run(calls, "Estimating leave-one-out margins", solution.n_machines)
        return spans

    def _groups(self, code: Integers, wanted: Mask) -> Iterator[_Group]:
        """Each with those of the `wanted` samples that its machines train on, if there are any."""
        setup, n_threads = self.setup, self._dispatcher.n_threads
        deadline = time.time() + setup.settings.stopping.deadline - time.monotonic()
        for machines in machine_groups(code, setup.class_starts, self._block_classes, n_threads):
            has_sample = wanted & code[:, machines].any(axis=1).repeat(np.diff(setup.class_starts))
            samples = np.flatnonzero(has_sample)
            if len(samples) == 0:
                continue
            class_starts = np.searchsorted(samples, setup.class_starts)
            has_block = np.diff(class_starts[self._block_classes]) > 0
            problem = tasks.Subproblem(
                kernel=setup.kernel,
                code=code[np.ix_(np.diff(class_starts) > 0, machines)],
                rows=np.flatnonzero(has_sample[has_block.repeat(np.diff(self._block_starts))]),
                class_starts=np.unique(class_starts),
                settings=setup.settings,
                deadline=deadline,
            )
            parcels = [self._parcels[block] for block in np.flatnonzero(has_block)]
            yield _Group(machines, has_sample, problem, parcels)

    def margins(self, solution: Solution, samples: Integers | None = None) -> Floats:
        """A worker gets all support vectors, and returns their margins on a piece of a block."""
        if samples is None:
            samples = np.arange(len(solution.costs))
        out = empty_margins(len(samples), solution.n_machines)
        if solution.code.all():  # the residuals hold them all
            for machine, first in enumerate(solution.first[:-1]):
                out[:, machine] = solution.margins_at(first + samples)
            return out

        machines, n_jobs = Parcel(partial(self._machines, solution)), self.setup.settings.n_jobs
        n_calls = CALLS_A_THREAD * self._dispatcher.n_threads
        size = min(len(samples) // n_calls + 1, _VALUES_A_PIECE // solution.n_machines)
        cuts, calls = np.searchsorted(samples, self._block_starts), []
        for block, parcel in enumerate(self._parcels):
            for piece in blocks(cuts[block + 1], size, cuts[block]):
                rows = samples[piece] - self._block_starts[block]
                function = partial(tasks.margins, rows, out.dtype, n_jobs)
                receive = partial(setitem, out, piece)
                calls.append(Call(function, [machines, parcel], receive, len(rows)))
        self._dispatcher.run(calls, "Computing margins", len(samples))
        return out

    def _machines(self, solution: Solution) -> Machines:
        setup = self.setup
        samples, coefficients = solution.coefficients_by_sample(setup.class_starts)
        vectors = setup.kernel.vectors_of(setup.matrix, setup.rows[samples])
        block = KernelBlock(setup.kernel, vectors, coefficients, samples, self._precision(solution))
        return Machines(solution.code, (block,), solution.bias)

    def _precision(self, solution: Solution) -> Literal["float32", "float64"]:
        """That in which a solver of all samples would have ended."""
        rounding = self._coarsest.rounding
        error = rounding * largest_norm(solution.coefficient, solution.first)
        will_do = rounding < LARGEST_ROUNDING and error <= self.setup.settings.stopping.tol
        return "float32" if will_do else "float64"

    def predicts_well_in_float32(self, solution: Solution) -> bool:
        return self._precision(solution) == "float32" and predicts_well(self._coarsest, solution)

    @cached_property
    def _coarsest(self) -> Basis:
        """The piece of the samples that float32 rounds most."""
        bases = (basis for _, basis in self._pieces(np.float32))
        return max(bases, key=lambda basis: np.nan_to_num(basis.rounding, nan=np.inf))

    @property
    def diagonal(self) -> Floats:
        diagonal = np.empty(len(self.setup.rows))
        for piece, basis in self._pieces(np.float64):
            diagonal[piece] = basis.diagonal
        return diagonal

    def _pieces(self, dtype: DTypeLike) -> Iterator[tuple[slice, Basis]]:
        """Each has samples of all classes. One basis of them all would be a copy of the data."""
        setup = self.setup
        count = min(setup.matrix.size // _VALUES_A_PIECE + 1, len(setup.rows))
        for first in range(count):
            piece = slice(first, None, count)
            yield piece, setup.kernel.basis(setup.matrix, setup.rows[piece], dtype)
