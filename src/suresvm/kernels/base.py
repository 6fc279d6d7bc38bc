"""What every kernel must say about itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.basis import Basis
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Integers, Matrix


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

    def basis_by(self, workers: Workers, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        """The same, for a kernel whose points take long enough to lay out to want threads."""
        return self.basis(matrix, rows, dtype)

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
