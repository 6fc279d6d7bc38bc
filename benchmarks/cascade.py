"""A cascade beside its full model: the time saved, and what that costs."""

import warnings
from argparse import Namespace
from functools import partial

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.data import CLEAN, load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import medians_in_turns
from suresvm import SVC, CascadeClassifier

_SMALL_BATCHES = (1, 16)


def run(options: Namespace) -> None:
    header(
        "The cascade over its full model",
        *("data", "answered early", "labels that differ", "log-loss", "fit time"),
        *("speed", "estimated", *(f"speed, {size} at a time" for size in _SMALL_BATCHES)),
    )
    warnings.filterwarnings("ignore", "A cascade would not pay")
    for name in options.sets or ("segment", *CLEAN):
        task = load_task(options.data, name)
        full, cascade = SVC(**task.arguments), CascadeClassifier(SVC(**task.arguments))
        fit_time = _ratio(lambda own, t=task: own.fit(t.X, t.y), cascade, full)
        exact, proba = full.predict_proba(task.X_test), cascade.predict_proba(task.X_test)
        loss = log_loss(task.y_test, proba) / log_loss(task.y_test, exact)
        batches = [[task.X_test]]
        batches += [np.split(task.X_test[:512], 512 // size) for size in _SMALL_BATCHES]
        speeds = [
            _ratio(lambda own, b=some: [own.predict_proba(rows) for rows in b], full, cascade)
            for some in batches
        ]
        row(
            name,
            f"{_early_share(cascade, task.X_test):.1%}",
            f"{(proba.argmax(axis=1) != exact.argmax(axis=1)).mean():.2%}",
            f"{loss - 1:+.1%}",
            *map(times, (fit_time, speeds[0], cascade.speedup_, *speeds[1:])),
        )


def _early_share(cascade: CascadeClassifier, rows: np.ndarray) -> float:
    if cascade.first_stage_ is None:
        return 0.0
    return np.isfinite(cascade.first_stage_.log_proba(rows)[:, 0]).mean()


def _ratio(call, first, second) -> float:
    of_first, of_second = medians_in_turns(partial(call, first), partial(call, second))
    return of_first / of_second
