"""IDX, the format of MNIST: two zero bytes, a type, the sizes, then big-endian values."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.source import Source, open_source
from suresvm.runtime.arrays import Array
from suresvm.tables.inference import MOST_FEATURES

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def recognises(source: Source) -> bool:
    head = source.head
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _TYPES and 0 < head[3] <= 4


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    dtype, shape = _header(source)
    if len(shape) == 1:
        raise ValueError("This IDX file holds labels. Give the file of images instead.")
    path = options.labels or labels_beside(Path(source.name))
    labels = None if path is None else _read_labels(path, shape[0])
    done = 0
    for images in _values(source, dtype, shape):
        yield Batch(images, None if labels is None else labels[done : done + len(images)])
        done += len(images)


def _read_labels(path: Path, n_images: int) -> Array:
    with open_source(path) as source:
        if not recognises(source):
            raise ValueError("This is not an IDX file.")
        labels = np.concatenate(list(_values(source, *_header(source))))
    if labels.ndim > 2 or len(labels) != n_images:
        raise ValueError(f"There are {n_images:,} images, but {path} has shape {labels.shape}.")
    return labels[:, 0] if labels.ndim == 2 else labels  # QMNIST adds columns after the digit


def _header(source: Source) -> tuple[np.dtype[np.generic], tuple[int, ...]]:
    _, _, kind, n_axes = source.stream.read(4)
    shape = tuple(np.frombuffer(_take(source, 4 * n_axes), ">u4").tolist())
    if 0 in shape:
        raise ValueError(f"The IDX file has no rows or no values: its shape is {shape}.")
    if math.prod(shape[1:]) > MOST_FEATURES:
        raise ValueError(
            f"The IDX file's shape {shape} is past the limit of {MOST_FEATURES:,} a row."
        )
    return np.dtype(_TYPES[kind]), shape


def _values(source: Source, dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> Iterator[Array]:
    """In pieces, so that memory follows the real contents and not what the header claims."""
    size = math.prod(shape[1:])
    step = 8 * CELLS_PER_BATCH // size + 1
    for first in range(0, shape[0], step):
        content = _take(source, min(step, shape[0] - first) * size * dtype.itemsize)
        yield np.frombuffer(content, dtype).astype(dtype.newbyteorder("=")).reshape(-1, *shape[1:])
    if source.stream.read(1):
        raise ValueError(f"The IDX file's length does not match its stated shape {shape}.")


def _take(source: Source, count: int) -> bytes:
    content = source.stream.read(count)
    if len(content) < count:
        raise ValueError("The IDX file is truncated: it ends before its stated size.")
    return content


def labels_beside(images: Path) -> Path | None:
    """train-images-idx3-ubyte.gz goes with train-labels-idx1-ubyte, compressed or not."""
    found = re.fullmatch(r"(.*)images([-._]idx\d)?.*", images.name)
    if not found or not images.is_file():
        return None
    pattern = re.compile(re.escape(found[1]) + "labels" + (r"[-._]idx\d.*" if found[2] else ".*"))
    return next((p for p in sorted(images.parent.iterdir()) if pattern.fullmatch(p.name)), None)
