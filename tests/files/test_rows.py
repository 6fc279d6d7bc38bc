"""Each row gets its answer, and a column that numbers the rows is no feature."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from suresvm.features import TablePreparer
from suresvm.io.readers import delimited

TRAIN = "train t.csv -o m.svm --C 10 --gamma 1"
RANDOM = np.random.default_rng(0)


def answers(cli, text=None):
    """A letter a row. An empty one is imputed as the median, whose class is m."""
    if text is not None:
        Path("new").write_text(text)
    return "".join(cli("predict m.svm new").frame().prediction)


def train(cli, columns):
    sizes = np.arange(90) % 3
    table = pd.DataFrame(dict.fromkeys(columns, sizes * 1.5) | {"y": np.array(list("lmh"))[sizes]})
    table.to_csv("t.csv", index=False)
    cli(TRAIN)


@pytest.mark.parametrize(
    ("columns", "text", "expected"),
    [
        ("ab", "a,b\n,\n0,0\n\n  \n , \n3,3\n,\n\n\n", "mlmhm"),
        ("ab", "Title,\n,\na,b\n0,0\n", "l"),
        ("ab", ",\n0,0\n3,3\n", "mlh"),
        ("ab", "a,b\n,\n", "m"),
        ("a", "a\n\n0\n\n\n3\n\n \n", "mlmmh"),
        ("a", 'a\n0\n\n""\n', "lmm"),
        ("ab", '{"a": 0, "b": 0}\n{}\n\n{"a": 3, "b": 3}\n{}\n', "lmhm"),
        ("ab", "{}\n", "m"),
    ],
)
def test_an_empty_row_gets_an_answer(cli, columns, text, expected):
    train(cli, columns)
    assert answers(cli, text) == expected


@pytest.mark.parametrize("columns", ["a", "ab"])
def test_answers_line_up_across_batches(cli, monkeypatch, columns):
    train(cli, columns)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    letters = np.array(list("lh" * 600))
    letters[[0, 99, 100, 199, 201, 499, *range(700, 950)]] = "m"
    lines = [",".join([{"l": "0", "m": "", "h": "3"}[own]] * len(columns)) for own in letters]
    assert answers(cli, "\n".join([",".join(columns), *lines])) == "".join(letters)


def test_so_does_an_empty_row_inside_a_sheet(cli):
    train(cli, "ab")
    book = openpyxl.Workbook()
    for row in ([], ["a", "b"], [0, 0], [], [3, 3], [None, None]):
        book.active.append(row)
    book.save("new")
    assert answers(cli) == "lmh"


def prepared(cells, **options):
    table = pd.DataFrame({"n": cells, "size": np.arange(len(cells)) % 7})
    return TablePreparer(**options).fit(table)


@pytest.mark.parametrize(
    "cells",
    [
        RANDOM.permutation(40),
        1000 + 50 * np.arange(100),
        RANDOM.choice(5000, 500, replace=False),
        np.r_[np.arange(50), 900_000 + np.arange(50)],
    ],
    ids=["dense", "in steps", "a sample", "in runs"],
)
def test_a_column_that_numbers_the_rows_is_an_identifier(cells):
    assert prepared(cells).identifiers_ == ["n"]
    assert prepared(cells, numeric=["n"]).identifiers_ == []
    assert TablePreparer().fit_transform(cells[:, None]).shape[1] == 1


@pytest.mark.parametrize(
    "cells",
    [RANDOM.choice(10**6, 300, replace=False), np.arange(100) // 2, np.arange(100) / 8, range(12)],
    ids=["sparse", "repeated", "fractions", "few"],
)
def test_measurements_stay_features(cells):
    assert prepared(cells).identifiers_ == []


def test_row_numbers_are_carried_to_the_predictions(cli, iris):
    iris.reset_index(names="sample").to_csv("t.csv", index=False)
    assert "(--numeric)" in cli(TRAIN).err
    assert cli("predict m.svm t.csv").frame()["sample"].tolist() == list(range(150))


def test_a_slip_of_case_is_no_category_but_a_genotype_is():
    table = pd.DataFrame({"site": ["north", *["North"] * 29], "gene": ["AA", "Aa", "aa"] * 10})
    preparer = TablePreparer().fit(table)
    names = ["site=North", "gene=AA", "gene=Aa", "gene=aa"]
    assert preparer.get_feature_names_out().tolist() == names
    assert np.ptp(preparer.transform(table)[:, 0]) == 0
