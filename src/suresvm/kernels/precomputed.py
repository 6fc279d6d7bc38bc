"""A kernel whose values the user has computed: a row holds them, one for each training row."""

import numpy as np
from numpy.typing import DTypeLike

from suresvm.kernels.base import Basis, Columns, Kernel, Probe
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense


class PrecomputedKernel(Kernel):
    """A model keeps only its support vectors' row numbers in the training set."""

    name = "precomputed"
    takes_features = False

    def basis(self, matrix: Matrix, rows: Integers, dtype: DTypeLike) -> Basis:
        return _Lookup(self, matrix, rows, dtype)

    def check_training_rows(self, matrix: Matrix) -> None:
        if is_sparse(matrix):
            raise TypeError("A precomputed kernel must be dense, not sparse.")
        n_rows, n_columns = matrix.shape
        if n_rows != n_columns:
            raise ValueError(
                f"A precomputed kernel must be a square matrix; got {n_rows} x {n_columns}."
            )

    def vectors_of(self, matrix: Matrix, rows: Integers) -> Matrix:
        return rows

    def basis_of_vectors(self, vectors: Matrix, dtype: DTypeLike) -> Basis:
        return _Lookup(self, None, vectors, dtype)  # a model is only asked about outside rows

    def accepts_vectors(self, vectors: Matrix, n_features: int) -> bool:
        if is_sparse(vectors) or vectors.ndim != 1 or vectors.dtype.kind != "i":
            return False
        return bool(((vectors >= 0) & (vectors < n_features)).all())


class _Lookup(Basis):
    """`rows` names the points' columns. A probe is a matrix of values, and some of its rows."""

    costly = False

    def take(self, points: Integers) -> Probe:
        return self.matrix, self.rows[points]

    def embed(self, outside: Matrix) -> Probe:
        return to_dense(outside), np.arange(outside.shape[0])

    def values(self, probe: Probe, columns: Columns, out: Floats | None = None) -> Floats:
        matrix, rows = probe
        return self.deliver(matrix[np.ix_(rows, self.rows[columns])], out)
