"""A 64-bit hash of each row, the same whether the matrix is dense or sparse.

Rows with equal fingerprints are taken to be equal. Among a million rows of one class, two
different ones collide with probability 3e-8.
"""

import numpy as np

from suresvm.numerics.jit import jit
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, is_sparse


def fingerprints(matrix: Matrix, workers: Workers) -> Integers:
    n_rows, n_columns = matrix.shape
    if is_sparse(matrix):
        terms = np.empty(matrix.nnz, np.uint64)
        _hash_values(_bits(matrix.data)[None], matrix.indices.astype(np.uint64), terms[None])
        sums = np.append(np.uint64(0), terms.cumsum())
        return np.diff(sums[matrix.indptr])
    columns = np.arange(n_columns, dtype=np.uint64)

    def hash_rows(part: slice) -> Integers:
        bits = _bits(matrix[part])
        _hash_values(bits, columns, bits)
        return np.asarray(bits.sum(axis=1))

    return np.concatenate(workers.map(hash_rows, blocks(n_rows, 2**16 // n_columns + 1)))


def _bits(values: Floats) -> Integers:
    return np.array(values, np.float64, order="C").view(np.uint64)


@jit
def _hash_values(bits: Integers, columns: Integers, out: Integers) -> None:
    """SplitMix64's finaliser, of each value with its column. Zeros, of either sign, hash to 0."""
    for i in range(bits.shape[0]):
        row, target = bits[i], out[i]
        for k in range(len(columns)):
            is_zero = row[k] << np.uint64(1) == 0
            x = row[k] + (columns[k] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            target[k] = np.uint64(0) if is_zero else x ^ (x >> np.uint64(31))
