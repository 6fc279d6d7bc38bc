"""Whole kinds of faults that SVM libraries have had."""

import multiprocessing
import pickle

import numpy as np
import pandas as pd
import polars
import pytest
import sklearn
from joblib import parallel_config
from reference import blobs, log_loss
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, TunedSVC


@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(cv=4, decoder="blend"), SVC(class_weight="balanced"), TunedSVC(C=[1, 9], cv=3)],
)
def test_weights_are_repeats_and_zero_is_absence(model):
    X, y = blobs(90, 4, spread=1.5)
    weights = np.random.default_rng(0).integers(0, 4, 90) * (y != 1)
    weighted = model.fit(X, y, weights).predict_proba(X)
    assert model.classes_.tolist() == [0, 2, 3]
    assert model.held_out_proba_.shape == (90, 3)
    shuffled = np.random.default_rng(1).permutation(np.arange(90).repeat(weights))
    np.testing.assert_allclose(
        model.fit(X[shuffled], y[shuffled]).predict_proba(X), weighted, atol=1e-9
    )


@pytest.mark.parametrize("model", [SVC(), SVC(cv=5), SVC(decoder="softmax"), TunedSVC()])
@pytest.mark.parametrize("classes", [2, 3])
def test_one_row_a_class(model, classes):
    X = np.eye(classes)
    assert model.fit(X, np.arange(classes)).predict(X).tolist() == list(range(classes))


def test_exclusive_or_keeps_its_labels():
    X, y = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), np.array([0, 0, 1, 1])
    assert SVC(C=10).fit(X, y).score(X, y) == 1
    many = np.repeat(range(4), [200, 90, 50, 30])
    assert log_loss(SVC().fit(X[many], y[many]).predict_proba(X), y) < 0.1


@pytest.mark.parametrize("cv", ["auto", 5])
@pytest.mark.parametrize("features", ["constant", "noise", "few values"])
def test_without_information_probabilities_fall_to_the_priors(features, cv):
    random, y = np.random.default_rng(0), np.repeat([0, 1, 2], [600, 300, 100])
    noise = random.normal(size=(1000, 3))
    X = {"constant": 0 * noise + 7, "noise": noise, "few values": noise > 0}[features]
    errors = SVC(cv=cv).fit(X, y).predict_proba(X) - [0.6, 0.3, 0.1]
    assert np.abs(errors).mean() < 0.03


@pytest.mark.parametrize("model", [SVC(), SVC(cv=5), TunedSVC()])
def test_discrete_rows_with_conflicting_labels_give_their_frequencies(model):
    random = np.random.default_rng(0)
    X = random.integers(0, 3, (3000, 3))
    truth = np.where(X.sum(axis=1) > 3, 0.85, 0.1)
    proba = model.fit(X, random.random(3000) < truth).predict_proba(X)[:, 1]
    assert np.abs(proba - truth).mean() < 0.05


