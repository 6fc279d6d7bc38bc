"""Tuning for ROC AUC and average precision."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from reference import blobs
from sklearn import metrics, svm
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit

from suresvm import SVC, TunedSVC, load, plot

GRID = {"C": [0.3, 30], "gamma": [0.02, 2]}
SCORES = {"roc_auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}


@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("rarer", [0, 1])
@pytest.mark.parametrize("scoring", SCORES)
def test_two_classes_score_as_in_a_grid_search_over_libsvm(scoring, rarer, scope):
    X, y = blobs(300, 4, spread=3)
    is_rare = y == 0
    cv = ShuffleSplit(1, test_size=0.4, random_state=0)
    ours = TunedSVC(SVC(tol=1e-7), **GRID, cv=cv, scope=scope, scoring=scoring)
    ours.fit(X, is_rare if rarer else ~is_rare)
    peer = GridSearchCV(svm.SVC(tol=1e-7), GRID, cv=cv, scoring=scoring).fit(X, is_rare)
    scores = ours.cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores, peer.cv_results_["mean_test_score"], atol=1e-3)
    assert ours.best_params_ == peer.best_params_


@pytest.mark.parametrize("scoring", SCORES)
def test_more_classes_score_the_mean_of_each_against_the_rest(scoring):
    X, y = blobs(240, 3, spread=3)
    weights = 1.0 + np.arange(240) % 3
    tuned = TunedSVC(C=[1], gamma=[0.1], cv="span", scoring=scoring).fit(X, y, weights)
    proba = SVC(C=1, gamma=0.1, cv="span").fit(X, y, weights).held_out_proba_
    expected = SCORES[scoring](np.eye(3)[y], proba, sample_weight=weights)
    assert tuned.best_score_ == pytest.approx(expected, abs=1e-3)


def test_a_fold_may_lack_the_rare_class_but_not_all_folds():
    X, _ = blobs(90, 2)
    y = np.isin(np.arange(90), [0, 1, 2, 40, 41])
    tuned = TunedSVC(**GRID, cv=KFold(3), scoring="roc_auc").fit(X + 3 * y[:, None], y)
    assert np.isfinite(tuned.cv_results_["split2_test_score"]).all()
    with pytest.raises(ValueError, match="needs two classes"):
        tuned.set_params(cv=[(np.arange(60), np.arange(60, 90))]).fit(X, y)


def test_the_command_line_and_the_plot_name_the_figure(cli, loans):
    cli("train train.csv -o m.svm --C 1,10 --gamma 2 --scoring roc_auc")
    tuned = load("m.svm").estimator_[-1]
    assert 0.5 < tuned.best_score_ < 1
    assert f"with ROC AUC {tuned.best_score_:.4g}" in cli("inspect m.svm").out
    display = plot.SearchDisplay.from_estimator(tuned, ax=Figure().subplots())
    assert display.image_.get_array().min() == pytest.approx(1 - tuned.best_score_)
    assert "ROC AUC" in display.image_.colorbar.ax.get_ylabel()
