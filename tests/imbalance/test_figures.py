"""The figures by class and the warning, on plain arrays."""

import json
import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from suresvm.evaluation.by_class import GivingUpWarning, classes_given_up, warn_of_giving_up
from suresvm.evaluation.figures import Costs, Figures

LOANS = np.array(["bad", "good"])


def answers(shares, n_rows=600):
    """The truth, and probabilities that are coarse enough to tie."""
    random = np.random.default_rng(0)
    truth = random.choice(len(shares), n_rows, p=shares)
    counts = random.integers(1, 6, (n_rows, len(shares))) + 2 * np.eye(len(shares))[truth]
    return truth, counts / counts.sum(axis=1, keepdims=True)


def column(values, key):
    return [one[key] for one in values["by_class"]]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shares", [[0.1, 0.9], [0.8, 0.2], [0.7, 0.05, 0.25]])
def test_they_are_scikit_learns(shares, is_weighted):
    truth, proba = answers(shares)
    chosen, classes = proba.argmax(axis=1), np.arange(len(shares))
    weights = np.random.default_rng(1).uniform(0.1, 3, len(truth)) if is_weighted else None
    values = Figures.of(classes, truth, chosen, proba, None, weights=weights).values
    weighted = {"sample_weight": weights}

    dummy = DummyClassifier().fit(proba, truth, weights)
    assert values["baseline_error_rate"] == pytest.approx(1 - dummy.score(proba, truth, weights))
    assert values["commonest_class"] == np.argmax(shares)
    balanced = metrics.balanced_accuracy_score(truth, chosen, **weighted)
    assert values["balanced_accuracy"] == pytest.approx(balanced)
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, chosen, **weighted)
    assert column(values, "precision") == pytest.approx(precision)
    assert column(values, "recall") == pytest.approx(recall)
    assert column(values, "n_samples") == np.bincount(truth).tolist()
    if len(shares) > 2:
        assert values["roc_auc"] is values["average_precision"] is None
        return
    each = [metrics.average_precision_score(truth == k, proba[:, k], **weighted) for k in classes]
    assert column(values, "average_precision") == pytest.approx(each)
    assert values["positive_class"] == np.argmin(shares)
    assert values["average_precision"] == pytest.approx(each[np.argmin(shares)])
    assert values["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, proba[:, 1], **weighted))


def test_any_reason_is_a_rejection_and_has_its_cost():
    truth, chosen = np.array([0, 0, 0, 1, 1, -1]), np.array([0, 1, 1, 0, 1, 1])
    reason = np.array(["", "", "out of range: 'amount'", "", "novel", ""], object)
    matrix = np.array([[0.5, 7], [2, 0]])

    def values(costs):
        return Figures.of(LOANS, truth, chosen, np.eye(2)[chosen], reason, costs).values

    assert column(values(Costs()), "n_rejected") == [1, 1]
    assert column(values(Costs()), "reject_rate") == pytest.approx([1 / 3, 1 / 2])
    assert column(values(Costs()), "accepted_error_rate") == [1 / 2, 1]
    assert values(Costs())["mean_cost"] is None
    assert values(Costs(matrix))["mean_cost"] == pytest.approx((0.5 + 7 + 7 + 2 + 0 + 7) / 6)
    assert values(Costs(matrix))["accepted_mean_cost"] == pytest.approx((0.5 + 7 + 2 + 7) / 4)
    assert values(Costs(matrix, 3))["mean_cost"] == pytest.approx((0.5 + 7 + 3 + 2 + 3 + 7) / 6)
    assert values(Costs(None, 0.25))["mean_cost"] == pytest.approx((3 + 2 * 0.25) / 6)


@pytest.mark.parametrize("truth", [[1, 1, 1], [-1, -1, -1]])
def test_a_figure_of_no_rows_is_null(truth):
    chosen, reason = np.ones(3, int), np.full(3, "novel", object)
    values = Figures.of(LOANS, np.array(truth), chosen, np.eye(2)[chosen], reason).values
    bad = json.loads(json.dumps(values, allow_nan=False))["by_class"][0]
    assert bad["precision"] is bad["recall"] is bad["reject_rate"] is values["roc_auc"] is None


def rows(*fates):
    """From each class's numbers of right, wrong and rejected rows."""
    truth = np.repeat(np.arange(len(fates)), np.sum(fates, axis=1))
    fate = np.concatenate([np.repeat([0, 1, 2], counts) for counts in fates])
    chosen = np.where(fate == 1, (truth + 1) % len(fates), truth)
    return truth, chosen, fate < 2, np.ones(len(truth))


@pytest.mark.parametrize(
    ("bad", "good", "fate"),
    [
        ((3, 80, 0), (900, 2, 0), "answers 80 of its 83 rows wrongly (96.4%)"),
        ((3, 80, 700), (900, 2, 1200), "answers 80 of the 83 accepted wrongly (96.4%)"),
        ((5, 0, 95), (800, 5, 100), "rejects 95 of its 100 rows (95.0%)"),
        ((0, 0, 12), (800, 5, 100), "rejects all 12 of its rows"),
        ((3, 80, 0), (0, 0, 0), "answers 80 of its 83"),
    ],
)
def test_both_ways_of_giving_up_draw_a_warning(bad, good, fate):
    with pytest.warns(GivingUpWarning, match="gives up on class 'bad'") as caught:
        warn_of_giving_up(*rows(bad, good), LOANS)
    (warning,) = caught
    assert fate in str(warning.message)
    assert "good" not in str(warning.message)


@pytest.mark.parametrize(
    ("bad", "good"),
    [
        ((400, 10, 90), (420, 8, 72)),
        ((40, 0, 460), (55, 1, 444)),  # strict with both
        ((0, 0, 100), (0, 0, 900)),  # accepts nothing, which has a warning of its own
        ((0, 1, 2), (900, 5, 20)),  # too few rows to tell
        ((45, 25, 30), (850, 10, 40)),  # the usual lot of a rare class
    ],
)
def test_other_rules_draw_none(bad, good):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_giving_up(*rows(bad, good), LOANS)
    assert caught == []


def test_chance_alone_draws_none_among_a_hundred_small_classes():
    random, classes = np.random.default_rng(0), np.arange(100)
    for served in (0.1, 0.3, 0.5, 0.7, 0.9):
        fates = random.multinomial(15, [served, 0.02, 0.98 - served], 100)
        assert classes_given_up(*rows(*fates), classes) == []


def test_weights_decide_and_rows_of_weight_zero_are_absent():
    truth, chosen, accepted, weights = rows((50, 50, 0), (900, 2, 0))
    assert classes_given_up(truth, chosen, accepted, weights, LOANS) == []
    weights[:50] = 0
    (found,) = classes_given_up(truth, chosen, accepted, weights, LOANS)
    assert "answers 50 of its 50 rows wrongly" in found.fate
