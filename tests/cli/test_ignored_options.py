"""An option that has no effect says so, and one that has does not."""

import re

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

FIXED = "--C 1 --gamma 2"


def ignored_in(result):
    return re.findall(r"^(\S+) has no effect: ", result.err, re.MULTILINE)


@pytest.mark.parametrize(
    ("working", "ignored"),
    [
        (FIXED, "--scoring roc_auc --scope local"),
        (FIXED, "--degree 3 --coef0 1"),
        (FIXED, "--cv bound --random-state 5"),
        (FIXED, "--class-weight balanced --calibration-size 0.5"),
        (FIXED, "--sheet x --labels iris.csv --month-first"),
        (FIXED, "--reject-cost 5"),
        (FIXED, "--threshold 0.3"),
        (FIXED, "--max-error 1"),
        (f"{FIXED} --drop width", "--categorical width"),
        ("--kernel linear --C 1", "--gamma 3"),
        ("--kernel sigmoid --C 1 --gamma 0.1 --coef0 -1", "--degree 2"),
        ("--C 1,10 --gamma 2 --cv 3", "--scope mixture"),
    ],
)
def test_train_names_just_those_that_change_no_answer(cli, iris, working, ignored):
    assert ignored_in(cli(f"train iris.csv -o without.svm {working}")) == []
    told = ignored_in(cli(f"train iris.csv -o with.svm {working} {ignored}"))
    assert sorted(told) == sorted(word for word in ignored.split() if word.startswith("--"))
    assert cli("predict with.svm iris.csv").out == cli("predict without.svm iris.csv").out


@pytest.mark.parametrize(
    "options",
    [
        "--C 1,10 --gamma 2 --scoring roc_auc --scope local --cv validation --random-state 1",
        f"{FIXED} --kernel poly --degree 2 --coef0 1 --separator , --header --encoding utf-8",
        f"{FIXED} --max-error 0.2 --guarantee 0.5 --calibration-size 0.3 --random-state 1",
        f"{FIXED} --test 0.3 --random-state 1 --enrich --code ova",
        f"{FIXED} --cv 3 --random-state 1 --reject-cost 5 --costs setosa=20,virginica=20",
        f"{FIXED} --test iris.xlsx --sheet Sheet1 --categorical width",
    ],
)
def test_options_that_work_draw_no_notice(cli, iris, options):
    iris.to_excel("iris.xlsx", index=False)
    assert ignored_in(cli(f"train iris.csv -o m.svm {options}")) == []


def test_two_classes_of_sparse_rows_need_neither_a_code_nor_a_tables_options(cli, iris):
    dump_svmlight_file(iris.iloc[50:, :4], np.repeat([1, 2], 50), "rows.txt", zero_based=False)
    options = "--code ova --no-header --decimal , --separator ; --encoding ascii"
    told = ignored_in(cli(f"train rows.txt -o m.svm {FIXED} {options}"))
    assert set(told) == {"--code", "--no-header", "--decimal", "--separator"}
    dump_svmlight_file(
        iris.iloc[50:, :4] + 0.01, np.repeat([1, 2], 50), "new.txt", zero_based=False
    )
    anew = "threshold m.svm new.txt -o m.svm --max-error 0.1 --random-state 1"
    assert set(ignored_in(cli(f"{anew} --target y"))) == {"--target", "--random-state"}
    assert ignored_in(cli(f"{anew} --guarantee 0.5")) == []
    assert ignored_in(cli("evaluate m.svm rows.txt --sheet x")) == ["--sheet"]


def test_compare(cli, iris):
    iris[50:].to_csv("two.csv", index=False)
    options = "--degree 2 --cv validation --day-first --scheduler unused"
    told = ignored_in(cli(f"compare two.csv {FIXED} {options}"))
    assert set(told) == {"--degree", "--cv", "--day-first", "--scheduler"}


def test_an_ignored_option_that_turns_off_the_automatic_choice_says_that_too(cli, iris):
    assert "one SVM in place of" in cli("train iris.csv -o m.svm --degree 2").err
    assert "one SVM in place of" not in cli(f"train iris.csv -o m.svm --degree 2 {FIXED}").err
