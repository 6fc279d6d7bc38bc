import numpy as np
import pytest
from reference import blobs
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.data import load_task
from suresvm import SVC, RejectClassifier, TunedSVC, load, save
from suresvm.modelfile import read_model
from suresvm.parallel.threads import Workers


class Echo(ClassifierMixin, BaseEstimator):
    """Its input is its probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X)


def echo(X, y, **options):
    return RejectClassifier(FrozenEstimator(Echo().fit(X, [0, 1])), **options).fit(X, y)


def error_and_reject(gate, X, y):
    prediction, _, accepted, _ = gate.decide(X)
    return np.mean((prediction != y)[accepted]), 1 - accepted.mean()


@pytest.mark.filterwarnings("ignore:No threshold meets")
def test_scikit_learns_checks_pass():
    check_estimator(RejectClassifier(SVC(), max_error=0.1), on_skip=None)


def test_a_given_threshold_accepts_equality_and_always_gives_labels():
    proba = [[0.8, 0.2], [0.3, 0.7], [0.05, 0.95]]
    decision = echo(proba, [0, 1, 1], threshold=0.8).decide(proba)
    assert decision.prediction.tolist() == [0, 1, 1]
    assert decision.confidence.tolist() == [0.8, 0.7, 0.95]
    assert decision.reason.tolist() == ["", "low confidence", ""]
    assert echo(proba, [0, 1, 1], threshold={0: 0.9, 1: 0.6}).accept(proba).tolist() == [0, 1, 1]
    assert echo(proba, [0, 1, 1], reject_cost=0.25).threshold_ == 0.75


def test_probabilities_that_round_to_one_still_rank():
    proba = [[1, 1e-40], [1, 1e-30], [1, 1e-20]]
    assert echo(proba, [0, 0, 1], max_error=0).accept(proba).tolist() == [True, True, False]


def test_costs_and_priors_follow_bayes():
    proba = [[0.99, 0.01], [0.8, 0.2], [0.1, 0.9]]
    decision = echo(proba, [0, 0, 1], costs=[[0, 1], [10, 0]], reject_cost=0.5).decide(proba)
    assert decision.prediction.tolist() == [0, 1, 1]
    assert decision.reason.tolist() == ["", "high expected cost", ""]
    shifted = echo(proba, [0, 0, 1], priors=[1 / 3, 2 / 3]).predict_proba(proba)
    np.testing.assert_allclose(shifted[1], [0.5, 0.5])


def test_priors_start_from_those_that_calibration_used():
    X, y = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 10 == 0
    for svc in (SVC(), SVC(class_weight="balanced")):
        gate = RejectClassifier(svc, priors={False: 0.3, True: 0.7}).fit(X, y)
        assert gate.predict_proba(X)[:, 1].mean() == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(C=10, gamma=0.5),
        make_pipeline(StandardScaler(), SVC()),
        KNeighborsClassifier(15, weights="distance"),  # perfect on its training rows
    ],
)
def test_targets_are_met_on_new_rows(estimator):
    (X, y), (T, truth) = blobs(2000, spread=1.0), blobs(8000, spread=1.0, seed=1)
    error, rejected = error_and_reject(
        RejectClassifier(estimator, max_error=0.05).fit(X, y), T, truth
    )
    assert 0.025 < error < 0.075
    assert rejected > 0.05
    budget = RejectClassifier(estimator, max_reject=0.2, per_class=True).fit(X, y)
    assert error_and_reject(budget, T, truth)[1] == pytest.approx(0.2, abs=0.04)
    assert budget.threshold_.shape == (3,)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("estimator", [SVC(), LogisticRegression()])
def test_a_guarantee_is_stricter_than_the_estimate(estimator, per_class):
    (X, y), (T, truth) = blobs(5000, spread=1.0), blobs(8000, spread=1.0, seed=1)
    gate = RejectClassifier(estimator, max_error=0.05, guarantee=0.99, per_class=per_class).fit(
        X, y
    )
    assert gate.certificate_.n_samples == 1000
    assert 0.2 < gate.certificate_.accepted_share < gate.estimate_.accepted_share
    assert error_and_reject(gate, T, truth)[0] < 0.05


def test_a_guarantee_keeps_whole_groups_out_of_training():
    X, y = blobs(1000, spread=0.3)
    groups = np.arange(1000) // 50

    class Spy(SVC):
        def fit(self, X, y, sample_weight=None, groups=None):
            self.sizes = np.unique(groups, return_counts=True)[1]
            return super().fit(X, y, sample_weight, groups)

    gate = RejectClassifier(Spy(), max_error=0.1, guarantee=0.9).fit(X, y, groups=groups)
    assert gate.estimator_.sizes.tolist() == [50] * 16


def test_too_few_rows_certify_nothing_and_say_how_many_would():
    proba = np.tile([0.999, 0.001], (299, 1))
    assert echo(proba, [0] * 299, max_error=0.01, guarantee=0.95).accept(proba).all()
    with pytest.warns(UserWarning, match="cannot certify.*at least 299"):
        gate = echo(proba[:200], [0] * 200, max_error=0.01, guarantee=0.95)
    assert 299 <= gate.certificate_.rows_needed < 320
    assert set(gate.decide(proba).reason) == {"not certified"}


@pytest.mark.parametrize("frozen", [False, True])
def test_novelty_catches_what_confidence_does_not(frozen):
    (X, y), (T, _) = blobs(1500, 2, 8), blobs(4000, 2, 8, seed=1)
    estimator = make_pipeline(StandardScaler(), SVC())
    if frozen:
        estimator = FrozenEstimator(estimator.fit(*blobs(1500, 2, 8, seed=2)))
    strange = 8 * np.random.default_rng(0).normal(size=(200, 8))
    gate = RejectClassifier(estimator, novelty=0.05).fit(X, y)
    assert np.mean(gate.decide(T).reason == "novel") == pytest.approx(0.05, abs=0.025)
    assert set(gate.decide(strange).reason) == {"novel"}
    without = RejectClassifier(estimator, threshold=0.5, novelty=0).fit(X, y).decide(strange)
    assert {reason.split(":")[0] for reason in without.reason} == {"", "out of range"}
    assert (without.confidence > 0.5).all()


@pytest.mark.parametrize("frozen", [False, True])
def test_the_rule_survives_a_file(tmp_path, frozen):
    X, y = blobs(900)
    estimator = make_pipeline(StandardScaler(), SVC())
    estimator = FrozenEstimator(estimator.fit(*blobs(seed=1))) if frozen else estimator
    options = {"guarantee": 0.8, "per_class": True, "novelty": 0.05, "costs": 1 - np.eye(3)}
    gate = RejectClassifier(estimator, max_error=0.1, **options).fit(X, y)
    save(gate, tmp_path / "m.svm")
    loaded, model = load(tmp_path / "m.svm"), read_model(tmp_path / "m.svm").model
    assert (loaded.estimate_, loaded.certificate_) == (gate.estimate_, gate.certificate_)
    expected = gate.decide(2 * X)
    light = model.decide(2 * X).decision(model.classes)
    for decision in (loaded.decide(2 * X), clone(loaded).fit(X, y).decide(2 * X), light):
        np.testing.assert_array_equal(decision.reason, expected.reason)
        np.testing.assert_allclose(decision.confidence, expected.confidence)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.9, "max_error": 0.1}, "only one of"),
        ({"guarantee": 0.95, "max_reject": 0.1}, "needs one"),
        ({"max_error": 5}, "at most 1"),
        ({"threshold": 0.9, "per_class": True}, "per_class"),
        ({"max_reject": 0.01, "novelty": 0.1}, "counts towards"),
        ({"novelty": 0.001}, "at least 999 rows"),
        ({"novelty": 0.1, "estimator": LogisticRegression()}, "rbf"),
        ({"costs": np.ones((2, 2))}, "3 x 3"),
        ({"priors": [0.5, 0.5, 0.5]}, "sum to 1"),
        ({"priors": [0.2, 0.3, 0.5], "max_error": 0.1, "guarantee": 0.9}, "freeze"),
        ({"estimator": SVC(probability=False)}, "no probabilities"),
    ],
)
def test_contradictions_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        RejectClassifier(**{"estimator": SVC(), **options}).fit(*blobs())


@pytest.mark.parametrize(("guarantee", "most_rejected"), [(None, 0.07), (0.95, 0.12)])
def test_one_per_cent_on_letter(real_data, guarantee, most_rejected):
    task = load_task(real_data, "letter")
    gate = RejectClassifier(SVC(**task.arguments), max_error=0.01, guarantee=guarantee)
    error, rejected = error_and_reject(gate.fit(task.X, task.y), task.X_test, task.y_test)
    assert error <= 0.013
    assert rejected <= most_rejected


def test_duplicates_cannot_certify_each_other():
    X, y = (values.repeat(5, axis=0) for values in blobs(300, spread=3))
    with pytest.warns(UserWarning, match=r"^[4-7]\d calibration rows cannot certify"):
        RejectClassifier(SVC(C=100, gamma=5, cv="train"), max_error=0.1, guarantee=0.9).fit(X, y)


def test_a_rule_around_a_search_keeps_to_its_estimators_threads(calls_of):
    X, y = blobs()
    gate = RejectClassifier(TunedSVC(SVC(n_jobs=1), 1, [0.1, 1]), novelty=0.05).fit(X, y)
    pools = calls_of(Workers, "__init__")
    gate.decide(X)
    assert [call.arguments[1] for call in pools] == [1]
