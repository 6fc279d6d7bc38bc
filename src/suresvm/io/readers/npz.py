"""NumPy files: an array, or an archive of features and labels. Pickled objects are never read."""

import zipfile
from collections.abc import Iterator

from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.source import ZIP, Source, clear_errors
from suresvm.parallel.memory import require_memory
from suresvm.runtime.arrays import Array, blocks
from suresvm.runtime.npy import read_npy
from suresvm.runtime.wording import listed
from suresvm.tables.frames import as_frame
from suresvm.tables.inference import MOST_FEATURES

_FEATURES = ("x", "data", "features", "images", "x_train", "x_test", "arr_0")
_LABELS = ("y", "target", "labels", "label", "y_train", "y_test", "arr_1")


def recognises(source: Source) -> bool:
    is_archive = source.head.startswith(ZIP) and b".npy" in source.head[:300]
    return is_archive or source.head.startswith(b"\x93NUMPY")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    with clear_errors("a NumPy file of numbers and strings"):
        arrays = _arrays(source)
    features, labels = ([arrays[n] for n in names if n in arrays] for names in (_FEATURES, _LABELS))
    has_unknown_arrays = not labels and len(arrays) > 1  # one of them may be the labels
    if (
        len(features) != 1
        or len(labels) > 1
        or has_unknown_arrays
        or features[0].ndim < 2
        or len(features[0]) == 0
    ):
        raise ValueError(f"Expected rows in an array X, and labels in y; found {listed(arrays)}.")
    X, y = features[0], labels[0].ravel() if labels else None
    if y is not None and len(y) != len(X):
        raise ValueError(f"There are {len(X):,} rows but {len(y):,} labels.")
    if not 0 < X[0].size <= MOST_FEATURES + 1:
        raise ValueError(f"A row has {X[0].size:,} values; the limit is 1 to {MOST_FEATURES:,}.")
    y = y.astype(str) if y is not None and y.dtype.kind == "S" else y
    for part in blocks(len(X), CELLS_PER_BATCH // X[0].size + 1):
        if y is None and X.ndim == 2:  # a plain table, whose last column may be the labels
            yield Batch(as_frame(X[part]).set_axis(range(part.start + 1, part.stop + 1)))
        else:
            yield Batch(X[part], None if y is None else y[part])


def _arrays(source: Source) -> dict[str, Array]:
    file, size = source.on_disk()
    if not source.head.startswith(ZIP):
        require_memory(size, source.name)
        return {"x": read_npy(file, size, "the array")}
    with zipfile.ZipFile(file) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        require_memory(sum(sizes.values()), source.name)
        return {
            name.lower().removesuffix(".npy"): read_npy(archive.open(name), size, name)
            for name, size in sizes.items()
            if name.endswith(".npy")
        }
