"""LIBSVM's sparse text: a label, then index:value pairs with rising indices."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.source import Source, open_source
from suresvm.io.text import head_of, lines_of
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.tables.inference import MOST_FEATURES

LARGEST_INDEX = 2**31 - 2

_LINE = re.compile(r"[^\s,;:]*(\s+qid:\d+)?(\s+\d+: ?[^\s,;:]+)+")
_PAIR = re.compile(r"\+?(\d+): *(\S+)\s*", re.ASCII)
_ROWS_PER_BATCH = 4096
# The last word of the file's head may be cut short, so only a line's first few are judged.
_WORDS_JUDGED = 9


def recognises(source: Source) -> bool:
    """A table's first line would be a header, or have some separator."""
    lines = (line.partition("#")[0].rstrip() for line in head_of(source).splitlines()[:50])
    telling = next((line for line in lines if len(line.split()) > 1 or "," in line), "")
    words = telling.split()[:_WORDS_JUDGED]
    if words and ":" in words[0]:  # there are no labels
        words.insert(0, "")
    return _LINE.fullmatch(" ".join(words)) is not None


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """Comments, blank lines, query ids, words as labels and no labels are all allowed here."""
    rows = SparseRows()
    for number, line in enumerate(options.text_of(source).lines(), 1):
        if text := re.sub(r"\sqid:\d+", "", line.partition("#")[0]).strip():
            label, pairs = _split_label(text)
            rows.add(number, *(("", text) if ":" in label else (label, pairs)), MOST_FEATURES)
        if len(rows.indices) > CELLS_PER_BATCH or len(rows.labels) == _ROWS_PER_BATCH:
            yield _batch(rows, options)
            rows = SparseRows()
    if rows.labels:
        yield _batch(rows, options)


def _batch(rows: "SparseRows", options: ReadOptions) -> Batch:
    matrix = rows.matrix()
    if options.expected is not None and not options.expected.table.zero_based:
        if 0 in rows.indices:
            raise ValueError("The indices begin at 0, but the model's begin at 1.")
        matrix = matrix[:, 1:]
    labels = [re.sub(r"^\+(?=\d)|(?<=\d)\.0*$", "", label) for label in rows.labels]  # +1 is 1
    return Batch(matrix, np.array(labels, object))


def _split_label(text: str) -> tuple[str, str]:
    label, *rest = text.split(None, 1) or [""]
    return label, "".join(rest)


def wrong_format(line: int, cause: str) -> ValueError:
    return ValueError(f"Wrong input format at line {line}: {cause}.")


def parse_number(word: str, line: int, what: str) -> float:
    try:
        value = float.fromhex(word) if "x" in word.lower() else float(word.replace("_", "!"))
    except (ValueError, OverflowError):
        raise wrong_format(line, f"the {what} {word[:40]!r} is not a number") from None
    if not math.isfinite(value):
        raise wrong_format(line, f"the {what} {word[:40]!r} is not finite")
    return value


@dataclass
class SparseRows:
    labels: list[str] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])

    def add(self, line: int, label: str, pairs: str, largest: int = LARGEST_INDEX) -> None:
        previous, at = -1, 0
        while at < len(pairs):
            pair = _PAIR.match(pairs, at)
            if pair is None:
                raise wrong_format(line, f"{pairs[at:].split()[0][:40]!r} is not index:value")
            index, at = int(pair[1][:20]), pair.end()
            if index <= previous:
                raise wrong_format(line, f"index {index} does not come after {previous}")
            if index > largest:
                raise wrong_format(line, f"index {index} is past the limit of {largest:,}")
            self.indices.append(previous := index)
            self.values.append(parse_number(pair[2], line, "value"))
        self.labels.append(label)
        self.starts.append(len(self.indices))

    def matrix(self) -> Matrix:
        """Column k holds index k."""
        from scipy.sparse import csr_array

        shape = (len(self.labels), max(max(self.indices, default=1), 1) + 1)
        indices = np.array(self.indices, np.int64)
        return csr_array((np.array(self.values, float), indices, self.starts), shape=shape)


def format_pairs(indices: Sequence[int], values: Sequence[float], style: str) -> str:
    return "".join(
        f"{index}:{value:{style}} " for index, value in zip(indices, values, strict=True)
    )


def read_data(path: str, classes: bool = False) -> tuple[Floats, Matrix]:
    """A file as LIBSVM's own programs read it: every line is a row, and begins with a number.

    Column k holds index k. Labels that are to be `classes` must be C's whole numbers.
    """
    rows, numbers = SparseRows(), []
    with open_source(path) as source:
        for number, line in enumerate(lines_of(source), 1):
            label, pairs = _split_label(line.strip())
            if not label:
                raise wrong_format(number, "it is blank")
            numbers.append(parse_number(label, number, "label"))
            rows.add(number, label, pairs)
        if not numbers:
            raise ValueError("There are no rows.")
        labels = np.array(numbers)
        bad = (labels % 1 != 0) | (abs(labels) >= 2**31)
        if classes and bad.any():
            cause = f"the label {labels[bad][0]:g} is not a 32-bit whole number"
            raise wrong_format(int(bad.argmax()) + 1, cause)
    return labels, rows.matrix()
