import json
import time

import numpy as np
import pandas as pd
import pytest
from reference import blobs, gram, log_loss
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from suresvm import AutoSVC, RejectClassifier, TunedSVC, libsvm, load, save
from suresvm.ensemble import ard, ard_svm
from suresvm.ensemble.ard_svm import ArdLaplacian
from suresvm.ensemble.svms import Svm
from suresvm.plot import SearchDisplay
from suresvm.tables.scaling import scaled_by


def few_relevant(n, seed=0, n_features=30):
    """Only the first two features matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, n_features))
    return X, (np.abs(X[:, 0]) + 0.3 * random.normal(size=n) > X[:, 1] + 0.8).astype(int)


def by_name(auto):
    return {member["name"]: member for member in auto.members_}


@pytest.fixture(scope="module")
def on_few_relevant():
    return AutoSVC().fit(*few_relevant(600))


@pytest.mark.slow
def test_scikit_learns_checks_pass():
    check_estimator(AutoSVC(), on_skip=None)


def test_units_and_the_order_of_rows_do_not_matter():
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([X, np.ones(len(X))])
    T = X[1::2] * 1.05  # where the constant feature varies
    units, offsets = np.geomspace(1e-6, 1e6, X.shape[1]), np.geomspace(1e-5, 1e7, X.shape[1])
    expected = AutoSVC().fit(X[::2], y[::2]).predict_proba(T)
    changed = AutoSVC().fit((X * units + offsets)[::2][::-1], y[::2][::-1])
    np.testing.assert_allclose(changed.predict_proba(T * units + offsets), expected, atol=2e-3)


def test_probabilities_are_the_members_combined_in_log_space(on_few_relevant):
    T, total = few_relevant(20, seed=1)[0], 0
    for member in on_few_relevant.kernel_model_.members:
        (block,) = member.machines.blocks
        K = gram(
            scaled_by(T, member.preparation), block.vectors, block.kernel.name, block.kernel.gamma
        )
        margins = K @ block.coefficients.to_dense(1) + member.machines.bias
        total = total + member.weight * member.decoder.log_proba(margins)
    np.testing.assert_allclose(on_few_relevant.predict_proba(T), softmax(total, axis=1), atol=1e-5)


def test_widths_find_the_few_relevant_features(on_few_relevant):
    (X, y), (T, truth) = few_relevant(600), few_relevant(3000, seed=1)
    one_svm = log_loss(TunedSVC().fit(X, y).predict_proba(T), truth)
    assert log_loss(on_few_relevant.predict_proba(T), truth) < 0.7 * one_svm
    assert by_name(on_few_relevant)["widths"]["weight"] > 0.5
    importances = on_few_relevant.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:2].min() > 10 * importances[2:].max()


def test_the_likelihood_and_its_slopes_match_the_definition():
    X, y = blobs(40, 2, features=3)
    block, targets = ard._Block(X, y), y - y.mean()

    def slow(logs):
        covariance = gram(X * np.exp(logs[1:]), X * np.exp(logs[1:]), "laplacian")
        covariance += np.exp(logs[0]) * np.eye(len(y))
        size = targets @ np.linalg.solve(covariance, targets) / len(y)
        return -multivariate_normal(cov=size * covariance).logpdf(targets)

    first, second = np.log([0.3, 0.2, 0.5, 0.1]), np.log([0.1, 1, 0.05, 0.3])
    value, by_noise, by_weight = block.loss(np.exp(first[1:]), np.exp(first[0]))
    np.testing.assert_allclose([by_noise, *by_weight], approx_fprime(first, slow), atol=1e-3)
    other = block.loss(np.exp(second[1:]), np.exp(second[0]))[0]
    assert other - value == pytest.approx(slow(second) - slow(first), abs=1e-3)


@pytest.mark.parametrize("is_cross_fitted", [True, False])
def test_widths_leak_labels_unless_they_are_cross_fitted(monkeypatch, calls_of, is_cross_fitted):
    monkeypatch.setattr(ard, "_PRIOR_SCALE", 5)  # or the prior would hide a leak
    if not is_cross_fitted:
        monkeypatch.setattr(ard_svm, "make_splits", lambda data, *_: [(np.arange(len(data)),) * 2])
    calls, ratios = calls_of(ArdLaplacian, "fit"), []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(2200, 60))
        y = X[:, :30].sum(axis=1) + X[:, 30:].sum(axis=1) / 2 > 0
        claimed = by_name(AutoSVC().fit(X[:200], y[:200]))["widths"]["log_loss"]
        (member,) = calls[-1].result.members
        proba = np.exp(member.decoder.log_proba(member.margins(X[200:])))
        ratios.append(log_loss(proba, y[200:].astype(int)) / claimed)
    assert np.mean(ratios) < 1.05 if is_cross_fitted else np.mean(ratios) > 1.15, ratios


def test_it_claims_what_it_delivers():
    ratios = []
    for seed in range(4):
        (X, y), (T, truth) = few_relevant(400, seed, 10), few_relevant(3000, seed + 9, 10)
        auto = AutoSVC().fit(X, y)
        ratios.append(log_loss(auto.predict_proba(T), truth) / log_loss(auto.held_out_proba_, y))
    assert 0.85 < np.mean(ratios) < 1.1


def test_it_warns_that_it_knows_nothing():
    X = np.random.default_rng(0).normal(size=(300, 5))
    with pytest.warns(UserWarning, match="no better than the class shares"):
        assert not AutoSVC().fit(X, np.arange(300) % 2).beats_class_shares_


def test_a_few_wide_rows_of_noise_do_not_fool_it():
    y = np.arange(40) % 2
    fits = [AutoSVC().fit(np.random.default_rng(k).normal(size=(40, 1000)), y) for k in (1, 3, 6)]
    assert not any(auto.beats_class_shares_ for auto in fits)
    assert {own["cv"] for auto in fits for own in auto.members_} == {"folds"}


def test_a_raw_table_is_sent_to_the_preparer():
    table = pd.DataFrame({"size": np.arange(20), "town": ["Ulm", "Pau"] * 10})
    for raw in (table, table.assign(town=pd.date_range("2020-01-01", periods=20))):
        with pytest.raises(ValueError, match=r"'town' does not hold numbers.*TablePreparer"):
            AutoSVC().fit(raw, np.arange(20) % 2)


def test_a_rare_class_is_ranked_and_keeps_its_share():
    def rows(n, seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n, 6))
        chance = 1 / (1 + np.exp(3.3 - X[:, 0] - 0.7 * X[:, 1]))
        return X, (random.random(n) < chance).astype(int), chance

    (X, y, _), (T, truth, chance) = rows(1500, 0), rows(8000, 1)
    auto = AutoSVC().fit(X, y)
    found = auto.predict_proba(T)[:, 1]
    assert by_name(auto)["normal-gaussian"]["balanced"]
    assert roc_auc_score(truth, found) > roc_auc_score(truth, chance) - 0.03
    assert found.mean() == pytest.approx(y.mean(), rel=0.15)


def test_groups_are_held_out_together():
    random = np.random.default_rng(0)
    groups = np.arange(300) // 10
    X, y = random.normal(size=(30, 8))[groups] + 0.1 * random.normal(size=(300, 8)), groups % 2
    assert log_loss(AutoSVC().fit(X, y).held_out_proba_, y) < 0.1
    grouped = AutoSVC().fit(X, y, groups=groups)
    losses = [own["log_loss"] for own in grouped.members_]
    assert len(losses) > 1
    assert None not in losses
    assert min(*losses, log_loss(grouped.held_out_proba_, y)) > 0.5


def test_a_row_of_weight_0_is_predicted_and_changes_nothing():
    X, y = blobs(150)
    X[0] = 1e6
    auto = AutoSVC().fit(X, y, np.arange(150) >= 10)
    np.testing.assert_allclose(auto.held_out_proba_[:10], auto.predict_proba(X[:10]))
    without = AutoSVC().fit(X[10:], y[10:])
    np.testing.assert_allclose(auto.held_out_proba_[10:], without.held_out_proba_, atol=1e-9)


@pytest.mark.parametrize("has_measurements", [False, True])
def test_sparse_rows_stay_sparse(has_measurements):
    random = np.random.default_rng(0)
    y = np.arange(400) % 3
    X = np.where(random.random((400, 600)) < 0.005, 0.5, 0)
    X[np.arange(400), 3 * random.integers(0, 4, 400) + y] = 0.7
    if has_measurements:
        X[:, -1] = 1e4 * random.lognormal(y)
    auto = AutoSVC().fit(sparse.csr_array(X[:300]), y[:300])
    (block,) = auto.kernel_model_.machines.blocks
    assert sparse.issparse(block.vectors)
    assert auto.score(sparse.csr_array(X[300:]), y[300:]) > 0.9
    assert np.isnan(auto.feature_importances_[-1]) != has_measurements
    dense, same = auto.predict_proba(X[300:]), auto.predict_proba(sparse.csr_array(X[300:]))
    np.testing.assert_allclose(dense, same, atol=1e-5)


def test_members_that_time_does_not_allow_are_left_out(monkeypatch, tmp_path):
    """The clock jumps past the deadline as the third of the other members begins."""
    clock, fit, begun = time.monotonic, Svm.fit, []

    def counted_fit(candidate, *rest):
        begun.append(candidate.name)
        return fit(candidate, *rest)

    monkeypatch.setattr(Svm, "fit", counted_fit)
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 1e4 * (len(begun) > 2))
    X, y = blobs(200)
    auto = AutoSVC(max_time=1000).fit(X, y)
    late = [own["name"] for own in auto.members_ if own["status"] == "out of time"]
    assert late == [begun[2], "widths"]
    assert np.isnan(auto.feature_importances_).all()
    save(auto, tmp_path / "m.svm")
    assert load(tmp_path / "m.svm").score(X, y) > 0.9


def test_with_no_time_at_all_the_plain_member_still_answers():
    X, y = blobs(200)
    with pytest.warns(UserWarning, match="max_time ran out"):
        auto = AutoSVC(max_time=1e-9).fit(X, y)
    assert [own["name"] for own in auto.members_ if own["weight"]] == ["plain"]
    assert auto.score(X, y) > 0.9


def test_a_reject_rule_rests_on_the_pool_and_knows_novel_rows():
    (X, y), (T, _) = few_relevant(500, n_features=4), few_relevant(2000, 1, 4)
    gate = RejectClassifier(AutoSVC(), max_reject=0.2, novelty=0.02).fit(X * 1e3, y)
    decision = gate.decide(T * 1e3)
    np.testing.assert_allclose(
        decision.confidence, gate.estimator_.predict_proba(T * 1e3).max(axis=1)
    )
    assert decision.accepted.mean() == pytest.approx(0.8, abs=0.05)
    assert np.mean(decision.reason == "novel") < 0.05
    assert set(gate.decide(T * 1e3 + 2e4).reason) == {"novel"}


def test_its_score_is_the_ensembles_own(on_few_relevant):
    loss = log_loss(on_few_relevant.held_out_proba_, few_relevant(600)[1])
    assert -on_few_relevant.best_score_ == pytest.approx(loss)
    assert by_name(on_few_relevant)["plain"]["log_loss"] > 1.3 * loss


@pytest.mark.parametrize(("n", "n_features", "n_kept"), [(600, 30, 2), (300, 200, 1)])
def test_only_members_of_some_weight_are_stored_and_they_know_novel_rows(n, n_features, n_kept):
    """The plain member is poor on the first data, and is left out on the second."""
    T = few_relevant(1000, 1, n_features)[0]
    gate = RejectClassifier(AutoSVC(), novelty=0.02).fit(*few_relevant(n, 0, n_features))
    save(gate, "m.svm")
    loaded, members = load("m.svm"), gate.estimator_.members_
    assert loaded.estimator_.members_ == members
    assert loaded.estimator_.best_score_ == gate.estimator_.best_score_
    kept = [own for own in members if own["status"] == "kept"]
    assert [own["name"] for own in kept] == ["plain", "widths"][-n_kept:]
    weights = [member.weight for member in loaded.estimator_.kernel_model_.members]
    assert weights == [own["weight"] for own in kept]
    assert min(weights) > 0
    assert np.mean(loaded.decide(T).reason == "novel") < 0.05
    for far in (T + 20, T - 20, T * 50):
        with pytest.warns(UserWarning, match="drifted"):
            assert set(loaded.decide(far).reason) == {"novel"}


def test_what_needs_one_svm_refuses_it(on_few_relevant):
    with pytest.raises(TypeError, match="AutoSVC"):
        libsvm.write_model(on_few_relevant, "theirs", probability=False)
    with pytest.raises(TypeError, match="ensemble has no one search"):
        SearchDisplay.from_estimator(on_few_relevant)


def test_plain_train_gives_an_ensemble_that_the_other_commands_take(cli, iris):
    assert "\nimportance" in cli("train iris.csv -o m.svm").out
    assert isinstance(load("m.svm").estimator_[-1], AutoSVC)
    assert "\nmember widths" in cli("inspect m.svm").out
    cli("threshold m.svm iris.csv -o gate.svm --novelty 0.05")
    cli("evaluate gate.svm iris.csv --report report.html")


@pytest.mark.parametrize("option", ["--kernel rbf", "--scale robust", "--decoder auto", "--cv 3"])
def test_an_option_that_chooses_the_model_gives_one_svm(cli, iris, option):
    cli(f"train iris.csv -o m.svm {option}")
    assert type(load("m.svm").estimator_[-1]) is TunedSVC


def test_on_a_real_skewed_table_it_beats_one_svm_by_far(real_data, cli):
    files = [real_data / "tables" / f"spam-{part}.csv" for part in ("train", "test")]

    def loss(options):
        cli(f"train -o m.svm {options}", files[0])
        return json.loads(cli("evaluate m.svm --json", files[1]).out)["log_loss"]

    assert loss("") < 0.75 * loss("--kernel rbf")
