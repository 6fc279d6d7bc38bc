"""What a solver returns, in plain arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

import numpy as np

from suresvm.codes.matrix import memberships
from suresvm.kernels.coefficients import Coefficients
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.runtime.lazy import cached_property

# More margins than this are kept in float32, since they would be much of a fit's memory.
_MOST_MARGINS_IN_FLOAT64 = 2**22


class Outcome(Enum):
    CONVERGED = "converged"
    IMPRECISE = "needs float64"
    STALLED = "stalled"
    OUT_OF_STEPS = "out of steps"
    OUT_OF_TIME = "out of time"


_WORST_FIRST = (Outcome.OUT_OF_TIME, Outcome.OUT_OF_STEPS, Outcome.STALLED, Outcome.CONVERGED)


@dataclass(frozen=True, eq=False)
class Vectors:
    """The entries whose coefficient is not 0. Machine m has those in `cuts[m]:cuts[m + 1]`."""

    entries: Integers
    samples: Integers
    machines: Integers
    coefficients: Floats
    is_free: Mask
    """Not at its bound."""
    cuts: Integers

    def count_by_machine(self, counted: Mask) -> Floats:
        return np.bincount(self.machines, counted, len(self.cuts) - 1)


@dataclass(frozen=True, eq=False)
class Solution:
    """Machine m owns the *entries* `first[m]:first[m + 1]`, as `codes.matrix.memberships` lays
    them out: one for each sample of the classes that it trains on, even if its cost is 0."""

    code: Integers
    outcome: Outcome
    # By sample:
    costs: Floats
    # By machine:
    first: Integers
    bias: Floats
    steps: Integers
    # By entry:
    sample: Integers
    sign: Integers
    coefficient: Floats
    residual: Floats

    @property
    def n_machines(self) -> int:
        return len(self.bias)

    def machine_of(self, entries: Integers) -> Integers:
        return np.searchsorted(self.first, entries, side="right") - 1

    def margins_at(self, entries: Integers) -> Floats:
        return self.sign[entries] - self.residual[entries] + self.bias[self.machine_of(entries)]

    def mean_and_spread(self, entries: Integers) -> tuple[Floats, Floats]:
        """By machine: the mean and the standard deviation of the margins at these entries."""
        machines, margins = self.machine_of(entries), self.margins_at(entries)
        sizes = np.bincount(machines, minlength=self.n_machines).clip(min=1)
        mean = np.bincount(machines, margins, self.n_machines) / sizes
        squares = np.bincount(machines, (margins - mean[machines]) ** 2, self.n_machines)
        return mean, np.sqrt(squares / sizes)

    @cached_property
    def least_spread(self) -> float:
        """Of any machine's margins."""
        return float(self.mean_and_spread(np.arange(len(self.sample)))[1].min())

    @cached_property
    def vectors(self) -> Vectors:
        entries = np.flatnonzero(self.coefficient != 0)
        samples, coefficients = self.sample[entries], self.coefficient[entries]
        is_free = np.abs(coefficients) < self.costs[samples]
        cuts = np.searchsorted(entries, self.first)
        machines = np.arange(self.n_machines).repeat(np.diff(cuts))
        return Vectors(entries, samples, machines, coefficients, is_free, cuts)

    @cached_property
    def is_vector(self) -> Mask:
        """For each sample: whether it is a support vector of any machine."""
        return np.bincount(self.vectors.samples, minlength=len(self.costs)) > 0

    def coefficients_by_sample(self, class_starts: Integers) -> tuple[Integers, Coefficients]:
        """The samples that are support vectors, and their coefficients in all machines."""
        samples = np.flatnonzero(self.is_vector)
        if self.code.all():  # every sample feeds every machine, so one group will do
            starts, fed = np.array([0, len(samples)]), np.ones((1, self.n_machines), bool)
        else:
            starts, fed = np.searchsorted(samples, class_starts), self.code != 0
        vectors = self.vectors
        positions = (self.is_vector.cumsum() - 1)[vectors.samples]
        packed = Coefficients.from_entries(
            positions, vectors.machines, vectors.coefficients, starts, fed
        )
        return samples, packed

    def merged(self, representatives: Integers) -> Self:
        """With each sample's cost and coefficients moved to its representative, in its class."""
        offsets = representatives - np.arange(len(representatives))
        if not offsets.any():
            return self
        n_entries = len(self.sample)
        receiving_entries = np.arange(n_entries) + offsets[self.sample]
        return replace(
            self,
            costs=np.bincount(representatives, self.costs, len(representatives)),
            coefficient=np.bincount(receiving_entries, self.coefficient, n_entries),
        )


def empty_margins(n_samples: int, n_machines: int) -> Floats:
    """Samples x machines, with each machine's margins contiguous."""
    is_small = n_samples * n_machines <= _MOST_MARGINS_IN_FLOAT64
    return np.empty((n_samples, n_machines), np.float64 if is_small else np.float32, "F")


def worst_of(outcomes: Iterable[Outcome]) -> Outcome:
    """The whole solution's outcome, from those of its parts."""
    return min(outcomes, key=_WORST_FIRST.index)


def unsolved(
    code: Integers, costs: Floats, class_starts: Integers, start: Solution | None
) -> Solution:
    """For a solver of some machines at a time: arrays to fill, and coefficients to start from."""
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
