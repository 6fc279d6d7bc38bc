import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import blobs, gram, optimality_gap, widened
from scipy import sparse
from scipy.optimize import minimize
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from suresvm import SVC, load, save
from suresvm.solver.cpu.store import RowStore

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
]


def libsvm_margins(X, y, T, sample_weight=None, **arguments):
    peer = svm.SVC(decision_function_shape="ovo", tol=1e-7, **arguments).fit(X, y, sample_weight)
    return peer.decision_function(T).reshape(len(T), -1)


@given(
    kernel=st.sampled_from(KERNELS),
    C=st.sampled_from([0.01, 1, 100]),
    classes=st.integers(2, 5),
    features=st.integers(1, 6),
    code=st.sampled_from(["ovo", "ova"]),
    bias=st.sampled_from(["free", "kernel"]),
    seed=st.integers(0, 1000),
)
def test_optimality_conditions_hold(kernel, C, classes, features, code, bias, seed):
    X, y = blobs(90, classes, features, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    svc = SVC(C=C, code=code, bias=bias, probability=False, **kernel).fit(X, y, weights)
    assert optimality_gap(svc, gram(X, X, **kernel), y, C * weights) < 1.001e-3


@pytest.mark.parametrize("C", [0.1, 10, 1e4])
@pytest.mark.parametrize("cache_size", [None, 0.5])
@pytest.mark.parametrize("code", ["ovo", "ova"])
@pytest.mark.parametrize("is_stored", [False, True])
def test_optimality_survives_float32_and_eviction(calls_of, C, cache_size, code, is_stored):
    evictions, resets = calls_of(RowStore, "_keep_only"), calls_of(RowStore, "reset")
    X, y = blobs(1050, 3, 3, spread=1.5)  # just enough rows for float32
    svc = SVC(C=C, gamma=0.5, code=code, cache_size=cache_size, probability=False)
    svc.fit(widened(X) if is_stored else X, y)
    assert optimality_gap(svc, gram(X, X, gamma=0.5), y, C) < 2e-3
    assert bool(evictions) == (is_stored and cache_size is not None)
    store = resets[-1].arguments[0]
    assert (store.addresses >= 0).any() == is_stored
    assert store.basis.dtype == (np.float64 if C == 1e4 else np.float32)


@pytest.mark.parametrize("n", [150, 1200])
def test_an_infinite_c_gives_libsvms_hard_margin(n, tmp_path):
    (X, y), (T, _) = blobs(n, 3, 10), blobs(50, 3, 10, seed=1)
    save(SVC(C=np.inf, gamma=0.3, tol=1e-4).fit(X, y), tmp_path / "hard.svm")
    svc = load(tmp_path / "hard.svm")
    assert np.isinf(svc.C)
    expected = libsvm_margins(X, y, T, C=np.inf, gamma=0.3)
    np.testing.assert_allclose(svc.margins(T), expected, atol=5e-3)


def test_an_infinite_c_on_overlapping_classes_ends_with_a_warning():
    X, y = np.arange(6.0)[:, None], np.arange(6) % 2
    with pytest.warns(ConvergenceWarning, match="lower C"):
        svc = SVC(C=np.inf, kernel="linear").fit(X, y)
    assert np.isfinite(svc.predict_proba(X)).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "classes"), [(150, 2), (150, 4), (1200, 3)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_margins_match_libsvm(kernel, n, classes, layout):
    (X, y), (T, _) = blobs(n, classes), blobs(50, classes, seed=1)
    weights = np.random.default_rng(0).uniform(0.2, 3, n)
    arguments = {"C": 2, "class_weight": {0: 3.0}, **kernel}
    ours = SVC(tol=1e-4, **arguments).fit(layout(X), y, weights).margins(layout(T))
    np.testing.assert_allclose(ours, libsvm_margins(X, y, T, weights, **arguments), atol=5e-3)


@pytest.mark.parametrize("n", [300, 1300])
def test_margins_match_libsvm_at_large_cost(n):
    (X, y), (T, _) = blobs(n), blobs(200, seed=1)
    ours = SVC(C=1000, gamma=0.3).fit(X, y).margins(T)
    np.testing.assert_allclose(ours, libsvm_margins(X, y, T, C=1000, gamma=0.3), atol=4e-2)


@pytest.mark.parametrize("n", [100, 1100])
def test_precomputed_and_callable_kernels_match_libsvm(n):
    (X, y), (T, _) = blobs(n), blobs(40, seed=1)
    expected = libsvm_margins(X, y, T, gamma=1.0)
    precomputed = SVC(kernel="precomputed").fit(gram(X, X), y).margins(gram(T, X))
    np.testing.assert_allclose(precomputed, expected, atol=3e-3)
    np.testing.assert_allclose(SVC(kernel=gram).fit(X, y).margins(T), expected, atol=3e-3)


def test_very_sparse_rows_match_libsvm_and_count_unseen_features():
    X = sparse.random(300, 5000, density=0.004, random_state=0, format="csr")
    y = np.arange(300) % 3
    svc = SVC(C=5, gamma=0.2).fit(X[:200], y[:200])
    expected = libsvm_margins(X[:200].toarray(), y[:200], X[200:].toarray(), C=5, gamma=0.2)
    np.testing.assert_allclose(svc.margins(X[200:]), expected, atol=2e-3)
    np.testing.assert_allclose(svc.margins(X[200:].toarray()), expected, atol=2e-3)


def test_one_against_all_matches_libsvm(digits):
    X, y, T, _ = digits
    ours = SVC(C=10, gamma=0.2, code="ova").fit(X, y).margins(T)
    expected = np.hstack([libsvm_margins(X, y == k, T, C=10, gamma=0.2) for k in range(10)])
    np.testing.assert_allclose(ours, expected, atol=3e-3)


def test_bias_in_the_kernel_solves_the_box_problem():
    X, y = blobs(60, 2)
    signs, G = 2.0 * y - 1, gram(X, X, gamma=0.3) + 1
    Q = G * np.outer(signs, signs)
    alpha = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(60),
        jac=True,
        bounds=[(0, 3)] * 60,
        options={"ftol": 1e-15, "gtol": 1e-10},
    ).x
    ours = SVC(C=3, gamma=0.3, bias="kernel", tol=1e-7).fit(X, y).margins(X)[:, 0]
    np.testing.assert_allclose(ours, G @ (alpha * signs), atol=1e-5)


