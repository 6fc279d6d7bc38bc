"""An exported file's inputs, labels and metadata; the command; and what is refused."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from exporting.running import Exported, blobs
from release import kinds
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suresvm
from suresvm import SVC, CodedClassifier, RejectClassifier, decoders
from suresvm.converters.onnx import graph
from suresvm.features import TablePreparer
from suresvm.tables.scaling import PartScaling

X, y = blobs()
MODELS = Path(kinds.__file__).with_name("models")


def table(n_rows=240, seed=0):
    """Numbers and categories, with gaps that tell the class, gaps that do not, and rare shops."""
    (rows, labels), k = blobs(n_rows, seed=seed), np.arange(n_rows)
    columns = {
        "time": 1.7e9 + 1000 * rows[:, 0],
        "width (cm)": np.where((labels == 1) & (k % 3 > 0), np.nan, rows[:, 1]),
        "site": np.array(["north", "Zürich", "07", "1.50", None])[(labels + (k % 7 == 0)) % 5],
        "mass": np.where(k % 50 == 0, np.nan, np.exp(rows[:, 2])),
        "shop": [f"s{n % 11 if n % 5 else n + seed}" for n in k],
        "depth": rows[:, 3],
    }
    return pd.DataFrame(columns), np.array(["a|b", 'say "c"', "Ünï", "d,e"])[labels]


def test_what_plain_train_gives(cli):
    (frame, labels), (new, _) = table(), table(120, seed=1)
    frame.assign(kind=labels).to_csv("train.csv", index=False)
    new.loc[:5, ["time", "depth"]] = np.nan
    new.loc[3:9, ["site", "shop"]] = "never seen"
    new.to_csv("new.csv", index=False)
    cli("train train.csv -o model.svm --max-reject 0.2 --novelty 0.05")
    assert cli("export model.svm -o model.onnx").out == ""

    exported = Exported(onnx.load("model.onnx"))
    assert exported.inputs == exported.metadata["columns"] == list(frame)
    assert exported.outputs == ["label", "probabilities", "accepted"]
    assert exported.metadata["classes"] == sorted(set(labels))
    assert set(exported.metadata["categories"]["site"]) == {"", "north", "Zürich", "7", "1.5"}
    gate = suresvm.load("model.svm")
    features = gate.estimator_[0].get_feature_names_out()
    assert {"width (cm)=(missing)", "shop=(other)"} <= set(features)
    found, written = exported.check_agrees(gate, new), cli("predict model.svm new.csv").frame()
    assert found["label"].tolist() == written.prediction.tolist()
    assert found["accepted"].tolist() == written.accepted.tolist()


def test_spellings_of_a_category(tmp_path):
    frame, labels = table()
    pipeline = make_pipeline(TablePreparer(), SVC()).fit(frame, labels)
    words = ["NORTH", " North", "zürich ", "Zu\u0308rich", "7", "007", "7.0", "1.500", "70", "1.05"]
    words += ["", "NA", "nan", "NaN", "None", "<NA>", "?", "south"]
    Exported.of(pipeline, tmp_path).check_agrees(pipeline, frame[: len(words)].assign(site=words))


def test_bands_without_any_categories(tmp_path):
    frame = pd.DataFrame({"age": np.array(["under 18", "18-24", "25-34", "35+"])[y], "x": X[:, 0]})
    pipeline = make_pipeline(TablePreparer(enrich=True), SVC()).fit(frame, y)
    assert not pipeline[0].table_encoding_.categorical
    Exported.of(pipeline, tmp_path).check_agrees(pipeline, frame)


def test_a_table_so_wide_that_it_is_sparse(tmp_path):
    rows, labels = blobs(810)
    k = np.arange(len(rows))
    frame = pd.DataFrame({"a": [f"a{n % 270}" for n in k], "x": 1e6 + rows[:, 0]})
    frame = frame.assign(b=[f"b{n % 269}" for n in k], z=rows[:, 1])
    pipeline = make_pipeline(TablePreparer(scale="normal", enrich=True), SVC())
    pipeline.fit(frame, labels)
    assert isinstance(pipeline[0].table_scaling_, PartScaling)
    Exported.of(pipeline, tmp_path).check_agrees(pipeline, frame[:200].assign(z=rows[:200, 2]))


def test_an_array_with_gaps_takes_one_matrix(tmp_path):
    rows = X.copy()
    rows[(y == 0) & (X[:, 4] > 0), 2] = np.nan
    pipeline = make_pipeline(TablePreparer(enrich=True), SVC()).fit(rows, y)
    exported = Exported.of(pipeline, tmp_path)
    assert (exported.inputs, pipeline[-1].n_features_in_) == (["X"], 6)
    exported.check_agrees(pipeline, rows)


def test_columns_too_many_to_list(tmp_path):
    rows = sparse.hstack([sparse.csr_array(X[:40]), sparse.csr_array((40, 60_000))], format="csr")
    svc = SVC().fit(rows, y[:40])
    exported = Exported.of(svc, tmp_path)
    exported.check_agrees(svc, rows[:5])
    assert "columns" not in exported.metadata


def test_columns_with_names_that_the_graph_needs(tmp_path):
    frame = pd.DataFrame(X, columns=["label", "input_label", "", "suresvm/concat_0", "accepted"])
    gate = RejectClassifier(SVC(), 0.7).fit(frame, y)
    exported = Exported.of(gate, tmp_path)
    exported.check_agrees(gate, frame)
    assert exported.metadata["columns"] == list(frame)
    assert exported.inputs[:2] == ["input_input_label", "input_label"]


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [
        (np.array([-3, 2**40]), np.int64),
        (np.array([1, 200], np.uint8), np.int64),
        (np.array([1.0, 2.0], np.float32), np.float64),
        (np.array([False, True]), bool),
        (np.array(["007", "1"], object), object),
        (np.array(["", "日本\n|"]), object),
    ],
)
def test_labels_keep_their_kind(classes, dtype, tmp_path):
    svc = SVC().fit(X, classes[y % 2])
    exported = Exported.of(svc, tmp_path)
    assert exported.check_agrees(svc, X)["label"].dtype == dtype
    assert exported.metadata["classes"] == classes.tolist()


def test_the_same_model_gives_the_same_bytes():
    path = MODELS / "format-1" / "table.svm"
    suresvm.export(suresvm.load(path), "python.onnx")
    script = (
        "import sys; from suresvm.cli.main import run; status = run(sys.argv[1:]);"
        "sys.exit(status or sorted({'sklearn', 'numba', 'onnxruntime'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script, "export", path, "-o", "cli.onnx"], check=True)
    assert Path("cli.onnx").read_bytes() == Path("python.onnx").read_bytes()


def test_without_the_extra(tmp_path):
    script = "import sys; sys.modules['onnx'] = None;from suresvm.cli.main import main; main()"
    arguments = ["export", MODELS / "format-1" / "table.svm", "-o", tmp_path / "model.onnx"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert result.stderr.startswith(b"Error: This needs onnx, which comes with the extra")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("format-2/auto-raw-table.svm", "the column 'when' (dates"),
        ("format-2/auto-raw-table.svm", "the column 'note' (free text"),
        ("format-1/images.svm", "concavity-contour"),
        ("format-2/scans.svm", "concavity-contour"),
        ("format-1/answers.json", "is not a suresvm model file"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_old_file(cli, tmp_path, model, message):
    Path("old.onnx").write_text("old")
    for output in ("old.onnx", "new.onnx"):
        assert cli("export", MODELS / model, "-o", output, check=False).fails_with(message)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.onnx": "old"}


def test_the_model_is_not_overwritten(cli):
    suresvm.save(SVC().fit(X, y), "model.svm")
    assert cli("export model.svm -o model.svm", check=False).fails_with("it is also an input")


class OwnDecoder(decoders.Softmax):
    pass


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        (SVC(kernel=kinds.products), TypeError, "callable kernel"),
        (make_pipeline(PCA(2), SVC()), TypeError, "PCA"),
        (CodedClassifier(SVC()), TypeError, "CodedClassifier"),
        (SVC(decoder=OwnDecoder()), ValueError, "the decoder OwnDecoder"),
        (make_pipeline(StandardScaler(), TablePreparer(), SVC()), ValueError, "not the first step"),
    ],
)
def test_refusals_in_python(estimator, error, message, tmp_path):
    with pytest.raises(error, match=f"Cannot export .*{message}") as refusal:
        suresvm.export(estimator.fit(X, y), tmp_path / "model.onnx")
    assert "pickle" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


def test_mistaken_calls(tmp_path):
    with pytest.raises(NotFittedError):
        suresvm.export(SVC(), tmp_path / "model.onnx")
    with pytest.raises(TypeError, match="The order is export"):
        suresvm.export(tmp_path / "model.onnx", SVC())


def test_a_model_too_large_for_a_file(tmp_path, monkeypatch):
    svc = SVC().fit(X, y)
    monkeypatch.setattr(graph, "_MOST_BYTES", svc.support_vectors_.nbytes + 1000)
    with pytest.raises(ValueError, match=r"Cannot export a model of .* GB or more"):
        suresvm.export(svc, tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []
