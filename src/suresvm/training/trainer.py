"""The machines of one code under one kernel: solve them, and read off what they learned."""

import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.kernels.basis import Basis, make_basis
from suresvm.kernels.kernel import Kernel, KernelOverflowError
from suresvm.kernels.store import RowStore
from suresvm.model.machines import KernelBlock, Machines
from suresvm.runtime.memory import Budget, free_memory
from suresvm.runtime.threads import Workers
from suresvm.solver.duals import Duals, start_duals
from suresvm.solver.margins import margins, support
from suresvm.solver.rounds import Outcome, Stopping
from suresvm.solver.screening import solve_screened
from suresvm.training.data import TrainingSet

# Up to these sizes float64 costs too little to notice.
SMALL_TRAINING_SET = 1000
_SMALL_MODEL_VALUES = 2**16
# In float32 a probability moves with its batch by up to 0.4 of the estimated error where there are
# many features, and 0.7 where there are few. The promise is 1e-5.
_LARGEST_PREDICTION_ERROR = {True: 2e-5, False: 1e-5}
_BYTES_PER_MEMBERSHIP = 70


@dataclass(frozen=True)
class Settings:
    """What stays the same over the folds and the points of a search."""

    budget: Budget
    bias_in_kernel: bool = False
    stopping: Stopping = field(default_factory=Stopping)


class Trainer:
    """Owns a row store, which every solution that it is asked for shares."""

    def __init__(
        self,
        data: TrainingSet,
        kernel: Kernel,
        code: Integers,
        settings: Settings,
        workers: Workers,
        basis: Basis | None = None,
    ) -> None:
        self.data = data
        self.kernel = kernel
        self.code = code
        self.settings = settings
        self.workers = workers
        self.outcomes: set[Outcome] = set()
        self._by_class = bool((code == 0).any())
        segments = data.class_starts if self._by_class else np.array([0, len(data)])
        self.store = RowStore(self._first_basis(basis), segments, settings.budget, workers)

    def for_code(self, code: Integers) -> Self:
        """A trainer of other machines on the same store. Only a store by class serves zeros."""
        assert self._by_class or code.all()
        other = copy.copy(self)
        other.code = code
        return other

    def _first_basis(self, basis: Basis | None) -> Basis:
        dtype = np.float64 if len(self.data) <= SMALL_TRAINING_SET else np.float32
        basis = basis or make_basis(self.kernel, self.data.source, self.data.rows, dtype)
        if not basis.rounding < 1e-4 and dtype == np.float32:
            basis = basis.in_float64()
        if not np.isfinite(basis.diagonal).all():
            raise KernelOverflowError
        return basis

    def solve(self, C: float, omitted: Mask | None = None, start: Duals | None = None) -> Duals:
        """Train without the `omitted` samples. A `start` from a smaller C is improved in place."""
        costs = C * self.data.importance
        if omitted is not None:
            costs[omitted] = 0
        if start is None:
            phantom = self.settings.bias_in_kernel
            duals = start_duals(self.code, self.data.class_starts, costs, self._by_class, phantom)
        else:
            duals = start
            duals.steps[:] = 0
            duals.set_costs(costs)
        stopping = self.settings.stopping
        self.outcomes.add(solve_screened(duals, self.store, stopping, self.data.class_starts))
        return duals

    def machines(self, duals: Duals) -> Machines:
        vectors, coefficients = support(duals, self.store)
        rows = self.data.rows[vectors]
        points = rows if self.kernel.name == "precomputed" else self.data.source[rows]
        basis = self.store.basis
        single = (
            basis.dtype == np.float32
            and points.size > _SMALL_MODEL_VALUES
            and basis.rounding * duals.largest_norm() < _LARGEST_PREDICTION_ERROR[basis.costly]
        )
        block = KernelBlock(
            self.kernel, points, coefficients, vectors, "float32" if single else "float64"
        )
        return Machines(self.code, (block,), duals.bias.copy())

    def margins(self, duals: Duals, samples: Integers | None = None) -> Floats:
        """Every machine's margins on some samples (ascending; by default all)."""
        return margins(duals, self.store, samples)


def check_fits_in_memory(data: TrainingSet, code: Integers) -> None:
    """The solver's state and the held-out margins grow with the code, outside the budget."""
    memberships = int(np.diff(data.class_starts) @ np.count_nonzero(code, axis=1))
    needed = _BYTES_PER_MEMBERSHIP * memberships + 4 * len(data) * code.shape[1]
    if needed > 2**28 and needed > (free := free_memory()):
        raise ValueError(
            f"This code is too large to train: its {code.shape[1]:,} machines need "
            f"{needed / 2**30:.1f} GB for {len(data):,} rows, and {free / 2**30:.1f} GB are free. "
            "Use a shorter code: ova, dense or sparse."
        )