@pytest.mark.parametrize("cv", ["auto", 3])
@pytest.mark.parametrize("cache_size", [None, 0.5])
def test_one_thread_equals_many(digits, cv, cache_size):
    X, y, T, _ = digits
    one, many = (SVC(n_jobs=k, cv=cv, cache_size=cache_size).fit(X, y) for k in (1, 5))
    np.testing.assert_array_equal(one.predict_proba(T), many.predict_proba(T))


@pytest.mark.parametrize("code", ["ovo", "ova"])
def test_a_small_cache_equals_a_large_one(digits, code):
    X, y, T, _ = digits
    small, large = (SVC(C=10, code=code, cache_size=mb, tol=1e-4).fit(X, y) for mb in (0.01, 500))
    np.testing.assert_allclose(small.margins(T), large.margins(T), atol=1e-3)
    np.testing.assert_allclose(small.predict_proba(T), large.predict_proba(T), atol=5e-3)


@pytest.mark.parametrize(
    ("limit", "message"), [({"max_iter": 3}, "max_iter.*Scale"), ({"max_time": 1e-6}, "max_time")]
)
def test_limits_end_the_fit_with_a_warning_and_a_usable_model(digits, limit, message):
    X, y, T, truth = digits
    y, truth = y // 2, truth // 2  # machines too large to be solved in their first round
    with pytest.warns(ConvergenceWarning, match=message):
        svc = SVC(**limit).fit(X, y)
    assert svc.fit_status_ == 1
    assert svc.n_iter_.max() <= limit.get("max_iter", np.inf)
    assert svc.score(T, truth) > 0.5


def test_a_stall_warns_and_points_to_scaling():
    X, y = blobs(60, 2, spread=3)
    with pytest.warns(ConvergenceWarning, match="stalled.*Scale the features"):
        SVC(kernel="linear", C=1e6, probability=False).fit(X * 1e9, y)
