from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from ensemble.noisy import by_name, orders
from reference import blobs, log_loss
from scipy import sparse

from suresvm import AutoClassifier
from suresvm.ensemble import lightgbm_trees
from suresvm.ensemble.bagging import Folds
from suresvm.ensemble.boosting import rounds_by_the_others
from suresvm.ensemble.collinear import residuals_of
from suresvm.ensemble.target_statistics import CodedRows
from suresvm.features import TablePreparer
from suresvm.model.members import TreeMember
from suresvm.model.tree_inputs import TargetStatistics, TreeInputs
from suresvm.model.trees import DEEPEST, Trees
from suresvm.parallel.tasks import Allowance
from suresvm.runtime.imports import avoiding_numba
from suresvm.tables.columns.categories import N_CODES
from suresvm.tables.tree_features import TreeFeatures

NO_LIMIT = Allowance(0, np.inf, 1, lambda: None)


def with_gaps(n, seed, n_classes):
    """Numbers with zeros and gaps, and labels that depend on both."""
    random = np.random.default_rng(seed)
    numbers = random.integers(-3, 4, (n, 4)) * [0.1, 1, 7, 1e-3]
    labels = (numbers[:, 0] > 0) + (numbers[:, 1] < 0) * 1 + (random.random(n) < 0.2)
    for column, label in ((1, 0), (2, 2)):
        is_missing = random.random(n) < 0.2
        numbers[is_missing, column], labels[is_missing] = np.nan, label
    return numbers, labels % n_classes


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_arrays_score_as_lightgbm_does(calls_of, n_classes):
    numbers, labels = with_gaps(2000, 0, n_classes)
    inputs, is_tested = TreeInputs(np.arange(4), np.array([1, 2])), np.arange(2000) % 5 == 0
    texts = calls_of(lightgbm.Booster, "model_to_string")
    weights = (1.0 * ~is_tested, 1.0 * is_tested)
    trees = lightgbm_trees.boost(numbers, inputs, labels, weights, 0, NO_LIMIT).trees

    new = with_gaps(3000, 1, n_classes)[0]
    expected = lightgbm.Booster(model_str=texts[-1].result).predict(new, raw_score=True)
    expected = np.column_stack([0 * expected, expected]) if n_classes == 2 else expected
    assert {1, 2, 4, 5} <= set(trees.features.tolist())  # missing values go left, and right
    np.testing.assert_allclose(trees.scores(inputs.joined(new, None)), expected, atol=1e-9)
    with avoiding_numba():
        for rounding in (0, 1e-12, -1e-12):  # which must not move a 0 across a split
            found = trees.scores(inputs.joined(new[:200] + rounding, None))
            np.testing.assert_allclose(found, expected[:200], atol=1e-9)


def test_lightgbms_threads_change_nothing():
    numbers, labels = with_gaps(2000, 0, 3)
    inputs, is_tested = TreeInputs(np.arange(4), np.array([1, 2])), np.arange(2000) % 5 == 0
    arguments = (numbers, inputs, labels, (1.0 * ~is_tested, 1.0 * is_tested), 0)
    one, two = (lightgbm_trees.boost(*arguments, replace(NO_LIMIT, n_threads=n)) for n in (1, 2))
    np.testing.assert_allclose(one.trees.values, two.trees.values, atol=1e-12)


def chain(depth):
    """One tree whose splits all lead on to the right."""
    left = np.arange(2 * depth + 1)
    left[:-1:2] += 1
    return Trees(2, np.array([0]), np.array([1]), 0 * left, 1.0 * np.arange(len(left)), left)


@pytest.mark.parametrize(
    "change",
    [
        {"left": np.array([1, 1, 0, 3, 4])},
        {"left": np.array([1, 1, 4, 3, 4])},
        {"left": np.array([-1, 1, 3, 3, 4])},
        {"left": np.array([1, 1, 3, 3])},
        {"left": np.array([1.0, 1, 3, 3, 4])},
        {"roots": np.array([0, 2]), "classes": np.array([1, 1])},
        {"roots": np.array([0, 5]), "classes": np.array([1, 1])},
        {"roots": np.array([1])},
        {"roots": np.array([], int), "classes": np.array([], int)},
        {"classes": np.array([2])},
        {"classes": np.array([-1])},
        {"features": np.array([0, 0, -1, 0, 0])},
        {"values": np.arange(5)},
    ],
)
def test_arrays_that_are_no_trees_are_refused(change):
    assert chain(2).scores(np.array([[-1.0], [1], [3]]))[:, 1].tolist() == [1, 3, 4]
    with pytest.raises(ValueError, match="tree"):
        replace(chain(2), **change)


