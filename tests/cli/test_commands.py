import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import idx_bytes, log_loss

from suresvm import SVC, load, save

FIXED = "--C 10 --gamma 2"


def test_demo(cli):
    out = cli("demo").out
    error = next(line for line in out.splitlines() if line.startswith("test error rate"))
    assert float(error.split()[3].rstrip("%")) < 3
    assert "log-loss" in out
    assert "runner-up" in out


@pytest.mark.parametrize("labels", [["a", "b", "c"], [5, -1, 30], [0.0, 1.0, 2.0]])
def test_predict_equals_the_loaded_model_on_the_raw_frame(cli, iris, labels):
    iris["species"] = np.repeat(labels, 50)
    iris.to_csv("data.csv", index=False)
    cli(f"train data.csv -o m.svm {FIXED}")
    written, model = cli("predict m.svm data.csv").frame(), load("m.svm")
    columns = [f"p_{label}" for label in sorted(labels)]
    assert list(written) == ["prediction", "confidence", "accepted", "reason", *columns]
    raw = pd.read_csv("data.csv")
    assert [(p, type(p)) for p in written.prediction.tolist()] == [
        (p, type(p)) for p in model.predict(raw).tolist()
    ]
    np.testing.assert_allclose(written[columns], model.predict_proba(raw), rtol=1e-8)
    np.testing.assert_array_equal(written.confidence, written[columns].max(axis=1))
    assert written.accepted.all()


