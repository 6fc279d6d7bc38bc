"""The figures by class and the warning, as the commands and the report give them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn import metrics

from suresvm import SVC, load, save
from suresvm.evaluation.results import Results
from suresvm.report.page import Report, write_report
from suresvm.runtime.access import PUBLIC

TRAIN = "train train.csv -o m.svm --C 1 --gamma 2"
GIVES_UP = "Warning: The rule gives up on class 'bad'"


def facts(out):
    return {
        name: value.strip() for name, value in (line.split("  ", 1) for line in out.splitlines())
    }


def numbers(text):
    return [float(word.replace(",", "")) for word in re.findall(r"\d[\d,.]*\d|\d", text)]


def test_evaluate_agrees_with_scikit_learn_in_text_and_json(cli, loans):
    trained = facts(cli(f"{TRAIN} --max-reject 0.1 --test new.csv").out)
    new = loans["new"]
    decision, is_bad = load("m.svm").decide(new), new.loan == "bad"
    p_bad = load("m.svm").predict_proba(new)[:, 0]
    expected = {
        "baseline_error_rate": is_bad.mean(),
        "balanced_accuracy": metrics.balanced_accuracy_score(new.loan, decision.prediction),
        "roc_auc": metrics.roc_auc_score(is_bad, p_bad),
        "average_precision": metrics.average_precision_score(is_bad, p_bad),
    }
    values = json.loads(cli("evaluate m.svm new.csv --json").out)
    assert {key: values[key] for key in expected} == pytest.approx(expected)
    bad = values["by_class"][0]
    assert (bad["label"], bad["n_rejected"]) == ("bad", (is_bad & ~decision.accepted).sum())

    out = cli("evaluate m.svm new.csv").out
    shown = {
        "baseline error": f"{is_bad.mean():.2%}, by always answering 'good'",
        "balanced accuracy": f"{expected['balanced_accuracy']:.2%}",
        "ROC AUC": f"{expected['roc_auc']:.4f}",
        "average precision": f"{expected['average_precision']:.4f}, for 'bad'",
    }
    assert {name: facts(out)[name] for name in shown} == shown
    assert {name: trained[f"test {name}"] for name in shown} == shown
    row = next(line for line in out.splitlines() if line.startswith("  'bad'"))
    recall = metrics.recall_score(new.loan, decision.prediction, pos_label="bad")
    assert numbers(row)[2:4] == [round(100 * recall, 1), bad["n_rejected"]]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_without_a_test_train_gives_them_from_held_out_probabilities(cli, loans, is_weighted):
    train = loans["train"]
    weights = 1 + np.arange(len(train)) % 3 * is_weighted
    train.assign(w=weights).to_csv("train.csv", index=False)
    shown = facts(cli(f"{TRAIN} --target loan --weight w").out)
    rows = load("m.svm").estimator_[0].transform(train)
    svc = SVC(C=1, gamma=2, random_state=0).fit(rows, train.loan, weights)
    p_bad, is_bad = svc.held_out_proba_[:, 0], train.loan == "bad"
    auc = metrics.roc_auc_score(is_bad, p_bad, sample_weight=weights)
    balanced = metrics.balanced_accuracy_score(is_bad, p_bad > 0.5, sample_weight=weights)
    assert numbers(shown["held-out ROC AUC"])[0] == pytest.approx(auc, abs=1e-3)
    assert numbers(shown["held-out balanced accuracy"])[0] == pytest.approx(100 * balanced, abs=0.5)


@pytest.mark.parametrize(
    "options",
    [
        "--C 1 --gamma 2 --max-reject 0.2 --novelty 0.1",
        "--C 1 --gamma 2 --reject-cost 0.6 --costs bad=4 --priors bad=0.4",
        "--C 1 --gamma 1,4 --scope mixture --max-error 0.15",
        "--C 1 --gamma 2 --cascade --max-error 0.15",
        "--max-time 1 --max-error 0.15",
    ],
)
def test_the_held_out_figures_are_of_the_rows_that_the_rule_was_chosen_on(cli, loans, options):
    shown = facts(cli(f"train train.csv -o m.svm {options}").out)
    estimate, inspected = load("m.svm").estimate_, facts(cli("inspect m.svm").out)
    assert shown["held-out reject rate"] == f"{1 - estimate.accepted_share:.2%}"
    assert shown["held-out error among accepted"] == inspected["estimated error among them"]


def test_margins_of_the_training_rows_are_not_called_held_out(cli, loans):
    shown = facts(cli(f"{TRAIN} --cv train").out)
    assert "training ROC AUC" in shown
    assert "held-out ROC AUC" not in shown


def test_each_command_warns_once_of_a_certified_rule_that_passes_the_bad_loans(cli, loans):
    rule = "--max-error 0.2 --guarantee 0.8"
    trained = cli(f"{TRAIN} {rule}")
    assert "Certified on" in trained.out
    assert load("m.svm").estimator_[-1].shape_fit_[0] == 560
    assert facts(trained.out)["held-out rows"] == "700"  # with the calibration split
    results = [
        trained,
        cli(f"{TRAIN} {rule} --test new.csv"),
        cli(f"threshold m.svm new.csv -o m.svm {rule}"),
        cli("evaluate m.svm new.csv"),
        cli("evaluate m.svm new.csv --json"),
    ]
    assert [result.err.count(GIVES_UP) for result in results] == [1] * 5
    values, new = json.loads(results[-1].out), loans["new"]
    assert [one["given_up"] for one in values["by_class"]] == [True, False]
    bad = load("m.svm").decide(new[new.loan == "bad"])
    passed = (bad.accepted & (bad.prediction == "good")).sum()
    assert re.search(f"answers {passed} of (the|its) {bad.accepted.sum()} ", values["warnings"][0])


def test_train_warns_even_if_its_test_rows_are_too_few_to_show_it(cli, loans):
    loans["new"].groupby("loan").head(3).to_csv("few.csv", index=False)
    told = cli(f"{TRAIN} --max-error 0.15 --test few.csv").err
    assert told.count(GIVES_UP) == 1
    assert "of held-out rows" in told


@pytest.mark.parametrize("rule", ["--max-error 0.002", "--max-reject 0.3", "--threshold 0.95"])
def test_an_ordinary_rule_on_balanced_classes_draws_no_warning(cli, digits, rule):
    X, y, new, truth = digits
    pd.DataFrame(new).add_prefix("x").assign(label=truth).to_csv("new.csv", index=False)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("train.csv", index=False)
    assert "gives up" not in cli(f"train train.csv -o m.svm --C 1 --gamma 0.1 {rule}").err
    values = json.loads(cli("evaluate m.svm new.csv --json").out)
    assert values["reject_rate"] > 0
    assert values["warnings"] == []


def test_of_many_classes_the_terminal_shows_the_worst(cli):
    y = np.arange(40).repeat(6)
    frame = pd.DataFrame({"x": y + np.tile(np.arange(6) / 20, 40), "label": [f"c{k}" for k in y]})
    save(SVC(gamma=2, probability=False).fit(frame[["x"]], frame.label), "m.svm")
    frame.loc[y == 33, "x"] = 0
    frame.to_csv("new.csv", index=False)
    rows = [line for line in cli("evaluate m.svm new.csv").out.splitlines() if line[0] == " "]
    assert (len(rows), rows[0].split()[0]) == (11, "'c33'")
    assert "10 of 40 classes" in rows[-1]
    assert len(json.loads(cli("evaluate m.svm new.csv --json").out)["by_class"]) == 40


def test_the_report_of_an_imbalanced_table_in_a_browser(cli, loans):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    label = "<b>bad</b>$x^$"
    for name, frame in loans.items():
        frame.replace("bad", label).to_csv(f"{name}.csv", index=False)
    cli(f"{TRAIN} --reject-cost 0.2")
    values = json.loads(cli("evaluate m.svm new.csv --json --report page.html").out)
    bad, trouble = values["by_class"][0], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 375, "height": 800})
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(Path("page.html").resolve().as_uri())
        assert values["warnings"][0] in page.inner_text(".warning")
        assert label in page.inner_text(".given-up")
        text = page.inner_text("body")
        assert f"mean cost is {values['mean_cost']:.4g}" in text
        assert all(f"{values[key]:.3f}" in text for key in ("roc_auc", "average_precision"))

        def fates(position):
            page.fill("#threshold", str(position))
            return [int(page.inner_text(f"#rarest-{k}")) for k in ("right", "wrong", "rejected")]

        right = round(bad["recall"] * bad["n_samples"])
        assert fates(0) == [right, bad["n_samples"] - right, 0]
        _, wrong, rejected = fates(500)
        assert wrong < bad["n_samples"] - right
        assert 0 < rejected < bad["n_samples"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert trouble == []


def test_the_report_sums_up_many_reasons(tmp_path):
    reason = np.array([f"out of range: 'x{k % 20}'" for k in range(40)] + [""] * 10, object)
    truth = np.arange(50) % 2
    results = Results(np.arange(2), truth, 0.1 + 0.8 * np.eye(2)[truth], reason=reason)
    write_report(tmp_path / "page.html", Report("Reasons", results, np.arange(50)), PUBLIC)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("out of range") == 5
    assert "and 30 for other reasons" in page
