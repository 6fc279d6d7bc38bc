"""Which rows are drawn for review, and what their labels weigh."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from service.made_up import COLUMNS, life, reviewed, rows, true_error

from suresvm import save, service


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
