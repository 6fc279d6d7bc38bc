"""The reject option: targets on letter, and digits that training never saw."""

from argparse import Namespace

import numpy as np

from benchmarks.data import load_task
from benchmarks.markdown import header, row
from suresvm import SVC, RejectClassifier


def run(options: Namespace) -> None:
    task = load_task(options.data, "letter")
    header("letter, max_error=0.01", "", "test rows rejected", "error among the rest")
    for more in ({}, {"per_class": True}, {"guarantee": 0.95}):
        gate = RejectClassifier(SVC(**task.arguments), max_error=0.01, **more).fit(task.X, task.y)
        prediction, _, accepted, _ = gate.decide(task.X_test)
        error = np.mean((prediction != task.y_test)[accepted])
        row(more or "one threshold", f"{1 - accepted.mean():.2%}", f"{error:.2%}")

    task = load_task(options.data, "mnist-10k")
    header(
        "mnist-10k without two digits",
        "left out",
        "rule",
        "unseen digits caught",
        "others rejected",
    )
    rules = [{"max_reject": 0.02}, {"max_reject": 0.02, "novelty": 0.01}, {"novelty": 0.02}]
    rules += [{"threshold": 0.9}, {"threshold": 0.9, "novelty": 0.02}]
    for left_out in ([0, 1], [2, 3], [4, 5], [6, 7], [8, 9]):
        seen, unseen = ~np.isin(task.y, left_out), np.isin(task.y_test, left_out)
        for rule in rules:
            gate = RejectClassifier(SVC(**task.arguments), **rule).fit(task.X[seen], task.y[seen])
            rejected = ~gate.accept(task.X_test)
            row(left_out, rule, f"{rejected[unseen].mean():.1%}", f"{rejected[~unseen].mean():.1%}")
