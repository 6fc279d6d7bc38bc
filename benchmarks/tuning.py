"""Searching for C and gamma, beside scikit-learn's grid search."""

import time
from argparse import Namespace

import numpy as np
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks import contenders
from benchmarks.data import TABLES, Task, load_task
from benchmarks.markdown import header, row, times
from suresvm import TunedSVC


def run(options: Namespace) -> None:
    warm = np.random.default_rng(0).random((1100, 2))
    for rows in (warm, warm[:100]):  # compile for both precisions before any clock starts
        TunedSVC(C=1, gamma=1).fit(rows, rows[:, 0] > 0.5)
    names = options.sets or TABLES
    header(
        "A 5 x 5 grid, and TunedSVC() with no arguments",
        *("data", "GridSearchCV, s", "TunedSVC, s", "faster by"),
        *("GridSearchCV's error", "TunedSVC()'s error", "TunedSVC(), s"),
    )
    for name in (name for name in names if name in TABLES):
        task = load_task(options.data, name)
        gammas = 4.0 ** np.arange(-2, 3) / (task.X.shape[1] * task.X.var())  # around "scale"
        grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": gammas}
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        peer = GridSearchCV(svm.SVC(cache_size=contenders.CACHE_MB), grid, cv=folds, n_jobs=-1)
        free = TunedSVC()
        theirs, ours, default = (_fit(search, task) for search in (peer, TunedSVC(**grid), free))
        errors = (f"{1 - search.score(task.X_test, task.y_test):.2%}" for search in (peer, free))
        row(name, theirs, ours, times(theirs / ours), *errors, default)


def _fit(estimator, task: Task) -> float:
    began = time.perf_counter()
    estimator.fit(task.X, task.y)
    return time.perf_counter() - began