@pytest.mark.parametrize("n", [200, 1200])
@pytest.mark.parametrize(("factor", "offset"), [(1e5, 0), (1, 1e8), (1e-9, 0)])
def test_units_and_offsets_do_not_matter(n, factor, offset):
    X, y = blobs(n)
    moved = X * factor + offset
    np.testing.assert_allclose(
        SVC().fit(moved, y).margins(moved), SVC().fit(X, y).margins(X), atol=5e-3
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_far_apart_clusters_and_far_rows(layout):
    X, y = blobs(1200)
    X[::2] += 1e3
    ours, peer = (
        SVC(gamma=0.5).fit(layout(X), y),
        svm.SVC(gamma=0.5, decision_function_shape="ovo").fit(X, y),
    )
    rows = np.vstack([X, X[:2] * 1e100])
    np.testing.assert_allclose(ours.margins(layout(rows)), peer.decision_function(rows), atol=5e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_huge_polynomials_end(gamma):
    X = [[1, 99999], [2, 99999]]
    svc = SVC(kernel="poly", degree=2, gamma=gamma).fit(X, [0, 1])
    assert svc.n_iter_[0] < 10**5
    assert np.isfinite(svc.predict_proba(X)).all()
    with pytest.raises(ValueError, match=r"not finite.*Scale"):
        SVC(kernel="poly", degree=80, gamma=1).fit(X, [0, 1])


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_with_duplicates(X):
    rows, width = X.shape
    indices = np.tile(np.arange(width)[::-1], 2 * rows)
    return sparse.csr_matrix(
        (np.tile(X[:, ::-1] / 2, 2).ravel(), indices, 2 * width * np.arange(rows + 1))
    )


@pytest.mark.parametrize(
    "convert",
    [
        *(np.float16, np.float32, np.int8, np.asfortranarray, np.ndarray.tolist),
        *(
            lambda X: X.astype(">f8"),
            lambda X: X.astype(object),
            lambda X: X.repeat(2, axis=1)[:, ::2],
        ),
        *(sparse.csc_matrix, sparse.coo_array, wide_indices, unsorted_with_duplicates),
        *(lambda X: pd.DataFrame(X, columns=list("abcd")), polars.DataFrame),
    ],
)
def test_any_array_gives_the_same_model_and_is_left_alone(convert):
    X, y = blobs()
    X = (4 * X).round()
    given = convert(X)
    if isinstance(given, np.ndarray):
        given.flags.writeable = False
    before = pickle.dumps(given)
    proba = SVC(tol=1e-7).fit(given, y).predict_proba(given)
    np.testing.assert_allclose(proba, SVC(tol=1e-7).fit(X, y).predict_proba(X), atol=1e-5)
    assert pickle.dumps(given) == before


def test_a_rows_answer_does_not_depend_on_its_batch(digits):
    X, y, T, _ = digits
    X, T = (np.tile(rows, 16) for rows in (X, T))
    svc = SVC(C=10).fit(X, y)
    assert svc.kernel_model_.machines.blocks[0].precision == "float32"
    together = svc.predict_proba(np.vstack([T, 1e6 * T[:1]]))[:-1]
    alone = np.vstack([svc.predict_proba(row[None]) for row in T])
    np.testing.assert_allclose(together, alone, atol=1e-5)


def shared_letters(first, second):
    return [[len(set(a) & set(b)) for b in second] for a in first]


def test_a_kernel_on_strings():
    words, y = ["ab", "abc", "bca", "xy", "xyz", "zx"], [0, 0, 0, 1, 1, 1]
    assert SVC(kernel=shared_letters).fit(words, y).predict(["cab", "yz"]).tolist() == [0, 1]


def test_inside_scikit_learns_wrappers():
    X, y = blobs(150, spread=0.7)
    for model in (
        CalibratedClassifierCV(SVC(), ensemble=False),
        AdaBoostClassifier(SVC(C=300), n_estimators=3),
    ):
        assert pickle.loads(pickle.dumps(model.fit(X, y))).score(X, y) > 0.85
    with sklearn.config_context(enable_metadata_routing=True):
        svc = (
            SVC()
            .set_fit_request(groups=True, sample_weight=True)
            .set_score_request(sample_weight=True)
        )
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), svc)
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        search = GridSearchCV(pipeline, {"svc__C": [1, 10]}, cv=GroupKFold(3), scoring=scorer)
        search.fit(X, y, groups=np.arange(150) // 10, sample_weight=1.0 * (y != 2))
    assert (search.best_estimator_[-1].cv_, search.classes_.tolist()) == ("folds", [0, 1])


def scores(n_jobs=None):
    return cross_val_score(SVC(n_jobs=2), *blobs(1700), cv=3, n_jobs=n_jobs, scoring="neg_log_loss")


@pytest.mark.parametrize("backend", ["threading", "loky", "fork"])
def test_nested_parallelism(backend):
    expected = scores()
    if backend == "fork":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            estimator, (X, y) = SVC(n_jobs=2), blobs(1700)
            options = {"cv": 3, "scoring": "neg_log_loss"}
            found = pool.apply_async(cross_val_score, (estimator, X, y), options).get(timeout=120)
    else:
        with parallel_config(backend):
            found = scores(n_jobs=2)
    np.testing.assert_array_equal(found, expected)
