"""Made-up data of awkward shapes beside scikit-learn, and how the cost grows with the data."""

from argparse import Namespace
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification
from sklearn.preprocessing import normalize, scale

from benchmarks import contenders
from benchmarks.data import Task
from benchmarks.markdown import header, row, times
from benchmarks.measure import isolated, measure, seconds


def _task(X, y, **arguments) -> Task:
    """The last 100 rows are for testing."""
    return Task(X[:-100], y[:-100], X[-100:], y[-100:], arguments)


def blobs(n_rows: int, n_classes: int, spread: float = 6, **arguments) -> Task:
    X, y = make_blobs(n_rows + 100, 20, centers=n_classes, cluster_std=spread, random_state=0)
    return _task(scale(X), y, **{"C": 10} | arguments)


def noisy() -> Task:
    options = {"n_informative": 6, "n_classes": 3, "flip_y": 0.6, "random_state": 0}
    return _task(*make_classification(5100, 20, **options), C=1)


def text() -> Task:
    """Documents of 80 words, drawn by Zipf's law with a few words typical of each class."""
    random, n_rows, n_words = np.random.default_rng(0), 2100, 50_000
    y = random.integers(5, size=n_rows)
    words = (n_words ** random.random((n_rows, 80))).astype(np.int32)
    words[:, :6] = 100 * (1 + y[:, None]) + random.integers(150, size=(n_rows, 6))
    places = (np.arange(n_rows, dtype=np.int32).repeat(80), words.ravel())
    counts = sparse.csr_matrix((np.ones(words.size), places), shape=(n_rows, n_words))
    return _task(normalize(counts.sqrt()), y, C=10, gamma=1.0)


SHAPES = {
    "200 rows, 3 classes": partial(blobs, 200, 3),
    "200 rows, 10 classes": partial(blobs, 200, 10),
    "two classes, 10,000 rows": partial(blobs, 10_000, 2, spread=15),
    "200 classes, 4,000 rows": partial(blobs, 4000, 200),
    "400 classes of 5 rows": partial(blobs, 2000, 400),
    "noisy labels, 5,000 rows": noisy,
    "linear, C = 100, 1,000 rows": partial(blobs, 1000, 3, spread=15, kernel="linear", C=100),
    "sparse text, 50,000 features": text,
}


def run(options: Namespace) -> None:
    sides = [(f"{job}, s", "faster than scikit-learn by") for job in ("calibrated", "plain")]
    header("Other shapes", "", *sides[0], *sides[1])
    for name, load in SHAPES.items():
        row(name, *isolated(_compare, load))

    columns = ("fit, s", "peak MB", "rows x vectors", "machines")
    header("Growth, with the multiple of the first row", "rows", "classes", *columns)
    first = None
    for n_rows, n_classes in [(5000, 10), (50_000, 10), (5000, 100)]:
        m = isolated(measure, contenders.ours, partial(blobs, n_rows, n_classes))
        values = np.array(
            [m.fit, m.megabytes, n_rows * m.n_vectors, n_classes * (n_classes - 1) / 2]
        )
        first = values if first is None else first
        cells = (f"{v:.3g} ({times(v / f)})" for v, f in zip(values, first, strict=True))
        row(n_rows, n_classes, *cells)


def _compare(load) -> list:
    task, cells = load(), []
    for probability in (True, False):
        ours, theirs = (
            partial(make(task, probability=probability)[0].fit, task.X, task.y)
            for make in (contenders.ours, contenders.sklearn_plain)
        )
        ours()  # compiles
        own = seconds(ours, patience=2)
        cells += [own, times(seconds(theirs, patience=2) / own)]
    return cells
