"""Validation forward in time."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

from suresvm import SVC, AutoClassifier, RejectClassifier, load, save
from suresvm.tables.times import Times, find_times

QUICK = {"C": 10, "gamma": 10, "target": "label"}
TRAIN = "train train.csv -o m.svm --C 10 --gamma 10"


def months(first, last, drift, seed=0, n_rows=60):
    """The boundary turns by `drift` radians a month."""
    random = np.random.default_rng([seed, first])
    month = np.arange(first, last).repeat(n_rows)
    x = random.normal(size=(len(month), 2))
    angle = drift * month
    label = (
        x[:, 0] * np.cos(angle) + x[:, 1] * np.sin(angle) + 0.1 * random.normal(size=len(month)) > 0
    )
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        30 * month + random.integers(30, size=len(x)), "D"
    )
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "day": day.strftime("%Y-%m-%d")})
    return table.assign(label=np.where(label, "yes", "no")).sort_values("day", ignore_index=True)


PAST, FUTURE = months(0, 11, 0.45), months(11, 13, 0.45, n_rows=360)


def excess(model, rows, target):
    """Wrong accepted rows beyond the target, as a share of all rows."""
    prediction, _, accepted, _ = model.decide(rows)
    return np.mean(accepted * ((prediction != rows.label) - target))


@pytest.fixture(scope="module")
def drifting():
    return AutoClassifier(**QUICK, max_error=0.05).fit(PAST)


@pytest.mark.filterwarnings("ignore:These rows have drifted")
def test_the_rule_and_the_figures_rest_on_later_rows(drifting):
    unaware = AutoClassifier(**QUICK, max_error=0.05, time=False).fit(PAST)
    assert excess(drifting, FUTURE, 0.05) < 0.02 < 0.06 < excess(unaware, FUTURE, 0.05)
    found = drifting.time_validation_
    assert (found["column"], found["is_worse"], unaware.time_validation_) == ("day", True, None)
    assert drifting.metrics_["n_samples"] == sum(own["n_samples"] for own in found["periods"])
    assert drifting.metrics_["error_rate"] > 1.5 * unaware.metrics_["error_rate"]


def test_its_probabilities_are_softened_and_a_file_keeps_that(drifting):
    proba = drifting.predict_proba(FUTURE)
    unaware = AutoClassifier(**QUICK, time=False).fit(PAST).predict_proba(FUTURE)
    accuracy = drifting.score(FUTURE)
    assert abs(proba.max(axis=1).mean() - accuracy) < 0.1 < unaware.max(axis=1).mean() - accuracy
    save(drifting, "m.svm")
    np.testing.assert_array_equal(load("m.svm").predict_proba(FUTURE), proba)
    assert load("m.svm").time_validation_ == drifting.time_validation_


@pytest.mark.filterwarnings("ignore:These rows have drifted")
def test_a_file_keeps_the_softening_of_a_tuned_svm_too():
    model = AutoClassifier(**QUICK | {"C": [3, 10]}).fit(PAST)
    assert model.time_validation_["is_worse"]
    save(model, "m.svm")
    np.testing.assert_array_equal(load("m.svm").predict_proba(FUTURE), model.predict_proba(FUTURE))


def test_each_period_is_predicted_from_the_rows_before_it():
    table = PAST.assign(step=np.arange(len(PAST)) // 110).drop(columns="day")
    model = AutoClassifier(**QUICK, time="step", drop=["step"]).fit(table)
    features = model.estimator_[0].transform(table)
    for step, period in zip((3, 4, 5), model.time_validation_["periods"], strict=True):
        before, own = table.step < step, table.step == step
        svc = SVC(C=10, gamma=10, random_state=0).fit(features[before], table.label[before])
        assert (period["start"], period["end"]) == (str(step), str(step))
        assert period["error_rate"] == pytest.approx(1 - svc.score(features[own], table.label[own]))


@pytest.mark.parametrize("seed", range(5))
def test_dates_that_change_nothing_leave_the_model_alone(seed):
    table, options = months(0, 20, 0, seed, 40), {"C": 3, "gamma": 1, "target": "label"}
    model = AutoClassifier(**options, max_error=0.1, guarantee=0.9).fit(table)
    unaware = AutoClassifier(**options, max_error=0.1, guarantee=0.9, time=False).fit(table)
    assert not model.time_validation_["is_worse"]
    assert model.certificate_.certified
    np.testing.assert_array_equal(model.predict_proba(table), unaware.predict_proba(table))


def test_later_rows_are_not_novel_for_their_date_alone():
    model = AutoClassifier(C=3, gamma=1, target="label").fit(months(0, 36, 0))
    assert model.accept(months(36, 72, 0)).mean() > 0.99


@pytest.mark.parametrize("change", [{"drop": ["day"]}, {"enrich": False}, {"identifiers": ["day"]}])
def test_a_date_that_is_no_feature_and_rows_out_of_order_are_validated_too(change):
    model = AutoClassifier(**QUICK, **change).fit(PAST.sample(frac=1, random_state=0))
    assert model.time_validation_["column"] == "day"


def test_a_class_that_only_later_rows_have_counts_as_errors():
    table = months(0, 12, 0)
    table.loc[(table.index > 600) & (table.b > 0), "label"] = "new"
    model = AutoClassifier(**QUICK).fit(table)
    assert model.time_validation_["periods"][-1]["error_rate"] > 0.4
    assert model.metrics_["log_loss"] < 2


def test_a_guarantee_is_refused_with_the_reason(cli):
    PAST.to_csv("train.csv", index=False), FUTURE.to_csv("new.csv", index=False)
    rule = "--max-error 0.3 --guarantee 0.8"
    assert cli(f"{TRAIN} {rule}", check=False).fails_with("later rows by 'day'")
    assert not Path("m.svm").exists()
    assert "Certified" in cli(f"{TRAIN} {rule} --no-time").out
    assert len(re.findall("(?m)^time .*'day' are worse", cli(TRAIN).out)) == 1
    assert cli(f"threshold m.svm new.csv -o m.svm {rule}", check=False).fails_with("later rows")
    gate = RejectClassifier(FrozenEstimator(load("m.svm")), max_error=0.3, guarantee=0.8)
    with pytest.raises(ValueError, match="later rows"):
        gate.fit(FUTURE, FUTURE.label)
    with pytest.raises(ValueError, match="arguments itself"):
        RejectClassifier(AutoClassifier(**QUICK), max_error=0.3).fit(PAST, PAST.label)


def test_a_random_test_split_does_not_replace_the_forward_figures(cli):
    # More rows than `PAST`, whose drift a fifth fewer would not always show.
    months(0, 11, 0.45, n_rows=150).to_csv("train.csv", index=False)
    assert cli(f"{TRAIN} --test 0.2").out.startswith("held-out error rate")


def test_the_report_shows_the_error_by_period(cli):
    PAST.to_csv("train.csv", index=False), FUTURE.to_csv("new.csv", index=False)
    cli(f"{TRAIN} --time 3")
    cli("evaluate m.svm new.csv --report r.html")
    page = Path("r.html").read_text("utf-8")
    rows = re.findall(r"<td>(20\S+)</td><td>(20\S+)</td><td>\d+</td>\s*<td>([\d.]+)%", page)
    wrong = load("m.svm").predict(FUTURE) != FUTURE.label
    assert len(rows) == 12 + 3
    for start, end, shown in rows[:12]:
        expected = 100 * wrong[FUTURE.day.between(start, end)].mean()
        assert float(shown) == pytest.approx(expected, abs=0.06)
    assert json.loads(cli("inspect m.svm --json").out)["time_validation"]["is_worse"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time nothing", "no column 'nothing'"),
        ("--time kind", "holds no date"),
        ("--time one", "two different times"),
        ("--time day --no-time", "only one of"),
    ],
)
def test_a_column_that_cannot_be_the_time_is_refused(cli, flags, message):
    PAST.assign(kind="x", one=1).to_csv("train.csv", index=False)
    assert cli(f"{TRAIN} --target label {flags}", check=False).fails_with(message)


def test_the_time_is_the_sorted_column_or_else_the_latest_and_never_a_birth():
    random, days = np.random.default_rng(0), pd.date_range("2010-01-01", periods=200)
    table = pd.DataFrame(
        {
            "date_of_birth": days - pd.Timedelta(days=9000),
            "joined": days,
            "renewed": random.permutation(days + pd.Timedelta(days=900)),
            "expires": random.permutation(days + pd.Timedelta(days=3000)),
            "left": pd.Series(days + pd.Timedelta(days=2000)).mask(random.random(200) < 0.5),
        }
    )
    assert find_times(table, {}, None).column == "joined"
    assert find_times(table.sample(frac=1, random_state=0), {}, None).column == "renewed"
    assert find_times(table[["date_of_birth", "left"]], {}, None) is None


@pytest.mark.parametrize("name", ["order_date", "timestamp"])
def test_dates_in_digits_count_if_their_name_says_so(name):
    days = pd.date_range("2010-01-01", periods=200)
    for digits in (days.strftime("%Y%m%d").astype(int), 1262304000 + 86400 * np.arange(200)):
        found = find_times(pd.DataFrame({name: digits}), {}, None)
        assert found.span() == {"start": "2010-01-01", "end": "2010-07-19"}
        assert find_times(pd.DataFrame({"phone": digits}), {}, None) is None
    assert find_times(pd.DataFrame({"lead_time": np.arange(200)}), {}, None) is None


def test_periods_keep_equal_times_together():
    times = Times("t", np.array([5, 1, 1, 1, np.nan, 2, 9.0]), False)
    assert times.periods(2).tolist() == [1, 0, 0, 0, -1, 1, 1]
