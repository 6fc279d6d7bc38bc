"""The compiled Gaussian kernel against its definition."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import gram

from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.numerics.fused_gaussian import subtract_rows
from suresvm.parallel.threads import Workers
from suresvm.solver.cpu.fused import FusedBasis, fastest_basis

N = 150
PRECISIONS = [(np.float32, 5e-6), (np.float64, 1e-12)]


def basis_and_gram(n_features, dtype, shift=0):
    """Features run from dense to nearly all zero."""
    random = np.random.default_rng(n_features)
    X = random.random((N, n_features)) * (
        random.random((N, n_features)) < np.linspace(1, 0, n_features)
    )
    X[:, 0] += shift
    rows, gamma = random.permutation(N), 4 / n_features
    basis = fastest_basis(GaussianKernel(gamma), X, rows, dtype, Workers(1))
    assert isinstance(basis, FusedBasis)
    X[:, 0] -= shift
    return basis, gram(X[rows], X[rows], gamma=gamma)


@pytest.mark.parametrize(("dtype", "error"), PRECISIONS)
@pytest.mark.parametrize("n_features", [1, 14, 15, 31, 200])  # around the widths of vectors
@pytest.mark.parametrize("shape", [(1, 1), (6, 64), (7, 65), (49, 15), (N, N)])
def test_values_equal_the_definition_and_stay_within_their_corner(dtype, error, n_features, shape):
    basis, K = basis_and_gram(n_features, dtype, shift=100)
    rows, columns = (np.random.default_rng(size).permutation(N)[:size] for size in shape)
    room = np.full((N + 1, N + 1), -1, dtype)
    corner = room[: shape[0], : shape[1]]
    basis.values(basis.take(rows), columns, corner)
    np.testing.assert_allclose(corner, K[np.ix_(rows, columns)], atol=error, rtol=0)
    assert np.count_nonzero(room != -1) == corner.size


def test_a_value_does_not_depend_on_the_rows_beside_it():
    basis, _ = basis_and_gram(40, np.float32)
    together = basis.values(basis.take(np.arange(N)), slice(0, N))
    alone = [basis.values(basis.take(np.array([row])), slice(3, N))[0] for row in range(N)]
    np.testing.assert_array_equal(alone, together[:, 3:])


@pytest.mark.parametrize(("dtype", "error"), PRECISIONS)
@pytest.mark.parametrize("n_rows", [0, 5, 101])
def test_weighted_sums_of_rows_equal_the_products(dtype, error, n_rows):
    basis, K = basis_and_gram(20, dtype)
    random = np.random.default_rng(0)
    rows, columns = random.permutation(N)[:n_rows], random.permutation(N)[:70]
    feeds = np.array([random.permutation(9)[:7] for _ in range(3)])
    starts = np.array([0, n_rows // 2, n_rows // 2, n_rows])
    coefficients = Coefficients(random.normal(size=(n_rows, 7)), starts, feeds)
    weights, values = coefficients.to_dense(9), K[np.ix_(rows, columns)]

    margins = np.ones((9, 80))
    basis.add_products(rows, coefficients, columns, margins[:, 5:75])
    expected = 1 + np.pad(weights.T @ values, ((0, 0), (5, 5)))
    np.testing.assert_allclose(margins, expected, atol=10 * error, rtol=0)

    residuals = np.ones(70)
    subtract_rows(basis.points, rows, weights[:, 0].copy(), columns, residuals)
    np.testing.assert_allclose(residuals, 1 - weights[:, 0] @ values, atol=10 * error, rtol=0)


def test_points_too_far_apart_for_products_get_the_plain_basis():
    X = np.array([[0.0], [1], [1e9], [1e9 + 1]])
    basis = fastest_basis(GaussianKernel(1.0), X, np.arange(4), np.float64, Workers(1))
    values = basis.values(basis.take(np.arange(4)), slice(0, 4))
    np.testing.assert_allclose(values, np.exp(-((X - X.T) ** 2)), atol=1e-6)


@pytest.mark.parametrize(
    "variable", [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_DISABLE_JIT": "1"}], ids=str
)
def test_narrow_vectors_and_plain_numpy_give_the_same_values(variable, tmp_path):
    script = (
        "import numpy as np, test_fused; basis, K = test_fused.basis_and_gram(21, np.float32); "
        "print(abs(basis.values(np.arange(len(K)), slice(0, len(K))) - K).max())"
    )
    paths = {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    error = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | variable | paths
    )
    assert float(error) < 5e-6
