import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from service.made_up import TARGET, fitted, reviewed, rows, true_error

from suresvm import SVC, AutoClassifier, RejectClassifier, load, save, service
from suresvm.metrics import ErrorRejectCurve
from suresvm.monitoring.reviews import split_off_reviews

COLUMNS = ["a", "b", "kind", "label"]


@pytest.fixture(scope="module")
def model():
    return fitted()


def life(model, batches, rate=0.1):
    """The last model, the error among all accepted rows, and their share."""
    wrong, accepted = [], []
    for table in batches:
        batch = reviewed(model, table, rate)
        wrong.append((batch.prediction != table.label)[batch.accepted])
        accepted.append(batch.accepted)
        model = service.update(model, batch).model
    return model, np.concatenate(wrong).mean(), np.concatenate(accepted).mean()


def test_all_rejected_rows_are_marked_and_the_given_share_of_the_others(model):
    answers = service.spot_check(model, rows(20_000, 1), 0.1)
    assert 0.05 < (~answers.accepted).mean() < 0.5
    assert answers.review[~answers.accepted].all()
    assert (
        binomtest(answers.review[answers.accepted].sum(), answers.accepted.sum(), 0.1).pvalue > 0.01
    )
    assert answers.review_chance.tolist() == np.where(answers.accepted, 0.1, 1).tolist()
    assert set(answers.revision) == {1}


def test_the_draw_follows_the_row_and_not_its_place_or_its_file(model, cli):
    table = rows(3000, 1)
    marks = service.spot_check(model, table, 0.2).review
    assert service.spot_check(model, table[::-1], 0.2).review.sort_index().equals(marks)
    save(model, "m.svm")
    table.to_parquet("new.parquet")
    table[COLUMNS[::-1]].to_csv("new.csv", index=False, sep=";", decimal=",")
    for name in ("new.parquet", "new.csv"):
        assert cli(f"predict m.svm {name} --spot-check 20%").frame().review.equals(marks)


def test_equal_rows_are_drawn_one_by_one_also_across_the_parts_of_a_file(model, cli, monkeypatch):
    table = rows(1, 1).assign(a=1.5).iloc[[0] * 2000].reset_index(drop=True)
    marks = service.spot_check(model, table, 0.1).review
    assert 160 < marks.sum() < 240
    save(model, "m.svm")
    table.to_csv("new.csv", index=False)
    monkeypatch.setattr("suresvm.io.new_rows._MOST_ROWS", 300)
    assert cli("predict m.svm new.csv --spot-check 0.1").frame().review.equals(marks)


def test_the_estimate_and_its_interval_are_those_of_the_drawn_rows(model):
    table = rows(4000, 1, noise=0.1)
    batch = reviewed(model, table)
    drawn = batch[batch.accepted & batch.review]
    test = binomtest((drawn.prediction != drawn.label).sum(), len(drawn))
    check = service.update(model, batch).check
    assert check.accepted_error_rate == pytest.approx(test.statistic)
    assert check.accepted_error_interval == pytest.approx(test.proportion_ci())
    assert (check.n_samples, check.n_accepted) == (4000, batch.accepted.sum())


def test_labels_weigh_by_their_chance_of_review(model):
    clean, noisy = reviewed(model, rows(5000, 1), 0.05), reviewed(model, rows(5000, 2, 0.6), 0.8)
    check = service.update(model, pd.concat([clean, noisy])).check
    truth = true_error(model, pd.concat([rows(5000, 1), rows(5000, 2, 0.6)]))
    assert check.accepted_error_rate == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("kept", [[], ["review_chance", "revision"], ["review_chance"], None])
def test_any_of_the_columns_will_do_and_complaints_change_nothing(model, kept):
    table = rows(3000, 1, noise=0.05)
    batch = reviewed(model, table)
    expected = service.update(model, batch)
    batch["label"] = table.label.where(batch.review | (batch.prediction != table.label))
    batch = batch if kept is None else batch[COLUMNS + kept]
    found = service.update(model, batch, spot_check=0.1 if kept == [] else None)
    assert found.check == expected.check
    assert found.model.threshold_ == expected.model.threshold_ != model.threshold_


