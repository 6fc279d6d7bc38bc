"""suresvm and its peers, each at its best: both cores, a large cache, its faster float type."""

from importlib.util import find_spec

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV

import suresvm
from benchmarks.data import Task

CACHE_MB = 4000


def ours(task: Task, **more):
    return suresvm.SVC(**task.arguments, **more), task.X.dtype


def sklearn_plain(task: Task, **more):
    return svm.SVC(**task.arguments, cache_size=CACHE_MB, **more), np.float64


def sklearn_probability(task: Task):
    return sklearn_plain(task, probability=True, random_state=0)


def sklearn_calibrated(task: Task):
    return CalibratedClassifierCV(sklearn_plain(task)[0], ensemble=False, n_jobs=-1), np.float64


def intelex_plain(task: Task):
    from sklearnex.svm import SVC

    return SVC(**task.arguments, cache_size=CACHE_MB), np.float32


def intelex_calibrated(task: Task):
    # It is threaded already; folds in parallel would only compete for the same cores.
    return CalibratedClassifierCV(intelex_plain(task)[0], ensemble=False), np.float32


PEERS = {
    "scikit-learn, no probabilities": sklearn_plain,
    "SVC(probability=True)": sklearn_probability,
    "CalibratedClassifierCV(SVC)": sklearn_calibrated,
}
if find_spec("sklearnex"):
    PEERS["intelex, no probabilities"] = intelex_plain
    PEERS["CalibratedClassifierCV(intelex)"] = intelex_calibrated
