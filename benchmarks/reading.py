"""Reading a CSV file, beside pandas' `read_csv`; and writing predictions."""

import csv
import io
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import header, row, times
from benchmarks.measure import seconds
from suresvm import read_table
from suresvm.io.examples import read_training
from suresvm.io.expected import Expected
from suresvm.io.new_rows import read_new_rows
from suresvm.io.output import CsvWriter, JsonLinesWriter
from suresvm.io.readers.base import ReadOptions
from suresvm.io.roles import Roles
from suresvm.rejection.rule import Answers
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import TableEncoding

_ROWS, _COLUMNS, _TURNS = 40_000, 60, 5


def run(options: Namespace) -> None:
    header(
        f"Reading {_ROWS:,} x {_COLUMNS} numbers, in times the time of pandas {pd.__version__}",
        *("file", "read_csv", "read_table", "in CPU time", "for train", "for predict"),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for title, table, style in _tables():
            table.to_csv(path, index=False, **style)
            theirs = partial(pd.read_csv, **{key: style[key] for key in style.keys() - {"quoting"}})
            readers = (theirs, read_table, _for_training, partial(_for_prediction, table))
            turns = [[_timed(partial(read, path)) for read in readers] for _ in range(_TURNS)]
            wall, cpu = np.median(turns, axis=0).T
            ratios = (wall[1] / wall[0], cpu[1] / cpu[0], *(wall[2:] / wall[0]))
            row(title, f"{wall[0]:.2f} s", *map(times, ratios))
    header(f"Writing {_ROWS:,} predictions", "classes", "CSV", "JSON Lines")
    for n_classes in (3, 26):
        row(n_classes, *(_writing(writer, n_classes) for writer in (CsvWriter, JsonLinesWriter)))


def _tables() -> Iterator[tuple[str, pd.DataFrame, dict]]:
    """The last column serves as the labels."""
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(_ROWS, _COLUMNS - 1))).add_prefix("x")
    labels = random.integers(0, 3, _ROWS)
    gapped = numbers.round(4).mask(random.random(numbers.shape) < 0.01)
    words = np.array(["low", "middle", "high"])[labels]
    yield "17 digits", numbers.assign(label=labels), {}
    yield "4 decimals", numbers.round(4).assign(label=labels), {}
    yield "small integers", (50 * numbers).astype(int).assign(label=labels), {}
    gapped = gapped.assign(label=words)
    yield "4 decimals, 1% empty, quoted labels", gapped, {"quoting": csv.QUOTE_NONNUMERIC}
    european = {"sep": ";", "decimal": ","}
    yield "the same with decimal commas", gapped, european
    yield "and every cell in quotes", gapped, european | {"quoting": csv.QUOTE_ALL}


def _for_training(path: Path) -> None:
    read_training([path], Roles(), ReadOptions())


def _for_prediction(table: pd.DataFrame, path: Path) -> None:
    encoding = TableEncoding(tuple(map(NumberColumn, table.columns[:-1])), named=True)
    for _ in read_new_rows(path, Expected(encoding, np.arange(3)), (), ReadOptions()):
        pass


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and summed over the threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def _writing(writer: type[CsvWriter | JsonLinesWriter], n_classes: int) -> str:
    proba = np.random.default_rng(0).dirichlet(np.full(n_classes, 0.2), _ROWS)
    answers, classes = Answers.without_rule(proba, proba.argmax(axis=1)), np.arange(n_classes)
    return f"{seconds(lambda: writer(io.StringIO(), classes).write({}, answers, {}), 0.5):.2f} s"
