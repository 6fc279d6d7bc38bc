"""--costs and --priors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from suresvm import SVC, RejectClassifier, load, save
from suresvm.cli.costs import with_costs_and_priors
from suresvm.cli.groups import CostsAndPriors
from suresvm.rejection.options import RejectOptions

TRAIN = "train train.csv -o m.svm --C 1 --gamma 2"
ABC = ["a", "b", "c"]
MATRIX = [[0, 2, 3], [4, 0.5, 6], [7, 8, 0]]
AWKWARD = ["<=50K", "a:b", "Doe, J; x=1,y", 'é "q"']


def read(classes, **given):
    sizes = np.arange(1.0, len(classes) + 1)
    return with_costs_and_priors(RejectOptions(), CostsAndPriors(**given), np.array(classes), sizes)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["a=5"], [[0, 5, 5], [1, 0, 1], [1, 1, 0]]),
        (["a:b=2, c:c=-0.5"], [[0, 2, 1], [1, 0, 1], [1, 1, -0.5]]),
        (["a:b=2", "A=1e3"], [[0, 2, 1000], [1, 0, 1], [1, 1, 0]]),
        (["0,2,3;4,0.5,6;7,8,0"], MATRIX),
    ],
)
def test_costs_in_line(given, expected):
    assert read(ABC, costs=given).costs.tolist() == expected


@pytest.mark.parametrize(
    "content",
    [
        ",a,b,c\na,0,2,3\nb,4,0.5,6\nc,7,8,0\n",
        "true,c,a,b\nb,6,4,.5\nc,0,7,8\na,3,0,2\n\n",
        "c,a,b\n0,7,8\n3,0,2\n6,4,0.5\n",
        "c\ta\tb\nb\t6\t4\t0.5\nc\t0\t7\t8\na\t3\t0\t2\n",
        "\ufeff;a;b;c\r\na;0;2;3\r\nb;4;0,5;6\r\nc;7;8,000;0\r\n",
        "0,2,3\n4,0.5,6\n7,8,0\n",
    ],
)
def test_costs_in_a_file(tmp_path, content):
    (tmp_path / "a=1").write_bytes(content.encode())
    assert read(ABC, costs=[str(tmp_path / "a=1")]).costs.tolist() == MATRIX


def test_labels_may_hold_any_character(tmp_path):
    expected = 1 - np.eye(4)
    expected[0, 1:], expected[1, 2], expected[2, 3] = 5, 6, 7
    text = '<=50K=5,a:b:Doe, J; x=1,y=6,Doe, J; x=1,y:é "q"=7'
    np.testing.assert_array_equal(read(AWKWARD, costs=[text]).costs, expected)
    pd.DataFrame(expected, AWKWARD, AWKWARD).iloc[::-1].to_csv(tmp_path / "costs.csv")
    found = read(AWKWARD, costs=[str(tmp_path / "costs.csv")]).costs
    np.testing.assert_array_equal(found, expected)
    shares = ",".join(f"{label}={k / 10}" for k, label in enumerate(AWKWARD, 1))
    assert read(AWKWARD, priors=[shares]).priors == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert read([-1, 1], costs=["1.0:-1=9"]).costs.tolist() == [[0, 1], [9, 0]]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("c=0.5,a=20%,b=0.3", [0.2, 0.3, 0.5]),
        ("a=0.5", [0.5, 0.2, 0.3]),
        ("0.333,0.333,0.333", [1 / 3] * 3),
        ("equal", [1 / 3] * 3),
        ("priors.csv", [0.2, 0.3, 0.5]),
    ],
)
def test_priors(given, expected):
    Path("priors.csv").write_text("class,share\nc,0.5\nb,0.3\n")
    assert read(ABC, priors=[given]).priors == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--costs bda=5", "--costs: There is no class 'bda'. The classes are 'bad', 'good'."),
        ("--costs bad:fine=5", "no class 'fine'"),
        ("--costs =5", "no class ''"),
        ("--costs bad=five", "'five' is not a finite number"),
        ("--costs bad=inf", "'inf' is not a finite number"),
        ("--costs bad=2,5", "'5' lacks =NUMBER"),
        ("--costs bad=2,bad=3", "'bad' is given twice"),
        ("--costs absent.csv", "There is no file 'absent.csv'"),
        ("--costs 1,5", "a row and a column for each of the 2 classes"),
        ("--costs new.csv", "a row and a column for each of the 2 classes"),
        ("--costs twice.csv", "'bad' is given twice"),
        ("--costs empty.csv", "empty.csv"),
        ("--costs m.svm", "also an input"),
        ("--priors bad=0.5,good=0.6", "--priors: The shares must sum to 1; they sum to 1.1."),
        ("--priors bad=5", "between 0 and 1"),
        ("--priors 0.2", "one share for each of 'bad', 'good'"),
        ("--priors twice.csv", "two cells"),
        ("--priors equal --max-error 0.1 --guarantee 0.9", "suresvm threshold"),
    ],
)
def test_a_mistake_is_told_before_any_training(cli, loans, calls_of, options, message):
    Path("twice.csv").write_text(",bad,good\nbad,0,5\nbad,1,0\n")
    Path("empty.csv").write_text("\n")
    Path("m.svm").write_text("old")
    fits = calls_of(SVC, "fit")
    assert cli(f"{TRAIN} {options}", check=False).fails_with(message)
    assert (fits, Path("m.svm").read_text()) == ([], "old")


def test_a_key_with_two_readings_is_refused():
    with pytest.raises(ValueError, match="more than one way"):
        read(["a", "a:b", "b"], costs=["a:b=2"])


def test_train_gives_the_librarys_model_and_evaluate_its_mean_cost(cli, loans):
    cli(f"{TRAIN} --costs bad=5 --priors bad=0.3 --reject-cost 0.6")
    train, new = loans["train"], loans["new"]
    X, costs = load("m.svm").estimator_[0].transform(train), np.array([[0, 5], [1, 0]])
    svc = SVC(C=1, gamma=2, random_state=0)
    gate = RejectClassifier(svc, reject_cost=0.6, costs=costs, priors=[0.3, 0.7])
    expected, written = gate.fit(X, train.loan).decide(X), cli("predict m.svm train.csv").frame()
    assert written.prediction.tolist() == expected.prediction.tolist()
    assert written.accepted.tolist() == expected.accepted.tolist()

    written = cli("predict m.svm new.csv").frame()
    counts = confusion_matrix(new.loan[written.accepted], written.prediction[written.accepted])
    mean = ((counts * costs).sum() + 0.6 * (~written.accepted).sum()) / len(new)
    assert 0 < written.accepted.mean() < 1
    assert json.loads(cli("evaluate m.svm new.csv --json").out)["mean_cost"] == pytest.approx(mean)
    assert f"{mean:.4g} a row, with each rejection at 0.6" in cli("evaluate m.svm new.csv").out
    shown = " ".join(cli("inspect m.svm").out.split())
    assert "costs 'bad' taken for 'good' = 5, 'good' taken for 'bad' = 1 reject cost 0.6" in shown
    assert "priors 'bad' = 0.3, 'good' = 0.7" in shown


def test_threshold_keeps_replaces_and_drops_them(cli, loans):
    cli(f"{TRAIN} --costs bad=5 --priors bad=0.3")
    anew = "threshold m.svm new.csv -o m.svm"
    cli(f"{anew} --max-reject 0.1")
    assert load("m.svm").costs.tolist() == [[0, 5], [1, 0]]
    cli(f"{anew} --costs good=2")
    assert load("m.svm").estimate_.accepted_share == pytest.approx(0.9, abs=0.01)
    assert load("m.svm").costs.tolist() == [[0, 1], [2, 0]]
    assert load("m.svm").priors == pytest.approx([0.3, 0.7])
    cli(f"{anew} --costs none --priors bad=0.1 --max-error 0.2 --guarantee 0.9")
    assert (load("m.svm").costs, load("m.svm").certificate_.certified) == (None, True)
    assert load("m.svm").priors == pytest.approx([0.1, 0.9])


def test_inspect_shows_those_of_a_model_from_the_library(cli, iris):
    priors = {"virginica": 0.5, "setosa": 0.2, "versicolor": 0.3}
    gate = RejectClassifier(SVC(), costs=[[0, 4, 4], [1, 0, 2500], [1, 1, -1]], priors=priors)
    save(gate.fit(iris.iloc[:, :4], iris.species), "m.svm")
    out = cli("inspect m.svm").out
    assert "'setosa' = 0.2, 'versicolor' = 0.3, 'virginica' = 0.5" in out
    assert (
        "'setosa' taken for any other = 4, 'versicolor' taken for 'virginica' = 2,500, "
        "'virginica' answered rightly = -1, other mistakes = 1"
    ) in out
