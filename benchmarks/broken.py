"""Broken rows and drifted files: what is caught, and what ordinary rows lose to that."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from benchmarks.data import TABLES, raw_tables, read_pair
from benchmarks.markdown import header, row
from suresvm import SVC, RejectClassifier
from suresvm.estimators.persistence import model_of
from suresvm.features import TablePreparer
from suresvm.input_checks.drift import DriftMonitor

_MOST_ROWS = 15_000
_FACTORS = (1000, 100, 10, 2, 0.01)


def run(options: Namespace) -> None:
    header(
        "Rows called broken; a star where the file draws a notice",
        *("data", "test rows", "as they are", "all empty", "one column empty", "new words"),
        *(f"two columns x{factor:g}" for factor in _FACTORS),
    )
    warnings.simplefilter("ignore")
    folder = options.data
    pairs = {name: read_pair(folder / "tables", name) for name in raw_tables(folder)}
    for name in (*TABLES, *["clinc"] * (folder / "clinc-train.csv").exists()):
        pairs[name] = read_pair(folder, name)
    for name, (train, test) in pairs.items():
        X, y, new = train.iloc[:_MOST_ROWS, :-1], train.iloc[:_MOST_ROWS, -1], test.iloc[:, :-1]
        pipeline = make_pipeline(TablePreparer(), SVC(C=10))
        model = model_of(RejectClassifier(pipeline, max_reject=0.05).fit(X, y))
        row(name, len(new), *(_verdict(model, spoilt) for spoilt in _versions(new)))


def _versions(rows: pd.DataFrame) -> list[pd.DataFrame | None]:
    """The columns of numbers that are spoilt are those with the most distinct values."""
    numbers = rows.select_dtypes("number").nunique().nlargest(2).index
    words = rows.select_dtypes(exclude="number").columns
    return [
        rows,
        rows.map(lambda cell: np.nan),
        rows.assign(**{[*numbers, *words][0]: np.nan}),
        rows.assign(**dict.fromkeys(words, "qzx vwk")) if len(words) else None,
        *(rows.assign(**(rows[numbers] * factor)) if len(numbers) else None for factor in _FACTORS),
    ]


def _verdict(model, rows: pd.DataFrame | None) -> str:
    if rows is None:
        return ""
    reasons, drift = model.decide(rows).reason, DriftMonitor(model.input_check, model.reject)
    drift.add(rows, reasons)
    is_broken = (reasons != "") & (reasons != "low confidence")
    return f"{is_broken.mean():.2%}{' *' if drift.findings() else ''}"
