"""What every kernel must say about itself, and its values against a fixed set of points.

A basis holds the points in whatever form makes a tile cheapest. The other side of a tile, the
*probe*, is either some of its own points (`take`) or outside rows (`embed`).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks
from suresvm.runtime.lazy import cached_property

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


@dataclass(frozen=True)
class Kernel(ABC):
    """A kernel function with LIBSVM's three settings. A new kernel needs a `name` and `basis`."""

    name: ClassVar[str]
    settings: ClassVar[tuple[str, ...]] = ()
    """Which of the three it reads. LIBSVM's file holds those, and a search tunes its gamma."""
    measures_similarity: ClassVar[bool] = False
    """Whether its values fall from 1 towards 0 with distance, as the test of novelty needs."""
    takes_features: ClassVar[bool] = True
    """If not, a row holds its kernel values with the training rows."""

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.gamma < 0 or self.degree < 0:
            raise ValueError("A kernel's gamma and degree must not be negative.")

    @property
    def has_gamma(self) -> bool:
        return "gamma" in self.settings

    @abstractmethod
    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        """Values against the points `matrix[rows]`, which may be dense or sparse."""

    def own_scale(self, matrix: Matrix, rows: Integers) -> float | None:
        """What gamma="scale" is one over, if scikit-learn's rule does not suit this kernel."""
        return None

    def check_training_rows(self, matrix: Matrix) -> None:
        """Raise if it cannot train on them."""
        return

    def vectors_of(self, matrix: Matrix, rows: Integers) -> Matrix:
        """What a model keeps of these training rows."""
        return matrix[rows]

    def basis_of_vectors(self, vectors: Matrix, dtype: DTypeLike) -> Basis:
        return self.basis(vectors, np.arange(vectors.shape[0]), dtype)

    def accepts_vectors(self, vectors: Matrix, n_features: int) -> bool:
        """Whether `vectors_of` could have given them, for rows of so many features."""
        return bool(vectors.dtype.kind == "f" and vectors.shape[1:] == (n_features,))


class KernelOverflowError(ValueError):
    def __init__(self, *_: object) -> None:  # unpickling passes the message back
        super().__init__(
            "The kernel values are not finite. Scale the features (to [0, 1], say), "
            "or lower gamma or the degree."
        )
