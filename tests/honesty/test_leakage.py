"""Training rows, and labels, that reach what is meant to be held out."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import blobs
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler, TargetEncoder

from suresvm import (
    SVC,
    AutoClassifier,
    AutoSVC,
    CascadeClassifier,
    RejectClassifier,
    TunedSVC,
    load,
)
from suresvm.input_checks.fingerprints import Fingerprints

(X, y), (NEW, TRUTH) = blobs(300), blobs(300, seed=1)
TRAIN = "train train.csv -o m.svm --C 100 --gamma 20"


def written(name, rows, labels):
    pd.DataFrame(rows).add_prefix("x").assign(label=labels).to_csv(name, index=False)


@pytest.fixture
def files():
    written("train.csv", X, y), written("new.csv", NEW, TRUTH)
    written("both.csv", np.vstack([NEW, X[::3]]), np.append(TRUTH, y[::3]))


@pytest.mark.filterwarnings("ignore:A cascade would not pay")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        TunedSVC(C=[1, 10], gamma=1),
        AutoSVC(),
        CascadeClassifier(),
        AutoClassifier(C=1, gamma=1),
        make_pipeline(PCA(3), SVC()),
    ],
)
def test_a_frozen_estimators_training_rows_are_left_out(estimator):
    gate = RejectClassifier(FrozenEstimator(estimator.fit(X, y)), max_error=0.1)
    expected = gate.fit(NEW, TRUTH).estimate_
    with pytest.warns(UserWarning, match="trained on 100 of the 400 rows"):
        assert gate.fit(np.vstack([NEW, X[::3]]), np.append(TRUTH, y[::3])).estimate_ == expected
    with pytest.raises(ValueError, match="trained on all 300"):
        gate.fit(X, y)


def test_threshold_leaves_them_out_with_a_count(cli, files):
    cli(TRAIN)
    cli("threshold m.svm new.csv -o new.svm --max-error 0.2 --guarantee 0.8")
    told = cli("threshold m.svm both.csv -o both.svm --max-error 0.2 --guarantee 0.8").err
    assert "100 of the 400" in told
    assert load("both.svm").estimate_ == load("new.svm").estimate_
    assert cli("threshold m.svm train.csv -o t.svm --max-error 0.2", check=False).fails_with(
        "all 300"
    )
    cli("threshold m.svm train.csv -o t.svm --threshold 0.9")  # which needs no rows
    assert (load("t.svm").threshold_, load("t.svm").estimate_) == (0.9, None)


def test_evaluate_labels_their_figures(cli, files):
    cli(TRAIN)
    names = {
        "new": "error rate",
        "both": "partly training error rate",
        "train": "training error rate",
    }
    for (name, first), n_seen in zip(names.items(), (0, 100, 300), strict=True):
        assert cli(f"evaluate m.svm {name}.csv --report r.html").out.startswith(first)
        assert json.loads(cli(f"evaluate m.svm {name}.csv --json").out)["n_training_rows"] == n_seen
        assert ("training rows, so" in Path("r.html").read_text("utf-8")) == (n_seen > 0)
    error = json.loads(cli("evaluate m.svm new.csv --json").out)["error_rate"]
    assert f"{error:.2%}" in cli("evaluate m.svm both.csv").err


@pytest.mark.parametrize("n_values", [3, 6, 12, 40])
def test_rows_that_repeat_by_nature_all_count(n_values):
    random, n_alarms = np.random.default_rng(0), 0
    for _ in range(100):
        old, new = (random.binomial(n_values**2 // 4, 0.5, (n, 4)) * 1.0 for n in (400, 2000))
        fingerprints = Fingerprints.of(old, np.zeros(400), np.ones(400, bool))
        n_alarms += fingerprints.training_rows_among(new).any()
    assert n_alarms <= 1
    assert fingerprints.training_rows_among(old).all() or n_values == 3


@pytest.mark.parametrize(
    "rows", [np.tile(np.arange(300), 2), np.random.default_rng(0).integers(300, size=300)]
)
def test_copies_in_training_do_not_hide_its_rows(rows):
    found = Fingerprints.of(X[rows], y[rows], np.ones(len(rows), bool)).training_rows_among(X)
    assert np.flatnonzero(found).tolist() == np.unique(rows).tolist()


@pytest.mark.parametrize(
    "rows", [[*range(300), 0], np.random.default_rng(0).integers(300, size=600)]
)
def test_copies_do_not_hide_a_column_that_numbers_the_rows(rows):
    table = pd.DataFrame(X).add_prefix("x").assign(sample=range(300), label=y).iloc[rows]
    model = AutoClassifier(C=1, gamma=1, target="label").fit(table)
    assert model.estimator_[0].identifiers_ == ["sample"]


def test_a_fingerprint_forgives_the_form_of_a_row_but_no_value():
    rows = X * (X > 0)
    fingerprints = Fingerprints.of(rows, y, np.ones(len(X), bool))
    for same in (
        sparse.csr_array(rows),
        rows.astype(np.float32),
        np.asfortranarray(rows * (1 + 1e-15)),
    ):
        assert fingerprints.training_rows_among(same).all()
    assert not fingerprints.training_rows_among(rows + 1e-4 * np.eye(4)[2]).any()
    # Model files hold these.
    assert Fingerprints.of(np.array([[1.5, 0, -2]]), y[:1], np.ones(1, bool)).hashes.tolist() == [
        4244947176
    ]


class Selecting(TransformerMixin, BaseEstimator):
    """No tag says that it reads the labels."""

    def fit(self, X, y):
        self.best_ = np.argsort(-abs(X.T @ (y - y.mean())))[:40]
        return self

    def transform(self, X):
        return X[:, self.best_]


@pytest.mark.filterwarnings("ignore:No threshold meets")
@pytest.mark.parametrize(
    "step",
    [SelectKBest(k=40), Selecting(), make_union(PCA(2), make_pipeline(SelectKBest(k=40)))],
)
@pytest.mark.parametrize("rule", [{"max_error": 0.1}, {"threshold": 0.8}])
def test_a_step_that_sees_the_labels_is_cross_validated_with_the_rest(step, rule):
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(420, 1500)), random.integers(2, size=420)
    pipeline = make_pipeline(step, SVC())
    assert (
        pipeline.fit(noise[:120], labels[:120]).predict_proba(noise[120:]).max(axis=1).mean() > 0.8
    )
    gate = RejectClassifier(pipeline, **rule).fit(noise[:120], labels[:120])
    assert gate.accept(noise[120:]).mean() < 0.05
    assert gate.metrics_["error_rate"] > 0.35


def test_only_such_a_step_costs_a_cross_validation(calls_of):
    fits = calls_of(SVC, "fit")
    for step, n_fits in ((StandardScaler(), 1), (TargetEncoder(), 6)):
        fits.clear()
        pipeline = make_pipeline(make_column_transformer((step, [0]), remainder=PCA(2)), SVC())
        RejectClassifier(pipeline, max_error=0.2).fit(X.round(1), y)
        assert len(fits) == n_fits


@pytest.mark.parametrize("kind", ["words", "number", "missing"])
def test_a_column_that_predicts_the_label_alone_is_named(kind):
    random, is_bad = np.random.default_rng(0), y == 0
    told = is_bad ^ (random.random(len(y)) < 0.01)
    leak = {
        "words": np.where(told, "written off", "open"),
        "number": told * random.uniform(1, 900, len(y)).round(2),
        "missing": np.where(told, random.normal(size=len(y)), np.nan),
    }
    table = pd.DataFrame(X).add_prefix("x")
    with pytest.warns(UserWarning, match="'status' predicts the label almost alone"):
        AutoClassifier(C=1, gamma=1).fit(table.assign(status=leak[kind]), is_bad)


@pytest.mark.filterwarnings("error")
def test_good_columns_and_copies_are_not_taken_for_leakage(iris):
    AutoClassifier(C=1, gamma=1, target="species").fit(iris)
    AutoClassifier(C=1, gamma=1).fit(np.column_stack([X, y > 9]).repeat(60, axis=0), y.repeat(60))
