import numpy as np
import pytest
from ensemble.noisy import by_name, rare_events
from reference import blobs, gram, log_loss
from scipy.linalg import sqrtm
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from suresvm import AutoSVC, RejectClassifier, review
from suresvm.ensemble import logistic, nystrom
from suresvm.parallel.tasks import Allowance

NO_LIMIT = Allowance(0, np.inf, 1, lambda: None)


def laplacian(A, B, weights):
    return gram(A * weights, B * weights, "laplacian")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_ridge_logistic_regression_on_whitened_kernel_values(n_classes):
    """The classes weigh the same, so that the log priors, which are not fitted, cancel."""
    X, y = blobs(600, n_classes, spread=2)
    row_weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    row_weights *= 600 / n_classes / np.bincount(y, row_weights)[y]
    X, weights, penalty = X.astype(np.float32), np.array([0.1, 0.2, 0.05, 0.1]), 0.5
    found = nystrom.fit_coefficients(
        nystrom.Rows(X, y, row_weights), X[:50], weights, penalty, NO_LIMIT
    )

    kernel = laplacian(X, X[:50], weights)
    features = kernel @ np.linalg.inv(sqrtm(kernel[:50]))
    C = (2 if n_classes == 2 else 1) / penalty  # of two classes it fits only the difference
    peer = LogisticRegression(C=C, fit_intercept=False, tol=1e-8, max_iter=10_000)
    expected = peer.fit(features, y, row_weights).predict_proba(features)
    np.testing.assert_allclose(softmax(kernel @ found, axis=1), expected, atol=5e-3)


def test_the_evidences_slopes_match_its_definition():
    X, y = blobs(200, 3, spread=2)
    X, weights, penalty = X.astype(np.float32), np.array([0.1, 0.2, 0.05, 0.1]), 0.5
    rows = nystrom.Rows(X, y, np.ones(200))
    regression = nystrom.Regression(rows, X[:20], weights, keeps_kernel=True)
    for _ in range(3):
        regression.solve(penalty, 200, 100, NO_LIMIT)
    a, curvatures = regression.coefficients, (1 - (regression.proba**2).sum(axis=1)) / 2

    def log_evidence(logs):
        K = laplacian(X.astype(float), X[:20].astype(float), np.exp(logs))
        fit = log_softmax(K @ a + rows.log_priors, axis=1)[np.arange(200), y].sum()
        prior = penalty * K[:20]
        logs = [np.linalg.slogdet(own)[1] for own in (prior + K.T * curvatures @ K, prior)]
        return fit - np.vdot(a, prior @ a) / 2 - (logs[0] - logs[1])  # two columns, each by half

    expected = approx_fprime(np.log(weights), log_evidence)
    np.testing.assert_allclose(regression.evidence_slopes(), expected, atol=0.02)


def test_on_noisy_rows_it_nears_the_truth_and_claims_no_more(monkeypatch, calls_of):
    """With limits so low that each fold leaves out most rows of the large class."""
    monkeypatch.setattr(logistic, "_MOST_ROWS", 2000)
    monkeypatch.setattr(logistic, "_ROWS_FOR_SCALES", 1500)
    fits = calls_of(nystrom, "fit_coefficients")
    (X, y, chance), (T, truth, of_new) = rare_events(6000, 0), rare_events(20_000, 1)
    auto = AutoSVC().fit(X, y)
    assert [len(call.arguments[0].labels) for call in fits] == [2000] * 5
    assert by_name(auto)["logistic"]["weight"] > 0.5
    assert "trees" not in by_name(auto)

    def over_best(proba, chance, y):
        return log_loss(proba, y) / log_loss(np.column_stack([1 - chance, chance]), y)

    found = auto.predict_proba(T)
    assert over_best(found, of_new, truth) < 1.03
    assert over_best(found, of_new, truth) < 1.01 * over_best(auto.held_out_proba_, chance, y)
    assert found[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)
    assert auto.feature_importances_[:2].min() > 10 * auto.feature_importances_[2:].max()


def test_alone_it_knows_novel_rows_by_all_features_and_explains_by_rows_that_agree():
    (X, y, _), T = rare_events(7000, 0), rare_events(2000, 1)[0]
    gate = RejectClassifier(AutoSVC(), novelty=0.01).fit(X, y)
    assert [name for name, own in by_name(gate.estimator_).items() if own["weight"]] == ["logistic"]
    assert np.mean(gate.decide(T).reason == "novel") < 0.02
    strange = np.hstack([T[:, :2], 3 * np.sign(T[:, 2:])])  # only where the label is not told
    with pytest.warns(UserWarning, match="drifted"):
        assert not gate.decide(strange).accepted.any()
    for row in T[:5]:
        why = review.explain(gate, row)
        assert {y[own.rows[0]] for own in why.supporting} == {why.prediction}
        assert {y[own.rows[0]] for own in why.opposing} == {why.rival}


def test_length_scales_of_many_useless_features_do_not_flatter_it():
    X = np.random.default_rng(0).normal(size=(2600, 80))
    with pytest.warns(UserWarning, match="no better than the class shares"):
        auto = AutoSVC().fit(X, np.arange(2600) % 2)
    assert by_name(auto)["logistic"]["log_loss"] > 0.999 * np.log(2)
