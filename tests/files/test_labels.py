"""Which column holds the labels, and which of its cells are classes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from suresvm import SVC, AutoClassifier, CodedClassifier, TunedSVC, load

TRAIN = "train t.csv -o m.svm --C 1 --gamma 1"
QUICK = {"C": 1, "gamma": 1}
ROWS = np.arange(120)


def rows(words=("cat", "dog"), name="pet"):
    """The first column tells the words apart."""
    own = ROWS % len(words)
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (120, 3)), columns=list("abc"))
    return table.assign(a=table.a + 5 * own).round(3).assign(**{name: np.array(words, object)[own]})


def trained(cli, table, flags=""):
    table.to_csv("t.csv", index=False)
    return cli(f"{TRAIN} {flags}", check=False)


def classes():
    return load("m.svm").classes_.tolist()


@pytest.mark.parametrize(
    ("label", "last", "cells"),
    [
        ("Label", "region", ROWS % 2),
        ("y", "shop", ROWS % 4),
        ("class", "year", 2020 + ROWS % 3),
        ("pet", "seen", [f"2024-0{k % 3 + 1}-01" for k in ROWS]),
        ("pet", "customerId", 100 + ROWS // 4 * 3 + ROWS % 3),
        ("pet", "code", [f"k{k}" for k in ROWS]),
        ("pet", "story", [f"it came on day {k % 90}" for k in ROWS]),
        ("pet", "notes", ["late", "", "", "", "ill", ""] * 20),
        ("pet", "mass", ROWS / 7),
        ("pet", "age", 20 + ROWS % 30),
        ("pet", "source", "web"),
        ("label", "status", ROWS % 2),
        ("pet", "part", ["train", "train", "test"] * 40),
    ],
)
def test_a_last_column_that_plainly_is_no_label_is_refused(cli, label, last, cells):
    table = rows(name=label).assign(**{last: cells})
    assert trained(cli, table).fails_with(f"--target: it may be {label!r}")
    for command in ("compare", "audit"):
        assert cli(f"{command} t.csv", check=False).fails_with("--target")
    assert trained(cli, table, f"--target {label}").status == 0


@pytest.mark.parametrize(
    "more",
    [
        {"class": ROWS % 3, "survived": ROWS % 2},
        {"class": ROWS % 3, "bought": ROWS % 2},
        {"x": ROWS % 5, "y": ROWS % 7, "terrain": ROWS % 3},
        {"target": ROWS / 7, "met": ROWS % 3},
        {"label": [f"item-{k}" for k in ROWS], "aisle": ROWS % 3},
        {"target": ROWS % 4, "class_id": ROWS % 3},
        {"writer_id": ROWS % 12},
        {"stars": ROWS % 4 / 2},
    ],
    ids=" ".join,
)
def test_an_ordinary_last_column_is_the_label(cli, more):
    assert f"(column {list(more)[-1]!r})" in trained(cli, rows().assign(**more)).err
    assert Path("m.svm").exists()


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize(
    ("words", "is_class"),
    [
        *((own, False) for own in ("cat dog NA", "0 1 NA", "YES NO NA", "M F NA", "a b ?")),
        *((own, False) for own in ("0 1 none", "a b -", "a b null", "+ ++ ?", "yes no missing")),
        *((own, True) for own in ("EU APAC NA", "US DE NA", "Ca Mg Na", "+ -", "mild none", ", .")),
    ],
)
def test_a_missing_mark_is_no_label_unless_it_is_evidently_a_class(cli, words, is_class):
    words, told = words.split(), trained(cli, rows(words.split())).err
    expected = sorted(words if is_class else words[:-1])
    assert list(map(str, classes())) == expected
    assert ("Skipped 40 rows with no label" in told) != is_class
    assert AutoClassifier(target="pet", **QUICK).fit(rows(words)).classes_.tolist() == expected
    assert json.loads(cli("evaluate m.svm t.csv --json").out)["n_samples"] == 80 + 40 * is_class


@pytest.mark.parametrize("words", ["whole cracked missing", "ABC XY QRS NA"])
def test_an_unclear_mark_is_refused_with_a_way_out(cli, words):
    table = rows(words := words.split())
    assert trained(cli, table).fails_with("--keep-na or --skip-na")
    for flag, expected in (("--keep-na", words), ("--skip-na", words[:-1])):
        trained(cli, table, flag)
        assert classes() == sorted(expected)
    with pytest.raises(ValueError, match="keep_na"):
        AutoClassifier(target="pet").fit(table)


def totals(table, label, **cells):
    return pd.DataFrame([{**table.iloc[:, :3].sum().round(1), "pet": label, **cells}])


SUMMED = {
    "a count": lambda t: [t, totals(t, 120)],
    "a word": lambda t: [t, totals(t, "Gesamt")],
    "no label": lambda t: [t, totals(t, None)],
    "a class": lambda t: [t, totals(t, "cat")],
    "a word among numbers": lambda t: [t, totals(t, 120, a="Total")],
    "a mean among sums": lambda t: [t, totals(t, 120, c=5.0)],
    "on top": lambda t: [totals(t, "all"), t],
    "subtotals": lambda t: [t[:50], totals(t[:50], "s"), t[50:], totals(t[50:], "s"), totals(t, 9)],
}


@pytest.mark.parametrize("parts", SUMMED.values(), ids=SUMMED)
def test_totals_are_neither_trained_on_nor_counted(cli, parts):
    expected = AutoClassifier(target="pet", **QUICK).fit(rows()).predict_proba(rows())
    table = pd.concat(parts(rows()), ignore_index=True)
    assert "of totals" in trained(cli, table).err
    np.testing.assert_array_equal(load("m.svm").predict_proba(rows()), expected)
    assert json.loads(cli("evaluate m.svm t.csv --json").out)["n_samples"] == 120
    with pytest.warns(UserWarning, match="of totals"):
        model = AutoClassifier(target="pet", **QUICK).fit(table)
    np.testing.assert_array_equal(model.predict_proba(rows()), expected)


def test_large_or_central_rows_are_no_totals(cli):
    table = rows()
    table.iloc[-1, :3] = [table.a[:-1].sum(), 9999, 5]
    assert "120 rows" in trained(cli, table).err
    table.iloc[:, :3] = (rows().iloc[:, :3] - rows().iloc[:, :3].mean()).round()
    assert "120 rows" in trained(cli, table).err


@pytest.mark.parametrize(("usual", "other"), [("yes", "Yes"), ("Yes", "yes."), ("1", "1.0")])
def test_spellings_of_alike_rows_are_one_class(cli, usual, other):
    table = rows(("0", usual))
    table.loc[1::6, "pet"] = other
    assert trained(cli, table, f"--costs {other}=2 --priors {other}=0.4").status == 0
    assert list(map(str, classes())) == ["0", usual]
    assert json.loads(cli("evaluate m.svm t.csv --json").out)["error_rate"] < 0.05
    table.assign(b=table.b + 0.01).to_csv("new.csv", index=False)
    cli(f"threshold m.svm new.csv -o m.svm --costs {other}=3")
    model = AutoClassifier(target="pet", priors={"0": 0.5, other: 0.5}, **QUICK).fit(table)
    assert model.classes_.tolist() == ["0", usual]
    assert model.score(table) > 0.95


def test_spellings_of_different_rows_stay_apart_beside_merged_ones(cli):
    table = rows(("mw", "MW", "volt"))
    table.loc[2, "pet"] = "Volt"
    trained(cli, table)
    assert classes() == ["MW", "mw", "volt"]
    assert "lacks" not in cli("evaluate m.svm t.csv").err


def test_spellings_of_texts_are_judged_by_their_words():
    words = np.random.default_rng(0).choice(
        ["day", "town", "tea", "film", "road", "song"], (120, 4)
    )
    texts = [" ".join([["bad", "good"][k % 2], *own]) for k, own in enumerate(words)]
    model = AutoClassifier(**QUICK).fit(texts, ["no", "yes", "no", "yes", "no", "Yes"] * 20)
    assert model.classes_.tolist() == ["no", "yes"]
    with pytest.warns(UserWarning, match="1 row with no label"):
        assert model.score(["good tea", "bad tea"], ["YES", "NA"]) == 1


def test_copies_of_rows_do_not_tell_spellings_apart():
    table = rows()
    table.loc[1::6, "pet"] = "Dog"
    model = AutoClassifier(target="pet", **QUICK).fit(pd.concat([table] * 4))
    assert model.classes_.tolist() == ["cat", "dog"]


BANDS = ["low", "medium", "high"]
CUTS = [[1, 1], [-1, -1], [1, -1]]  # of high, low and medium


def test_the_ordinal_code_needs_an_order_of_words(cli):
    assert trained(cli, rows(BANDS), "--code ordinal").fails_with("order")
    for order, fault in (("low,high", "lacks 'medium'"), ("low,medium,high,low", "twice")):
        assert cli(f"{TRAIN} --code ordinal --order {order}", check=False).fails_with(fault)
    cli(f"{TRAIN} --code ordinal --order Low,medium,high,unseen")
    assert load("m.svm").estimator_[-1].code_.tolist() == CUTS
    assert "--order has no effect" in cli(f"{TRAIN} --order low,medium,high").err
    compared = cli("compare t.csv --C 1 --gamma 1")
    assert "--order" in compared.err
    assert "ordinal" not in compared.out


@pytest.mark.parametrize(
    "model",
    [
        SVC(code="ordinal"),
        TunedSVC(SVC(code="ordinal"), C=[1, 2], gamma=1),
        CodedClassifier(LogisticRegression(), code="ordinal"),
        AutoClassifier(code="ordinal", **QUICK),
    ],
    ids=lambda model: type(model).__name__,
)
def test_no_classifier_orders_words_by_the_alphabet(model):
    def code(labels):
        fitted = model.fit(X, labels)
        return (fitted.estimator_[-1] if hasattr(fitted, "order") else fitted).code_.tolist()

    y = (X := rows(BANDS)).pop("pet")
    with pytest.raises(ValueError, match="order"):
        code(y)
    assert code(y.astype(pd.CategoricalDtype(BANDS, ordered=True))) == CUTS
    assert code(y.map({"low": "8", "medium": "9", "high": "10"})) == CUTS
