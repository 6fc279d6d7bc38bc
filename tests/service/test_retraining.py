import json

import numpy as np
import pandas as pd
import pytest
from service.made_up import COLUMNS, TARGET, fitted, reviewed, rows, true_error

from suresvm import SVC, load, service

OLD = rows(300, 0)


@pytest.fixture(scope="module")
def model():
    return fitted(OLD)


def test_retraining_wins_back_accepted_rows(model):
    batch, later = reviewed(model, rows(4000, 1, turn=1.2), 0.3), rows(5000, 2, turn=1.2)
    only_moved = service.update(model, batch).model
    update = service.update(model, batch, training=[OLD])
    assert update.comparison.is_better
    assert update.comparison.old_error_rate == pytest.approx(
        (model.predict(later) != later.label).mean(), abs=0.05
    )
    assert update.model.accept(later).mean() > only_moved.accept(later).mean() + 0.3
    assert true_error(update.model, later) < TARGET
    debts = [
        sum(e.excess_errors for e in own.reject_rule_.evidence)
        for own in (only_moved, update.model)
    ]
    assert debts[0] == debts[1] > 0
    history = service.history(update.model)
    assert history.checks[0].is_retrained
    assert history.revision == history.revision_of_fit > 1

    again = service.update(update.model, batch, training=[OLD, OLD, batch])
    assert again.is_repeat
    assert service.history(again.model) == history


@pytest.mark.parametrize("form", ["whole", "without the columns", "only the marked rows"])
def test_the_held_out_figures_are_those_of_all_rows_and_not_of_the_reviewed(model, form):
    batch, later = reviewed(model, rows(12_000, 1)), rows(20_000, 2)
    marked = batch[batch.review]
    assert (marked.prediction != marked.label).mean() > 0.2
    given = {"whole": batch, "without the columns": batch[COLUMNS]}.get(form, marked[COLUMNS])
    update = service.update(model, given, spot_check=0.1, training=[OLD])
    assert update.comparison.is_better
    delivered = service.evaluate(update.model, later)["error_rate"]
    assert update.model.metrics_["error_rate"] == pytest.approx(delivered, abs=0.015)


def test_a_worse_model_does_not_take_over(model):
    batch = reviewed(model, rows(1000, 1))
    with pytest.warns(match="Is a file missing"):
        update = service.update(model, batch, training=[rows(5000, 3, turn=3)])
    assert not update.comparison.is_better
    assert np.array_equal(update.model.predict_proba(batch), model.predict_proba(batch))
    assert update.model.threshold_ == service.update(model, batch).model.threshold_


