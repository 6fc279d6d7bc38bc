"""predict, update and evaluate, for a model in service."""

import json
from pathlib import Path

import pytest
from service.made_up import fitted, reviewed, rows, true_error

from suresvm import load, save, service


def test_the_commands_go_from_answers_to_an_updated_file(model, cli):
    save(model, "m.svm")
    table = rows(3000, 1, noise=0.3)
    table.drop(columns="label").to_csv("new.csv", index=False)
    sheet = cli("predict m.svm new.csv --spot-check 0.1 --all-columns").frame()
    assert list(sheet)[-4:] == ["review", "review_chance", "revision", "label"]
    sheet["label"] = table.label.where(sheet.review)
    sheet.to_excel("may.xlsx", index=False)
    expected = service.update(model, reviewed(model, table))

    assert "it is broken" in cli("update m.svm may.xlsx -o m.svm").out
    assert load("m.svm").threshold_ == expected.model.threshold_
    again = json.loads(cli("update m.svm may.xlsx -o m.svm --json").out)
    assert again["is_repeat"]
    assert again["check"]["accepted_error_rate"] == expected.check.accepted_error_rate
    assert json.loads(cli("inspect m.svm --json").out)["history"] == [again["check"]]
    assert "may.xlsx" in cli("inspect m.svm").out
    assert set(cli("predict m.svm new.csv --spot-check 0.1").frame().revision) == {2}
    assert cli("evaluate m.svm may.xlsx", check=False).fails_with("`update`")

    rows(1000, 2).to_csv("test.csv", index=False)
    cli("threshold m.svm test.csv -o m.svm --max-error 0.1")
    history = service.history(load("m.svm"))
    assert (len(history.checks), history.revision) == (1, 3)
    cli("evaluate m.svm test.csv --report report.html")
    assert "In service" in Path("report.html").read_text()


def test_update_says_when_it_estimates_the_size_of_a_batch(model, cli):
    save(model, "m.svm")
    rows(3000, 1).to_csv("new.csv", index=False)
    sheet = cli("predict m.svm new.csv --spot-check 0.1 --all-columns").frame()
    sheet.to_csv("whole.csv", index=False)
    sheet[sheet.review].to_csv("marked.csv", index=False)
    assert "estimated" not in cli("update m.svm whole.csv -o out.svm").err
    assert "estimated" in cli("update m.svm marked.csv -o out.svm").err


def test_users_columns_may_have_the_names_of_ours_and_look_like_formulas(cli):
    def renamed(table):
        table = table.assign(kind="@" + table.kind, label="+" + table.label)
        return table.rename(columns={"a": "confidence", "kind": "reason", "label": "review"})

    renamed(rows(1000, 0)).to_csv("old.csv", index=False)
    cli("train old.csv -o m.svm -C 1 --gamma 2 --max-error 0.05")
    table = renamed(rows(2000, 1))
    table.drop(columns="review").to_csv("new.csv", index=False)
    sheet = cli("predict m.svm new.csv --spot-check 0.2 --all-columns").frame()
    assert set(sheet.input_reason) == {"'@x", "'@y", "'@z"}
    sheet.assign(input_review=table.review.where(sheet.review)).to_csv("sheet.csv", index=False)
    table.assign(review=table.review.where(sheet.review)).to_csv("plain.csv", index=False)
    cli("update m.svm sheet.csv -o one.svm")
    assert json.loads(cli("update one.svm plain.csv -o two.svm --spot-check 0.2 --json").out)[
        "is_repeat"
    ]


def test_a_label_column_named_candidates_does_not_replace_the_prediction_sets(cli):
    rows(200, 0).rename(columns={"label": "candidates"}).to_csv("old.csv", index=False)
    cli("train old.csv -o m.svm -C 1 --gamma 2")
    rows(1, 1).drop(columns="label").to_csv("new.csv", index=False)
    record = json.loads(cli("predict m.svm new.csv --candidates 0.9 --all-columns --jsonl").out)
    assert record["candidates"][0] == record["prediction"]
    assert record["input_candidates"] is None


def test_training_names_the_columns_of_predict_that_it_leaves_out(model, cli):
    reviewed(model, rows(600, 1), 0.5).to_csv("may.csv", index=False)
    told = cli("train may.csv -o m.svm -C 1 --gamma 2 --target label").err
    assert "'confidence'" in told
    assert "'review_chance'" in told


def test_an_interrupted_update_leaves_the_file_as_it_was(model, cli, monkeypatch):
    save(model, "m.svm")
    reviewed(model, rows(1000, 1)).to_csv("may.csv", index=False)
    before = Path("m.svm").read_bytes()

    def interrupt(descriptor):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", interrupt)
        assert cli("update m.svm may.csv -o m.svm", check=False).status == 130
    assert Path("m.svm").read_bytes() == before
    assert not json.loads(cli("update m.svm may.csv -o m.svm --json").out)["is_repeat"]


def test_evaluate_sets_the_result_beside_the_target(model, cli):
    save(model, "m.svm")
    rows(2000, 1, noise=0.3).to_csv("broken.csv", index=False)
    rows(2000, 1).eval("b = b + 2").to_csv("moved.csv", index=False)
    rows(1500, 0).to_csv("old.csv", index=False)

    assert "it is broken" in cli("evaluate m.svm broken.csv").out
    broken = cli("evaluate m.svm broken.csv --check --json", check=False)
    figures = json.loads(broken.out)
    assert (broken.status, figures["drift"], figures["target"]["status"]) == (3, [], "broken")
    assert figures["target"]["measured"] == pytest.approx(true_error(model, rows(2000, 1, 0.3)))
    assert figures["target"] == service.evaluate(model, rows(2000, 1, noise=0.3))["target"]

    moved = json.loads(cli("evaluate m.svm moved.csv --check --json").out)
    assert "'b'" in moved["drift"][0]
    assert moved["target"]["status"] != "broken"
    assert cli("evaluate m.svm old.csv --check", check=False).fails_with("not trained on")
    save(fitted(max_error=None), "plain.svm")
    assert cli("evaluate plain.svm moved.csv --check", check=False).fails_with("with a target")
