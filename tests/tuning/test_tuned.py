from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from reference import blobs, log_loss
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.utils.estimator_checks import check_estimator

from suresvm import SVC, RejectClassifier, TunedSVC, load, plot, save
from suresvm.estimators.tuned import Mixture
from suresvm.solver.cpu.solver import CpuSolver

GRID = {"C": [0.1, 3, 100], "gamma": [0.01, 0.2, 3]}


def test_scikit_learns_checks_pass():
    check_estimator(TunedSVC(C=[1, 10], gamma="scale"), on_skip=None)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_scores_match_a_grid_search_over_libsvm(scoring):
    X, y = blobs(200, 2, spread=3)
    y[:60] = 0
    cv = ShuffleSplit(1, test_size=0.4, random_state=0)
    ours = TunedSVC(SVC(probability=False, tol=1e-6), **GRID, cv=cv, scoring=scoring).fit(X, y)
    peer = GridSearchCV(svm.SVC(tol=1e-6), GRID, cv=cv, scoring=scoring).fit(X, y)
    assert ours.cv_results_["params"] == peer.cv_results_["params"]
    for key in ("mean_test_score", "split0_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], peer.cv_results_[key])
    assert ours.best_params_ == peer.best_params_


@pytest.mark.parametrize("cv", ["auto", 3])
def test_warm_starts_equal_cold_fits(digits, calls_of, cv):
    X, y, _, _ = digits
    y = y % 3
    solves = calls_of(CpuSolver, "solve")
    results = TunedSVC(SVC(tol=1e-4), [0.5, 5, 500, 5000], [0.05, 0.3], cv).fit(X, y).cv_results_
    warm = [call for call in solves if call.arguments[-1] is not None]
    assert len(warm) >= 2  # one for each gamma at least
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        cold = SVC(tol=1e-4, cv=cv, **params).fit(X, y)
        assert -score == pytest.approx(log_loss(cold.held_out_proba_, y), rel=0.01)
    assert (results["mean_fit_time"][results["param_C"] == 5000] == 0).all()  # no new solve


@pytest.mark.parametrize("scope", ["global", "local", "per-machine", "mixture"])
@pytest.mark.parametrize("cv", ["auto", "validation", "bound", 3])
def test_every_scope_predicts_saves_and_loads(tmp_path, scope, cv):
    (X, y), (T, truth) = blobs(150, 4), blobs(300, 4, seed=1)
    tuned = TunedSVC(**GRID, cv=cv, scope=scope).fit(X, y)
    assert tuned.score(T, truth) > 0.75
    assert np.shape(tuned.best_params_["gamma"]) == {"per-machine": (6,), "mixture": (2,)}.get(
        scope, ()
    )
    assert tuned.held_out_proba_.shape == (150, 4)
    save(tuned, tmp_path / "m.svm")
    loaded = load(tmp_path / "m.svm")
    for model in (loaded, loaded.best_estimator_):
        np.testing.assert_array_equal(model.predict_proba(T), tuned.predict_proba(T))
    np.testing.assert_equal(loaded.cv_results_, tuned.cv_results_)


def test_each_machine_has_its_own_width():
    X, y = blobs(150, 4)
    gammas = [0.1, 1, 1, 0.1, 3, 1]
    svc = SVC(gamma=gammas, tol=1e-8, cv=3).fit(X, y)
    for machine, gamma in enumerate(gammas):
        alone = SVC(gamma=gamma, tol=1e-8, cv=3).fit(X, y)
        np.testing.assert_allclose(
            svc.margins(X)[:, machine], alone.margins(X)[:, machine], atol=1e-6
        )
        held_out = (model.held_out_margins_[:, machine] for model in (svc, alone))
        np.testing.assert_allclose(*held_out, atol=1e-6)


def test_a_mixture_is_the_weighted_mean_and_no_worse_held_out():
    X, y = blobs(300, 4, 2, spread=0.5)
    y = np.where(
        X[:, 0] > np.median(X[:, 0]), np.sin(6 * X[:, 1]) > 0, y
    )  # a fine and a coarse half
    parts = [SVC(gamma=gamma).fit(X, y) for gamma in (1, 60)]
    mixture = Mixture(*parts).fit(X, y)
    assert 0 < mixture.weights_[0] < 1
    expected = sum(
        w * part.predict_proba(X) for w, part in zip(mixture.weights_, parts, strict=True)
    )
    np.testing.assert_allclose(mixture.predict_proba(X), expected)
    assert log_loss(mixture.held_out_proba_, y) < min(log_loss(p.held_out_proba_, y) for p in parts)


def test_the_range_widens_and_large_data_begin_with_a_subsample():
    X = np.random.default_rng(0).random((7000, 2))
    y = (np.sin(25 * X).prod(axis=1) > 0).astype(int)  # a fine chequerboard
    tuned = TunedSVC(C=100).fit(X[:5500], y[:5500])
    assert tuned.best_params_["gamma"] > 16 / (2 * X.var())
    assert len(set(tuned.cv_results_["n_samples"])) == 2
    assert tuned.cv_results_["n_samples"][tuned.best_index_] == 5500
    assert tuned.score(X[5500:], y[5500:]) > 0.93
    cells = plot.SearchDisplay.from_estimator(tuned, ax=Figure().subplots()).image_.get_array()
    assert cells.min() == -tuned.best_score_


def test_a_near_identity_kernel_is_not_chosen():
    X, y = blobs(150, spread=2.5)
    assert TunedSVC(C=10, gamma=[0.05, 1e4]).fit(X, y).best_params_["gamma"] == 0.05


def test_failed_points_are_recorded_and_skipped():
    X, y = blobs(60, spread=2)
    svc = SVC(kernel="poly", degree=3, coef0=1, max_iter=300)
    results = TunedSVC(svc, [0.1, 1e5], [0.1, 1e200]).fit(X, y).cv_results_
    assert results["status"].tolist() == ["converged", "overflowed", "out of steps", "overflowed"]
    assert results["rank_test_score"].tolist() == [1, 2, 2, 2]
    with pytest.raises(ValueError, match=r"Every point.*overflowed"):
        TunedSVC(svc, 1, 1e200).fit(X, y)


def test_a_spent_time_budget_still_gives_a_model():
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match="max_time"):
        assert TunedSVC(max_time=1e-9).fit(X, y).score(X, y) > 0.8


