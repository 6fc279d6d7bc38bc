"""The guarantee on awkward data; `make benchmark ARGS=honesty` runs the simulations at length."""

import numpy as np
import pandas as pd
import pytest
from reference import blobs
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.awkward import CONTROLS, SCENARIOS, simulate
from suresvm import SVC, RejectClassifier, load
from suresvm.rejection.calibration_data import ScoredRows
from suresvm.rejection.guarantee import certify
from suresvm.training.calibration_split import drawn_by_priors, one_row_a_group


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.slow
def test_the_guarantee_keeps_its_level(name):
    outcome = simulate(SCENARIOS[name], runs=30, n_to_come=20_000)
    assert outcome.broken <= outcome.allowed
    # It is not safe merely by refusing, unless the target is out of reach.
    assert outcome.certified >= 10 or name == "large groups that fail"


@pytest.mark.parametrize("name", CONTROLS)
@pytest.mark.slow
def test_the_simulation_catches_a_fault(name):
    outcome = simulate(CONTROLS[name], runs=40, n_to_come=20_000)
    assert outcome.broken > outcome.allowed


def test_every_row_has_the_same_chance_and_no_group_counts_twice():
    groups, random = np.array([2, 0, 1, 2, 1, 2, 2]), np.random.default_rng(0)
    draws = [one_row_a_group(groups, 5, random) for _ in range(4000)]
    assert all(len(set(groups[rows])) == len(rows) for rows in draws)
    np.testing.assert_allclose(np.bincount(np.concatenate(draws)) / 4000, 1 / 5, atol=0.02)


def test_a_draw_by_priors_is_binomial_and_wastes_little():
    truth, random = np.repeat([0, 1], [900, 100]), np.random.default_rng(0)
    draws = [drawn_by_priors(truth, np.array([0.5, 0.5]), random) for _ in range(1000)]
    draws = [rows for rows in draws if len(rows)]
    (size,) = {len(set(rows)) for rows in draws}
    ones = [truth[rows].sum() for rows in draws]
    assert len(draws) > 990
    assert 150 < size < 200
    assert (np.mean(ones), np.var(ones)) == pytest.approx(stats.binom.stats(size, 0.5), rel=0.1)


def test_priors_for_a_class_without_rows_certify_nothing():
    X, y = blobs(600, spread=0.3)
    gate = RejectClassifier(
        FrozenEstimator(SVC().fit(*blobs(seed=1))),
        max_error=0.2,
        guarantee=0.8,
        priors=[0.4, 0.3, 0.3],
    )
    with pytest.warns(UserWarning, match="shares in priors.* only 0 of"):
        assert not gate.fit(X[y < 2], y[y < 2]).accept(X).any()


@pytest.mark.parametrize("frozen", [False, True])
def test_few_groups_cannot_certify_and_the_warning_says_why(frozen):
    X, y = blobs(2000, spread=0.3)
    estimator = FrozenEstimator(SVC().fit(*blobs(spread=0.3, seed=1))) if frozen else SVC()
    gate = RejectClassifier(estimator, max_error=0.05, guarantee=0.95)
    assert gate.fit(X, y).certificate_.certified
    with pytest.warns(UserWarning, match="cannot certify.*come in groups"):
        gate.fit(X, y, groups=np.arange(2000) // 50)
    assert gate.certificate_.n_samples == (40 if frozen else 8)


def test_copies_under_other_names_count_once(cli):
    X, y = blobs(500, spread=0.3)
    table = pd.DataFrame(np.vstack([X, X.round(4)]), columns=list("abcd"))
    table.assign(id=range(1000), y=np.array(list("pqr"))[np.tile(y, 2)]).to_csv(
        "d.csv", index=False
    )
    done = cli("train d.csv -o m.svm --C 1 --gamma 1 --max-error 0.05 --guarantee 0.9")
    assert load("m.svm").certificate_.n_samples == pytest.approx(100, abs=20)
    assert "may be copies" in done.err


def test_records_of_a_small_grid_count_each_time():
    X = np.random.default_rng(0).integers(0, 3, (3000, 3))
    gate = RejectClassifier(SVC(C=100), max_error=0.01, guarantee=0.95).fit(X, X.sum(axis=1) > 3)
    assert (gate.certificate_.certified, gate.certificate_.n_samples) == (True, 600)


def test_a_resampled_record_counts_once_and_is_not_trained_on(caplog):
    X, y = blobs(600, spread=0.3)
    drawn = np.random.default_rng(0).integers(0, 600, 6000)
    with caplog.at_level("INFO", "suresvm"):
        gate = RejectClassifier(SVC(), max_error=0.05, guarantee=0.9).fit(X[drawn], y[drawn])
    n_trained = len(gate.estimator_.kernel_model_.fingerprints.hashes)
    assert 0.15 * 600 < gate.certificate_.n_samples <= 600 - n_trained
    assert "may be copies" in caplog.text


@pytest.mark.parametrize("frozen", [False, True])
def test_copies_of_text_count_once_whatever_a_transformer_returns(frozen):
    texts, y = [f"{'ab'[k % 2] * (k // 2 + 1)}" for k in range(200)] * 2, np.arange(400) % 2
    counts = FunctionTransformer(lambda rows: [[len(text) / 99, text[0] == "a"] for text in rows])
    pipeline = make_pipeline(counts, SVC())
    estimator = FrozenEstimator(pipeline.fit(texts, y)) if frozen else pipeline
    gate = RejectClassifier(estimator, max_error=0.2, guarantee=0.9).fit(texts, y)
    assert gate.certificate_.n_samples == pytest.approx(170 if frozen else 40, abs=12)


def test_classes_of_one_row_stay_in_the_model_and_count_as_errors():
    X, y = blobs(600, spread=0.3)
    X[:60], y[:60] = X[:60] + 0.01, 3 + np.arange(60)  # new rows of such classes are all errors
    gate = RejectClassifier(SVC(code="ova"), max_error=0.04, guarantee=0.9)
    with pytest.warns(UserWarning, match="120 calibration rows cannot certify"):
        assert len(gate.fit(X, y).classes_) == 63


def test_too_few_rows_are_told_in_rows_to_give():
    X, y = blobs(200, spread=0.3)
    gate = RejectClassifier(SVC(), max_error=0.01, guarantee=0.95, calibration_size=0.25)
    with pytest.warns(UserWarning, match="are 50 of the 200 given") as caught:
        gate.fit(X, y)
    assert f"about {4 * gate.certificate_.rows_needed:,} in all" in str(caught[0].message)


def test_a_threshold_never_sits_on_a_recurring_score():
    random = np.random.default_rng(0)

    def rows(rounding):
        scores = np.append(random.uniform(5, 9, 700), np.full(300, 4 + rounding))
        wrong = np.append(np.zeros(700, bool), random.random(300) < 0.5)
        return ScoredRows(scores, np.zeros(1000, int), wrong, np.ones(1000), 1000)

    # The test sees the record just below its planned score; a later batch may see it just above.
    (threshold,), certificate = certify(rows(0), [rows(-1e-6)], np.zeros(1), 0.02, 0.9)
    assert certificate.certified
    assert threshold > 4.001
