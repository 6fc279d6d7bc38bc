"""Plain `train` on noisy tables of thousands of rows, beside boosting; and how its time grows."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks import rivals
from benchmarks.command import Outcome
from benchmarks.markdown import geometric_mean, header, row

_FEWEST_TO_CUT = 30_000  # a tenth of fewer rows would show little but the time to start
_MADE_UP = (100_000, 1_000_000)


def compare(folder: Path) -> None:
    """Then how the time grows on these tables."""
    losses = ("suresvm", "CatBoost", "LightGBM", "over the better", "--no-trees over it")
    claims = ("delivered over claimed", "LightGBM's")
    times = ("CPU s", "--no-trees", "CatBoost", "LightGBM")
    header("Business tables: test log-loss", "table", "rows", *losses, *claims, *times)
    lines, outcomes = [], {}
    for train in sorted(folder.glob("*-train.csv.gz")):
        name, test = train.name.removesuffix("-train.csv.gz"), _test_file(train)
        own, kernels = Outcome.of(train, test), Outcome.of(train, test, "--no-trees")
        tables = pd.read_csv(train), pd.read_csv(test)
        cat, _, cat_seconds = _rival(rivals.catboost_with_categories, *tables)
        light, light_claim, light_seconds = _rival(rivals.bagged_lightgbm, *tables)
        ratios = (own.loss / min(cat, light), kernels.loss / min(cat, light))
        honesty = (own.loss / own.claimed_loss, light / light_claim)
        seconds = (own.cpu_seconds, kernels.cpu_seconds, cat_seconds, light_seconds)
        lines.append([own.loss, cat, light, *ratios, *honesty, *seconds])
        row(name, len(tables[0]), *(f"{value:.4f}" for value in lines[-1][:-4]), *seconds)
        outcomes[name, train] = own
    figures = np.array(lines).T
    means = (f"{geometric_mean(own):.4f}" for own in figures[:-4])
    row("geometric mean; total time", "", *means, *figures[-4:].sum(axis=1))
    _growth(outcomes)


def _test_file(train: Path) -> Path:
    return train.with_name(train.name.replace("-train.", "-test."))


def _rival(method, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float, float]:
    """Its test log-loss, the one that it claims, and its CPU seconds."""
    classes, y = np.unique(train["class"], return_inverse=True)
    began = time.process_time()
    proba, claim = method(train.drop(columns="class"), y, test.drop(columns="class"))
    seconds = time.process_time() - began
    return log_loss(test["class"], proba, labels=classes), claim, seconds


def _growth(outcomes: dict[tuple[str, Path], Outcome]) -> None:
    columns = ("seconds", "on a tenth", "ratio", "peak MB", "model file, MB")
    header("Ten times the rows", "table", "rows", *columns)
    for (name, train), whole in outcomes.items():
        table = pd.read_csv(train)
        if len(table) >= _FEWEST_TO_CUT:
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch) / "tenth.csv"
                table.sample(frac=0.1, random_state=0).to_csv(path, index=False)
                tenth = Outcome.of(path, _test_file(train))
            times = (whole.seconds, tenth.seconds, whole.seconds / tenth.seconds)
            row(name, len(table), *times, whole.megabytes, whole.file_megabytes)


def on_made_up_rows() -> None:
    columns = ("log-loss over the true probabilities'", "seconds", "peak MB", "model file, MB")
    header("Made-up noisy rows, of 16 numbers and 3 categories", "rows", *columns)
    test, chances = _noisy(50_000, seed=1)
    with tempfile.TemporaryDirectory() as scratch:
        paths = Path(scratch) / "train.csv", Path(scratch) / "test.csv"
        test.to_csv(paths[1], index=False)
        for size in _MADE_UP:
            _noisy(size, seed=0)[0].to_csv(paths[0], index=False)
            own = Outcome.of(*paths)
            ratio = own.loss / log_loss(test["class"], chances)
            row(size, f"{ratio:.4f}", own.seconds, own.megabytes, own.file_megabytes)


def _noisy(size: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(seed)
    x, kinds = random.normal(size=(16, size)).round(4), random.integers(8, size=(3, size))
    log_odds = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 1) + 0.3 * kinds[0] - 1.5
    chances = 1 / (1 + np.exp(-log_odds))
    columns = {f"x{k}": own for k, own in enumerate(x)}
    columns |= {f"kind{k}": np.array(list("abcdefgh"))[own] for k, own in enumerate(kinds)}
    return pd.DataFrame(columns | {"class": 1 * (random.random(size) < chances)}), chances
