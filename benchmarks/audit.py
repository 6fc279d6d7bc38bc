"""How many flipped labels `suresvm audit` finds, and whether an explanation's rows matter."""

import contextlib
import io
import tempfile
from argparse import Namespace

import numpy as np
import pandas as pd

from benchmarks.data import load_task, raw_tables, read_pair
from benchmarks.markdown import header, row
from suresvm import SVC, review
from suresvm.cli.main import run as run_command

_SETS = ("optdigits", "satimage", "segment", "letter", "shuttle")
_RAW_TABLES = ("pageblocks", "spam", "credit")
_MOST_ROWS, _SEEDS = 3000, 5
_ROWS_A_FLIP, _ROWS_A_LOOK = 60, 50
_RARE_SHARE = 0.07
_TRAINED, _EXPLAINED, _REMOVED = 1500, 20, 5


def run(options: Namespace) -> None:
    names = [name for name in options.sets or _SETS if name in _SETS]
    tables = {name: read_pair(options.data, name)[0] for name in names}
    if not options.sets:
        for name in sorted(set(_RAW_TABLES).intersection(raw_tables(options.data))):
            tables[name] = _with_a_rare_class(read_pair(options.data / "tables", name)[0])
    header(
        f"Flipped labels, over {_SEEDS} seeds",
        *("data", "rows", "outside the largest class", "flipped", "looked at", "found", "at least"),
        *("listed", "flipped among those", "listed with no flips"),
    )
    for name, table in tables.items():
        _flips(name, table)
    header(
        f"The change in log-odds on training again without {_REMOVED} rows",
        *(
            "data",
            "heaviest for",
            "nearest of the answer",
            "heaviest against",
            "nearest of the rival",
        ),
    )
    for name in names:
        _removals(name, load_task(options.data, name))


def _with_a_rare_class(table: pd.DataFrame) -> pd.DataFrame:
    is_rare = table["class"] == table["class"].value_counts().idxmin()
    n_rare = round((~is_rare).sum() * _RARE_SHARE / (1 - _RARE_SHARE))
    return table[~is_rare | (is_rare.cumsum() <= n_rare)]


def _flips(name: str, table: pd.DataFrame) -> None:
    n_rows = min(len(table), _MOST_ROWS)
    n_flips, n_looks = n_rows // _ROWS_A_FLIP, n_rows // _ROWS_A_LOOK
    hits = []
    for seed in range(_SEEDS):
        random = np.random.default_rng(seed)
        some = table.iloc[random.permutation(len(table))[:n_rows]]
        classes, labels = np.unique(some["class"], return_inverse=True)
        flipped = random.choice(n_rows, n_flips, replace=False)
        labels[flipped] += random.integers(1, len(classes), n_flips)
        listed = _audited(some.assign(**{"class": classes[labels % len(classes)]}))
        hits.append(np.isin(listed, flipped))
    found = [int(own[:n_looks].sum()) for own in hits]
    outside = 1 - table["class"].value_counts(normalize=True).max()
    row(
        *(name, n_rows, f"{outside:.0%}", n_flips, n_looks, np.mean(found), min(found)),
        *(np.mean(list(map(len, hits))), np.mean(list(map(np.sum, hits))), len(_audited(some))),
    )


def _audited(table: pd.DataFrame) -> np.ndarray:
    """The positions of the rows that the command lists."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.to_csv("rows.csv", index=False)
        with contextlib.redirect_stderr(io.StringIO()):
            assert run_command(["audit", "rows.csv", "--target", "class", "-o", "out.csv"]) == 0
        return pd.read_csv("out.csv")["row"].to_numpy() - 2  # the first row is on line 2


def _removals(name: str, task) -> None:
    """For the least sure test rows. The decoder is kept, so that only the machines change."""
    X, y = task.X[:_TRAINED], task.y[:_TRAINED]
    is_common = np.bincount(y)[y] > 2 * _REMOVED
    X, y = X[is_common], y[is_common]
    svc, changes = SVC(**task.arguments).fit(X, y), []
    for asked in task.X_test[np.argsort(svc.predict_proba(task.X_test).max(axis=1))[:_EXPLAINED]]:
        why = review.explain(svc, asked, top=_REMOVED)
        nearest = np.argsort(np.linalg.norm(X - asked, axis=1))
        removals = []
        for side, label in ((why.supporting, why.prediction), (why.opposing, why.rival)):
            removals.append([k for influence in side for k in influence.rows])
            removals.append(nearest[y[nearest] == label][:_REMOVED])
        pair = np.searchsorted(svc.classes_, [why.prediction, why.rival])
        for removed in removals:
            again = SVC(**task.arguments, probability=False)
            again.fit(np.delete(X, removed, axis=0), np.delete(y, removed))
            answer, rival = svc.decoder_.log_proba(again.margins([asked]))[0, pair]
            changes.append(answer - rival - why.log_odds)
    row(name, *(f"{mean:+.2f}" for mean in np.reshape(changes, (-1, 4)).mean(axis=0)))
