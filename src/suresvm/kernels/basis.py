"""Kernel values against a fixed set of points, a tile at a time.

A basis holds the points in whatever form makes a tile cheapest. The other side of a tile, the
*probe*, is either some of its own points (`take`) or outside rows (`embed`).
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks
from suresvm.runtime.lazy import cached_property

if TYPE_CHECKING:
    from suresvm.kernels.base import Kernel

Probe: TypeAlias = Any
"""Each basis has a form of its own, which nothing else looks into."""
Columns: TypeAlias = slice | Integers

# The diagonal is read off squares of this side: small, since the rest of each is wasted.
_DIAGONAL_SQUARE = 64


class Basis(ABC):
    """The points `matrix[rows]` under one kernel, at one precision."""

    tile = (256, 512)
    """Probes by points: small enough to stay in the processor's cache between passes."""

    costly = True
    """Whether computing a value takes much longer than copying it."""

    def __init__(self, kernel: "Kernel", matrix: Matrix, rows: Integers, dtype: DTypeLike) -> None:
        self.kernel = kernel
        self.matrix = matrix
        self.rows = rows
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __len__(self) -> int:
        return len(self.rows)

    @abstractmethod
    def take(self, points: Integers) -> Probe: ...

    @abstractmethod
    def embed(self, outside: Matrix) -> Probe: ...

    @abstractmethod
    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        """The kernel between the probe (down) and some of the points (across)."""

    @cached_property
    def diagonal(self) -> Floats:
        pieces = []
        for part in blocks(len(self), _DIAGONAL_SQUARE):
            probe = self.take(np.arange(part.start, part.stop))
            pieces.append(self.values(probe, part).diagonal())
        return np.concatenate(pieces)

    @cached_property
    def rounding(self) -> float:
        """About the error of one value."""
        return float(np.finfo(self.dtype).eps * np.abs(self.diagonal).max(initial=0))

    def select(self, points: Columns, dtype: DTypeLike) -> "Basis":
        return self.kernel.basis(self.matrix, self.rows[points], dtype)

    def in_float64(self) -> "Basis":
        return self.select(slice(None), np.float64)

    def deliver(self, values: Floats, out: Floats | None) -> Floats:
        """For `values` to end with, where they were not computed in `out`."""
        with np.errstate(over="ignore"):
            if out is None:
                return values.astype(self.dtype, copy=False)
            out[...] = values
        return out
