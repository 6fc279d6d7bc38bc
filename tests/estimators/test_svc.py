import warnings

import numpy as np
import pytest
from reference import blobs, log_loss
from sklearn import datasets, svm
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.data import load_task
from suresvm import SVC, TunedSVC


@pytest.mark.parametrize(
    "arguments", [{}, {"probability": False}, {"decoder": "softmax"}, {"kernel": "precomputed"}]
)
def test_scikit_learns_checks_pass(arguments):
    expected = {}
    if "kernel" in arguments:
        reason = "they repeat rows of the kernel matrix but not its columns"
        expected = {
            "check_sample_weight_equivalence_on_dense_data": reason,
            "check_decision_proba_consistency": "it passes features in place of a kernel matrix",
        }
    check_estimator(SVC(**arguments), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("classes", [2, 4])
def test_one_decision_rule(classes):
    X, y = blobs(200, classes, spread=2)
    svc = SVC().fit(X, y)
    log_proba = svc.predict_log_proba(X)
    np.testing.assert_array_equal(svc.predict(X), svc.predict_proba(X).argmax(axis=1))
    expected = log_proba if classes > 2 else log_proba[:, 1] - log_proba[:, 0]
    np.testing.assert_allclose(svc.decision_function(X), expected)
    svc.set_params(decision_function_shape="ovo")
    np.testing.assert_allclose(svc.decision_function(X), svc.margins(X).squeeze())


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("break_ties", [False, True])
def test_without_probabilities_it_is_scikit_learns(classes, break_ties):
    (X, y), (T, _) = blobs(200, classes, spread=2), blobs(500, classes, spread=2, seed=1)
    arguments = {"kernel": "linear", "tol": 1e-8, "break_ties": break_ties}
    ours, peer = SVC(probability=False, **arguments).fit(X, y), svm.SVC(**arguments).fit(X, y)
    assert not hasattr(ours, "predict_proba")
    np.testing.assert_array_equal(ours.predict(T), peer.predict(T))
    np.testing.assert_allclose(ours.decision_function(T), peer.decision_function(T), atol=1e-3)
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "coef_", "intercept_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(peer, name), atol=2e-3, err_msg=name
        )


def test_gamma_scale_is_scikit_learns():
    X, y = blobs()
    assert SVC().fit(X + 1e6, y).gamma_ == pytest.approx(1 / (X.shape[1] * X.var()))


def test_class_weights_reach_the_probabilities():
    X, y = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 10 == 0
    assert SVC().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    balanced = SVC(class_weight="balanced").fit(X, y)
    assert balanced.predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.05)


def awkward(name):
    digits = datasets.load_digits(return_X_y=True)
    X, y, arguments = digits[0][:900] / 16, digits[1][:900].copy(), {}
    if name == "unscaled wine":
        X, y = datasets.load_wine(return_X_y=True)
    elif name == "gamma 1000x":
        arguments = {"gamma": 1000 / (64 * X.var())}
    elif name.startswith("C="):
        arguments = {"C": float(name[2:])}
    elif name == "label noise":
        random = np.random.default_rng(0)
        y = np.where(random.random(len(y)) < 0.3, random.integers(0, 10, len(y)), y)
    elif "dimension" in name:
        X, y = blobs(2200, 3, int(name[0]))
        arguments = {"C": 100}
    X, T, y, truth = train_test_split(X, y, test_size=0.5, random_state=0, stratify=y)
    times = 5 if name == "five times" else 1
    return X.repeat(times, axis=0), y.repeat(times), T, truth, arguments


@pytest.mark.parametrize(
    "name",
    [
        *("unscaled wine", "gamma 1000x", "C=0.01", "C=1", "C=100", "C=1e4", "label noise"),
        *("five times", "1 dimension", "2 dimensions"),
    ],
)
def test_awkward_settings_converge_and_calibrate_as_well_as_libsvm(name):
    X, y, T, truth, arguments = awkward(name)
    ours = SVC(**arguments).fit(X, y)
    peer = svm.SVC(probability=True, random_state=0, **arguments).fit(X, y)
    assert ours.fit_status_ == 0
    assert log_loss(ours.predict_proba(T), truth) < 1.1 * log_loss(peer.predict_proba(T), truth)


@pytest.mark.parametrize("name", ["optdigits", "satimage", "segment", "shuttle"])
def test_log_loss_on_real_tables_is_no_worse_than_libsvms(real_data, name):
    task = load_task(real_data, name)
    ours, peer = (
        log_loss(svc.fit(task.X, task.y).predict_proba(task.X_test), task.y_test)
        for svc in (
            SVC(**task.arguments),
            svm.SVC(probability=True, random_state=0, **task.arguments),
        )
    )
    assert ours < 1.05 * peer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 0}, "C must be a finite number above 0"),
        ({"C": np.nan}, "C must"),
        ({"gamma": "big"}, "gamma"),
        ({"gamma": -1}, "gamma"),
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": lambda a, b: np.ones(3)}, "returned shape"),
        ({"degree": 1.5}, "degree"),
        ({"cv": 1}, "cv"),
        ({"cv": "loo"}, "cv must be"),
        ({"code": "ova", "decoder": "coupling"}, "decoders that fit this code are softmax"),
        ({"code": "all"}, "code must be"),
        ({"decoder": "best"}, "decoder must be"),
        ({"bias": None}, "bias"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"cache_size": -5}, "cache_size"),
        ({"class_weight": {7: 2}}, "not among the classes"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        SVC(**arguments).fit(*blobs(classes=4))


@pytest.mark.parametrize("layout", [np.asarray, list])
@pytest.mark.parametrize("classes", [15, 16, 25])
def test_mostly_distinct_labels_warn_just_as_in_scikit_learn(layout, classes):
    X, y, heard = np.arange(30.0)[:, None], layout(np.arange(30) % classes), []
    for svc in (SVC(probability=False), svm.SVC()):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            svc.fit(X, y)
        heard.append({str(w.message) for w in caught if w.category is UserWarning})
    assert heard[0] == heard[1]


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_bad_values_are_located(value, word):
    X, y = blobs()
    svc = SVC().fit(X, y)
    X[7, 2] = value
    for call in (svc.predict, lambda rows: SVC().fit(rows, y)):
        with pytest.raises(ValueError, match=f"{word} at row 7, column 2"):
            call(X)


def test_one_class_is_refused_and_leaves_no_half_fitted_model():
    X, y = blobs()
    svc = SVC().fit(X, y)
    with pytest.raises(ValueError, match="at least 2 classes"):
        svc.fit(X[:, :2], y * 0)
    with pytest.raises(ValueError, match="not fitted"):
        svc.predict(X[:, :2])


@pytest.mark.parametrize("changed", [{}, {"probability": "deprecated", "C": 3}])
def test_scikit_learns_own_parameters_give_its_labels(changed):
    X, y = blobs(200, 3, spread=1.5)
    parameters = svm.SVC(tol=1e-6).get_params() | changed
    theirs = svm.SVC(**parameters | {"probability": False}).fit(X, y)
    ours = SVC(**parameters)
    assert not hasattr(ours, "predict_proba")
    assert not hasattr(TunedSVC(ours), "predict_proba")
    np.testing.assert_array_equal(ours.fit(X, y).predict(X), theirs.predict(X))
