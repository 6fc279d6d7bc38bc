"""`suresvm train` in a process of its own, and what its model then does on a test file."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Outcome:
    loss: float
    error: float
    claimed_loss: float
    """Held out. Of a model with two, for known and for new entities, the lower."""
    seconds: float
    cpu_seconds: float
    megabytes: float
    file_megabytes: float

    @classmethod
    def of(cls, train: Path, test: Path, *more: str, source: Path | None = None) -> "Outcome":
        """`source` is the src/ of another version, whose claim is not read."""
        command = [sys.executable, "-m", "suresvm"]
        variables = os.environ | ({"PYTHONPATH": str(source)} if source else {})
        quiet = {"env": variables, "stderr": subprocess.DEVNULL}

        def json_of(*words: object) -> dict:
            return json.loads(subprocess.check_output([*command, *words, "--json"], **quiet))

        with tempfile.TemporaryDirectory() as folder:
            model, began = Path(folder) / "model.svm", time.perf_counter()
            training = [*command, "train", train, "-o", model, *more]
            process = subprocess.Popen(training, stdout=subprocess.DEVNULL, **quiet)
            usage = os.wait4(process.pid, 0)[2]
            times = (time.perf_counter() - began, usage.ru_utime + usage.ru_stime)
            found = json_of("evaluate", model, test)
            claim = np.nan if source else _claim(json_of("inspect", model))
            sizes = (usage.ru_maxrss / 2**10, model.stat().st_size / 2**20)
        return cls(found["log_loss"], found["error_rate"], claim, *times, *sizes)


def _claim(summary: dict) -> float:
    parts = [summary, summary["entities"]["known"]] if summary["entities"] else [summary]
    return min(part["metrics"]["log_loss"] for part in parts)


def warm_up(source: Path | None = None) -> None:
    """So that no run compiles. The rows are noisy, and enough for every kind of member."""
    points = np.random.default_rng(0).random((3000, 4))
    with tempfile.TemporaryDirectory() as folder:
        for size in (100, 3000):
            data = Path(folder) / f"{size}.npz"
            np.savez(data, X=points[:size, :3], y=points[:size].argmax(axis=1) % 3)
            Outcome.of(data, data, source=source)
