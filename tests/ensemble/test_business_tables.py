"""All that a model does, with trees and the logistic member in it."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from ensemble.noisy import by_name, orders
from exporting.running import Exported
from reference import log_loss
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from suresvm import AutoClassifier, load, review, save
from suresvm.model.members import TreeMember

NEW = orders(8000, seed=1)[0]


def true_causes(table):
    interaction = table.parcels.isna() ^ (table.service == "express")
    causes = (table.shop, table.distance > 60, table.billed > table.ordered, interaction)
    return np.column_stack(causes)


@pytest.fixture(scope="module")
def model():
    return AutoClassifier(target="late", max_error=0.15, entities=False).fit(orders(4000)[0])


def test_it_finds_thresholds_codes_slivers_and_gaps_and_claims_no_more(model):
    y = NEW.late.to_numpy()
    delivered = log_loss(model.predict_proba(NEW), y)
    table = orders(4000)[0]
    oracle = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    oracle.fit(true_causes(table), table.late)
    assert delivered < 1.04 * log_loss(oracle.predict_proba(true_causes(NEW)), y)
    assert 0.93 < delivered / model.metrics_["log_loss"] < 1.02
    members = by_name(model)
    assert members["target-encoded trees"]["gain"] > 0.01
    decision = model.decide(NEW)
    assert decision.accepted.mean() > 0.25
    assert np.mean((decision.prediction != y)[decision.accepted]) < 0.15
    assert np.mean(decision.reason == "novel") < 0.01
    covered = [label in own for label, own in zip(y, model.candidates(NEW, 0.9), strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.02)


@pytest.mark.slow
def test_threads_and_the_order_of_rows_do_not_matter(model):
    other = AutoClassifier(target="late", entities=False, n_jobs=1).fit(orders(4000)[0][::-1])
    np.testing.assert_allclose(other.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)


def test_files_records_and_onnx_give_the_same_answers(model, tmp_path):
    rows = NEW[:300].assign(shop=["unknown", *NEW.shop[1:300]])
    save(model, "m.svm")
    loaded, expected = load("m.svm"), model.predict_proba(rows)
    assert any(isinstance(own, TreeMember) for own in loaded.estimator_[-1].kernel_model_.members)
    assert by_name(loaded) == by_name(model)
    np.testing.assert_array_equal(loaded.predict_proba(rows), expected)
    records = rows[:20].to_dict("records")
    np.testing.assert_allclose(loaded.predict_proba(records), expected[:20], atol=1e-9)
    Exported.of(model, tmp_path).check_agrees(model, rows)


def test_prediction_needs_neither_lightgbm_nor_numba(model):
    save(model, "m.svm")
    NEW[:50].to_csv("new.csv", index=False)
    program = (
        "import sys; from suresvm.cli.main import run; "
        "assert run(['predict', 'm.svm', 'new.csv', '-o', 'out.csv']) == 0; "
        "assert not {'lightgbm', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    expected = model.predict_proba(NEW[:50])[:, 1]
    np.testing.assert_allclose(pd.read_csv("out.csv").p_1, expected, atol=1e-6)


def test_an_explanation_has_the_whole_log_odds_and_rows_of_the_right_labels(model):
    table = orders(4000)[0]
    for k in range(5):
        why = review.explain(model, NEW[k : k + 1], table, table.late)
        assert why.log_odds == pytest.approx(np.log(why.probability / why.rival_probability))
        assert any("trees" in note for note in why.notes)
        assert {table.late[own.rows[0]] for own in why.supporting} == {why.prediction}
        assert {table.late[own.rows[0]] for own in why.opposing} == {why.rival}


def test_inspect_says_what_each_member_adds_and_trees_can_be_left_out(cli):
    orders(1500, n_shops=40)[0].to_csv("orders.csv", index=False)
    cli("train orders.csv -o trees.svm --no-entities")
    cli("train orders.csv -o kernels.svm --no-entities --no-trees")
    trees, kernels = (json.loads(cli(f"inspect {n}.svm --json").out) for n in ("trees", "kernels"))
    assert trees["metrics"]["log_loss"] < 0.98 * kernels["metrics"]["log_loss"]
    assert all(own["kernel"] for own in kernels["members"])
    lines = cli("inspect trees.svm").out.splitlines()
    for own in (own for own in trees["members"] if own["weight"]):
        (line,) = (line for line in lines if line.startswith(f"member {own['name']} "))
        assert f"{max(own['gain'], 0):.1%}" in line
    assert "--no-trees" in cli("train orders.csv -o m.svm --no-trees --C 1 --gamma 1").err


def test_its_pipeline_can_be_cloned_and_fitted_on_other_columns(model):
    table = orders(800, n_shops=50)[0].drop(columns="distance")
    other = clone(model.estimator_).fit(table, table.late)
    assert by_name(other[-1])["target-encoded trees"]["log_loss"] < 0.65


def test_an_audit_has_the_codes_to_go_by():
    random = np.random.default_rng(0)
    codes = random.integers(150, size=1500)
    table = pd.DataFrame({"part": [f"p{k}" for k in codes], "x": random.normal(size=1500)})
    y = (codes % 2) ^ (np.arange(1500) < 10)
    assert set(review.audit(table, y).row[:10]) == set(range(10))


def test_on_noisy_rows_a_cascade_declines():
    with pytest.warns(UserWarning, match="cascade would not pay"):
        model = AutoClassifier(target="late", cascade=True).fit(orders(1200, n_shops=40)[0])
    assert by_name(model.estimator_[-1].estimator_)["target-encoded trees"]["log_loss"] < 0.65


def test_on_real_codes_it_is_as_good_as_catboost(real_data):
    train, test = (
        pd.read_csv(real_data / "larger" / f"access-{part}.csv.gz") for part in ("train", "test")
    )
    model = AutoClassifier(target="class", entities=False).fit(train)
    rival = pd.read_csv(real_data / "larger" / "baselines.csv", index_col="set").catboost["access"]
    assert log_loss(model.predict_proba(test), test["class"].to_numpy()) < 1.03 * rival


LONG_FIT = """
import signal, lightgbm, numpy as np, suresvm
signal.signal(signal.SIGINT, signal.default_int_handler)
update = lightgbm.Booster.update
def endless(booster):
    print("boosting", flush=True)
    __import__("time").sleep(0.2)
    return update(booster)
lightgbm.Booster.update = endless
X = np.random.default_rng(0).normal(size=(3000, 4))
try:
    suresvm.AutoClassifier().fit(X, X[:, 0] * X[:, 1] > X[:, 2])
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


def test_ctrl_c_ends_the_folds_that_are_under_way():
    """Each would go on for minutes, and Python waits for its threads."""
    with subprocess.Popen([sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE) as fit:
        assert fit.stdout.readline().startswith(b"boosting")
        time.sleep(0.3)
        fit.send_signal(signal.SIGINT)
        rest = fit.communicate(timeout=60)[0]
    assert b"interrupted" in rest
    assert rest.count(b"boosting") < 30
