"""The state of many binary problems, in flat arrays that compiled loops can walk."""

from typing import NamedTuple

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.codes.matrix import memberships

RISE, FALL = 1, 2
"""The bits of `Duals.room`."""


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

    def margins_at(self, entries: Integers) -> Floats:
        return self.sign[entries] - self.residual[entries] + self.bias[self.machine_of(entries)]

    def any_at_bound(self) -> bool:
        return bool(((self.coefficient != 0) & (self.room != RISE | FALL)).any())

    def largest_norm(self) -> float:
        """Of any machine's coefficients. Errors in the kernel reach the margins times this."""
        with np.errstate(over="ignore"):
            return float(np.sqrt(np.add.reduceat(self.coefficient**2, self.first[:-1]).max()))

    def set_costs(self, costs: Floats) -> None:
        """Change the bounds. No coefficient may exceed its new cost; a cost of 0 omits a sample."""
        self.costs[:] = costs
        alpha, positive = np.abs(self.coefficient), self.sign > 0
        can_grow, can_shrink = alpha < costs[self.sample], alpha > 0
        rises = (positive & can_grow) | (~positive & can_shrink)
        falls = (positive & can_shrink) | (~positive & can_grow)
        self.room[:] = rises * np.int8(RISE) + falls * np.int8(FALL)

    def clear(self) -> None:
        self.coefficient[:], self.residual[:], self.steps[:] = 0, self.sign, 0
        self.set_costs(self.costs)

    def merged(self, leaders: Integers) -> "Duals":
        """The solution as if each sample were its leader, a sample of the same class.

        It is for reading: all but its costs, coefficients and room are shared.
        """
        steps_to_leader = leaders - np.arange(len(leaders))
        if not steps_to_leader.any():
            return self
        n_entries = len(self.sample)
        leading_entries = np.arange(n_entries) + steps_to_leader[self.sample]
        merged = self._replace(
            costs=np.empty_like(self.costs),
            coefficient=np.bincount(leading_entries, self.coefficient, n_entries),
            room=np.empty_like(self.room),
        )
        merged.set_costs(np.bincount(leaders, self.costs, len(leaders)))
        return merged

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


def start_duals(
    signs: Integers, class_starts: Integers, costs: Floats, by_class: bool, phantom: bool
) -> Duals:
    """All-zero solutions for the columns of `signs` (classes x machines).

    The store's segments are the classes if `by_class`; otherwise it has just one.
    """
    n_machines = signs.shape[1]
    first, sample, sign = memberships(signs, class_starts)
    n_entries = len(sample)
    machines, classes = np.nonzero(signs.T)
    first_class = np.searchsorted(machines, np.arange(n_machines + 1))
    duals = Duals(
        phantom=phantom,
        costs=np.empty(len(costs)),
        first=first,
        first_segment=first_class if by_class else np.arange(n_machines + 1),
        segments=np.ascontiguousarray(classes) if by_class else np.zeros(n_machines, np.int64),
        bias=np.zeros(n_machines),
        gap=np.full(n_machines, np.inf),
        steps=np.zeros(n_machines, np.int64),
        rounds=np.zeros(n_machines, np.int64),
        set_size=np.zeros(n_machines, np.int64),
        sample=sample.astype(np.int32),
        sign=sign,
        coefficient=np.zeros(n_entries),
        residual=sign.astype(np.float64),
        room=np.empty(n_entries, np.int8),
        history=np.zeros(n_entries, np.int8),
        working_set=np.empty(n_entries, np.int32),
        change=np.empty(n_entries),
    )
    duals.set_costs(costs)
    return duals