def test_a_tree_may_not_be_too_deep_nor_read_what_is_not_there():
    assert chain(DEEPEST).depths.tolist() == [DEEPEST]
    with pytest.raises(ValueError, match="too deep"):
        chain(DEEPEST + 1)
    nothing, codes = np.array([], int), np.array([[0, 3]])
    statistics = TargetStatistics(codes, np.array([5]), np.ones((2, 2)))
    TreeMember(TreeInputs(np.array([2]), nothing), chain(1)).check_matches(3, 2)
    for inputs, n_classes in [
        (TreeInputs(np.array([2]), nothing), 3),
        (TreeInputs(np.array([3]), nothing), 2),
        (TreeInputs(nothing, nothing), 2),
        (TreeInputs(np.array([2]), np.array([0])), 2),
        (TreeInputs(np.array([1]), np.array([1])), 2),
        (TreeInputs(np.array([2]), nothing, statistics), 2),
    ]:
        with pytest.raises(ValueError, match="trees"):
            TreeMember(inputs, chain(1)).check_matches(3, n_classes)


def test_a_folds_own_loss_has_no_say_in_where_it_stops():
    lucky, usual = np.array([9.0, 1, 9, 9, 9]), np.array([9.0, 8, 7, 6, 7])
    assert rounds_by_the_others([lucky, usual, usual[:3]]) == [4, 2, 2]


def test_target_statistics_are_those_of_the_other_folds():
    random = np.random.default_rng(0)
    codes, labels = random.integers(1, [30, 4], (200, 2)), random.integers(3, size=200)
    fold, weights = np.arange(200) % 5, random.uniform(0.5, 2, 200)
    folds = Folds(np.arange(200), fold, labels, weights, 0)
    coded = CodedRows.of(sparse.csr_array(codes / N_CODES), np.arange(2), folds)
    priors = np.bincount(labels, weights) / weights.sum()

    def slow(code, seen):
        parts = []
        for columns in ([0], [1], [0, 1]):
            same = seen & (codes[:, columns] == code[columns]).all(axis=1)
            totals = np.bincount(labels[same], weights[same], 3)
            parts += [*(totals + 2 * priors) / (totals.sum() + 2), totals.sum()]
        return parts

    expected = [slow(codes[k], (fold != 2) & (fold != fold[k])) for k in range(200)]
    np.testing.assert_allclose(coded.for_fold(2), expected, rtol=1e-6)
    new = np.array([codes[0], [0, 1], [99, 0]])
    expected = [slow(code, fold >= 0) for code in new]
    np.testing.assert_allclose(coded.table().apply(new / N_CODES), expected, rtol=1e-6)


@pytest.mark.parametrize("n_shops", [60, 900])  # dense features, and sparse ones
def test_every_gap_and_every_rare_code_reaches_the_trees(n_shops):
    table, _ = orders(3000, n_shops=n_shops)
    X, y = table.drop(columns="late"), table.late
    plain, preparer = TablePreparer().fit(X, y), TablePreparer(for_trees=True).fit(X, y)
    rows = preparer.transform(X)
    layout = TreeFeatures.of(rows, y.to_numpy())
    assert sparse.issparse(rows) == (n_shops == 900)
    rows, expected = (sparse.csr_array(own).toarray() for own in (rows, plain.transform(X)))
    np.testing.assert_array_equal(rows[:, layout.for_kernels], expected)
    np.testing.assert_array_equal(rows[:, layout.missing_indicators[0]], X.parcels.isna())
    codes = rows[:, layout.codes[0]]
    np.testing.assert_array_equal(pd.factorize(codes)[0], pd.factorize(X.shop)[0])
    records = X[:3].assign(shop=["new", X.shop[1].upper(), X.shop[2]]).to_dict("records")
    found = sparse.csr_array(preparer.transform(records)).toarray()[:, layout.codes[0]]
    assert found.tolist() == [0, *codes[1:3]]