@pytest.mark.parametrize("has_columns", [False, True])
def test_a_file_of_only_the_reviewed_rows_stands_for_the_whole_batch(model, has_columns):
    batch = reviewed(model, rows(20_000, 1))
    whole, marked = service.update(model, batch), batch[batch.review | (batch.index == 0)]
    part = service.update(model, marked if has_columns else marked[COLUMNS], spot_check=0.1)
    assert part.check.accepted_error_rate == pytest.approx(whole.check.accepted_error_rate)
    assert part.check.n_samples == pytest.approx(20_000, rel=0.05)
    assert part.model.threshold_ == pytest.approx(whole.model.threshold_, abs=0.03)


@pytest.mark.parametrize("kept", [[], ["review_chance", "revision"], None])
def test_late_labels_are_judged_by_the_revision_that_answered(model, kept):
    late = reviewed(model, rows(2000, 1))
    expected = service.update(model, late).check
    later = life(model, [rows(2000, seed, noise=0.1) for seed in (2, 3)])[0]
    assert later.threshold_ > model.threshold_ + 0.05
    late = late if kept is None else late[COLUMNS + kept]
    assert service.update(later, late, spot_check=0.1).check == expected


def test_labels_that_are_no_spot_check_are_refused(model):
    table = rows(3000, 1, noise=0.1)
    batch = reviewed(model, table)
    with pytest.raises(ValueError, match="chance of review is unknown"):
        service.update(model, batch[COLUMNS])
    complaints = batch.assign(label=table.label.where(batch.prediction != table.label))
    for own in (complaints, complaints[COLUMNS]):
        with pytest.raises(ValueError, match="no spot check"):
            service.update(model, own, spot_check=0.1)
    with pytest.raises(ValueError, match="No row has a label"):
        service.update(model, batch.assign(label=None))
    with pytest.raises(ValueError, match="Give the latest model"):
        service.update(model, batch.assign(revision=2))
    with pytest.raises(ValueError, match="column 'review_chance': '0' is not above 0"):
        service.update(model, batch.assign(review_chance=0))
    with pytest.raises(ValueError, match="trained on these rows"):
        service.update(model, rows(1500, 0), spot_check=1)
    with pytest.raises(ValueError, match="above 0"):
        service.spot_check(model, table, 0)


def test_a_batch_counts_once_in_any_order_and_within_a_longer_file(model):
    first = reviewed(model, rows(2000, 1, noise=0.1))
    once = service.update(model, first).model
    for again in (first, first[::-1], first[COLUMNS]):
        update = service.update(once, again, spot_check=0.1)
        assert update.is_repeat
        assert service.history(update.model) == service.history(once)
        assert update.model.threshold_ == once.threshold_
    second = reviewed(once, rows(2000, 2))
    expected = service.update(once, second).model
    for own in (pd.concat([first, second]), pd.concat([first, second])[COLUMNS]):
        grown = service.update(once, own, spot_check=0.1).model
        assert service.history(grown) == service.history(expected)
        assert grown.threshold_ == expected.threshold_


def test_a_batch_is_known_again_after_ordinary_handling(model):
    first = reviewed(model, rows(2000, 1))
    once = service.update(model, first).model
    corrected = first.assign(b=first.b.mask(first.index == first.review.idxmax(), 0.5))
    for again in (first[first.review], corrected, pd.concat([first, first])):
        (check,) = service.history(service.update(once, again).model).checks
        assert check.n_samples == 2000
    second = reviewed(once, rows(2000, 2))
    mixed = pd.concat([first, second]).sort_values("a")
    assert service.history(service.update(once, mixed).model).total.n_samples == 4000
    with pytest.raises(ValueError, match="would count twice"):
        service.update(once, mixed[COLUMNS], spot_check=0.1)
    with pytest.raises(ValueError, match="now has only"), pytest.warns(match="have no label"):
        service.update(once, first.assign(label=first.label.where(first.index % 2 == 0)))


