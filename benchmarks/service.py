"""A model's life in service: spot checks and updates on tables in time order, and the server."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import header, row
from suresvm import AutoClassifier, save, service
from suresvm.estimators.persistence import whole_model, with_model
from suresvm.evaluation.history import History
from suresvm.metrics import ErrorRejectCurve
from suresvm.modelfile import read_model

TARGETS = {"delays": 0.05, "storms": 0.02, "rooms": 0.07}
_BATCHES, _RATE, _DRAWS = 20, 0.1, 10
_RETRAINED_EVERY = 2
_REQUESTS, _CLIENTS, _TIMED_RECORDS, _RECORDS_A_TURN = 10_000, 16, 2000, 50


@dataclass(frozen=True)
class Life:
    accepted: np.ndarray
    wrong: np.ndarray
    n_alarms: int = 0

    @property
    def error(self) -> float:
        return self.wrong[self.accepted].mean() if self.accepted.any() else np.nan

    def excess(self, target: float) -> float:
        return max(np.mean(self.accepted * (self.wrong - target)), 0)


def run(options: Namespace) -> None:
    warnings.simplefilter("ignore", UserWarning)  # the tables say what they would
    tables = {name: pd.read_csv(options.data / "timed" / f"{name}.csv.gz") for name in TARGETS}
    models = _in_time(tables)
    _without_drift(tables)
    _server(models["delays"], tables["delays"])
    _retraining(models["rooms"], tables["rooms"])


def _divided(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return table[: int(0.4 * len(table))], table[int(0.4 * len(table)) :]


def _left_alone(model: AutoClassifier, later: pd.DataFrame) -> Life:
    prediction, _, accepted, _ = model.decide(later)
    return Life(accepted, prediction != later["class"].to_numpy())


def followed(
    model: AutoClassifier, later: pd.DataFrame, draw: int, past: pd.DataFrame | None = None
) -> Life:
    """With the `past`, it is also trained again."""
    first = 1 + 1000 * draw  # the draws go by the revision
    model = with_model(model, replace(whole_model(model), history=History((), *[first] * 3)))
    accepted, wrong, n_alarms, batches = [], [], 0, []
    for k, rows in enumerate(np.array_split(np.arange(len(later)), _BATCHES), 1):
        batch = later.iloc[rows]
        answers = service.spot_check(model, batch, _RATE)
        accepted.append(answers.accepted)
        wrong.append(answers.prediction != batch["class"])
        reviewed = batch.assign(**{"class": batch["class"].where(answers.review)}).join(answers)
        is_due = past is not None and k % _RETRAINED_EVERY == 0 and k < _BATCHES
        update = service.update(model, reviewed, training=[past, *batches] if is_due else ())
        model = update.model
        batches.append(reviewed)
        n_alarms += "broken" in (update.check.status, service.history(model).total.status)
    return Life(np.concatenate(accepted), np.concatenate(wrong), n_alarms)


def _spread(values: list[float], style: str) -> str:
    if np.isnan(values).all():
        return ""
    mean, low, high = (format(own(values), style) for own in (np.nanmean, np.nanmin, np.nanmax))
    return f"{mean} ({low} to {high})"


def _in_time(tables: dict[str, pd.DataFrame]) -> dict[str, AutoClassifier]:
    header(
        f"In time order: the mean and the range of {_DRAWS} draws",
        *("data", "target", "left alone: error", "accepted", "updated: error", "accepted"),
        *("best fixed threshold accepts", "wrong beyond the target, of all rows"),
    )
    models = {}
    for name, target in TARGETS.items():
        past, later = _divided(tables[name])
        model = models[name] = AutoClassifier(target="class", max_error=target).fit(past)
        alone = _left_alone(model, later)
        curve = ErrorRejectCurve.of(model.decide(later).confidence, alone.wrong)
        lives = [followed(model, later, draw) for draw in range(_DRAWS)]
        row(
            *(name, f"{target:.0%}", f"{alone.error:.1%}" if alone.accepted.any() else ""),
            f"{alone.accepted.mean():.1%}",
            _spread([own.error for own in lives], ".1%"),
            _spread([own.accepted.mean() for own in lives], ".1%"),
            f"{1 - curve.reject_rate_at(target):.1%}",
            _spread([own.excess(target) for own in lives], ".2%"),
        )
    return models


def _without_drift(tables: dict[str, pd.DataFrame]) -> None:
    header(
        f"Shuffled, and so without drift: {_DRAWS} draws, each in another order",
        *("data", "left alone: error", "accepted", "updated: error", "accepted"),
        "runs with an alarm",
    )
    for name, target in TARGETS.items():
        past, later = _divided(tables[name].sample(frac=1, random_state=0))
        model = AutoClassifier(target="class", max_error=target, time=False).fit(past)
        alone = _left_alone(model, later)
        lives = [followed(model, later.sample(frac=1, random_state=k), k) for k in range(_DRAWS)]
        row(
            *(name, f"{alone.error:.1%}", f"{alone.accepted.mean():.1%}"),
            _spread([own.error for own in lives], ".1%"),
            _spread([own.accepted.mean() for own in lives], ".1%"),
            sum(own.n_alarms > 0 for own in lives),
        )


def _retraining(model: AutoClassifier, table: pd.DataFrame) -> None:
    header(
        f"rooms, trained again after every {_RETRAINED_EVERY} batches",
        *("error", "accepted", "wrong beyond the target, of all rows"),
    )
    past, later = _divided(table)
    life = followed(model, later, 0, past)
    row(f"{life.error:.1%}", f"{life.accepted.mean():.1%}", f"{life.excess(TARGETS['rooms']):.2%}")


def _server(model: AutoClassifier, table: pd.DataFrame) -> None:
    records = json.loads(table.drop(columns="class").tail(_REQUESTS).to_json(orient="records"))
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder) / "model.svm")
        direct = read_model(path).model
        command = [sys.executable, "-m", "suresvm", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r":(\d+) ", server.stderr.readline())[1])
                in_turns = _in_turns(lambda own: direct.decide([own]), _client(port), records)
                began = time.perf_counter()
                with ThreadPoolExecutor(_CLIENTS) as clients:
                    shares = [records[k::_CLIENTS] for k in range(_CLIENTS)]
                    found = list(clients.map(lambda own: list(map(_client(port), own)), shares))
                seconds = time.perf_counter() - began
            finally:
                server.terminate()
    n_right = 0
    for own, answers in zip(shares, found, strict=True):
        confidence = direct.decide(own).decision(direct.classes).confidence
        n_right += np.isclose([one["confidence"] for one in answers], confidence, atol=1e-4).sum()
    header(
        "The server, with the model of delays",
        *("a record in the process, ms", "over HTTP, ms", "added, ms"),
        *(f"right answers to {len(records):,} requests from {_CLIENTS} clients", "a second"),
    )
    alone, over_http = 1000 * np.median(in_turns, axis=0)
    times = (f"{own:.2f}" for own in (alone, over_http, over_http - alone))
    row(*times, f"{n_right:,}", f"{len(records) / seconds:,.0f}")


def _in_turns(one, other, records: list[dict]) -> list[tuple[float, float]]:
    """The seconds that each takes for a record. The machine's speed varies, so they alternate."""
    pairs = []
    for start in range(0, _TIMED_RECORDS, _RECORDS_A_TURN):
        some = records[start : start + _RECORDS_A_TURN]
        times = ([_seconds(function, own) for own in some] for function in (one, other))
        pairs += zip(*times, strict=True)
    return pairs


def _seconds(function, record: dict) -> float:
    began = time.perf_counter()
    function(record)
    return time.perf_counter() - began


def _client(port: int):
    """Its function asks for one record, always on one connection."""
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(record: dict) -> dict:
        connection.request("POST", "/predict", json.dumps([record]).encode())
        return json.loads(connection.getresponse().read())[0]

    return ask
