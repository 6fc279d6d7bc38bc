"""Callable kernels on rows that are not numbers, such as strings or graphs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.arrays import Array, is_sparse


def as_objects(X: Any) -> Array | None:
    """One object a row, unless X is a table of numbers."""
    try:
        if is_sparse(X) or np.asarray(X, np.float64).ndim == 2:
            return None
    except (ValueError, TypeError):
        pass
    rows = X.to_numpy() if hasattr(X, "to_numpy") else X
    return np.fromiter(rows, object)


@dataclass(frozen=True, eq=False)
class ObjectKernel:
    """The solver sees each training row as one feature, its position. New rows come as they are."""

    function: Callable[[Any, Any], Any]
    training: Array

    def __call__(self, first: Array, second: Array) -> Any:
        return self.function(self._objects(first), self._objects(second))

    def _objects(self, rows: Array) -> list[Any]:
        return list(rows if rows.dtype == object else self.training[rows[:, 0].astype(np.int64)])
