"""The benchmark's data sets, scaled, with their fixed settings."""

import gzip
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

from suresvm.features import TablePreparer

SETTINGS = {  # C and gamma: reasonable, not tuned
    "optdigits": (10, 0.25),
    "satimage": (10, 4),
    "segment": (100, 4),
    "letter": (10, 16),
    "shuttle": (1000, 16),
    "mnist-10k": (10, 0.02),
    "mnist": (10, 0.02),
    "bank": (8, 0.3),
}
CLEAN = ("optdigits", "satimage", "letter", "shuttle", "mnist-10k", "mnist")
"""The sets of the geometric mean: segment is tiny, and bank noisy."""
_UCI = {
    "optdigits": ("optdigits.tra", "optdigits.tes"),
    "satimage": ("sat.trn", "sat.tst"),
    "segment": ("segment.dat",),
    "letter": ("letter-recognition.data",),
    "shuttle": ("shuttle.trn", "shuttle.tst"),
}
TABLES = tuple(_UCI)


@dataclass(frozen=True)
class Task:
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    arguments: dict


def load_task(folder: Path, name: str) -> Task:
    arguments = dict(zip(("C", "gamma"), SETTINGS[name], strict=True))
    if name.startswith("mnist"):
        images, digits = mnist(folder, "train")
        rows = slice(10_000 if name == "mnist-10k" else None)
        test_images, test_digits = mnist(folder, "t10k")
        X, X_test = (x.reshape(len(x), -1) / 255 for x in (images[rows], test_images))
        return Task(X, digits[rows], X_test, test_digits, arguments)
    if name == "bank":
        return _prepared(*read_pair(folder / "larger", name), TablePreparer(), arguments)
    return _prepared(*read_pair(folder, name), MinMaxScaler(), arguments)


def raw_tables(folder: Path) -> list[str]:
    paths = sorted(folder.glob("tables/*-train.csv"))
    return [path.name.removesuffix("-train.csv") for path in paths]


def load_raw_table(folder: Path, name: str) -> Task:
    """Prepared as `suresvm train` does it."""
    return _prepared(*read_pair(folder / "tables", name), TablePreparer(), {})


def _prepared(train: pd.DataFrame, test: pd.DataFrame, scaler, arguments: dict) -> Task:
    classes, y = np.unique(train.pop("class"), return_inverse=True)
    y_test = np.searchsorted(classes, test.pop("class"))
    scaler.fit(train, y)
    X, X_test = (np.ascontiguousarray(scaler.transform(part)) for part in (train, test))
    return Task(X, y, X_test, y_test, arguments)


def read_pair(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From NAME-train.csv and NAME-test.csv, gzipped or not, or from the files of UCI."""
    for suffix in ("csv", "csv.gz"):
        train, test = (folder / f"{name}-{part}.{suffix}" for part in ("train", "test"))
        if train.exists():
            return pd.read_csv(train), pd.read_csv(test)
    parts = [
        pd.read_csv(folder / file, sep=r"[,\s]+", header=None, engine="python")
        for file in _UCI[name]
    ]
    label = 0 if name == "letter" else parts[0].shape[1] - 1
    parts = [part.rename(columns=lambda k: "class" if k == label else f"x{k}") for part in parts]
    if name == "letter":
        return parts[0][:15_000].copy(), parts[0][15_000:].copy()
    if name == "segment":
        return train_test_split(
            parts[0], test_size=1 / 3, stratify=parts[0]["class"], random_state=0
        )
    return parts[0], parts[1]


def mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images = read_idx(folder / "nist" / f"{part}-images-idx3-ubyte.gz")
    return images, read_idx(folder / "nist" / f"{part}-labels-idx1-ubyte.gz").astype(np.int64)


def read_idx(path: Path) -> np.ndarray:
    content = (lzma if path.suffix == ".xz" else gzip).decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", content[3], offset=4)
    values = np.frombuffer(content, {8: "u1", 12: ">i4"}[content[2]], offset=4 + 4 * len(shape))
    return values.reshape(shape)
