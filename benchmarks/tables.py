"""`suresvm train` with no options, on raw files, beside boosting and a forest."""

import contextlib
import io
import tempfile
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import suresvm
from benchmarks import TABLE_PARTS, business, rivals
from benchmarks.command import Outcome, warm_up
from benchmarks.data import mnist, raw_tables, read_pair
from benchmarks.markdown import geometric_mean, header, row
from suresvm.cli.main import run as run_command

_RARE_SHARE = 0.07
_CLEAN = ("optdigits", "satimage", "letter", "shuttle", "mnist-10k", "clinc")
_RIVALS = {"CatBoost": rivals.catboost, "LightGBM": rivals.lightgbm, "forest": rivals.forest}


def run(options: Namespace) -> None:
    folder, parts = options.data, options.parts or (["clean"] if options.sets else TABLE_PARTS)
    for source in {None, options.earlier}:
        warm_up(source)
    if "small" in parts:
        pairs = {name: read_pair(folder / "tables", name) for name in raw_tables(folder)}
        _raw(pairs)
        _rare({name: pair for name, pair in pairs.items() if pair[0]["class"].nunique() == 2})
        if options.earlier:
            _commands(folder / "tables", pairs, options.earlier)
    if "clean" in parts:
        _commands(folder, options.sets or _CLEAN, options.earlier)
    if "business" in parts:
        business.compare(folder / "larger")
    if "million" in parts:
        business.on_made_up_rows()


def ours(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    """The command itself, in this process. Writing and reading its files counts as its time."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        train.copy().assign(**{"class": y}).to_csv("train.csv", index=False)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert run_command(["train", "train.csv", "-o", "model.svm"]) == 0
        return suresvm.load("model.svm").predict_proba(test)


@dataclass(frozen=True)
class Score:
    loss: float
    auc: float
    seconds: float

    @classmethod
    def of(cls, method, train: pd.DataFrame, test: pd.DataFrame) -> "Score":
        classes, y = np.unique(train["class"], return_inverse=True)
        truth, began = np.searchsorted(classes, test["class"]), time.perf_counter()
        proba = method(train.drop(columns="class"), y, test.drop(columns="class"))
        seconds = time.perf_counter() - began
        auc = roc_auc_score(truth, proba[:, 1]) if len(classes) == 2 else np.nan
        return cls(log_loss(truth, proba, labels=range(len(classes))), auc, seconds)


def _raw(pairs: dict) -> None:
    columns = ["table", "suresvm", *_RIVALS, "over the best rival"]
    header("Raw tables: test log-loss", *columns, "suresvm, s", "CatBoost, s")
    lines = []
    for name, pair in pairs.items():
        scores = [Score.of(method, *pair) for method in (ours, *_RIVALS.values())]
        losses = [score.loss for score in scores]
        lines.append([*losses, losses[0] / min(losses[1:]), scores[0].seconds, scores[1].seconds])
        row(name, *lines[-1])
    figures = np.array(lines).T
    row("geometric mean; total time", *map(geometric_mean, figures[:-2]), *figures[-2:].sum(axis=1))


def _rare(pairs: dict) -> None:
    methods = {"suresvm": ours, **_RIVALS, "LightGBM, sigmoids": rivals.lightgbm_with_sigmoid}
    header(f"Thinned to {_RARE_SHARE:.0%} of one class: test log-loss", "table", *methods)
    lines = []
    for name, (train, test) in pairs.items():
        rare = train["class"].value_counts().index[-1]
        thinned = [_thinned(part, rare) for part in (train, test)]
        lines.append([Score.of(method, *thinned) for method in methods.values()])
        row(name, *(score.loss for score in lines[-1]))
    by_method = list(zip(*lines, strict=True))
    row("geometric mean", *(geometric_mean(score.loss for score in own) for own in by_method))
    row("mean AUC", *(np.mean([score.auc for score in own]) for own in by_method))


def _thinned(table: pd.DataFrame, rare: object) -> pd.DataFrame:
    few, many = table[table["class"] == rare], table[table["class"] != rare]
    wanted = min(len(few), round(len(many) * _RARE_SHARE / (1 - _RARE_SHARE)))
    return pd.concat([many, few.sample(wanted, random_state=0)]).sort_index()


def _commands(folder: Path, names, earlier: Path | None) -> None:
    other, flags = ("the earlier version", ()) if earlier else ("one SVM", ("--kernel", "rbf"))
    columns = ["data", "log-loss", other, "ratio", "seconds", other, "ratio"]
    header("The whole command", *columns, "error", "peak MB", "model file, MB")
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            files = _files(folder, name, Path(scratch))
            new, old = Outcome.of(*files), Outcome.of(*files, *flags, source=earlier)
        ratios.append((new.loss / old.loss, new.seconds / old.seconds))
        losses, times = (
            (new.loss, old.loss, ratios[-1][0]),
            (new.seconds, old.seconds, ratios[-1][1]),
        )
        row(name, *losses, *times, f"{new.error:.2%}", new.megabytes, new.file_megabytes)
    of_losses, of_times = map(geometric_mean, zip(*ratios, strict=True))
    row("geometric mean", "", "", f"{of_losses:.3f}", "", "", of_times, "", "", "")


def _files(folder: Path, name: str, scratch: Path) -> list[Path]:
    if not name.startswith("mnist"):
        for part, table in zip(("train", "test"), read_pair(folder, name), strict=True):
            table.assign(**{"class": table.pop("class")}).to_csv(scratch / part, index=False)
        return [scratch / "train", scratch / "test"]
    for part in ("train", "t10k"):
        some = slice(10_000 if name == "mnist-10k" else None)
        images, digits = mnist(folder, part)
        np.savez(scratch / part, X=images[some], y=digits[some])
    return [scratch / "train.npz", scratch / "t10k.npz"]
