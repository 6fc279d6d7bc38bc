"""svm-scale's ranges, and its file of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from suresvm.io.readers.sparse_text import parse_number
from suresvm.io.source import open_source
from suresvm.io.text import lines_of
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.runtime.files import replacing


@dataclass(frozen=True, eq=False)
class Ranges:
    limits: Sequence[float]
    indices: Integers
    """Of the features that vary, ascending. The others are left out of the output."""
    least: Floats
    most: Floats
    y: Sequence[float] = ()
    """If the labels are scaled too: their two limits, then their least and most."""

    @classmethod
    def of(cls, labels: Floats, rows: Matrix, limits: Sequence[float], y: Sequence[float]) -> Self:
        used, columns = np.unique(np.append(rows.indices, 1), return_inverse=True)
        narrow = csr_array((rows.data, columns[:-1], rows.indptr), shape=(len(labels), len(used)))
        least, most = (extreme(axis=0).toarray().ravel() for extreme in (narrow.min, narrow.max))
        varies = least < most
        y = [*y, labels.min(), labels.max()] if y else ()
        return cls(limits, used[varies], least[varies], most[varies], y)

    def scale_labels(self, labels: Floats) -> Floats:
        return _scaled(labels, self.y[:2], *self.y[2:]) if self.y else labels

    def scale_row(self, indices: Integers, values: Floats) -> tuple[Integers, Floats]:
        """The entries that are not zero afterwards. An absent one counts as a zero before."""
        known = np.isin(indices, self.indices, assume_unique=True)
        dense = np.zeros(len(self.indices))
        dense[np.searchsorted(self.indices, indices[known])] = values[known]
        scaled = _scaled(dense, self.limits, self.least, self.most)
        return self.indices[scaled != 0], scaled[scaled != 0]

    def write(self, path: str) -> None:
        features = np.column_stack([self.indices, self.least, self.most])[self.indices > 0]
        sections = ("y", np.reshape(self.y, (-1, 2))), ("x", [self.limits, *features])
        with replacing(path, text=True) as file:
            for name, lines in sections:
                if len(lines):
                    numbers = (" ".join(f"{value:.17g}" for value in line) for line in lines)
                    print(name, *numbers, sep="\n", file=file)

    @classmethod
    def read(cls, path: str, y: Sequence[float]) -> Self:
        """`y` stands if the file has none."""
        blocks: dict[str, list[float]] = {"": []}
        with open_source(path) as source:
            values = blocks[""]
            for number, line in enumerate(lines_of(source), 1):
                if line.strip() in ("x", "y"):
                    values = blocks[line.strip()] = []
                else:
                    values += [parse_number(word, number, "range") for word in line.split()]
            x = blocks.get("x", [])
            if blocks[""] or len(x) % 3 != 2 or len(blocks.get("y", [0] * 4)) != 4:
                raise ValueError("This is not a file of ranges from svm-scale -s.")
        features = np.reshape(x[2:], (-1, 3))
        features = features[features[:, 1] != features[:, 2]]
        indices, least, most = features[np.argsort(features[:, 0])].T
        return cls(x[:2], indices.clip(0, 2**31).astype(np.int64), least, most, blocks.get("y", y))


def _scaled(values: Floats, limits: Sequence[float], *ends: Floats | float) -> Floats:
    (low, high), (least, most) = limits, ends
    with np.errstate(all="ignore"):
        between = low + (high - low) * (values - least) / (most - least)
    return np.where(values == least, low, np.where(values == most, high, between))
