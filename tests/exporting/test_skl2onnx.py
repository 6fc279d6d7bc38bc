"""skl2onnx converts a pipeline that ends in one of our classifiers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from exporting.running import Exported, blobs, check_answers, import_skl2onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from suresvm import SVC, AutoSVC, RejectClassifier, TunedSVC

skl2onnx = import_skl2onnx()
convert_sklearn, to_onnx = skl2onnx.convert_sklearn, skl2onnx.to_onnx
DoubleTensorType = skl2onnx.common.data_types.DoubleTensorType

X, y = blobs()
NEW = blobs(100, seed=1)[0]
# With float32 inputs, skl2onnx's own transformers compute in float32.
TOLERANCE = 1e-4


def converted(estimator, sample, **arguments):
    return Exported(to_onnx(estimator, sample, options={"zipmap": False}, **arguments))


@pytest.mark.parametrize(
    "classifier",
    [
        SVC(),
        SVC(probability=False),
        TunedSVC(C=[1, 10], gamma=[0.05, 0.5], scope="per-machine"),
        AutoSVC(random_state=0),
        RejectClassifier(SVC(), max_reject=0.2, novelty=0.05),
    ],
    ids=["SVC", "votes", "TunedSVC", "AutoSVC", "RejectClassifier"],
)
def test_each_classifier_in_both_precisions(classifier):
    pipeline = make_pipeline(StandardScaler(), classifier).fit(X, y)
    for dtype in (np.float32, np.float64):
        rows = NEW.astype(dtype)
        found = converted(pipeline, rows[:1]).run({"X": rows})
        check_answers(found, classifier, pipeline[0].transform(rows), TOLERANCE)
        assert "probabilities" not in found or found["probabilities"].dtype == dtype


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [[5, -1, 7, 30], ["a|b", "ü", "c", "d"], [0.0, 1.0, 2.0, 3.0]])
def test_probabilities_are_by_label_unless_told_otherwise(classes, dtype):
    gate, rows = RejectClassifier(SVC(), 0.7).fit(X, np.array(classes)[y]), NEW.astype(dtype)
    exported = Exported(to_onnx(gate, rows[:1]))
    assert exported.outputs == ["output_label", "output_probability", "accepted"]
    label, by_label, accepted = exported.run({"X": rows}).values()
    proba = [[row[one] for one in gate.classes_] for row in by_label]
    check_answers({"label": label, "probabilities": proba, "accepted": accepted}, gate, rows)


def test_a_rule_around_a_pipeline_of_a_frames_columns():
    frame = pd.DataFrame(X, columns=list("abcde")).astype(np.float32)
    frame["site"] = pd.Series(np.array(["north", "south", "east"])[y % 3], dtype=object)
    columns = make_column_transformer((PCA(3), list("abcde")), (OneHotEncoder(), ["site"]))
    pipeline = make_pipeline(columns, make_pipeline(StandardScaler(), SVC(kernel="laplacian")))
    gate = RejectClassifier(pipeline, max_reject=0.2, novelty=0.05).fit(frame[:160], y[:160])
    feed = {name: frame[[name]].to_numpy() for name in frame}
    check_answers(converted(gate, frame[:1]).run(feed), gate, frame, TOLERANCE)
    found = converted(gate.estimator_, frame[:1]).run(feed)
    check_answers(found, gate.estimator_, frame, TOLERANCE)


def test_a_frame_straight_into_the_classifier():
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"c": np.int64})
    svc = SVC().fit(frame, y)
    feed = {name: frame[[name]].to_numpy() for name in frame}
    check_answers(converted(svc, frame[:1]).run(feed), svc, frame)


@pytest.mark.parametrize("opset", [12, 13, 17, 18, 21, {"": 15, "ai.onnx.ml": 2}])
def test_target_opset(opset):
    svc = SVC(kernel="laplacian", decoder="hastie-tibshirani")
    gate = RejectClassifier(make_pipeline(PCA(4), svc), 0.7, novelty=0.05).fit(X, y)
    inputs = [("rows", DoubleTensorType([None, 5]))]
    options = {RejectClassifier: {"zipmap": False}}
    model = convert_sklearn(gate, initial_types=inputs, target_opset=opset, options=options)
    versions = {one.domain: one.version for one in model.opset_import}
    assert versions[""] == (opset[""] if isinstance(opset, dict) else opset)
    check_answers(Exported(model).run({"rows": NEW}), gate, NEW)


def test_refusals():
    svc = SVC().fit(X, y)
    with pytest.raises(ValueError, match="opset 12 or later; got 11"):
        to_onnx(svc, X[:1], target_opset=11)
    with pytest.raises(ValueError, match="has 3 features, but the model takes 5"):
        to_onnx(svc, X[:1, :3])
    with pytest.raises(NotFittedError):
        to_onnx(SVC(), X[:1])


_FIRST_CONVERSION = """
import sys, numpy, suresvm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = numpy.random.default_rng(0).normal(size=(40, 2))
pipeline = make_pipeline(StandardScaler(), suresvm.SVC()).fit(X, X[:, 0] > 0)
gate = suresvm.RejectClassifier(pipeline, 0.7).fit(X, X[:, 0] > 0)
assert not {"onnx", "skl2onnx"} & set(sys.modules)
from skl2onnx import to_onnx
for model in to_onnx(pipeline, X[:1]), to_onnx(gate, X[:1], options={"zipmap": False}):
    print(*(output.name for output in model.graph.output))
"""


def test_nothing_has_to_be_registered_or_imported_first():
    command = [sys.executable, "-c", _FIRST_CONVERSION]
    result = subprocess.run(command, capture_output=True, text=True)
    expected = ["output_label output_probability", "label probabilities accepted"]
    assert result.stdout.splitlines() == expected, result.stderr
