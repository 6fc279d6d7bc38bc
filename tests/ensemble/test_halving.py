import time

import numpy as np
import pytest
from ensemble.noisy import by_name, rare_events
from reference import blobs, log_loss

from suresvm import AutoClassifier, AutoSVC, review
from suresvm.ensemble import halving, logistic, svms
from suresvm.ensemble.ard_svm import ArdLaplacian
from suresvm.training.data import TrainingSet


@pytest.fixture
def sizes_fitted(calls_of):
    """By SVM, the samples of each of its fits after the plain one's first."""
    calls = calls_of(svms.Svm, "fit"), calls_of(ArdLaplacian, "fit")

    def by_learner():
        sizes = {}
        for call in (*calls[0], *calls[1]):
            sizes.setdefault(call.arguments[0].name, []).append(len(call.result.log_proba))
        return sizes

    return by_learner


@pytest.fixture
def only_svms(monkeypatch):
    monkeypatch.setattr(logistic, "_MOST_CLASSES", 0)


def test_on_noisy_rows_no_svm_goes_beyond_a_sample(sizes_fitted):
    auto = AutoSVC().fit(*rare_events(9000, 0)[:2])
    assert [name for name, own in by_name(auto).items() if own["weight"]] == ["logistic"]
    assert 3900 < max(map(max, sizes_fitted().values())) < 4100
    assert max(sizes_fitted()["widths"]) < 1100
    assert by_name(auto)["plain"]["status"].startswith("adds too little on ")


def test_on_clean_wide_rows_an_svm_has_all_of_them_and_no_trees_are_tried(sizes_fitted):
    X, y = blobs(7000, 10, features=20, spread=1.8)
    members = by_name(AutoClassifier().fit(X, y))
    kept = [name for name, own in members.items() if own["weight"]]
    assert all(sizes_fitted()[name][-1] == 7000 for name in kept)
    assert all(members[name]["status"].startswith("not tried") for name in ("trees", "logistic"))
    cheap = ("plain", "standard-exponential", "normal-exponential", "normal-laplacian")
    assert all(max(sizes_fitted()[name]) > 3900 for name in cheap)  # 1,000 rows cannot tell


def test_an_svm_goes_on_while_its_learning_curve_promises_to_catch_up():
    assert halving.catches_up([8, 4], growth_left=16)
    assert not halving.catches_up([8, 4], growth_left=4)
    assert not halving.catches_up([1.03, 1.01], growth_left=1000)
    assert not halving.catches_up([0.5], growth_left=4)


def test_an_svm_of_too_many_vectors_stays_on_a_sample(monkeypatch, only_svms):
    monkeypatch.setattr(svms, "_MOST_VECTORS", 800)
    (X, y), (T, truth) = blobs(4000, 2, spread=3), blobs(8000, 2, spread=3, seed=1)
    auto = AutoSVC().fit(X, y)
    assert {own["n_rows"] for own in auto.members_ if own["weight"]} == {1000}
    delivered = log_loss(auto.predict_proba(T), truth)
    assert delivered / log_loss(auto.held_out_proba_, y) == pytest.approx(1, abs=0.05)
    recorded, found = review.explain(auto, T[0]), review.explain(auto, T[0], X, y)
    assert recorded.supporting[0].rows
    assert recorded.supporting == found.supporting


@pytest.mark.parametrize("kind", ["groups", "near duplicates"])
def test_the_rows_beyond_a_sample_are_unseen_even_if_their_kin_are_in_it(
    monkeypatch, only_svms, kind
):
    monkeypatch.setattr(svms, "_MOST_VECTORS", 800)
    random, groups = np.random.default_rng(0), np.arange(3000) // 5
    X = random.normal(size=(600, 10))[groups]
    X += random.normal(size=X.shape) * (0.05 if kind == "groups" else 1e-5)
    auto = AutoSVC().fit(X, groups % 2, groups=groups if kind == "groups" else None)
    assert all(own["n_rows"] for own in auto.members_ if own["weight"])
    assert min(own["log_loss"] or 1 for own in auto.members_) > 0.68


def test_a_sample_keeps_its_size_though_it_takes_in_all_duplicates():
    X, y = blobs(2000)
    X = X.repeat(4, axis=0) + np.random.default_rng(0).normal(size=(8000, 4)) * 1e-6
    data = TrainingSet.unweighted(X, y.repeat(4), None)
    sample = data.sample(1000)
    assert 700 < len(sample) < 1300
    assert set(np.bincount(sample.rows // 4)) == {0, 4}
    assert (sample.rows[sample.representatives] // 4 == sample.rows // 4).all()


def test_with_no_time_on_large_data_the_plain_member_answers_from_a_sample():
    X, y = blobs(4000)
    with pytest.warns(UserWarning, match="max_time ran out"):
        model = AutoClassifier(max_time=1e-9).fit(X, y)
    assert [(name, own["n_rows"]) for name, own in by_name(model).items() if own["weight"]] == [
        ("plain", 999)
    ]
    assert model.score(X, y) == pytest.approx(1 - model.metrics_["error_rate"], abs=0.02)


def test_trees_whose_time_runs_out_are_kept_as_far_as_they_got(monkeypatch):
    """Each look at the clock, once the trees have begun, takes a tenth of a fold's time."""
    from lightgbm import Booster

    clock, update, rounds = time.monotonic, Booster.update, []
    monkeypatch.setattr(Booster, "update", lambda own: rounds.append(1) or update(own))
    X, y = blobs(600, 2, spread=2)
    unhurried = by_name(AutoClassifier(n_jobs=1).fit(X, y))["trees"]
    rounds.clear()
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 1e4 * len(rounds))
    hurried = by_name(AutoClassifier(n_jobs=1, max_time=1e5).fit(X, y))["trees"]
    assert 5 <= hurried["n_trees"] < unhurried["n_trees"] / 4
    assert unhurried["log_loss"] < hurried["log_loss"] < np.log(2)