def test_groups_are_honoured():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 5)).repeat(4, axis=0), random.integers(0, 2, 60).repeat(4)
    X += 0.05 * random.normal(size=X.shape)
    for cv in ("auto", "validation", 3):
        tuned = TunedSVC(C=100, gamma=0.5, cv=cv, scoring="accuracy")
        assert (
            tuned.fit(X, y, groups=np.arange(240) // 4).best_score_
            < 0.75
            < tuned.fit(X, y).best_score_
        )


def test_inside_a_reject_rule():
    X, y = blobs(200)
    gate = RejectClassifier(TunedSVC(**GRID, scope="mixture"), max_reject=0.1, novelty=0.02).fit(
        X, y
    )
    assert gate.decide(X + 50).reason[0] == "novel"


@pytest.mark.parametrize(
    "options",
    [
        {"cv": "bound", "scoring": "log_loss"},
        {"scope": "local", "scoring": "area_under_error_reject_curve"},
        {"estimator": SVC(probability=False), "scope": "mixture"},
        *({"scope": "all"}, {"cv": "train"}, {"C": []}, {"gamma": [0]}, {"scoring": "f1"}),
    ],
)
def test_meaningless_settings_are_refused(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        TunedSVC(**options).fit(*blobs())


def test_train_tunes_what_was_not_given(cli, iris):
    cli("train iris.csv -o m.svm --C 5")
    out, chosen = cli("inspect m.svm").out, load("m.svm").estimator_[-1].best_params_
    assert chosen["C"] == 5
    assert f"{chosen['gamma']:.4g}" in out
    assert "gamma: the best of" in out
    assert "C and gamma" not in out
    cli("train iris.csv -o m.svm --kernel rbf --max-error 0.02")
    assert "C and gamma: the best of" in cli("inspect m.svm").out
    cli("evaluate m.svm iris.csv --report page.html")
    assert "The search for C and gamma" in Path("page.html").read_text("utf-8")


def test_folds_have_the_last_word_on_a_searched_c():
    X, y = blobs(200)
    results = (tuned := TunedSVC(gamma=0.2).fit(X, y)).cv_results_
    checked = results["rank_test_score"] <= 5
    assert results["method"][checked].tolist() == ["folds"] * 5
    assert results["param_C"][checked][2] in results["param_C"][results["method"] == "span"]
    assert tuned.best_score_ == results["mean_test_score"][checked].max()
    assert results["rank_test_score"][tuned.best_index_] == 1
    assert (tuned.cv_, tuned.cv_reason_) == ("folds", "folds had the last word in the search")
    assert log_loss(tuned.held_out_proba_, y) == pytest.approx(-tuned.best_score_, rel=0.01)
