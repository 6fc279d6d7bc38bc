"""What a model claims from held-out rows is what it delivers, and it says how it knows."""

import warnings

import numpy as np
import pytest
from reference import blobs, log_loss
from sklearn.linear_model import LogisticRegression

from benchmarks.data import load_raw_table, load_task
from benchmarks.honesty import Account, one_tuned_svm, plain_training, resplit
from suresvm import SVC, CodedClassifier, RejectClassifier, TunedSVC, load, save


def overlapping(n, seed=0):
    return blobs(n, 2, 4, spread=2.5, seed=seed)


def test_a_large_c_takes_folds_because_the_span_flatters_it():
    (X, y), (T, truth) = overlapping(800), overlapping(4000, seed=1)
    auto, span, folds = (SVC(C=1e4, gamma=0.03, cv=cv).fit(X, y) for cv in ("auto", "span", 5))

    def delivered_over_claimed(svc):
        return log_loss(svc.predict_proba(T), truth) / log_loss(svc.held_out_proba_, y)

    assert (auto.cv_, span.cv_) == ("folds", "span")
    assert "breaks down" in auto.cv_reason_
    np.testing.assert_array_equal(auto.predict_proba(T), folds.predict_proba(T))
    assert delivered_over_claimed(auto) < 1.1
    assert delivered_over_claimed(span) > 1.3


