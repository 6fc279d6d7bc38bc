import subprocess
import sys

import numpy as np
import pytest
from reference import blobs, gram, optimality_gap
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import svm

from suresvm import SVC, RejectClassifier, TunedSVC, kernels, libsvm, save
from suresvm.model_selection import leave_one_out_margins
from suresvm.numerics.primitives import DifferenceSums

pytestmark = pytest.mark.parametrize("kernel", ["laplacian", "exponential"])


@pytest.mark.parametrize("n_features", [1, 8, 13, 300])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_values_match_scipys_distances(kernel, n_features, form, dtype, error):
    random = np.random.default_rng(0)
    X = random.normal(size=(70, n_features)) * (
        random.random((70, n_features)) < 0.03 + 1 / n_features
    )
    X[1] = X[0]
    gamma = 1 / np.sqrt(n_features)
    basis = kernels.BY_NAME[kernel](gamma).basis(form(X), np.arange(40), dtype)
    expected = gram(X, X[:40], kernel, gamma)
    np.testing.assert_allclose(
        basis.values(basis.embed(form(X)), slice(0, 40)), expected, atol=error
    )
    some = np.array([3, 0, 17])
    found = basis.values(basis.take(some), some)
    np.testing.assert_allclose(found, expected[np.ix_(some, some)], atol=error)


def test_numpy_gives_the_compiled_loops_sums(kernel):
    down, across = np.random.default_rng(0).normal(size=(2, 90, 13))
    sums = DifferenceSums(kernels.BY_NAME[kernel].power)
    SVC().fit(*blobs())  # which loads Numba
    np.testing.assert_allclose(sums._in_numpy(down, across), sums(down, across), rtol=1e-13)


@pytest.mark.parametrize("n_rows", [150, 1200])
def test_it_solves_what_libsvm_solves(kernel, n_rows):
    (X, y), (T, _) = blobs(n_rows), blobs(30, seed=1)
    weights = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    X = X + 1e4  # an offset must cost no precision
    svc = SVC(kernel=kernel, C=3, gamma=0.2, tol=1e-5).fit(X, y, weights)
    K = gram(X, X, kernel, 0.2)
    assert optimality_gap(svc, K, y, 3 * weights) < 1e-4
    theirs = svm.SVC(kernel="precomputed", C=3, tol=1e-5, decision_function_shape="ovo")
    expected = theirs.fit(K, y, weights).decision_function(gram(T + 1e4, X, kernel, 0.2))
    np.testing.assert_allclose(svc.margins(T + 1e4), expected, atol=1e-3)


def test_the_span_is_near_exact_leave_one_out(kernel):
    X, y = blobs(80, 2, spread=2)
    svc = SVC(kernel=kernel, C=2)
    assert svc.fit(X, y).cv_ == "span"
    exact, span = (leave_one_out_margins(svc, X, y, method) for method in ("exact", "span"))
    assert np.abs(exact - span).mean() < 0.2 * np.abs(exact - svc.margins(X)).mean()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scale_is_one_over_the_mean_distance(kernel, form):
    X, y = blobs(300)
    mean = pdist(1e3 * X, "cityblock" if kernel == "laplacian" else "euclidean").mean()
    assert SVC(kernel=kernel).fit(form(1e3 * X), y).gamma_ == pytest.approx(1 / mean, rel=0.05)


def test_it_is_tuned_and_knows_novel_rows(kernel):
    X, y = blobs(200)
    gate = RejectClassifier(TunedSVC(SVC(kernel=kernel)), novelty=0.02).fit(X, y)
    assert len(set(gate.estimator_.cv_results_["param_gamma"])) > 3
    assert set(gate.decide(X + 30).reason) == {"novel"}
    assert gate.accept(blobs(200, seed=1)[0]).mean() > 0.9


def test_a_small_prediction_does_without_numba(kernel, tmp_path):
    X, y = blobs()
    svc = SVC(kernel=kernel).fit(X, y)
    save(svc, tmp_path / "m.svm")
    code = (
        "import sys, numpy; from suresvm.modelfile import read_model\n"
        "from suresvm.runtime.imports import avoiding_numba\n"
        "model = read_model(sys.argv[1]).model\n"
        "with avoiding_numba(): print(model.log_proba(numpy.ones((1, 4)))[0, 0])\n"
        "assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    found = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.svm"])
    assert float(found) == pytest.approx(svc.predict_log_proba(np.ones((1, 4)))[0, 0])


def test_libsvms_format_refuses_it(kernel, tmp_path):
    with pytest.raises(ValueError, match=f"cannot hold a.? {kernel} kernel"):
        libsvm.write_model(SVC(kernel=kernel).fit(*blobs()), tmp_path / "m", probability=False)
