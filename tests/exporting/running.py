"""Run an ONNX model in onnxruntime, and compare its answers with the estimator's."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest

import suresvm
from suresvm.runtime.arrays import to_dense

# The estimator's own kernel values may be in float32, which moves a probability by up to this.
TOLERANCE = 1e-5


def import_skl2onnx():
    """Version 1.20 fails to import beside scikit-learn 1.10."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)


class Exported:
    def __init__(self, model):
        onnx.checker.check_model(model, full_check=True)
        self.nodes = list(all_nodes(model.graph))
        assert {node.domain for node in self.nodes} <= {"", "ai.onnx.ml"}
        onnxruntime = pytest.importorskip("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.inputs = [one.name for one in self.session.get_inputs()]
        self.outputs = [one.name for one in self.session.get_outputs()]
        self.metadata = {one.key: json.loads(one.value) for one in model.metadata_props}

    @classmethod
    def of(cls, estimator, folder):
        suresvm.export(estimator, folder / "model.onnx")
        return cls(onnx.load(folder / "model.onnx"))

    def run(self, feed):
        return dict(zip(self.outputs, self.session.run(None, feed), strict=True))

    def answers(self, rows):
        if self.inputs == ["X"]:
            return self.run({"X": to_dense(rows).astype(np.float64)})
        given = zip(self.session.get_inputs(), self.metadata["columns"], strict=True)
        return self.run({one.name: _cells(rows[column], one.type) for one, column in given})

    def check_agrees(self, estimator, rows):
        found = self.answers(rows)
        check_answers(found, estimator, rows)
        return found


def check_answers(found, estimator, rows, tolerance=TOLERANCE):
    assert found["label"].tolist() == estimator.predict(rows).tolist()
    assert ("probabilities" in found) == hasattr(estimator, "predict_proba")
    assert ("accepted" in found) == hasattr(estimator, "accept")
    if "probabilities" in found:
        expected = estimator.predict_proba(rows)
        np.testing.assert_allclose(found["probabilities"], expected, rtol=0, atol=tolerance)
    if "accepted" in found:
        assert found["accepted"].tolist() == estimator.accept(rows).tolist()


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def blobs(n_rows=240, n_classes=4, seed=0):
    """Classes that overlap, so that probabilities of every size occur."""
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(seed).normal(size=(n_rows, 5)) + 2 * np.eye(5)[y], y


def _cells(column, kind):
    if kind == "tensor(string)":
        return np.array(["" if pd.isna(cell) else str(cell) for cell in column], object)[:, None]
    return column.to_numpy(np.float64)[:, None]
