"""A kernel that the user gives as a function: of numbers, or of objects such as strings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, KernelOverflowError, Probe
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix, is_sparse, to_dense

Function: TypeAlias = Callable[[Any, Any], Any]
"""From two sets of rows to the matrix of their values."""


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    name = "callable"

    function: Function = field(kw_only=True)

    @property
    def takes_objects(self) -> bool:
        return isinstance(self.function, OnObjects)

    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        return _Calls(self, matrix, rows, dtype)


@dataclass(frozen=True, eq=False)
class OnObjects:
    """The solver sees each training row as one feature, its position. New rows come as they are."""

    function: Function
    training: Array

    def __call__(self, first: Array, second: Array) -> Any:
        return self.function(self._objects(first), self._objects(second))

    def _objects(self, rows: Array) -> list[Any]:
        if rows.dtype == object:
            return list(rows)
        return list(self.training[rows[:, 0].astype(np.int64)])


def holds_objects(rows: Any) -> bool:
    """Whether the rows are anything but a table of numbers."""
    try:
        return not is_sparse(rows) and np.asarray(rows, np.float64).ndim != 2
    except (ValueError, TypeError):
        return True


def as_objects(rows: Any) -> Array:
    """One object a row."""
    return np.fromiter(rows.to_numpy() if hasattr(rows, "to_numpy") else rows, object)


class _Calls(Basis):
    kernel: FunctionKernel

    def take(self, points: Integers) -> Probe:
        return self.matrix[self.rows[points]]

    def embed(self, outside: Matrix) -> Probe:
        return outside

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        points = self.matrix[self.rows[columns]]
        values = np.array(to_dense(self.kernel.function(probe, points)), np.float64)
        expected = (probe.shape[0], points.shape[0])
        if values.shape != expected:
            raise ValueError(f"The kernel function returned shape {values.shape}, not {expected}.")
        if not np.isfinite(values).all():
            raise KernelOverflowError
        return self.deliver(values, out)
