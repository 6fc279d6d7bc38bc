"""Test log-loss of the main methods and of the peers, and what `suresvm compare` costs."""

import subprocess
import sys
from argparse import Namespace

import numpy as np
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier

from benchmarks import contenders
from benchmarks.data import SETTINGS, TABLES, Task, load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import seconds
from suresvm.decoders import Likelihood

# Machines to train, and the decoders to try on them. The long codes run on small tables only.
FAMILIES = [
    (
        {"decoder": "blend"},
        [
            "blend",
            "coupling",
            "wu-lin-weng",
            "hastie-tibshirani",
            "resemblance",
            "softmax",
            "sigmoid",
        ],
    ),
    ({"decoder": "corrected"}, ["corrected"]),
    ({"code": "dense"}, ["hinge", "linear", "hamming", "likelihood", Likelihood(normalize=True)]),
    ({"code": "sparse"}, ["hinge"]),
]


def run(options: Namespace) -> None:
    names = options.sets or [*TABLES, "mnist-10k"]
    losses = [_losses(load_task(options.data, name)) for name in names]
    header("Test log-loss", "", *names, "/ SVC(probability=True)'s")
    for method in losses[0]:
        values = [of_set.get(method, np.nan) for of_set in losses]
        ratios = np.divide(values, [of_set["SVC(probability=True)"] for of_set in losses])
        row(method, *values, times(float(np.exp(np.log(ratios).mean()))))
    _compare_command(options)


def _losses(task: Task) -> dict[str, float]:
    def loss(fitted) -> float:
        return log_loss(task.y_test, fitted.predict_proba(task.X_test))

    losses = {}
    for arguments, decoders in FAMILIES[: None if len(task.y) <= 5000 else 1]:
        svc = contenders.ours(task, **arguments)[0].fit(task.X, task.y)
        for decoder in decoders:
            name = decoder if isinstance(decoder, str) else "likelihood, normalised"
            code = f"{arguments['code']}, " if "code" in arguments else ""
            losses[code + name] = loss(svc.with_decoder(decoder))
    return losses | _peer_losses(task)


def _peer_losses(task: Task) -> dict[str, float]:
    X, X_test, arguments, n_jobs = task.X, task.X_test, task.arguments, -1
    if len(X) <= 15_000:  # nothing is timed here, and this gives the same machines much sooner
        X, X_test = (rbf_kernel(rows, X, gamma=arguments["gamma"]) for rows in (X, X_test))
        arguments, n_jobs = {"C": arguments["C"], "kernel": "precomputed"}, None
    base = svm.SVC(**arguments, cache_size=contenders.CACHE_MB, random_state=0)
    peers = {
        "SVC(probability=True)": clone(base).set_params(probability=True),
        "CalibratedClassifierCV(SVC)": CalibratedClassifierCV(base, ensemble=False, n_jobs=n_jobs),
        "CalibratedClassifierCV(OneVsRest, temperature)": CalibratedClassifierCV(
            OneVsRestClassifier(base), method="temperature", ensemble=False, n_jobs=n_jobs
        ),
    }
    return {
        name: log_loss(task.y_test, peer.fit(X, task.y).predict_proba(X_test))
        for name, peer in peers.items()
    }


def _compare_command(options: Namespace) -> None:
    task, (C, gamma) = load_task(options.data, "optdigits"), SETTINGS["optdigits"]
    train, test = (options.data / f"optdigits-{part}.csv" for part in ("train", "test"))
    command = [sys.executable, "-m", "suresvm", "compare", train, "--test", test]
    command += ["--C", str(C), "--gamma", str(gamma)]
    ours = seconds(lambda: subprocess.run(command, check=True, capture_output=True), patience=15)
    peer = seconds(lambda: contenders.sklearn_probability(task)[0].fit(task.X, task.y))
    header("suresvm compare on optdigits", "whole process, s", "in SVC(probability=True) fits")
    row(ours, ours / peer)