def test_the_command_line_scales_and_matches_columns_by_name(cli, iris):
    cli(f"train iris.csv -o m.svm {FIXED}")
    X = iris.iloc[:, :4].to_numpy()
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    expected = SVC(C=10, gamma=2).fit(scaled, iris.species).predict_proba(scaled)
    iris.iloc[:, 3::-1].assign(extra="x").to_csv("shuffled.csv", index=False)
    cli("predict m.svm shuffled.csv -o out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 4:], expected, rtol=1e-7)


def test_evaluate_and_train_give_the_same_test_figures(cli, iris):
    iris.iloc[::2, ::-1].to_csv("train.csv", index=False)
    trained = cli(f"train train.csv -o m.svm --target species --test iris.csv {FIXED}").out
    figures = json.loads(cli("evaluate m.svm iris.csv --json").out)
    proba, truth = load("m.svm").predict_proba(iris), np.repeat([0, 1, 2], 50)
    assert figures["n_samples"] == 150
    assert figures["error_rate"] == np.mean(proba.argmax(axis=1) != truth)
    assert figures["log_loss"] == pytest.approx(log_loss(proba, truth))
    assert f"{figures['log_loss']:.4f}" in trained
    assert f"{figures['error_rate']:.2%}" in cli("evaluate m.svm iris.csv").out


def test_a_test_fraction_is_kept_out_of_training(cli, iris):
    out = cli(f"train iris.csv -o m.svm --test 0.2 {FIXED}").out
    assert load("m.svm").estimator_[-1].shape_fit_ == (120, 4)
    assert ["test", "rows", "30"] in [line.split() for line in out.splitlines()]


@pytest.mark.parametrize("named", [True, False])
def test_a_model_from_the_library_works_on_the_command_line(cli, iris, named):
    X = iris.iloc[:, :4] if named else iris.iloc[:, :4].to_numpy()
    svc = SVC().fit(X, iris.species)
    save(svc, "m.svm")
    iris.iloc[:, :4].to_csv("rows.csv", index=False)
    assert list(cli("predict m.svm rows.csv").frame().prediction) == list(svc.predict(X))
    error = json.loads(cli("evaluate m.svm iris.csv --json").out)["error_rate"]
    assert error == pytest.approx(1 - svc.score(X, iris.species))


def test_inspect(cli, iris):
    cli(f"train iris.csv -o m.svm --decoder softmax {FIXED}")
    summary = json.loads(cli("inspect m.svm --json").out)
    expected = {"decoder": "softmax", "C": 10, "gamma": [2], "n_binary_svms": 3}
    assert {key: summary["svm"][key] for key in expected} == expected
    assert summary["columns"][-1] == {"name": "species", "type": None, "role": "labels"}
    facts = dict(line.split("  ", 1) for line in cli("inspect m.svm").out.splitlines())
    shown = [facts[name].strip() for name in ("decoder", "C", "gamma", "binary SVMs")]
    assert shown == ["softmax", "10", "2", "3"]


def test_idx_files(cli, digits):
    X, y, T, truth = digits
    images = (T * 16).astype(np.uint8).reshape(-1, 8, 8)
    compressed = gzip.compress(idx_bytes((X * 16).astype(np.uint8).reshape(-1, 8, 8)))
    Path("train-images-idx3-ubyte.gz").write_bytes(compressed)
    Path("train-labels-idx1-ubyte").write_bytes(idx_bytes(y.astype(np.uint8)))
    Path("test").write_bytes(idx_bytes(images))
    Path("answers").write_bytes(idx_bytes(truth.astype(np.uint8)))
    cli("train train-images-idx3-ubyte.gz -o m.svm --C 10 --gamma 0.1")
    expected = SVC(C=10, gamma=0.1).fit(X, y).predict(T)
    np.testing.assert_array_equal(cli("predict m.svm test").frame().prediction, expected)
    np.testing.assert_array_equal(load("m.svm").predict(images), expected)
    figures = json.loads(cli("evaluate m.svm test --labels answers --json").out)
    assert figures["error_rate"] == np.mean(expected != truth)
    assert cli("evaluate m.svm test", check=False).fails_with("--labels")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,class\n", "no rows"),
        ("a,b,class\n1,2,x\n3,4,x\n", "at least 2 classes"),
        ("a,b,class\n1,2,x\n3,inf,y\n", "Row 3, column 'b': the value is infinite"),
        ("a,b,class\n1,2,x\n3,y\n4,5,y\n6,7,x\n", "Row 3 has 2 fields"),
        ("a,a,class\n1,2,x\n3,4,y\n", "More than one column is named 'a'"),
        ('a,b,class\n1,2,"x\n3,4,y\n', "never closed"),
        ("class\nx\ny\nx\n", "No column is left"),
    ],
)
def test_bad_training_data_leave_the_old_model(cli, content, message):
    Path("bad.csv").write_text(content)
    Path("m.svm").write_text("old")
    assert cli("train bad.csv -o m.svm", check=False).fails_with(message)
    assert Path("m.svm").read_text() == "old"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict m.svm short.csv -o out.csv", "lack 1 of the model's columns: 'width'"),
        ("predict iris.csv iris.csv -o out.csv", "not a suresvm model"),
        ("predict m.svm absent.csv -o out.csv", "absent.csv: No such file"),
        ("predict m.svm m.svm -o out.csv", "m.svm"),
        ("predict m.svm out.csv -o out.csv", "also an input"),
        ("train iris.csv -o nowhere/m.svm", "does not exist"),
        ("train iris.csv -o out.csv --target colour", "no column 'colour'"),
        ("train iris.csv -o out.csv --test 30", "between 0 and 1"),
        ("train iris.csv -o out.csv --C -1", "C must be"),
        ("evaluate m.svm short.csv", "--target"),
        ("train iris.csv -o out.csv --max-reject 10", "--max-reject must be"),
        ("train iris.csv -o out.csv --max-reject few", "not a share, such as 0.05 or 5%"),
        ("train iris.csv -o out.csv --threshold 0.9 --max-error 1%", "--threshold and --max-error"),
        ("train iris.csv -o out.csv --per-class", "needs --max-error or --max-reject."),
        ("train iris.csv -o out.csv --max-time -1", "--max-time must be"),
        ("train iris.csv -o out.csv --target max_time", "no column 'max_time'"),
    ],
)
def test_mistakes_get_one_message(cli, iris, command, message):
    cli(f"train iris.csv -o m.svm {FIXED}")
    iris.iloc[:, :3].to_csv("short.csv", index=False)
    Path("out.csv").write_text("old")
    assert cli(command, check=False).fails_with(message)
    assert Path("out.csv").read_text() == "old"


def test_a_share_may_be_a_percentage(cli, iris):
    def answers(reject, test, candidates):
        cli(f"train iris.csv -o m.svm {FIXED} --max-reject {reject} --test {test}")
        return cli(f"predict m.svm iris.csv --candidates {candidates}").out

    assert answers("20%", "12.5%", "99%") == answers(0.2, 0.125, 0.99) != answers(0.3, 0.125, 0.99)


def test_a_full_disk_gives_no_traceback(cli, iris):
    cli(f"train iris.csv -o m.svm {FIXED}")
    Path("out.csv").write_text("old")
    limited = "import resource as r, suresvm.cli.main as m; r.setrlimit(r.RLIMIT_FSIZE, (99, 99))"
    command = [sys.executable, "-Bc", f"{limited}; m.main()", "predict", "m.svm", "iris.csv"]
    result = subprocess.run([*command, "-o", "out.csv"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: out.csv: File too large.\n")
    assert Path("out.csv").read_text() == "old"


def test_predicting_loads_neither_numba_nor_scikit_learn(cli, iris):
    cli(f"train iris.csv -o m.svm {FIXED}")
    script = (
        "import sys; from suresvm.cli.main import run; "
        "assert run('predict m.svm iris.csv -o out.csv'.split()) == 0; "
        "print({'numba', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
