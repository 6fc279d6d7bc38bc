"""Digits to train on, and two test sets: one of writers like those, one of the harder hsf_4."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import mnist, read_idx

FULL_IMAGES, FULL_LABELS = "xnist-images-idx3-ubyte.xz", "xnist-labels-idx2-int.xz"
PAPER_TRAINING_SIZE = 195_000


@dataclass(frozen=True)
class Digits:
    X: np.ndarray
    y: np.ndarray
    writers: np.ndarray


def has_all_of_nist(folder: Path) -> bool:
    return (folder / "nist" / FULL_IMAGES).exists()


def load(folder: Path, quick: bool, seed: int, transformer) -> tuple[Digits, dict[str, Digits]]:
    if has_all_of_nist(folder):
        images = read_idx(folder / "nist" / FULL_IMAGES)
        digit, series, writer = read_idx(folder / "nist" / FULL_LABELS)[:, :3].astype(int).T
        train = np.flatnonzero(series <= 3)[:PAPER_TRAINING_SIZE]
        tests = {"hsf_7": np.flatnonzero(series == 7)}
    else:
        images = np.concatenate([mnist(folder, part)[0] for part in ("train", "t10k")])
        digit, series, writer = _origin(folder / "nist").T
        writers = np.random.default_rng(seed).permutation(np.unique(writer[series == 0]))
        trains = np.isin(writer, writers[: 7 * len(writers) // 10])
        train = np.flatnonzero((series == 0) & trains)
        tests = {"hsf_0": np.flatnonzero((series == 0) & ~trains)}
    tests["hsf_4"] = np.flatnonzero(series == 4)

    def digits(rows: np.ndarray) -> Digits:
        rows = rows[:800] if quick else rows
        return Digits(transformer.transform(images[rows]), digit[rows], writer[rows])

    return digits(train), {name: digits(rows) for name, rows in tests.items()}


def _origin(folder: Path) -> np.ndarray:
    """Digit, series and writer of MNIST's images. QMNIST's first rows are MNIST's, in order."""
    if (folder / "train-origin.csv").exists():
        return np.vstack([pd.read_csv(folder / f"{part}-origin.csv") for part in ("train", "t10k")])
    train, test = (
        read_idx(folder / f"qmnist-{part}-labels-idx2-int.gz") for part in ("train", "test")
    )
    return np.vstack([train, test[:10_000]])[:, :3].astype(int)
