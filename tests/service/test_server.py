import http.client
import json
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import uvicorn
from service.made_up import fitted, reviewed, rows

from suresvm import AutoClassifier, save, service

RECORDS = rows(400, 1).drop(columns="label").assign(id=range(400)).to_dict("records")


@pytest.fixture(scope="module")
def model():
    return fitted(rows(1000, 0).assign(id=range(1000)), identifiers=["id"])


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def port(model):
    with serving(service.create_app(model, max_bytes=100_000)) as port:
        yield port


def ask(port, body=None, path="/predict"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    body = json.dumps(body).encode() if isinstance(body, list | dict) else body
    connection.request("GET" if body is None else "POST", path, body)
    response = connection.getresponse()

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    answer = json.loads(response.read(), parse_constant=refuse)
    connection.close()
    return response.status, answer


def assert_same(answers, model, records):
    expected = model.decide(records).to_records()
    assert [own["id"] for own in answers] == [own["id"] for own in records]
    for own, other in zip(answers, expected, strict=True):
        assert {key: own[key] for key in other} == pytest.approx(other, abs=1e-4)


def test_concurrent_requests_get_the_answers_of_decide(model, port):
    requests = [RECORDS[k : k + (1 if k % 5 else 100)] for k in range(300)]
    with ThreadPoolExecutor(16) as clients:
        results = list(clients.map(lambda records: ask(port, records), requests))
    for records, (status, answers) in zip(requests, results, strict=True):
        assert status == 200
        assert_same(answers, model, records)
    assert ask(port, []) == (200, [])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"a": "tall", "b": 1, "kind": "x"}, "column 'a': 'tall' is not a number"),
        ({"a": 1, "kind": "x"}, "'b'"),
        ({"a": 1, "b": 1, "knid": "x"}, "'knid'"),
        ({"a": [1], "b": [1], "kind": ["x"]}, "'a' holds a list"),
        ({"a": float("inf"), "b": 1, "kind": "x"}, "infinite"),
        ({"a": 10**400, "b": 1, "kind": "x"}, "infinite"),
        ({}, "lack 3"),
        (None, "JSON object"),
        ([1, 2, "x"], "JSON object"),
    ],
)
def test_a_bad_record_is_rejected_with_its_reason_and_the_others_are_answered(
    model, port, bad, cause
):
    status, answers = ask(port, [*RECORDS[:3], bad, *RECORDS[3:6]])
    refusal = answers.pop(3)
    assert status == 200
    assert_same(answers, model, RECORDS[:6])
    assert cause in refusal["reason"]
    assert (refusal["prediction"], refusal["confidence"], refusal["accepted"]) == (
        None,
        None,
        False,
    )
    assert refusal.keys() == answers[0].keys()


def test_records_may_spell_their_keys_differently_and_have_any_identifier(port):
    records = [RECORDS[0], {key.upper(): value for key, value in RECORDS[0].items()}]
    records += [RECORDS[0] | {"id": own} for own in (float("nan"), "\ud83d", [1])]
    status, answers = ask(port, records)
    assert status == 200
    assert answers[0] == answers[1]
    assert len({own["prediction"] for own in answers}) == 1


@pytest.mark.parametrize("body", [b"", b"[{", b"\xff\xfe\xfd", b"[" * 50_000, b'{"a": 1}', b"1"])
def test_a_body_that_is_no_list_is_refused(port, body):
    status, answer = ask(port, body)
    assert (status, "JSON" in answer["detail"]) == (400, True)


def test_a_large_request_is_refused_before_it_is_read(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", "/predict", headers={"Content-Length": str(10**12)})
    response = connection.getresponse()
    assert (response.status, b"100,000 bytes" in response.read()) == (413, True)
    connection.close()
    assert ask(port, iter([b" " * 60_000] * 2))[0] == 413  # in chunks, of no stated length
    assert ask(port, [0] * 10_001)[0] == 413
    assert ask(port, path="/health") == (200, {"status": "ok", "revision": 1})


def test_the_openapi_page_has_the_models_columns_and_the_keys_of_an_answer(port):
    route = ask(port, path="/openapi.json")[1]["paths"]["/predict"]["post"]
    record, decision = (
        own["content"]["application/json"]["schema"]["items"]
        for own in (route["requestBody"], route["responses"]["200"])
    )
    assert record["required"] == ["a", "b", "kind"]
    assert record["properties"]["a"]["type"] == ["number", "null"]
    assert record["properties"]["kind"]["examples"] == ["x", "y", "z"]
    assert list(decision["properties"]) == list(ask(port, RECORDS[:1])[1][0])


def test_served_answers_can_be_spot_checked_and_explained(model):
    import pandas as pd

    records = [*RECORDS[:-1], RECORDS[-1] | {"a": "tall"}]
    with serving(service.create_app(model, spot_check=0.5, why=1)) as port:
        answers = pd.DataFrame(ask(port, records)[1]).drop(columns="id")
    assert 0.3 < answers.review[answers.accepted].mean() < 0.7
    assert answers.why[answers.accepted].str.startswith("a=").mean() > 0.95
    log = pd.DataFrame(records).assign(label=rows(400, 1).label.where(answers.review)).join(answers)
    check = service.update(model, log).check
    assert (check.n_samples, check.n_checked) == (399, (answers.review & answers.accepted).sum())


def test_another_currency_is_a_bad_record(cli):
    table = rows(300, 0)
    table.assign(a="$" + (table.a + 9).round(2).astype(str)).to_csv("dollars.csv", index=False)
    cli("train dollars.csv -o m.svm -C 1 --gamma 2")
    with serving(service.create_app("m.svm")) as port:
        answers = ask(port, [RECORDS[0] | {"a": own} for own in ("$10.5", 10.5, "€10.5")])[1]
    assert answers[0] == answers[1]
    assert "€" in answers[2]["reason"]


def test_images_are_served(digits):
    X, y, X_new, _ = digits
    model = AutoClassifier(features="gradient-directions", C=10, gamma="scale")
    model.fit(X[:300].reshape(-1, 8, 8), y[:300])
    images = X_new[:5].reshape(-1, 8, 8)
    records = [*({"image": own} for own in images.tolist()), {"image": [[1], []]}, {"image": [[]]}]
    with serving(service.create_app(model)) as port:
        answers = ask(port, records)[1]
    assert [own["prediction"] for own in answers] == [*model.predict(images), None, None]


def test_the_command_listens_on_loopback_and_follows_its_file(model, cli):
    save(model, "m.svm")
    command = [sys.executable, "-m", "suresvm", "serve", "m.svm", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            assert_same(ask(port, RECORDS)[1], model, RECORDS)
            assert cli(f"serve m.svm --port {port}", check=False).fails_with("in use")

            updated = service.update(model, reviewed(model, rows(2000, 2, noise=0.2))).model
            assert not np.array_equal(updated.accept(RECORDS), model.accept(RECORDS))
            save(updated, "m.svm")
            assert_same(ask(port, RECORDS)[1], updated, RECORDS)
            Path("m.svm").write_text("damaged")
            assert ask(port, path="/health")[1]["revision"] == 2
        finally:
            server.terminate()
