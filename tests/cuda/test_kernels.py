import numpy as np
import pytest
from reference import gram

from suresvm import kernels
from suresvm.parallel import cuda

SETTINGS = [
    {"kernel": "rbf", "gamma": 0.05},
    {"kernel": "laplacian", "gamma": 0.05},
    {"kernel": "exponential", "gamma": 0.2},
    {"kernel": "linear", "gamma": 7.0, "coef0": 3.0},
    {"kernel": "poly", "gamma": 0.03, "degree": 3, "coef0": 0.1},
    {"kernel": "poly", "degree": 0},
    {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.1},
]


def points_of(back_end, X, precision, kernel, **settings):
    dtype = getattr(back_end.torch, precision)
    return back_end.points.Points.of(kernels.BY_NAME[kernel](**settings), cuda.upload(X), dtype)


def values(back_end, down, rows, across, columns):
    rows, columns = cuda.upload(rows), cuda.upload(columns)
    return cuda.download(back_end.tiles.values(down, rows, across, columns, back_end.torch.float64))


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda own: own["kernel"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_values_are_within_their_stated_rounding(back_end, settings, precision):
    """Over several tiles and steps of features, none of them full."""
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 37))
    X[1] = X[0] + 1e-4
    points = points_of(back_end, X, precision, **settings)
    rows, columns = random.integers(0, 150, (2, 131)), random.integers(0, 150, (2, 133))
    rows[:, :2] = columns[:, :2] = [0, 1]
    K = gram(X, X, **settings)
    errors = values(back_end, points, rows, points, columns) - K[rows[..., None], columns[:, None]]
    floor = 1e-13 * np.abs(K).max()
    assert np.abs(errors).max() <= 3 * points.rounding() + floor
    assert np.sqrt(np.mean(errors**2)) <= points.rounding() / 2 + floor
    assert points.rounding() < 1e-5 * np.abs(K).max()
    np.testing.assert_allclose(points.diagonal(), K.diagonal(), rtol=1e-6)


def test_the_rounding_of_a_long_sum_is_counted(back_end):
    X = (np.random.default_rng(0).random((30, 2000)) < 0.5).astype(float)
    points, all_rows = points_of(back_end, X, "float32", "laplacian", gamma=1e-3), [np.arange(30)]
    (found,) = values(back_end, points, np.array(all_rows), points, np.array(all_rows))
    assert np.abs(found - gram(X, X, "laplacian", 1e-3)).max() <= 3 * points.rounding()


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_sums_match_and_keep_to_their_counts(back_end, kernel):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    rows, columns = random.integers(0, 200, (3, 150)), random.integers(0, 200, (3, 180))
    weights = random.normal(size=(3, 180)) * (random.random((3, 180)) < [[0.9], [0.2], [0]])
    counts = np.array([150, 7, 140])
    arguments = map(cuda.upload, (rows, counts, columns, weights))
    found = back_end.tiles.weighted_sums(points_of(back_end, X, "float32", kernel), *arguments)
    K = gram(X, X, kernel)[rows[..., None], columns[:, None]]
    expected = np.einsum("mij,mj->mi", K, weights) * (np.arange(150) < counts[:, None])
    np.testing.assert_allclose(cuda.download(found), expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "exponential"])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_units_offsets_and_a_wild_new_row_cost_no_accuracy(back_end, kernel, unit):
    X = (np.random.default_rng(0).normal(size=(20, 4)) + 1e6) * unit
    T = np.vstack([X[:5] + 0.3 * unit, np.full(4, 1e200)])
    settings = {"kernel": kernel, "gamma": unit ** (-2 if kernel == "rbf" else -1)}
    points = points_of(back_end, X, "float32", **settings)
    probe = points.embed(cuda.upload(T))
    with cuda.turn():
        (found,) = values(back_end, probe, np.arange(6)[None], points, np.arange(20)[None])
    np.testing.assert_allclose(found, gram(T, X, **settings), atol=5e-6)
