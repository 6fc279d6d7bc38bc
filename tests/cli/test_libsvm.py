import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import blobs, gram
from sklearn.datasets import dump_svmlight_file

from suresvm import SVC, libsvm, load, save


def theirs(command):
    program, *words = command.split()
    path = shutil.which(program) or pytest.skip("needs LIBSVM's programs (libsvm-tools)")
    return subprocess.run([path, *words], capture_output=True, text=True, check=True).stdout


def write_data(labels, precomputed=False):
    X, y = blobs(150, len(labels), spread=1.5)
    X, y = X.round(3) * (np.abs(X) > 0.4), np.take(labels, y)
    X[:100, -1] = 0  # a feature that only the test rows have
    rows = np.column_stack([np.arange(1, 151), gram(X, X[:100], gamma=0.2)]) if precomputed else X
    for name, part in [("train", slice(100)), ("test", slice(100, None))]:
        dump_svmlight_file(rows[part], y[part], name, zero_based=precomputed)
    return X, y


def assert_same_output(first, second):
    ours, peers = (Path(name).read_text().splitlines() for name in (first, second))
    assert [line.split()[0] for line in ours] == [line.split()[0] for line in peers]
    assert ours[0] == peers[0]
    np.testing.assert_allclose(np.loadtxt(ours[1:]), np.loadtxt(peers[1:]), rtol=1.1e-5)


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -w7 3", "-t 3 -g 0.02", "-t 4"])
@pytest.mark.parametrize("labels", [[-1, 1], [7, 30, -2, 4]])
def test_each_side_reads_the_others_models(cli, kernel, labels):
    write_data(labels, kernel == "-t 4")
    said = cli(f"svm-train {kernel} -c 2 -e 1e-6 -b 1 train ours").out
    theirs(f"svm-train {kernel} -c 2 -b 1 train theirs")
    for model in ("ours", "theirs"):
        for b in (0, 1):
            assert cli(f"svm-predict -b {b} test {model} a").out == theirs(
                f"svm-predict -b {b} test {model} b"
            )
            assert_same_output("a", "b")

    def figures(text):
        return np.array(re.findall(r"(?:nu|obj|rho|nSV|nBSV) = (-?[\d.]+)", text), float)

    expected = figures(theirs(f"svm-train {kernel} -c 2 -e 1e-6 train"))
    np.testing.assert_allclose(figures(said), expected, rtol=1e-3, atol=2e-3)
    orders = [re.search("label .*", Path(name).read_text())[0] for name in ("ours", "train.model")]
    assert orders[0] == orders[1]


@pytest.mark.parametrize("labels", [[5, 2], [7, 30, -2, 4]])
def test_import_and_export_from_python(labels):
    X, y = write_data(labels)
    theirs("svm-train -b 1 train theirs")
    save(libsvm.read_model("theirs", n_features=4), "imported.svm")
    svc = SVC(decoder="wu-lin-weng", bias="kernel").fit(X[:100], y[:100])
    libsvm.write_model(svc, "ours")
    for name, model, tolerance in [("theirs", load("imported.svm"), 1e-6), ("ours", svc, 5e-3)]:
        theirs(f"svm-predict -b 1 test {name} out")
        order = np.argsort(np.loadtxt("out", str, max_rows=1)[1:].astype(int))
        expected = np.loadtxt("out", skiprows=1)[:, 1:][:, order]
        np.testing.assert_allclose(model.predict_proba(X[100:]), expected, atol=tolerance)
    np.testing.assert_allclose(libsvm.read_model("ours", 4).margins(X), svc.margins(X), atol=1e-10)


@pytest.mark.parametrize(
    ("arguments", "names", "message"),
    [
        ({}, [0, 1, 2, 3], "decoder 'coupling'"),
        ({"code": "ova"}, [0, 1, 2, 3], "only the code"),
        ({"gamma": [1, 1, 1, 2, 2, 2]}, [0, 1, 2, 3], "one gamma"),
        ({"probability": False}, list("abcd"), "whole numbers"),
    ],
)
def test_export_refuses_what_the_format_cannot_express(tmp_path, arguments, names, message):
    X, y = blobs(classes=4)
    with pytest.raises(ValueError, match=message):
        libsvm.write_model(SVC(**arguments).fit(X, np.take(names, y)), tmp_path / "model")


@pytest.mark.parametrize("flags", ["", "-l 0 -u 3", "-y -1 1"])
def test_scale_matches(cli, flags):
    write_data([1, 2, 5])
    assert cli(f"svm-scale {flags} -s a train").out == theirs(f"svm-scale {flags} -s b train")
    assert Path("a").read_text() == Path("b").read_text()
    assert cli("svm-scale -r b test").out == theirs("svm-scale -r a test")


def test_leave_one_out_accuracy_matches_and_svm_grid_runs(cli):
    write_data([1, 2, 5])
    assert cli("svm-train -q -v 500 train").out == theirs("svm-train -q -v 500 train")
    assert not Path("train.model").exists()
    trainer = Path(sys.executable).with_name("suresvm-svm-train")
    grid = f"svm-grid -log2c 1,1,1 -log2g -3,9,12 -svmtrain {trainer} -gnuplot null -out null train"
    C, gamma, accuracy = map(float, theirs(grid).splitlines()[-1].split())
    assert (C, gamma) == (2, 0.125)
    assert f"= {accuracy:g}%" in cli("svm-train -c 2 -g 0.125 -v 5 train").out


def test_one_class(cli):
    Path("train").write_text("3 1:1\n3 1:2\n")
    assert "only one class" in cli("svm-train train ours").err
    theirs("svm-train train theirs")
    assert Path("ours").read_text() == Path("theirs").read_text()
    assert "Accuracy = 100% (2/2)" in cli("svm-predict train theirs out").out


@pytest.mark.parametrize(
    "line",
    [
        "1 1:nan",
        "1 1:1e999",
        "1.5 1:1",
        "1 5 6 7",
        "1 4294967297:1",
        "1 2:1 1:1",
        "",
        "a 1:1",
        "1 1:",
    ],
)
def test_harmful_or_wrong_lines_are_errors_with_their_number(cli, line):
    Path("train").write_text(f"1 1:1\n{line}\n2 1:0x1p1 2: 3\n")
    assert cli("svm-train train", check=False).fails_with("Wrong input format at line 2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-s 1", "nu-SVC"),
        ("-s 3", "epsilon-SVR"),
        ("-c 0", "C <= 0"),
        ("-g abc", "number"),
        ("-z 1", "not an option"),
    ],
)
def test_bad_flags(cli, flags, message):
    assert cli(f"svm-train {flags} train", check=False).fails_with(message)


MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 2
total_sv 2
rho 0.1
label 1 -1
probA -2
probB 0
nr_sv 1 1
SV
1 1:1 2:2 \n-1 2:1 \n"""


@given(
    at=st.integers(0, len(MODEL)),
    cut=st.sampled_from([0, 1, 3, 999]),
    new=st.sampled_from(["", "-", "9" * 12, " 0 ", "\n", "e9", "x", ":"]),
)
def test_a_damaged_model_works_or_gives_one_message(cli, at, cut, new):
    Path("model").write_text(MODEL[:at] + new + MODEL[at + cut :])
    Path("test").write_text("1 1:1\n")
    result = cli("svm-predict -b 1 test model out", check=False)
    assert "Accuracy" in result.out or result.fails_with("ERROR: ")
