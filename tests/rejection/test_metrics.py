import numpy as np
import pytest
from reference import blobs
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.model_selection import GridSearchCV

from suresvm import SVC, metrics

PROBA = [[0.9, 0.1], [0.2, 0.8], [0.8, 0.2], [0.6, 0.4]]
TRUTH = ["a", "b", "b", "a"]


def test_a_curve_worked_by_hand_with_a_tie_and_a_dip():
    curve = metrics.error_reject_curve(TRUTH, PROBA)
    np.testing.assert_allclose(curve.thresholds, [0.9, 0.8, 0.6])
    np.testing.assert_allclose(curve.reject_rate, [0.75, 0.25, 0])
    np.testing.assert_allclose(curve.error_rate, [0, 1 / 3, 1 / 4])
    assert [metrics.reject_rate_at_error(TRUTH, PROBA, e) for e in (0.1, 0.25)] == [0.75, 0]
    assert metrics.area_under_error_reject_curve(TRUTH, PROBA) == pytest.approx((2 / 3 + 1 / 4) / 4)
    assert metrics.reject_rate_at_error(["b"], [[0.9, 0.1]], labels=["a", "b"]) == 1


@pytest.mark.parametrize(
    "metric", [metrics.area_under_error_reject_curve, metrics.calibration_error]
)
def test_weights_are_repeats(metric):
    weights = [2, 0, 1, 3]
    repeated = metric(np.repeat(TRUTH, weights), np.repeat(PROBA, weights, axis=0))
    assert metric(TRUTH, PROBA, sample_weight=weights) == pytest.approx(repeated)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_reliability_matches_scikit_learn(strategy):
    random = np.random.default_rng(0)
    proba, y = random.dirichlet(np.ones(3), 500), random.integers(0, 3, 500)
    bins = metrics.reliability_bins(y, proba, strategy=strategy)
    expected = calibration_curve(proba.argmax(1) == y, proba.max(1), n_bins=10, strategy=strategy)
    np.testing.assert_allclose([bins.accuracy, bins.confidence], expected)


@pytest.mark.parametrize("errors", [0, 3, 40])
def test_intervals_match_scipy(errors):
    expected = stats.binomtest(errors, 40).proportion_ci(0.9)
    assert metrics.error_interval(errors, 40, 0.9) == pytest.approx(tuple(expected))


def test_a_scorer_steers_a_search():
    scorer = metrics.make_scorer(metrics.reject_rate_at_error, max_error=0.1)
    search = GridSearchCV(SVC(), {"gamma": [1e4, 0.2]}, scoring=scorer, cv=3).fit(*blobs(200))
    assert search.best_params_ == {"gamma": 0.2}


def test_columns_must_be_known():
    with pytest.raises(ValueError, match=r"labels=estimator\.classes_"):
        metrics.calibration_error([0, 0], [[0.5, 0.5]] * 2)