def test_residuals_show_the_sliver_between_collinear_columns_in_any_units():
    table, _ = orders(500)
    numbers = table[["ordered", "distance", "billed"]].to_numpy(copy=True)
    has_extra = (table.billed > table.ordered).to_numpy()
    numbers[:300, 2], has_extra = numbers[:300, 0], has_extra & (np.arange(500) >= 300)
    for rows in (numbers, numbers * [1e-4, 1, 3e5] + [7, 0, -1e6]):
        (step,) = residuals_of(rows)
        (residuals,) = step.apply(rows)[:, 3:].T
        np.testing.assert_array_equal(residuals != 0, has_extra)
        assert len(np.unique(residuals)) == 2
    assert residuals_of(numbers[:, [0, 1, 0]] * [1, 1, 2.54]) == ()  # a copy has none


def test_codes_that_tell_nothing_do_not_flatter_the_trees():
    random = np.random.default_rng(0)
    codes = {name: random.integers(400, size=1200).astype(str).astype(object) for name in "abc"}
    table = "k" + pd.DataFrame(codes)
    with pytest.warns(UserWarning, match="no better than the class shares"):
        model = AutoClassifier(entities=False).fit(table, np.arange(1200) % 2)
    assert by_name(model)["target-encoded trees"]["log_loss"] > 0.995 * np.log(2)


@pytest.mark.parametrize(("n_codes", "n_classes"), [(300, 4), (400, 2), (150, 3)])
def test_nor_do_codes_whose_rows_recur_under_several_labels(n_codes, n_classes):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"code": [f"k{k}" for k in random.integers(n_codes, size=2000)]})
    members = by_name(
        AutoClassifier(entities=False).fit(table, random.integers(n_classes, size=2000))
    )
    for name in ("trees", "target-encoded trees"):
        assert members[name]["log_loss"] > 0.99 * np.log(n_classes)


def test_copies_do_not_teach_that_a_known_row_has_the_other_label():
    """A few of the copied rows also occur under the other label: too few to seem to recur."""
    random = np.random.default_rng(0)
    codes, y = np.arange(3000) // 3, random.integers(2, size=1000).repeat(3)
    y[:240:3] ^= 1
    table = pd.DataFrame({"code": [f"k{k}" for k in codes]})
    member = by_name(AutoClassifier(entities=False).fit(table, y))["target-encoded trees"]
    assert member["log_loss"] > 0.99 * np.log(2)


def test_ordinary_numbers_are_not_taken_for_codes_or_gaps():
    random = np.random.default_rng(0)
    halves, in_float32 = random.integers(4, size=500) / 4, random.random(500, np.float32)
    rows = np.column_stack([halves, halves > 0.3, in_float32, np.zeros(500), halves == 0])
    layout = TreeFeatures.of(rows, np.arange(500) % 2)
    assert (len(layout.codes), len(layout.missing_indicators)) == (0, 0)
    assert layout.for_kernels.tolist() == [0, 1, 2, 3, 4]


def test_a_failure_within_lightgbm_costs_only_the_trees(monkeypatch):
    def fail(_):
        raise lightgbm.basic.LightGBMError("Check failed")

    monkeypatch.setattr(lightgbm.Booster, "update", fail)
    X, y = blobs(400)
    model = AutoClassifier().fit(X, y)
    assert by_name(model)["trees"]["status"] == "LightGBM failed"
    assert model.score(X, y) > 0.9


def test_a_code_within_groups_is_held_out_with_them():
    random = np.random.default_rng(0)
    groups = np.arange(900) // 6
    table = pd.DataFrame({"device": [f"d{k}" for k in groups], "x": random.normal(size=900)})
    y = random.integers(2, size=150)[groups]
    at_random = by_name(AutoClassifier(entities=False).fit(table, y))
    assert at_random["target-encoded trees"]["log_loss"] < 0.1
    grouped = by_name(AutoClassifier().fit(table, y, groups=groups))
    assert min(grouped[name]["log_loss"] for name in ("trees", "target-encoded trees")) > 0.67


def test_rows_that_recur_by_themselves_are_learnt_from():
    """Held out whole, a row's copies would leave only those of the other class to learn from."""
    random = np.random.default_rng(0)
    chances = random.uniform(0.05, 0.95, (6, 6, 6))
    cells = random.integers(6, size=(30_000, 3))
    chance = chances[tuple(cells.T)]
    y = (random.random(30_000) < chance).astype(int)
    best = log_loss(np.column_stack([1 - chance, chance]), y)
    found = by_name(AutoClassifier(entities=False).fit(cells, y))["trees"]["log_loss"]
    assert 0.99 * best < found < 1.03 * best
