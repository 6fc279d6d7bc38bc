"""Copies are held out together, close neighbours are not, and row order changes nothing."""

import numpy as np
import pandas as pd
import pytest
from reference import blobs, log_loss
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from suresvm import SVC, CodedClassifier, RejectClassifier, TunedSVC, load
from suresvm.features import TablePreparer
from suresvm.training.data import TrainingSet
from suresvm.training.folds import make_splits
from suresvm.training.test_split import split_for_testing

COPIES = {
    "float32": lambda X: X.astype(np.float32),
    "four places": lambda X: X.round(4),
    "last bit": lambda X: np.nextafter(X, np.inf),
}


def noise(n=150):
    """No model can do better than 50% on it."""
    random = np.random.default_rng(0)
    return random.normal(size=(n, 6)), random.integers(0, 2, n)


def twice(X, y, copy=COPIES["four places"]):
    return np.vstack([X, copy(X)]), np.tile(y, 2)


def representatives_of_rows(X, y):
    data = TrainingSet.unweighted(X, y, None)
    return data.representatives[data.sample_of_row]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize(("n", "n_copied"), [(40, 40), (3000, 3000), (3000, 300)])
def test_copies_are_found_and_nothing_else(n, n_copied, copy, layout):
    X, y = blobs(n, features=20)
    X, y = np.vstack([X, copy(X[:n_copied])]), np.append(y, y[:n_copied])
    representatives = representatives_of_rows(layout(1e-6 * X), y)
    np.testing.assert_array_equal(representatives[n:], representatives[:n_copied])
    assert len(np.unique(representatives)) == n


def test_copies_within_a_rare_class_are_found():
    X, y = blobs(6000, 2)
    y[:10] = 2
    representatives = representatives_of_rows(np.vstack([X, X[:10].round(4)]), np.append(y, y[:10]))
    np.testing.assert_array_equal(representatives[6000:], representatives[:10])


def squeezed(random):
    """Codes, beside a column that one outlier has squeezed to nothing."""
    X = np.column_stack([random.integers(0, 4, (600, 3)), 1e-5 * random.random(600)])
    return X, random.integers(0, 2, 600)


@pytest.mark.parametrize(
    "make",
    [
        lambda random: (random.random((5000, 1)), random.integers(0, 2, 5000)),
        lambda random: make_moons(20_000, noise=0.1, random_state=0),
        lambda random: (random.lognormal(0, 4, (2000, 2)), random.integers(0, 2, 2000)),
        lambda random: (make_blobs(1200, centers=40, cluster_std=1e-3, random_state=0)[0], None),
        squeezed,
    ],
    ids=["a line", "dense", "skewed", "tight clusters", "squeezed"],
)
def test_close_neighbours_that_new_rows_will_have_too_are_no_copies(make):
    X, y = make(np.random.default_rng(0))
    y = 1 * (X[:, 0] > 0) if y is None else y
    assert len(np.unique(representatives_of_rows(X, y))) == len(X)