@pytest.mark.parametrize("rate", [0.2, 1])
def test_reviewers_may_correct_the_answers_columns_too(model, rate):
    table = rows(3000, 1, noise=0.1)
    batch = reviewed(model, table, rate)
    is_wrong = batch.prediction != table.label
    for edited in (
        batch.assign(prediction=table.label),
        batch.assign(accepted=batch.accepted & ~is_wrong),
        batch.assign(
            review=batch.review | is_wrong, label=table.label.where(batch.review | is_wrong)
        ),
    ):
        assert service.update(model, edited).check == service.update(model, batch).check


def test_a_tidied_header_is_read(model):
    batch = reviewed(model, rows(2000, 1))
    tidied = batch.rename(columns=lambda name: name.replace("_", " ").title())
    assert service.update(model, tidied).check == service.update(model, batch).check
    table = tidied.rename(columns={"Label": "label"})
    assert list(fitted(table).feature_names_in_) == ["A", "B", "Kind", "label"]


def test_another_models_answers_and_mere_corrections_are_refused(model):
    table = rows(2000, 1, noise=0.1)
    of_another = reviewed(fitted(rows(1000, 5, turn=0.5)), table)
    for own in (of_another, of_another[[*COLUMNS, "review", "review_chance", "revision"]]):
        with pytest.raises(ValueError, match="another model's"):
            service.update(model, own)
    batch = reviewed(model, table)
    corrections = batch.assign(label=batch.label.where(batch.label != batch.prediction))
    with pytest.raises(ValueError, match="also where the answer is right"), pytest.warns():
        service.update(model, corrections)
    for own in (batch, batch[batch.review]):
        with pytest.raises(ValueError, match="are a spot check"):
            service.evaluate(model, own)


@pytest.mark.parametrize("side", [True, False])
def test_the_accepted_or_the_rejected_rows_alone_do_not_move_the_threshold(model, side):
    batch = reviewed(model, rows(3000, 1))
    with pytest.warns(match="all accepted, or all rejected"):
        assert (
            service.update(model, batch[batch.accepted == side]).model.threshold_
            == model.threshold_
        )


def test_a_model_whose_confidences_lie_close_together_keeps_its_rows(real_data):
    train, test = (
        pd.read_csv(real_data / f"tables/credit-{part}.csv") for part in ("train", "test")
    )
    model = AutoClassifier(target=train.columns[-1], C=1, gamma=0.3, max_error=0.1).fit(train)
    updated = service.update(model, test, spot_check=1).model
    assert updated.accept(test).mean() > 0.9 * model.accept(test).mean()


def test_other_labels_for_a_batch_replace_the_first(model):
    batch = reviewed(model, rows(3000, 1))
    swapped = batch.assign(label=batch.label.map({"up": "down", "down": "up"}))
    spoilt = service.update(model, swapped).model
    assert not spoilt.accept(batch).any()
    mended, expected = service.update(spoilt, batch), service.update(model, batch)
    assert service.history(mended.model).checks == (expected.check,)
    assert mended.model.threshold_ == expected.model.threshold_


def test_batches_of_few_different_rows_are_not_taken_for_one_another(model):
    table = rows(3, 1).iloc[[0, 1, 2] * 50].reset_index(drop=True)
    for seed in range(3):
        labels = np.random.default_rng(seed).choice(["up", "down"], len(table))
        model = service.update(model, table, labels, spot_check=1).model
    assert len(service.history(model).checks) == 3


@pytest.mark.parametrize(("size", "n_batches"), [(3000, 12), (300, 80)])
def test_the_target_holds_over_time_where_the_first_threshold_fails(model, size, n_batches):
    batches = [rows(size, seed, turn=0.6) for seed in range(1, n_batches + 1)]
    assert true_error(model, pd.concat(batches)) > 2 * TARGET
    last, error, accepted = life(model, batches)
    assert error < 1.1 * TARGET
    everything = pd.concat(batches)
    prediction, confidence, _, _ = model.decide(everything)
    curve = ErrorRejectCurve.of(confidence, prediction != everything.label.to_numpy())
    assert accepted > 0.6 * (1 - curve.reject_rate_at(TARGET))  # of the best fixed threshold's
    low, high = service.history(last).total.accepted_error_interval
    assert low < error < high


