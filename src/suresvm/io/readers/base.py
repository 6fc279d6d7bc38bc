"""What every reader is told, and what it yields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from suresvm.io.expected import Expected
from suresvm.io.source import Source
from suresvm.io.text import Text
from suresvm.model.predictor import TrainingFile
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix
from suresvm.tables.frames import ColumnIndex, Frame
from suresvm.tables.inference import MOST_FEATURES

NumberedRow = tuple[int, list[str]]
Item = TypeVar("Item")

CELLS_PER_BATCH = 2**18
_FEWEST_ROWS = 16  # of a batch, since each pays for every column
_SEPARATOR_NAMES = {r"\t": "\t", "tab": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    quote: str | None = None
    labels: Path | None = None
    """The labels of an IDX file of images."""
    expected: Expected | None = None
    """If the rows are for a model."""
    is_kept: bool = True
    """Whether all rows will be in memory together."""
    uses_pixels: bool = True
    """Whether a picture's pixels will be its features."""
    keeps_empty_rows: bool = False
    """So that answers line up with the rows."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ','; got {self.decimal!r}.")
        if self.quote not in (None, '"', "'", "none"):
            raise ValueError(f"The quotation mark must be \", ' or none; got {self.quote!r}.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\0\r\n':
                raise ValueError(
                    f"The separator must be one character, tab or space; got {separator!r}."
                )
            object.__setattr__(self, "separator", separator)

    def expecting(self, expected: Expected) -> Self:
        return replace(self, expected=expected, uses_pixels=bool(expected.table.columns))

    @property
    def trained(self) -> TrainingFile:
        return self.expected.file if self.expected else TrainingFile()

    def text_of(self, source: Source) -> Text:
        return Text(source, self.encoding, self.trained.encoding)


class TypedNumber(str):
    """The spelling of a number that the file holds as one. No decimal mark applies to it."""

    value: float


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of a table that is still text. The columns' roles decide what becomes numbers."""

    text: Any
    """An Arrow table of strings."""
    row_numbers: Integers
    columns: ColumnIndex
    typed: Floats | None = None
    """For a sheet, rows x columns: the value of each `TypedNumber`, and NaN for other cells."""
    nominal: Sequence[int] = ()
    """The columns that the file declares to be categories."""
    strings: Sequence[int] = ()
    """And those that it declares to be text."""

    @classmethod
    def of(cls, rows: Sequence[NumberedRow], columns: ColumnIndex, **more: Any) -> Self:
        import pyarrow as pa

        numbers, text = zip(*rows, strict=True)
        arrays = {
            str(k): pa.array(own, pa.string()) for k, own in enumerate(zip(*text, strict=True))
        }
        return cls(pa.table(arrays), np.array(numbers), columns, **more)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """In the order of their numbers."""
        import pyarrow as pa

        text = pa.concat_tables([part.text for part in parts])
        numbers = np.concatenate([part.row_numbers for part in parts])
        if (np.diff(numbers) < 0).any():
            text, numbers = text.take(numbers.argsort()), np.sort(numbers)
        typed = [part.typed for part in parts if part.typed is not None]
        own = np.concatenate(typed) if typed else None
        return replace(parts[0], text=text, row_numbers=numbers, typed=own)


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a file."""

    table: Cells | Frame | Array | Matrix
    """A frame is indexed by row number in the file. An array holds images or plain rows."""
    labels: Array | None = None
    """For formats that keep them apart from the table."""
    names: Array | None = None
    """For formats that name their rows."""
    weights: Floats | None = None
    text_columns: Sequence[str] = ()
    """Those of a frame that the file declares to be text."""
    index_name: str | None = None
    """The column of a frame that only counts its rows."""
    file: TrainingFile = TrainingFile()


def in_batches(rows: Iterator[Item], cells_each: int) -> Iterator[list[Item]]:
    while some := list(islice(rows, rows_per_batch(cells_each))):
        yield some


def rows_per_batch(cells_each: int) -> int:
    return max(CELLS_PER_BATCH // cells_each, _FEWEST_ROWS)


def check_width(n_columns: int) -> None:
    if not 0 < n_columns <= MOST_FEATURES:
        raise ValueError(f"There are {n_columns:,} columns; the limit is 1 to {MOST_FEATURES:,}.")
