import numpy as np
import pytest
from reference import blobs, coefficients, log_loss
from sklearn import svm
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict

from suresvm import SVC
from suresvm.solver.cpu.store import RowStore


@pytest.mark.parametrize("bias", ["free", "kernel"])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_span_is_leave_one_out_where_no_other_point_changes_status(bias, kernel):
    X, y = blobs(60, 2, spread=2.5)
    arguments = {"C": 1, "gamma": 0.3, "coef0": 1, "kernel": kernel, "bias": bias, "tol": 1e-9}

    def status(svc, labels):
        alpha = np.abs(coefficients(svc, labels)[:, 0])
        return (alpha > 0).astype(int) + (alpha >= 1)

    full = SVC(cv="span", **arguments).fit(X, y)
    checked = []
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        without = SVC(probability=False, **arguments).fit(X[rest], y[rest])
        truth = without.margins(X[[row]])[0, 0]
        is_capped = abs(truth - full.margins(X[[row]])[0, 0]) > 2
        if (status(without, y[rest]) == status(full, y)[rest]).all() and not is_capped:
            assert full.held_out_margins_[row, 0] == pytest.approx(truth, abs=1e-5)
            checked.append(status(full, y)[row])
    assert checked.count(1) > 0
    assert kernel == "poly" or checked.count(2) > 0


def test_span_in_float32_matches_float64(digits):
    X, y, _, _ = digits
    single, double = (SVC(C=10, tol=tol).fit(X, y).held_out_margins_ for tol in (1e-4, 1e-8))
    assert np.quantile(np.abs(single - double), 0.999) < 2e-3


def test_span_corrections_are_capped():
    X, y = blobs(200, 2, spread=3)
    svc = SVC(C=1e4, gamma=0.3, cv="span").fit(X, y)
    lowered = (svc.margins(X) - svc.held_out_margins_)[:, 0] * (2 * y - 1)
    assert lowered.max() == pytest.approx(2, abs=1e-6)
    assert lowered.min() > -1e-6


def test_a_near_identity_kernel_takes_folds_and_does_not_leak():
    X, y = blobs(150)
    svc = SVC(gamma=1e4, C=10).fit(X, y)
    assert svc.cv_ == "folds"
    assert log_loss(svc.held_out_proba_, y) > 0.95 * np.log(3)


def test_an_indefinite_kernel_takes_folds_or_says_why_not():
    X, y = blobs(80, 2)
    noise = np.random.default_rng(0).normal(size=(80, 80))
    K = np.eye(80) + 0.05 * (noise + noise.T)
    assert SVC(kernel="precomputed", C=0.5).fit(K, y).cv_ == "folds"
    assert SVC().fit(X, y).cv_ == "span"


@pytest.mark.parametrize("splitter", [KFold(4, shuffle=True, random_state=0), GroupKFold(3)])
def test_folds_match_libsvm_retrained(splitter):
    X, y = blobs(160, 4)
    groups = np.arange(160) // 8 if isinstance(splitter, GroupKFold) else None
    ours = SVC(gamma=0.3, cv=splitter, tol=1e-6).fit(X, y, groups=groups).held_out_margins_
    peer = svm.SVC(gamma=0.3, tol=1e-6, decision_function_shape="ovo")
    for train, test in splitter.split(X, y, groups):
        expected = peer.fit(X[train], y[train]).decision_function(X[test])
        np.testing.assert_allclose(ours[test], expected, atol=1e-4)


def test_training_margins_from_stored_rows_are_the_plain_ones(digits, calls_of):
    X, y, _, _ = digits
    wide = np.hstack([X, X])  # enough features for stored rows to be worth reusing
    reads = calls_of(RowStore, "stored")
    svc = SVC(cv="train").fit(wide, y // 4)
    assert sum(call.result.size for call in reads) > len(svc.support_) * len(y) / 2
    np.testing.assert_allclose(svc.held_out_margins_, svc.margins(wide), atol=1e-4)


@pytest.mark.parametrize("cv", ["auto", 4])
def test_groups_keep_near_duplicates_together(cv):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 5)).repeat(4, axis=0), random.integers(0, 2, 60).repeat(4)
    X += 0.05 * random.normal(size=X.shape)

    def error(groups):
        svc = SVC(C=100, gamma=0.5, cv=cv).fit(X, y, groups=groups)
        return np.mean(svc.held_out_proba_.argmax(axis=1) != y)

    assert error(None) < 0.2 < 0.35 < error(np.arange(240) // 4)  # the truth is 0.5


def test_held_out_probabilities_are_as_good_as_cross_validated_ones(digits):
    X, y, _, _ = digits
    folds = KFold(10, shuffle=True, random_state=0)
    honest = log_loss(cross_val_predict(SVC(C=10), X, y, cv=folds, method="predict_proba"), y)
    assert log_loss(SVC(C=10).fit(X, y).held_out_proba_, y) == pytest.approx(honest, rel=0.35)


def test_a_splitter_must_hold_out_each_row_once():
    with pytest.raises(ValueError, match="exactly once"):
        SVC(cv=ShuffleSplit(3, random_state=0)).fit(*blobs())
