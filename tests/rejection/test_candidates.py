"""Short lists of labels that hold the truth at a given rate."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from suresvm import (
    SVC,
    AutoSVC,
    CascadeClassifier,
    CodedClassifier,
    RejectClassifier,
    TunedSVC,
    load,
    review,
    save,
)
from suresvm.features import TablePreparer
from suresvm.rejection.conformal import ConformalScores

SHARES = np.array([0.55, 0.25, 0.15, 0.05])
CENTRES = np.diag([2.5, 1.5, 1.5, 1.0])


def draw(n_rows, seed=0, shares=SHARES):
    random = np.random.default_rng(seed)
    y = random.choice(4, n_rows, p=shares)
    return CENTRES[y] + random.normal(size=(n_rows, 4)), y


def covered(lists, truth):
    return np.mean([label in labels for label, labels in zip(truth, lists, strict=True)])


@pytest.mark.parametrize("n_rows", [19, 150, 20_000])
def test_the_level_is_the_order_statistic_or_a_little_safer(n_rows):
    random = np.random.default_rng(0)
    proba, truth = random.dirichlet(np.ones(3), n_rows), random.integers(3, size=n_rows)
    ranks, ordered = (
        ConformalScores.of(proba, truth, np.full(n_rows, 7.0)),
        np.sort(proba[range(n_rows), truth]),
    )
    for percent in (5, 10, 50):
        misses = percent * (n_rows + 1) // 100
        passed_over = np.searchsorted(ordered, ranks.least_proba(1 - percent / 100) * (1 + 2e-5))
        assert misses * 0.99 <= passed_over <= misses
    assert len(ranks.levels) < 1200


@pytest.mark.parametrize("coverage", [0.8, 0.9, 0.98])
@pytest.mark.parametrize("way", ["span", "folds", "class weights", "frozen", "recurring"])
def test_coverage_by_simulation(way, coverage):
    def rows(n_rows, seed):
        X, y = draw(n_rows, seed)
        return (X.round() // 2 if way == "recurring" else X), y

    new, truth = rows(4000, 999)
    svc = SVC(cv=5 if way == "folds" else "auto")
    svc.set_params(class_weight="balanced" if way == "class weights" else None)
    frozen, found = FrozenEstimator(GaussianNB().fit(*draw(50))), []
    for seed in range(1, 21):
        model = RejectClassifier(frozen) if way == "frozen" else svc
        found.append(covered(model.fit(*rows(300, seed)).candidates(new, coverage), truth))
    noise = np.sqrt(coverage * (1 - coverage) * (1 / 300 / 20 + 1 / 4000))
    assert coverage - 2.5 * noise < np.mean(found) < coverage + 0.035


def test_lists_are_about_as_short_as_the_true_probabilities_allow():
    (X, y), (new, truth) = draw(3000), draw(4000, 1)
    lists = SVC().fit(X, y).candidates(new, 0.95)
    odds = SHARES * np.exp(-0.5 * ((new[:, None] - CENTRES) ** 2).sum(axis=2))
    exact = odds / odds.sum(axis=1, keepdims=True)
    level = np.quantile(exact[range(len(new)), truth], 1 - covered(lists, truth))
    assert np.mean(list(map(len, lists))) < 1.1 * (exact >= level).sum(axis=1).mean()


def test_priors_and_weights_say_what_new_rows_are_like():
    shares, (X, y) = SHARES[::-1], draw(4000)
    new, truth = draw(4000, 1, shares)
    gate = RejectClassifier(SVC(), priors=shares).fit(X, y)
    weighted = SVC().fit(X, y, (shares / SHARES)[y])
    for model in (gate, weighted):
        assert covered(model.candidates(new, 0.9), truth) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        TunedSVC(C=[1, 10], gamma=[0.05, 1], scope="mixture"),
        AutoSVC(),
        CascadeClassifier(max_disagreement=0.05),
        RejectClassifier(SVC(), max_error=0.2, priors=[0.25] * 4),
    ],
)
@pytest.mark.filterwarnings("ignore:A cascade would not pay")
def test_a_saved_model_gives_the_same_lists(estimator, tmp_path):
    (X, y), (new, _) = draw(300), draw(50, 1)
    save(estimator.fit(X, y), tmp_path / "model.svm")
    save(load(tmp_path / "model.svm"), tmp_path / "again.svm")
    lists = load(tmp_path / "again.svm").candidates(new, 0.9)
    assert lists == estimator.candidates(new, 0.9)
    assert len(set(map(len, lists))) > 1
    orders = np.argsort(-estimator.predict_proba(new)).tolist()
    assert lists == [order[: len(own)] for order, own in zip(orders, lists, strict=True)]


def test_another_fit_or_decoder_gets_its_own_lists():
    (X, y), (new, _) = draw(300), draw(200, 1)
    svc = SVC(decoder="blend").fit(*draw(100, 2))
    svc.candidates(new)
    assert svc.fit(X, y).candidates(new) == SVC(decoder="blend").fit(X, y).candidates(new)
    fresh = SVC(decoder="blend").fit(X, y).with_decoder("hamming")
    assert svc.with_decoder("hamming").candidates(new) == fresh.candidates(new)
    assert len(CodedClassifier(GaussianNB()).fit(X, y).candidates(new)) == 200


@pytest.mark.parametrize(
    ("labels", "all_of_them"),
    [(["=a", "b\\c", "d", "e"], "'=a|b\\c|d|e"), (["a|b", "c\\", "d", "e"], "a\\|b|c\\\\|d|e")],
)
def test_the_command(cli, labels, all_of_them):
    (X, y), new = draw(300), np.vstack([[1.5, 1.4, 1, 0], draw(30, 1)[0]])
    model = make_pipeline(TablePreparer(), SVC()).fit(X, np.array(labels)[y])
    save(model, "model.svm")
    pd.DataFrame(new).to_csv("new.csv", index=False, header=False)
    lines = cli("predict model.svm new.csv --candidates 0.9 --jsonl").out.splitlines()
    expected = review.candidates(load("model.svm"), new, 0.9)
    assert [json.loads(line)["candidates"] for line in lines] == expected

    told, plain = (
        cli("predict model.svm new.csv --candidates 0.999"),
        cli("predict model.svm new.csv"),
    )
    assert "300 held-out rows are too few" in told.err
    assert told.frame().candidates[0] == all_of_them
    assert told.frame().iloc[:, :-1].equals(plain.frame())


def test_refusals(cli):
    X, y = draw(100)
    pd.DataFrame(X).to_csv("new.csv", index=False, header=False)
    with pytest.raises(ValueError, match="coverage must be a finite number above 0 and below 1"):
        SVC().fit(X, y).candidates(X, 99)
    for model in (SVC(probability=False), GaussianNB()):
        with pytest.raises(TypeError, match="gives no candidates"):
            review.candidates(model.fit(X, y), X)
    for model in (SVC(cv="train"), RejectClassifier(GaussianNB(), 0.9)):
        with pytest.raises(ValueError, match="has kept none"):
            model.fit(X, y).candidates(X)
    save(SVC(probability=False).fit(X, y), "votes.svm")
    assert cli("predict votes.svm new.csv --candidates 0.9", check=False).fails_with("kept none")
    assert cli("predict votes.svm new.csv --candidates 99", check=False).fails_with("below 1")
