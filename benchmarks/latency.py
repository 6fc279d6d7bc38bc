"""The short waits: a row or record, a process, the first compilation; and the image features."""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import contenders
from benchmarks.data import load_task, mnist, read_pair
from benchmarks.markdown import header, row, times
from benchmarks.measure import seconds
from suresvm import load, save
from suresvm.features import ConcavityContour

_FIT = "import suresvm, sklearn.datasets as d; suresvm.SVC().fit(*d.load_digits(return_X_y=True))"
_SCRIPT = """
import sys, joblib, pandas
from sklearn import calibration, model_selection, pipeline, preprocessing, svm
X = pandas.read_csv(sys.argv[1])
y = X.pop("class")
grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1, 1]}
scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC())
best = model_selection.GridSearchCV(scaled, grid).fit(X, y).best_estimator_
joblib.dump(calibration.CalibratedClassifierCV(best, ensemble=False).fit(X, y), sys.argv[2])
"""


def run(options: Namespace) -> None:
    task = load_task(options.data, "optdigits")
    svc = contenders.ours(task)[0].fit(task.X, task.y)
    header("Latency", "", "time")
    one_row = seconds(lambda: svc.predict_proba(task.X_test[:1]), most=2000)
    row("predict_proba of one row of optdigits", f"{1000 * one_row:.2f} ms")
    _time_records()
    with tempfile.TemporaryDirectory() as name:
        model, rows = Path(name) / "model.svm", Path(name) / "rows.csv"
        save(svc, model)
        pd.DataFrame(task.X_test[:100]).to_csv(rows, index=False, header=False)
        for title, arguments in {
            "suresvm --help": ["-m", "suresvm", "--help"],
            "suresvm predict, 100 rows": ["-m", "suresvm", "predict", model, rows],
            "for comparison, importing pandas": ["-c", "import pandas"],
        }.items():
            row(title, f"{_python(arguments):.2f} s")
        cold, warm = (_python(["-c", _FIT], most=1, NUMBA_CACHE_DIR=name) for _ in range(2))
        row("the first compilation", f"{cold - warm:.1f} s")
    _time_training(options)
    images, features = mnist(options.data, "t10k")[0], ConcavityContour()
    features.transform(images[:10])
    rate = len(images) / seconds(lambda: features.transform(images))
    row("ConcavityContour on MNIST", f"{rate:,.0f} images a second")


def _time_training(options: Namespace) -> None:
    """Whole processes on 500 rows, in turns. The first `train` of a turn finds no compiled code."""
    turns = []
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(name) / "table.csv", Path(name) / "model.svm"
        read_pair(options.data / "tables", "vehicle")[0][:500].to_csv(data, index=False)
        train, script = ["-m", "suresvm", "train", data, "-o", model], ["-c", _SCRIPT, data, model]
        for turn in range(5):
            cache = {"NUMBA_CACHE_DIR": f"{name}/{turn}"}
            turns.append([_python(own, most=1, **cache) for own in (script, train, train)])
    of_script, first, later = np.median(turns, axis=0)
    row("a script that tunes and calibrates scikit-learn's SVC", f"{of_script:.1f} s")
    row("the first suresvm train", f"{first:.1f} s, {times(first / of_script)}")
    row("later ones", f"{later:.1f} s, {times(later / of_script)}")


def _time_records() -> None:
    """With the models that plain `train` makes of a table, without a rule and with one."""
    table = _mixed_table()
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(name) / "table.csv", Path(name) / "model.svm"
        table.to_csv(data, index=False)
        train = [sys.executable, "-m", "suresvm", "train", data, "-o", model]
        subprocess.run(train, check=True, capture_output=True)
        ensemble = load(model)
        subprocess.run([*train, "--max-reject", "0.1"], check=True, capture_output=True)
        gate = load(model)
    frame = table.drop(columns="label")[:1]
    (record,) = frame.to_dict("records")
    for title, work in {
        "predict_proba of one record of 20 columns, by an ensemble": lambda: ensemble.predict_proba(
            record
        ),
        "the same, as a frame of one row": lambda: ensemble.predict_proba(frame),
        "decide of that record, to JSON": lambda: json.dumps(gate.decide(record).to_records()),
    }.items():
        row(title, f"{1000 * seconds(work, most=2000):.2f} ms")


def _mixed_table(n_rows: int = 1000) -> pd.DataFrame:
    """14 columns of numbers, half of them skewed; 6 of categories; and 3 classes."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {f"size{k}": random.lognormal(size=n_rows) for k in range(7)}
        | {f"score{k}": random.normal(size=n_rows) for k in range(7)}
        | {f"kind{k}": random.choice(list("abcde"), n_rows) for k in range(6)}
    )
    signal = np.log(table.size0) + table.score0 * table.score1 + (table.kind0 == "a")
    grades = np.digitize(signal + random.normal(0, 0.3, n_rows), [-0.5, 0.7])
    return table.assign(label=np.array(["low", "middle", "high"])[grades])


def _python(arguments: list, most: int = 7, **environment: str) -> float:
    command, variables = [sys.executable, *arguments], os.environ | environment
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=variables), 10, most
    )