@pytest.mark.parametrize(
    ("model", "groups", "way", "reason"),
    [
        (SVC(), None, "span", "passed its checks"),
        (SVC(cv=3), None, "folds", "cv asks"),
        (SVC(cv="train"), None, "train", "cv asks"),
        (SVC(), np.arange(200) // 5, "folds", "groups"),
        (SVC(gamma=1e4), None, "folds", "narrow"),
        (SVC(gamma=[0.1, 1e4, 0.1]), None, "folds and span", "leak labels; the span"),
        (TunedSVC(C=[0.5, 1], gamma=0.1), None, "span", "passed its checks"),
        (TunedSVC(C=1e4, gamma=0.1), None, "folds", "breaks down"),
        (TunedSVC(SVC(cv="span"), C=1e4, gamma=0.1), None, "span", "cv asks"),
        (TunedSVC(scope="mixture"), None, "folds", "last word"),
    ],
)
def test_a_model_and_its_file_say_which_way_it_took(model, groups, way, reason, tmp_path, cli):
    model.fit(*blobs(200, spread=1.5), groups=groups)
    save(model, tmp_path / "m.svm")
    for estimator in (model, load(tmp_path / "m.svm")):
        assert estimator.cv_ == way
        assert reason in estimator.cv_reason_
    assert model.cv_reason_ in cli("inspect m.svm").out


def test_a_machine_that_gives_up_on_a_rare_class_takes_folds():
    random, claimed, delivered = np.random.default_rng(0), {}, {}
    X, y = random.normal(size=(8400, 4)), 1 * (random.random(8400) < 0.2)
    for cv in ("span", "auto"):
        svc = SVC(gamma=0.025, cv=cv).fit(X[:400], y[:400])
        claimed[cv] = log_loss(svc.held_out_proba_, y[:400])
        delivered[cv] = log_loss(svc.predict_proba(X[400:]), y[400:])
    assert "barely tell" in svc.cv_reason_
    assert claimed["span"] < 0.95 * claimed["auto"]
    assert delivered["span"] > 1.05 * delivered["auto"]
    assert delivered["auto"] < 1.01 * -(0.2 * np.log(0.2) + 0.8 * np.log(0.8))


def test_a_very_rare_class_is_not_found_in_noise():
    y = np.arange(1500) < 8
    noises = [np.random.default_rng(seed).normal(size=(1500, 5)) for seed in range(10)]
    assert sum(SVC().fit(X, y).beats_class_shares_ for X in noises) == 0
    assert sum(SVC(cv="span").fit(X, y).beats_class_shares_ for X in noises) > 3


@pytest.mark.parametrize("model", [SVC(C=1e-3, gamma=1e-3), TunedSVC()])
@pytest.mark.parametrize("seed", range(4))
def test_folds_at_a_tiny_c_stand_where_the_full_machine_stands(model, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(4600, 6))
    y = 1 * (X[:, 0] + 0.8 * random.normal(size=4600) > 0)
    best = log_loss(LogisticRegression().fit(X[:600], y[:600]).predict_proba(X[600:]), y[600:])
    assert log_loss(model.fit(X[:600], y[:600]).predict_proba(X[600:]), y[600:]) < 1.06 * best


def test_a_search_is_not_won_by_a_flattered_point():
    X, y = overlapping(800)
    grid = {"C": [1, 1e4], "gamma": 0.03}
    assert TunedSVC(**grid, cv="span").fit(X, y).best_params_["C"] == 1e4
    assert TunedSVC(**grid).fit(X, y).best_params_["C"] == 1


def test_a_reject_rule_at_a_large_c_meets_its_target():
    (X, y), (T, truth) = overlapping(1500), overlapping(8000, seed=1)

    def error_among_accepted(cv):
        gate = RejectClassifier(SVC(C=1e4, gamma=0.03, cv=cv), max_error=0.08).fit(X, y)
        prediction, _, accepted, _ = gate.decide(T)
        return np.sum((prediction != truth) & accepted) / max(accepted.sum(), 1)

    assert error_among_accepted("auto") < 0.11 < error_among_accepted("span")


def test_a_search_and_a_fit_agree_about_a_class_of_one_row():
    X, y = blobs(90)
    X[0], y[0] = 9, 3
    tuned = TunedSVC(SVC(cv=3), C=3, gamma=0.2, cv=3, scoring="accuracy").fit(X, y)
    right = tuned.held_out_proba_.argmax(axis=1) == y
    assert right[0]
    assert tuned.best_score_ == pytest.approx(right.mean(), abs=1e-3)


@pytest.mark.parametrize("name", ["phoneme", "pageblocks", "spam", "hpc"])
def test_real_tables_get_what_the_search_claims(real_data, name):
    account = Account.of(one_tuned_svm(), load_raw_table(real_data, name))
    assert account.ratio <= 1.2
    assert account.svc.C < 1000


def test_real_tables_get_what_the_ensemble_claims(real_data):
    """Over new splits, since one split's luck is larger than any flattery."""
    tasks = [load_raw_table(real_data, name) for name in ("phoneme", "pageblocks", "spam", "magic")]
    accounts = [Account.of(plain_training(), resplit(task, k)) for task in tasks for k in range(2)]
    assert np.mean([account.ratio for account in accounts]) <= 1.1


def test_shuttle_gets_its_large_c_and_keeps_the_span(real_data):
    task = load_task(real_data, "shuttle")
    assert SVC(**task.arguments).fit(task.X, task.y).cv_ == "span"
    tuned = TunedSVC().fit(task.X, task.y)
    assert tuned.best_params_["C"] >= 1000
    assert tuned.score(task.X_test, task.y_test) > 0.9985


MODELS = [
    SVC(),
    SVC(cv=5, class_weight="balanced"),
    TunedSVC(),
    CodedClassifier(LogisticRegression()),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.05], [0.4, 0.3, 0.2, 0.1]])
def test_a_model_that_knows_nothing_says_so(model, shares):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 4)), random.choice(len(shares), 400, p=shares)
    with pytest.warns(UserWarning, match="no better than the class shares") as caught:
        assert not model.fit(X, y).beats_class_shares_
    if getattr(model, "class_weight", None) is None:
        of_shares = -np.log(np.bincount(y)[y] / 400).mean()
        losses = f"{log_loss(model.held_out_proba_, y):.3f}, and theirs is {of_shares:.3f}"
        assert losses in str(caught[0].message)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.fit(X + 2 * np.eye(4)[y], y).beats_class_shares_


def test_the_command_line_says_so_too(cli, iris):
    iris.assign(species=np.random.default_rng(0).permutation(iris.species)).to_csv(
        "noise.csv", index=False
    )
    assert "no better than the class shares" in cli("train noise.csv -o m.svm").err
    assert "no better than the class shares" in cli("inspect m.svm").out
    done = cli("train iris.csv -o m.svm")
    assert "no better" not in done.out + done.err
