"""The benchmark's data sets, scaled, with their fixed settings."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

SETTINGS = {  # C and gamma: reasonable, not tuned
    "optdigits": (10, 0.25),
    "satimage": (10, 4),
    "segment": (100, 4),
    "letter": (10, 16),
    "shuttle": (1000, 16),
    "mnist-10k": (10, 0.02),
    "mnist": (10, 0.02),
}
TABLES = tuple(SETTINGS)[:5]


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
    train, test = (pd.read_csv(folder / f"{name}-{part}.csv") for part in ("train", "test"))
    classes, y = np.unique(train.pop("class"), return_inverse=True)
    y_test = np.searchsorted(classes, test.pop("class"))
    scaler = MinMaxScaler().fit(train)
    X, X_test = (np.ascontiguousarray(scaler.transform(part)) for part in (train, test))
    return Task(X, y, X_test, y_test, arguments)


def mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        content = gzip.decompress((folder / "nist" / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8).astype(np.int64)
