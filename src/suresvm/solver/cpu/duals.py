"""The state of many binary problems, in flat arrays that compiled loops can walk."""

from typing import NamedTuple

import numpy as np

from suresvm.codes.matrix import memberships, nonzeros
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.interface import Setup
from suresvm.solver.solution import Outcome, Solution

RISE, FALL = 1, 2
"""The bits of `Duals.room`."""

_ROUNDING = 1e-12  # of a long sum


class Duals(NamedTuple):
    """Machine m owns the entries `first[m]:first[m + 1]`: one for each sample of its segments."""

    phantom: bool
    costs: Floats  # by sample
    # By machine:
    first: Integers
    first_segment: Integers  # machine m trains on segments[first_segment[m]:first_segment[m + 1]]
    segments: Integers
    bias: Floats
    gap: Floats
    steps: Integers
    rounds: Integers
    set_size: Integers
    # By entry:
    sample: Integers
    sign: Integers
    coefficient: Floats
    residual: Floats
    room: Integers
    history: Integers  # what the last round did with the entry; see `selection`
    # By entry too, but only a machine's first `set_size` are in use:
    working_set: Integers
    change: Floats

    @property
    def n_machines(self) -> int:
        return len(self.bias)

    def machine_of(self, entries: Integers) -> Integers:
        return np.searchsorted(self.first, entries, side="right") - 1

    def count_by_machine(self, entries: Mask) -> Floats:
        return np.add.reduceat(entries, self.first[:-1], dtype=np.float64)

    def solution(self, code: Integers, outcome: Outcome) -> Solution:
        return Solution(
            code=code,
            outcome=outcome,
            costs=self.costs,
            first=self.first,
            bias=self.bias,
            steps=self.steps,
            sample=self.sample,
            sign=self.sign,
            coefficient=self.coefficient,
            residual=self.residual,
        )

    def set_costs(self, costs: Floats) -> None:
        """Change the bounds. No coefficient may exceed its new cost; a cost of 0 omits a sample."""
        self.costs[:] = costs
        alpha, positive = np.abs(self.coefficient), self.sign > 0
        can_grow, can_shrink = alpha < costs[self.sample], alpha > 0
        rises = (positive & can_grow) | (~positive & can_shrink)
        falls = (positive & can_shrink) | (~positive & can_grow)
        self.room[:] = rises * np.int8(RISE) + falls * np.int8(FALL)

    def leave_out(self, omitted: Mask) -> Floats:
        """Make a solution a feasible start for the problem without some samples.

        Returns each coefficient's change, which the residuals have yet to follow.
        """
        sizes = np.diff(self.first)
        kept = np.where(omitted[self.sample], 0, self.coefficient)
        # Each machine's sum must stay, so the first vectors of the side in excess give up as much.
        excess = np.add.reduceat(kept - self.coefficient, self.first[:-1])
        heavy_sign = np.sign(excess).repeat(sizes)
        available = (heavy_sign * kept).clip(min=0)
        before = available.cumsum() - available
        owed = (np.abs(excess) + before[self.first[:-1]]).repeat(sizes) - before
        # A coefficient that rounding left a hair from a bound would be free, and set the bias.
        hair = _ROUNDING * available.sum()
        given_up = np.where(owed > available - hair, available, owed) * (owed > hair)
        kept -= heavy_sign * given_up
        changes = kept - self.coefficient
        self.coefficient[:] = kept
        self.set_costs(np.where(omitted, 0, self.costs))
        return changes

    def clear(self) -> None:
        self.coefficient[:] = 0
        self.residual[:] = self.sign
        self.steps[:] = 0
        self.set_costs(self.costs)

    def of_machine(self, m: int) -> "Duals":
        """A view of one machine: what changes there, changes here."""
        own, entries = slice(m, m + 1), slice(self.first[m], self.first[m + 1])
        by_machine = ("bias", "gap", "steps", "rounds", "set_size")
        by_entry = self._fields[self._fields.index("sample") :]
        views = {name: getattr(self, name)[own] for name in by_machine}
        views |= {name: getattr(self, name)[entries] for name in by_entry}
        segments = self.segments[self.first_segment[m] : self.first_segment[m + 1]]
        return self._replace(
            first=np.array([0, entries.stop - entries.start]),
            first_segment=np.array([0, len(segments)]),
            segments=segments,
            **views,
        )

    def select(self, kept: Mask) -> tuple[Integers, "Duals"]:
        """The entries of some of the samples, and the problems on those samples alone."""
        entries = np.flatnonzero(kept[self.sample])
        return entries, self._replace(
            costs=self.costs[kept],
            first=np.searchsorted(entries, self.first),
            sample=(kept.cumsum(dtype=np.int32) - 1)[self.sample[entries]],
            sign=self.sign[entries],
            coefficient=self.coefficient[entries],
            residual=self.residual[entries],
            room=self.room[entries],
            history=np.zeros(len(entries), np.int8),
            working_set=np.empty(len(entries), np.int32),
            change=np.empty(len(entries)),
        )

    def adopt(self, entries: Integers, selected: "Duals") -> None:
        """Take back what `select` gave. The arrays by machine were shared all along."""
        self.coefficient[entries] = selected.coefficient
        self.residual[entries] = selected.residual
        self.room[entries] = selected.room


def start_duals(setup: Setup, code: Integers, costs: Floats, start: Solution | None) -> Duals:
    """A copy of `start` under new costs, or else all-zero solutions."""
    n_machines = code.shape[1]
    if start is None:
        first, sample, sign = memberships(code, setup.class_starts)
        coefficient, residual = np.zeros(len(sample)), sign.astype(np.float64)
        bias = np.zeros(n_machines)
    else:
        first, sample, sign = start.first, start.sample, start.sign
        coefficient, residual = start.coefficient.copy(), start.residual.copy()
        bias = start.bias.copy()
    if setup.omits_classes:  # the store's segments are the classes
        machines, segments = nonzeros(code)
        first_segment = np.searchsorted(machines, np.arange(n_machines + 1))
    else:
        segments, first_segment = np.zeros(n_machines, np.int64), np.arange(n_machines + 1)

    n_entries = len(sample)
    duals = Duals(
        phantom=setup.settings.bias_in_kernel,
        costs=np.empty(len(costs)),
        first=first,
        first_segment=first_segment,
        segments=np.ascontiguousarray(segments),
        bias=bias,
        gap=np.full(n_machines, np.inf),
        steps=np.zeros(n_machines, np.int64),
        rounds=np.zeros(n_machines, np.int64),
        set_size=np.zeros(n_machines, np.int64),
        sample=sample.astype(np.int32, copy=False),
        sign=sign,
        coefficient=coefficient,
        residual=residual,
        room=np.empty(n_entries, np.int8),
        history=np.zeros(n_entries, np.int8),
        working_set=np.empty(n_entries, np.int32),
        change=np.empty(n_entries),
    )
    duals.set_costs(costs)
    return duals