def test_the_models_are_compared_on_the_latest_rows_which_neither_saw():
    def dated(table, start):
        days = pd.Timestamp(start) + pd.to_timedelta(np.arange(len(table)) // 10, "D")
        return table.assign(day=days)

    old, new = dated(OLD, "2020-01-01"), dated(rows(900, 1, turn=1), "2021-01-01")
    update = service.update(fitted(old), new[::-1], spot_check=1, training=[old])
    assert update.comparison.n_samples == 300
    assert service.evaluate(update.model, new[:600])["n_training_rows"] == 600
    latest = service.evaluate(update.model, new[600:])
    assert latest["n_training_rows"] == 0
    assert latest["error_rate"] == pytest.approx(update.comparison.new_error_rate)


def test_a_new_class_is_learnt_and_a_certificate_is_not_inherited():
    old = rows(2000, 0)
    model = fitted(old, guarantee=0.9)
    new = rows(3000, 1)
    new.loc[new.b > 0.5, "label"] = "aside"
    update = service.update(model, new, spot_check=1, training=[old])
    assert update.model.classes_.tolist() == ["aside", "down", "up"]
    assert update.model.certificate_ is None


def test_labels_that_come_after_a_retraining_need_the_predictions(model):
    late = reviewed(model, rows(2000, 5))
    expected = service.update(model, late).check
    new = service.update(model, reviewed(model, rows(2000, 1, turn=1), 0.5), training=[OLD]).model
    assert service.update(new, late).check == expected
    with pytest.raises(ValueError, match="Keep the column 'prediction'"):
        service.update(new, late.drop(columns="prediction"))
    with pytest.raises(ValueError, match="'prediction' has been changed"):
        service.update(new, late.assign(prediction=rows(2000, 5).label))


def test_what_cannot_be_retrained_says_why(model, digits):
    with pytest.raises(ValueError, match="needs 60 reviewed rows"):
        service.update(model, rows(50, 1), spot_check=1, training=[OLD])
    with pytest.raises(ValueError, match="Give the batch only once"):
        service.update(model, rows(500, 1), spot_check=1, training=[pd.concat([OLD, rows(500, 1)])])
    X, y, X_new, y_new = digits
    with pytest.raises(ValueError, match="Only an AutoClassifier"):
        service.update(SVC().fit(X, y), X_new, y_new, spot_check=1, training=[(X, y)])


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_arrays_and_images_are_retrained_from_pairs(digits, shape):
    from suresvm import AutoClassifier

    X, y, X_new, y_new = digits
    X, X_new = X[:100].reshape(-1, *shape), X_new.reshape(-1, *shape)
    model = AutoClassifier(C=10, gamma=0.1, max_error=0.02).fit(X, y[:100])
    update = service.update(model, X_new, y_new, spot_check=1, training=[(X, y[:100])])
    assert update.comparison.new_error_rate < update.comparison.old_error_rate
    assert update.model.classes_.tolist() == list(range(10))


@pytest.mark.parametrize("header", [True, False])
def test_the_command_takes_the_training_file_and_earlier_batches(cli, header):
    OLD.to_csv("old.csv", index=False, header=header)
    cli("train old.csv -o m.svm -C 1 --gamma 2 --max-error 0.05")
    for name, seed in (("may", 1), ("june", 2)):
        table = rows(1000, seed, turn=0.3)
        table.to_csv("new.csv", index=False, header=header)
        marks = cli("predict m.svm new.csv --spot-check 0.5").frame().review
        table.assign(label=table.label.where(marks)).to_csv(
            f"{name}.csv", index=False, header=header
        )
        cli(f"update m.svm {name}.csv -o m.svm --spot-check 0.5")
    command = "update m.svm june.csv --spot-check 0.5 --json --training old.csv"
    without = cli(f"{command} -o less.svm")
    assert "lack the rows of 1 earlier check" in without.err
    result = cli(f"{command} --training may.csv -o more.svm")
    assert "lack" not in result.err
    assert json.loads(result.out)["check"]["is_retrained"]
    n_more = load("more.svm").metrics_["n_samples"] - load("less.svm").metrics_["n_samples"]
    assert n_more == pd.read_csv("may.csv", header=0 if header else None).iloc[:, -1].count()
    assert cli("predict more.svm new.csv").frame().accepted.mean() > 0.4


def test_several_files_train_the_model_that_one_would(cli):
    table = rows(600, 0)
    table.to_csv("all.csv", index=False)
    table[:200].to_csv("one.csv", index=False)
    table[200:400][COLUMNS[::-1]].assign(note="x").to_parquet("two.parquet")
    table[400:].to_csv("three.csv", index=False, sep=";", decimal=",")
    cli("train all.csv -o all.svm -C 1 --gamma 2")
    assert "'note'" in cli("train one.csv two.parquet three.csv -o parts.svm -C 1 --gamma 2").err
    assert np.allclose(*(load(name).predict_proba(table) for name in ("all.svm", "parts.svm")))


def test_files_that_do_not_fit_together_are_named(cli):
    table = rows(100, 0)
    table.to_csv("one.csv", index=False)
    table.drop(columns="b").to_csv("narrow.csv", index=False)
    table.assign(a=["oops", *table.a[1:]]).to_csv("slip.csv", index=False)
    table.assign(a="$" + table.a.abs().astype(str)).to_csv("dollars.csv", index=False)
    table.assign(a="€" + table.a.abs().astype(str)).to_csv("euros.csv", index=False)

    def training(files):
        return cli(f"train {files} -o m.svm -C 1 --gamma 2", check=False)

    assert training("one.csv narrow.csv").fails_with("narrow.csv: It lacks 'b'")
    assert training("one.csv narrow.csv --drop b").status == 0
    assert training("one.csv slip.csv --numeric a").fails_with("Row 2 of slip.csv")
    assert training("dollars.csv euros.csv").fails_with("€")
    assert training("one.csv ./one.csv").fails_with("twice")
    assert cli("train one.csv slip.csv -o slip.csv", check=False).fails_with("also an input")


@pytest.mark.parametrize("files", ["old.csv may.csv", "may.csv --target label"])
def test_train_weighs_a_reviewed_batch_and_learns_nothing_from_its_answers(model, cli, files):
    OLD.to_csv("old.csv", index=False)
    reviewed(model, rows(10_000, 1)).to_csv("may.csv", index=False)
    cli(f"train {files} -o m.svm -C 1 --gamma 2")
    new, later = load("m.svm"), rows(20_000, 2)
    assert new.metrics_["error_rate"] == pytest.approx(1 - new.score(later), abs=0.015)
    assert list(new.feature_names_in_) == COLUMNS
    in_python = fitted(
        pd.concat([OLD] * ("old" in files) + [pd.read_csv("may.csv")]), max_error=None
    )
    assert np.allclose(in_python.predict_proba(later), new.predict_proba(later))