def test_without_drift_updates_cost_little_and_raise_no_alarm(model):
    batches = [rows(1000, seed) for seed in range(1, 21)]
    last, error, accepted = life(model, batches)
    assert error < TARGET
    assert accepted > 0.95 * model.accept(pd.concat(batches)).mean()
    assert "broken" not in [check.status for check in service.history(last).checks]


def test_it_stops_accepting_when_the_model_is_useless_and_starts_again(model):
    stopped = service.update(model, reviewed(model, rows(2000, 1, noise=1)))
    assert stopped.check.status == "broken"
    assert not stopped.model.accept(rows(1000, 2)).any()
    recovered = life(stopped.model, [rows(2000, seed) for seed in range(3, 9)])[0]
    assert recovered.accept(rows(1000, 2)).mean() > 0.4


def test_a_strict_threshold_is_eased_when_there_is_room():
    model = fitted(rows(1500, 0, noise=0.1))
    table = rows(3000, 1)
    eased = service.update(model, reviewed(model, table, 0.5)).model
    assert eased.accept(table).mean() > model.accept(table).mean() + 0.1
    assert eased.estimate_.accepted_share == pytest.approx(eased.accept(table).mean(), abs=0.01)


def test_a_few_rows_move_the_threshold_little(model):
    moved = service.update(model, rows(4, 1), spot_check=1).model
    assert moved.threshold_ == pytest.approx(model.threshold_, abs=0.05)


def test_a_certificate_stands_until_the_labels_speak_against_it():
    model = fitted(rows(4000, 0), guarantee=0.95)
    kept = service.update(model, reviewed(model, rows(3000, 1))).model
    assert (kept.certificate_, kept.threshold_) == (model.certificate_, model.threshold_)
    withdrawn = service.update(kept, reviewed(kept, rows(3000, 2, noise=0.3))).model
    assert withdrawn.certificate_ is None
    assert withdrawn.threshold_ > model.threshold_
    assert model.certificate_.certified  # the given model is as it was


def test_a_limit_on_rejections_is_kept_too():
    model = fitted(max_error=None, max_reject=0.1)
    harder = rows(3000, 1).eval("a = a / 3")
    update = service.update(model, harder, spot_check=1)
    assert update.check.status == "broken"
    assert update.model.accept(harder).mean() == pytest.approx(0.9, abs=0.005)


def test_thresholds_by_class_move_together():
    table = rows(3000, 0)
    table.loc[(table.index % 12 == 0) & (table.a > 0), "label"] = "down"
    model = fitted(table, per_class=True, max_error=0.08)
    before = model.reject_rule_.least_log_odds
    after = life(model, [rows(2000, 1, noise=1), rows(5000, 2)])[0].reject_rule_.least_log_odds
    assert np.ptp(before) > 0.1
    assert np.diff(after) == pytest.approx(np.diff(before))
    assert after[0] != before[0]


def test_plain_arrays_sparse_rows_and_models_without_a_target(digits):
    from scipy.sparse import csr_array

    X, y, X_new, y_new = digits
    for form in (np.asarray, csr_array):
        for model in (SVC(), RejectClassifier(SVC(), max_error=0.02)):
            model.fit(form(X), y)
            answers = service.spot_check(model, form(X_new), 0.5)
            labels = np.where(answers.review, y_new, np.nan)
            check = service.update(model, form(X_new), labels, spot_check=0.5).check
            wrong = (answers.prediction != y_new)[answers.review & answers.accepted]
            assert check.accepted_error_rate == pytest.approx(wrong.mean())
            assert (check.status is None) == isinstance(model, SVC)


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


@pytest.mark.parametrize(
    "names",
    [
        ["reason", "confidence", "why", "review_chance"],
        ["why", "candidates", "prediction", "confidence", "accepted", "reason", "review_chance"],
    ],
)
def test_training_keeps_the_users_columns_that_are_only_named_like_predicts(names):
    table, reviews = split_off_reviews(pd.DataFrame(1, range(3), ["x", *names]), is_training=True)
    assert reviews is not None
    assert list(table) == ["x", *names[: 2 if "prediction" in names else 3]]
