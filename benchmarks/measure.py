"""Time one contender, alone in a fresh process."""

import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.data import Task


@dataclass(frozen=True)
class Measurement:
    fit: float
    predict: float
    megabytes: float
    """Peak resident memory of the first fit, with its worker processes, above that before it."""
    error: float
    log_loss: float
    n_vectors: int


def isolated(function: Callable, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_and_clean_up, function, *arguments).result()


def _and_clean_up(function: Callable, *arguments):
    from joblib.externals.loky import get_reusable_executor

    warnings.simplefilter("ignore")
    try:
        return function(*arguments)
    finally:
        get_reusable_executor().shutdown()  # idle workers would keep this process alive


def seconds(work: Callable[[], object], patience: float = 3.0, most: int = 7) -> float:
    """The median time of as many runs as begin within `patience` seconds."""
    times: list[float] = []
    while sum(times) < patience and len(times) < most:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def medians_in_turns(*works: Callable[[], object], patience: float = 8) -> np.ndarray:
    """Of their times. They take at least three turns, so that a busy moment weighs on all."""
    taken, began = [], time.perf_counter()
    while len(taken) < 3 or time.perf_counter() - began < patience:
        taken.append([seconds(work, most=1) for work in works])
    return np.median(taken, axis=0)


def measure(make: Callable, load: Callable[[], Task]) -> Measurement:
    """`make(task)` gives an estimator and the float type that it is fastest with."""
    task = load()
    estimator, dtype = make(task)
    X, X_test = task.X.astype(dtype, copy=False), task.X_test.astype(dtype, copy=False)
    warm_up(make(task)[0], X, task.y)

    before, peaks = _reset_peak(), []

    def fit() -> None:
        estimator.fit(X, task.y)
        peaks.append(_family("VmHWM"))

    fit_time = seconds(fit)
    calibrated = hasattr(estimator, "predict_proba")
    answers = []
    predict = estimator.predict_proba if calibrated else estimator.predict
    predict_time = seconds(lambda: answers.append(predict(X_test)), patience=1)
    labels, log_loss = answers[0], np.nan
    if calibrated:
        labels = answers[0].argmax(axis=1)
        log_loss = -np.log(answers[0][np.arange(len(labels)), task.y_test].clip(1e-15)).mean()
    error = np.mean(labels != task.y_test)
    n_vectors = len(getattr(estimator, "support_", ()))
    return Measurement(fit_time, predict_time, peaks[0] - before, error, log_loss, n_vectors)


def in_turns(
    makers: dict[str, Callable], load: Callable[[], Task], patience: float = 60
) -> dict[str, Measurement]:
    """Medians over up to five turns each, so that one slow moment of the machine decides little."""
    turns, began = [], time.perf_counter()
    while len(turns) < 5 and time.perf_counter() - began < patience:
        turns.append([astuple(isolated(measure, make, load)) for make in makers.values()])
    medians = np.median(turns, axis=0)
    return {name: Measurement(*m[:-1], int(m[-1])) for name, m in zip(makers, medians, strict=True)}


def warm_up(estimator, X, y) -> None:
    """Imports, compilation and worker processes are paid for before the clock starts."""
    classes = np.argsort(-np.bincount(y))[:3]
    for most in (20, 600):  # suresvm compiles once for small data and once for large
        rows = np.concatenate([np.flatnonzero(y == label)[:most] for label in classes])
        estimator.fit(X[rows], y[rows]).predict(X[rows[:100]])


def _reset_peak() -> float:
    for process in _processes():
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return _family("VmRSS")


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _family(field: str) -> float:
    lines = (
        line
        for process in _processes()
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
