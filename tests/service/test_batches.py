"""A batch that comes back again, edited or joined to others."""

import numpy as np
import pandas as pd
import pytest
from service.made_up import COLUMNS, fitted, reviewed, rows

from suresvm import service
from suresvm.io.reviewed import split_off_reviews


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
