"""The short waits: one row, a whole process, the first compilation; and the image features."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import pandas as pd

from benchmarks import contenders
from benchmarks.data import load_task, mnist
from benchmarks.markdown import header, row
from benchmarks.measure import seconds
from suresvm import save
from suresvm.features import ConcavityContour

_FIT = "import suresvm, sklearn.datasets as d; suresvm.SVC().fit(*d.load_digits(return_X_y=True))"


def run(options: Namespace) -> None:
    task = load_task(options.data, "optdigits")
    svc = contenders.ours(task)[0].fit(task.X, task.y)
    header("Latency", "", "time")
    one_row = seconds(lambda: svc.predict_proba(task.X_test[:1]), most=2000)
    row("predict_proba of one row of optdigits", f"{1000 * one_row:.2f} ms")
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
    images, features = mnist(options.data, "t10k")[0], ConcavityContour()
    features.transform(images[:10])
    rate = len(images) / seconds(lambda: features.transform(images))
    row("ConcavityContour on MNIST", f"{rate:,.0f} images a second")


def _python(arguments: list, most: int = 7, **environment: str) -> float:
    command, variables = [sys.executable, *arguments], os.environ | environment
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=variables), 10, most
    )
