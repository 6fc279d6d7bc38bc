from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from suresvm import SVC, AutoClassifier, review, save
from suresvm.estimators.persistence import model_of, whole_model, with_model
from suresvm.model.members import TreeMember


def loans(n_rows, seed):
    """The income decides in town, and the age elsewhere. The rest is noise."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "noise": random.normal(size=n_rows).round(3),
            "colour": random.choice(["red", "green", "blue", "a|b"], n_rows),
            "area": random.choice(["town", "country"], n_rows),
            "income": random.integers(0, 100, n_rows),
            "age": random.integers(0, 100, n_rows),
        }
    )
    is_good = np.where(table.area == "town", table.income, table.age) >= 50
    return table, np.where(is_good, "good", "bad")


@pytest.fixture(scope="module")
def ensemble():
    return AutoClassifier().fit(*loans(600, 0))


def only_trees(ensemble):
    model = whole_model(ensemble)
    trees = [replace(own, weight=1.0) for own in model.members if isinstance(own, TreeMember)]
    return with_model(
        ensemble, replace(model, members=tuple(trees[:1]), reference=0, novelty_limit=None)
    )


@pytest.mark.parametrize("kind", ["ensemble", "trees", "one SVM", "cascade"])
def test_the_column_that_truly_decides_weighs_most(ensemble, kind):
    model = only_trees(ensemble) if kind == "trees" else ensemble
    if kind in ("one SVM", "cascade"):
        model = AutoClassifier(C=100, gamma=0.5, cascade=kind == "cascade").fit(*loans(600, 0))
    table = loans(300, 1)[0]
    decisive = np.where(table.area == "town", "income", "age")
    table = table[is_clear := abs(np.where(decisive == "age", table.age, table.income) - 50) > 25]
    found = review.why(model, table, 5)
    weights = pd.DataFrame([{own.column: own.weight for own in row} for row in found])
    assert (weights[["income", "age"]].idxmax(axis=1) == decisive[is_clear]).mean() > 0.9
    assert weights[["noise", "colour"]].abs().mean().max() < 0.25 * weights.age.abs().mean()
    assert {own.column: own.value for own in found[0]} == table.iloc[0].astype(str).to_dict()
    assert review.explain(model, table[:1]).columns == review.why(model, table[:1], 5)[0]


def test_they_are_close_to_the_exact_shapley_values_and_have_their_sum(ensemble):
    model, table = model_of(ensemble), loans(20, 1)[0]
    owners, names = model.steps[0].column_of_feature, [own.name for own in model.steps[0].columns]
    exact, sampled = [], []
    for row, found in zip(model.prepare(table), review.why(ensemble, table, 5), strict=True):
        answer = model.log_proba(row[None]).argmax()

        def value(columns, row=row, answer=answer):
            scores = model.log_proba(np.where(np.isin(owners, columns), row, model.background))
            scores = scores.clip(min=-30)
            return np.mean(scores[:, answer] - scores[:, 1 - answer])

        exact.append(
            [
                sum(
                    (value([*some, k]) - value(some)) / (5 * comb(4, size))
                    for size in range(5)
                    for some in combinations(set(range(5)) - {k}, size)
                )
                for k in range(5)
            ]
        )
        sampled.append([{own.column: own.weight for own in found}[name] for name in names])
    assert np.sum(sampled, axis=1) == pytest.approx(np.sum(exact, axis=1), abs=1e-2)
    assert np.linalg.norm(np.subtract(sampled, exact)) < 0.35 * np.linalg.norm(exact)


def test_a_linear_models_reasons_are_its_terms_whether_the_rows_are_sparse_or_dense():
    random = np.random.default_rng(0)
    X = random.random((600, 30)) * (random.random((600, 30)) < 0.2)
    y = X[:, 3] + X[:, 17] > 0.3
    asked = np.zeros((2, 30))
    asked[0, [3, 5]] = asked[1, [17, 20]] = 1
    for form in (np.asarray, csr_array):
        for probability in (True, False):
            svc = SVC(kernel="linear", C=1, probability=probability).fit(form(X), y)
            found = review.why(svc, form(asked), 1)
            assert [row[0][:2] for row in found] == [("x4", "1"), ("x18", "1")]


def test_a_rows_reasons_do_not_depend_on_the_others_or_on_its_form(ensemble):
    table = loans(70, 1)[0]
    among_all = review.why(ensemble, table)[3]
    for alone in (table[3:4], table.iloc[3].to_dict(), table.to_dict("records")[3:5]):
        own = review.why(ensemble, alone)[0]
        assert [one[:2] for one in own] == [one[:2] for one in among_all]
        assert [one.weight for one in own] == pytest.approx([c.weight for c in among_all], abs=1e-3)


def test_the_commands_name_the_users_columns_and_values(ensemble, cli):
    save(only_trees(ensemble), "m.svm")
    row = {"noise": 0.5, "colour": "a|b", "area": "town", "income": 97, "age": None}
    pd.DataFrame([row]).to_csv("new.csv", index=False)
    (why,) = cli("predict m.svm new.csv --why 5").frame().why
    assert why.startswith("income=97 (+")
    assert ("colour=a\\|b (" in why, "age= (" in why) == (True, True)
    assert cli("predict m.svm new.csv --why 2").frame().why[0].count(" (") == 2
    assert ["income", "97"] in [
        line.split()[:2] for line in cli("explain m.svm new.csv").out.split("\n")
    ]


def test_images_have_no_columns(digits):
    images = digits[0][:200].reshape(-1, 8, 8)
    model = AutoClassifier(features="gradient-directions", C=10, gamma="scale")
    model.fit(images, digits[1][:200])
    with pytest.raises(ValueError, match="no columns"):
        review.why(model, images[:2])
    assert review.explain(model, images[:1]).columns == []
