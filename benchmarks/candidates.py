"""Lists of candidates: their coverage on test rows, and their length beside MAPIE's."""

import warnings
from argparse import Namespace

import numpy as np
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from sklearn.model_selection import train_test_split

from benchmarks.data import Task, load_raw_table, load_task, raw_tables
from benchmarks.markdown import header, row
from suresvm import SVC, AutoSVC

_SETS = ("optdigits", "satimage", "segment", "letter", "mnist-10k")
_COVERAGE = 0.99
_RATES = (0.9, 0.95, 0.99)


def run(options: Namespace) -> None:
    warnings.simplefilter("ignore")
    rivals = {"ours": _ours, "MAPIE, split": _split, "MAPIE, five folds": _folds}
    columns = (f"{name}: {figure}" for name in rivals for figure in ("coverage", "length"))
    header(f"Lists at {_COVERAGE}, all around the same SVC", "data", *columns)
    for name in options.sets or _SETS:
        task = load_task(options.data, name)
        row(name, *(cell for lists in rivals.values() for cell in _figures(lists(task), task)))
    if not options.sets:
        _raw_tables(options)


def _raw_tables(options: Namespace) -> None:
    header("AutoSVC's coverage on raw tables", "data", "test rows", *map(str, _RATES))
    covered = []
    for name in raw_tables(options.data):
        task = load_raw_table(options.data, name)
        model = AutoSVC(prescaled=True).fit(task.X, task.y)
        rows = np.arange(len(task.y_test))
        covered.append([_listed(model, task, rate)[rows, task.y_test].mean() for rate in _RATES])
        row(name, len(rows), *(f"{share:.1%}" for share in covered[-1]))
    row("mean", "", *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


def _figures(is_listed: np.ndarray, task: Task) -> tuple[str, str]:
    coverage = is_listed[np.arange(len(is_listed)), task.y_test].mean()
    return f"{coverage:.2%}", f"{is_listed.sum(axis=1).mean():.3f}"


def _listed(model, task: Task, coverage: float) -> np.ndarray:
    lists = model.candidates(task.X_test, coverage)
    return np.array([np.isin(model.classes_, labels) for labels in lists])


def _ours(task: Task) -> np.ndarray:
    return _listed(SVC(**task.arguments).fit(task.X, task.y), task, _COVERAGE)


def _split(task: Task) -> np.ndarray:
    X, X_calibration, y, y_calibration = train_test_split(
        task.X, task.y, test_size=0.2, random_state=0
    )
    mapie = SplitConformalClassifier(SVC(**task.arguments).fit(X, y), _COVERAGE, "lac")
    return mapie.conformalize(X_calibration, y_calibration).predict_set(task.X_test)[1][:, :, 0]


def _folds(task: Task) -> np.ndarray:
    mapie = CrossConformalClassifier(SVC(**task.arguments), _COVERAGE, "lac", 5, random_state=0)
    return mapie.fit_conformalize(task.X, task.y).predict_set(task.X_test)[1][:, :, 0]
