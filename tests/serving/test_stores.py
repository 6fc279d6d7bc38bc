"""Our estimators in skops and in MLflow, and behind MLflow's server."""

import json
import os
import pickle
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import pandas as pd
import psutil
import pytest
import skops.io
from numpy.testing import assert_array_equal
from release.kinds import flower_table, flowers, in_format_1, in_format_2
from sklearn.pipeline import make_pipeline

from suresvm import SVC, AutoSVC, CodedClassifier, RejectClassifier, TunedSVC, load
from suresvm.features import TablePreparer

RELEASED = Path(__file__).parents[1] / "release" / "models"
KINDS = {"format-1": in_format_1(), "format-2": in_format_2()}
TABLE, LABELS = flower_table(), np.array(["007", "NA", "Zürich", "d"])[flowers()[1]]
RECORDS = [
    {"a": 4.9, "b": 3.0, "c": 1.4, "d": 0.2, "site": "north"},
    {"a": None, "b": 2.9, "c": "4.9", "d": 1.7, "site": "east"},
]


def through_skops(estimator):
    content = skops.io.dumps(estimator)
    trusted = skops.io.get_untrusted_types(data=content)
    return skops.io.loads(content, trusted=trusted)


def into_mlflow(estimator, folder, **more):
    mlflow.sklearn.save_model(
        estimator,
        folder,
        serialization_format="skops",
        skops_trusted_types=skops.io.get_untrusted_types(data=skops.io.dumps(estimator)),
        pip_requirements=["skops"],
        **more,
    )
    return str(folder)


@pytest.fixture(scope="module")
def gate():
    fitted = RejectClassifier(make_pipeline(TablePreparer(), SVC()), 0.8).fit(TABLE, LABELS)
    assert fitted.accept(RECORDS).tolist() == [True, False]
    return fitted


@pytest.mark.parametrize(
    ("folder", "name"), [(folder, name) for folder, kinds in KINDS.items() for name in kinds]
)
def test_every_kind_of_model_file_goes_through_skops_after_use(folder, name):
    model, rows = load(RELEASED / folder / f"{name}.svm"), KINDS[folder][name][3]
    expected = model.decision_function(rows)
    assert_array_equal(through_skops(model).decision_function(rows), expected)


@pytest.mark.parametrize(
    "last",
    [SVC(), TunedSVC(C=[1, 10], gamma=[1]), AutoSVC(), CodedClassifier(SVC(probability=False))],
    ids=lambda last: type(last).__name__,
)
def test_fitted_estimators_go_through_both_before_and_after_use(last, tmp_path):
    pipeline = make_pipeline(TablePreparer(), last)
    gate = RejectClassifier(pipeline, max_reject=0.1).fit(TABLE[::2], LABELS[::2])
    fresh, expected = through_skops(gate), gate.decide(TABLE).to_records()
    used = mlflow.sklearn.load_model(into_mlflow(gate, tmp_path / "model"))
    for restored in (fresh, used):
        assert restored.decide(TABLE).to_records() == expected
        held_out = restored.estimator_[-1].held_out_proba_
        assert_array_equal(held_out, gate.estimator_[-1].held_out_proba_)


def test_use_adds_nothing_to_a_pickle():
    model = load(RELEASED / "format-2" / "auto-raw-table.svm")
    before = pickle.dumps(model)
    model.decide(KINDS["format-2"]["auto-raw-table"][3])
    assert pickle.dumps(model) == before


def test_pyfunc_gives_the_decision(gate, tmp_path):
    model = mlflow.pyfunc.load_model(into_mlflow(gate.for_serving(), tmp_path / "model"))
    for rows in (RECORDS, RECORDS[1], pd.DataFrame(RECORDS)):
        assert model.predict(rows).to_dict("records") == gate.decide(rows).to_records()
    assert model.get_raw_model().classifier.threshold_ == 0.8


def test_mlflow_infers_the_decisions_signature(gate, tmp_path):
    folder = into_mlflow(gate.for_serving(), tmp_path / "model", input_example=TABLE[:10])
    model = mlflow.pyfunc.load_model(folder)
    columns = model.metadata.get_output_schema().input_names()
    assert columns == ["prediction", "confidence", "accepted", "reason"]
    assert model.predict(TABLE).to_dict("records") == gate.decide(TABLE).to_records()


@pytest.fixture
def post(gate, tmp_path):
    """Send JSON to a server of the gate. Returns the status and the reply."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()

    def request(method, path, body=None):
        with closing(HTTPConnection(host, port, timeout=60)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def wait_for(server):
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionError):
                return request("GET", "/ping")
            time.sleep(0.1)
        return pytest.fail("The server did not start.")

    def send(body):
        status, reply = request("POST", "/invocations", json.dumps(body))
        return status, json.loads(reply)

    command = f"-m mlflow models serve --env-manager local --host {host} --port {port} -m".split()
    folder = into_mlflow(gate.for_serving(), tmp_path / "model")
    with_uvicorn = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    with subprocess.Popen(
        [sys.executable, *command, folder], cwd=tmp_path, env=os.environ | with_uvicorn
    ) as server:
        try:
            wait_for(server)
            yield send
        finally:
            if server.poll() is None:
                for child in psutil.Process(server.pid).children(recursive=True):
                    child.kill()
                server.kill()


def test_the_server_says_which_rows_are_rejected(gate, post):
    expected = gate.decide(RECORDS).to_records()
    assert expected[1]["reason"] == "low confidence"
    for form in ("dataframe_records", "inputs", "instances"):
        assert post({form: RECORDS}) == (200, {"predictions": expected})
    alone = gate.decide(RECORDS[1]).to_records()
    assert post({"inputs": RECORDS[1]}) == (200, {"predictions": alone})
    status, reply = post({"inputs": [RECORDS[0], {"colour": "red"}]})
    assert (status, reply["error_code"]) == (400, "BAD_REQUEST")
