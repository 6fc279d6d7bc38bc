"""The search along lines, on small data that it is told to count as large."""

import numpy as np
import pandas as pd
import pytest
from reference import blobs, log_loss

from suresvm import SVC, TunedSVC
from suresvm.search import strategy as search
from suresvm.search.study import Point


def chequerboard(n):
    X = np.random.default_rng(0).random((n, 2))
    return X, (np.sin(12 * X).prod(axis=1) > 0).astype(int)


@pytest.fixture(autouse=True)
def small_subsample(monkeypatch):
    monkeypatch.setattr(search, "_SUBSAMPLE", 500)
    monkeypatch.setattr(search, "_ENOUGH_ROWS", 300)


@pytest.mark.parametrize(
    "data", [blobs(6500, 4, spread=1.5), chequerboard(6500)], ids=["noisy", "fine"]
)
def test_lines_find_as_good_a_model_as_a_grid_around_it_holds(data):
    X, y, T, t = data[0][:1500], data[1][:1500], data[0][1500:], data[1][1500:]
    tuned = TunedSVC().fit(X, y)
    results, (C, gamma) = tuned.cv_results_, tuned.best_params_.values()
    assert np.count_nonzero(results["n_samples"] == len(y)) <= 12
    assert results["n_samples"][tuned.best_index_] == len(y)
    assert results["method"][tuned.best_index_] == "folds"
    assert -tuned.best_score_ == pytest.approx(log_loss(tuned.held_out_proba_, y), rel=0.1)
    around = [SVC(C=C * a, gamma=gamma * b).fit(X, y) for a in (0.3, 1, 3) for b in (0.5, 1, 2)]
    least = min(log_loss(svc.predict_proba(T), t) for svc in around)
    assert log_loss(tuned.predict_proba(T), t) < least + 0.01


def test_gamma_is_followed_to_detail_that_the_subsample_cannot_show(monkeypatch):
    monkeypatch.setattr(search, "_SUBSAMPLE", 100)
    X = np.random.default_rng(0).random((3000, 2))
    y = X[:, 1] > 0.5 + 0.3 * np.sin(28 * X[:, 0])
    tuned = TunedSVC().fit(X[:1500], y[:1500])
    results = pd.DataFrame(tuned.cv_results_)
    on_subsample = results[results.n_samples < 1500].sort_values("rank_test_score").iloc[0]
    assert tuned.best_params_["gamma"] > 3 * on_subsample.param_gamma  # a step is a factor of 2
    assert tuned.score(X[1500:], y[1500:]) > 0.95


def test_scores_from_some_of_the_folds_are_on_the_scale_of_all_rows():
    results = pd.DataFrame(TunedSVC().fit(*blobs(1500, spread=3)).cv_results_)
    scores = results[results.n_samples == 1500].pivot_table(
        "mean_test_score", ["param_C", "param_gamma"], "method"
    )
    (by_both,) = scores.dropna().itertuples()
    assert by_both.folds == pytest.approx(by_both.span)


@pytest.mark.parametrize(("spread", "n_folds"), [(3, 1), (0.4, 5)])
def test_the_rarer_the_errors_the_more_folds_judge_c(calls_of, spread, n_folds):
    evaluated = calls_of(search, "evaluate")
    TunedSVC().fit(*blobs(1500, spread=spread))
    assert len(evaluated[-1].arguments[0].scheme.splits) == n_folds


@pytest.mark.parametrize("scoring", ["roc_auc", "balanced_accuracy"])
def test_a_rare_class_is_judged_by_all_folds(calls_of, monkeypatch, scoring):
    monkeypatch.setattr(search, "_ENOUGH_LOSS", 15)
    X, y = np.random.default_rng(0).normal(size=(1500, 3)), np.arange(1500) < 4
    evaluated = calls_of(search, "evaluate")
    TunedSVC(gamma=0.3, scoring=scoring).fit(X, y)
    assert len(evaluated[-1].arguments[0].scheme.splits) == 5


def test_a_smaller_c_is_tried_if_the_subsamples_fails_on_all_rows(monkeypatch):
    evaluate = search.evaluate

    def failing_from_one(study, task):
        points = evaluate(study, task)
        fails = [point.n_samples == 1500 and point.C >= 1 for point in points]
        return [
            Point(p.C, p.gamma, 1500, "stalled") if f else p
            for p, f in zip(points, fails, strict=True)
        ]

    monkeypatch.setattr(search, "evaluate", failing_from_one)
    assert TunedSVC(gamma=0.2).fit(*blobs(1500, spread=3)).best_params_["C"] < 1


def test_a_gamma_towards_which_the_loss_rises_is_not_tried():
    X, y = blobs(1200, 5, 30, spread=4)
    gammas = TunedSVC().fit(X, y).cv_results_["param_gamma"] * X.shape[1] * X.var()
    assert gammas.max() == pytest.approx(4)


@pytest.mark.parametrize("options", [{"scope": "per-machine"}, {"scope": "mixture"}, {"gamma": 1}])
def test_other_searches_go_by_lines_too(options):
    X, y = blobs(1500, spread=0.8)
    assert TunedSVC(**options).fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.85