@pytest.mark.parametrize("bias", ["free", "kernel"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_the_span_treats_near_duplicates_as_it_treats_exact_ones(copy, bias):
    X, y = blobs(200, spread=1.5)
    svc = SVC(gamma=0.2, cv="span", bias=bias, tol=1e-8)
    exact = svc.fit(*twice(X, y, np.copy)).held_out_margins_
    differences = np.abs(svc.fit(*twice(X, y, copy)).held_out_margins_ - exact)
    assert np.quantile(differences, 0.99) < 1e-2


def test_near_duplicates_leave_the_machines_as_they_are():
    X, y = twice(*blobs(200, spread=1.5))
    peer = svm.SVC(gamma=0.2, tol=1e-9, decision_function_shape="ovo").fit(X, y)
    ours = SVC(gamma=0.2, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.margins(X), peer.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize(
    ("model", "groups"),
    [
        (SVC(C=100, gamma=0.5), None),
        (SVC(C=100, gamma=0.5, cv=4, random_state=0), None),
        (SVC(C=100, gamma=0.5, cv=KFold(3, shuffle=True, random_state=0)), None),
        (SVC(C=100, gamma=0.5), np.arange(300) // 10),
        (TunedSVC(), None),
        (CodedClassifier(KNeighborsClassifier(1)), None),
    ],
)
def test_near_duplicates_flatter_no_estimate(model, groups, copy):
    X, y = twice(*noise(), copy)
    assert log_loss(model.fit(X, y, groups=groups).held_out_proba_, y) > 0.65


def test_a_search_on_near_duplicates_finds_a_model_that_generalises():
    (X, y), (T, truth) = blobs(200, spread=1.5), blobs(3000, spread=1.5, seed=1)
    plain = TunedSVC().fit(X, y).score(T, truth)
    assert TunedSVC().fit(*twice(X, y)).score(T, truth) > plain - 0.02


def test_novelty_is_not_set_by_the_similarity_of_a_near_duplicate():
    gate = RejectClassifier(SVC(), novelty=0.05).fit(*twice(*blobs(400, 2, 8, spread=3)))
    assert 1 - gate.accept(blobs(2000, 2, 8, spread=3, seed=1)[0]).mean() < 0.1


@pytest.mark.parametrize("copy", [np.copy, *COPIES.values()], ids=["exact", *COPIES])
@pytest.mark.parametrize("more", ["", "--group site"])
def test_a_test_fraction_is_not_flattered(cli, copy, more):
    X, y = twice(*noise(300), copy)
    table = pd.DataFrame(X, columns=list("abcdef")).assign(id=range(600), site=np.arange(600) // 12)
    table.drop(columns=[] if more else "site").assign(y=y).to_csv("d.csv", index=False)
    out = cli(f"train d.csv -o m.svm --C 100 --gamma 30 --cv train --test 0.3 {more}").out
    assert float(out.split("test error rate")[1].split("%")[0]) > 35


def test_a_test_fraction_keeps_groups_whole_and_leaves_out_their_copies():
    X, y = twice(*noise(300))
    groups = np.random.default_rng(0).integers(0, 100, 600)
    training, testing = split_for_testing(X, y, groups, 0.3, seed=0)
    assert len(testing) > 30
    assert not set(groups[training]) & set(groups[testing])
    assert cdist(X[testing], X[training]).min() > 0.01


@pytest.mark.parametrize("n_groups", [2, 5, 100])
def test_discrete_rows_in_groups_give_their_frequencies(n_groups):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (3000, 3))
    truth = np.where(X.sum(axis=1) % 2, 0.85, 0.1)
    y, groups = random.random(3000) < truth, random.integers(0, n_groups, 3000)
    proba = SVC(C=10).fit(X, y, groups=groups).predict_proba(X)[:, 1]
    assert np.abs(proba - truth).mean() < 0.05


@pytest.mark.parametrize("n_groups", [2, 5, 40])
def test_rows_that_are_in_many_groups_still_fill_the_folds(n_groups):
    X, y = (values.repeat(10, axis=0) for values in blobs(200))
    groups = np.random.default_rng(0).integers(0, n_groups, 2000)
    tests = [test for _, test in make_splits(TrainingSet.unweighted(X, y, groups), 5)]
    assert len(tests) == min(n_groups, 5)
    assert max(map(len, tests)) < 1.7 * 200 / len(tests)


def awkward():
    """Duplicates within and across groups, near ones, a common row, and weights that round."""
    random = np.random.default_rng(0)
    X, y = blobs(500, spread=1.2)
    X[:250], X[250:290] = X[:250].round(), X[250]
    X, y = np.vstack([X, X[-100:].round(4)]), np.append(y, y[-100:])
    return X, y, random.random(600) + 0.1, random.integers(0, 300, 600)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("model", "weighted"),
    [
        (SVC(), True),
        (SVC(cv=4, random_state=1, class_weight="balanced"), True),
        (TunedSVC(C=[1, 10]), False),
        (RejectClassifier(SVC(), max_error=0.05, novelty=0.02), True),
        (RejectClassifier(SVC(), max_error=0.4, guarantee=0.8, per_class=True), False),
        (RejectClassifier(make_pipeline(TablePreparer(scale="standard"), SVC(cv=3)), 0.8), False),
    ],
)
def test_the_order_of_the_rows_changes_nothing(model, weighted, grouped):
    X, y, weights, groups = awkward()
    answers = []
    for order in (np.arange(600), np.random.default_rng(1).permutation(600)):
        extras = (weights[order] if weighted else None, groups[order] if grouped else None)
        model.fit(X[order], y[order], *extras)
        answers.append(np.append(model.predict_proba(X), getattr(model, "threshold_", 0)))
        if hasattr(model, "accept"):
            answers[-1] = np.append(answers[-1], model.accept(1.5 * X))
    np.testing.assert_allclose(*answers, atol=1e-9)


def test_nor_does_it_with_a_group_splitter_or_on_the_command_line(cli):
    X, y, _, groups = awkward()
    table = pd.DataFrame(X, columns=list("abcd")).assign(site=groups, y=y)
    by_splitter, by_command = [], []
    for order in (np.arange(600), np.random.default_rng(1).permutation(600)):
        svc = SVC(cv=GroupKFold(3)).fit(X[order], y[order], groups=groups[order])
        by_splitter.append(svc.predict_proba(X))
        table.iloc[order].to_csv("d.csv", index=False)
        cli("train d.csv -o m.svm --group site --C 3")
        by_command.append(load("m.svm").predict_proba(table))
    np.testing.assert_allclose(*by_splitter, atol=1e-9)
    np.testing.assert_allclose(*by_command, atol=1e-9)
