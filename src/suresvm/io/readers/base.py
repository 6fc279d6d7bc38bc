"""What every reader is told, and what it yields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from suresvm.io.expected import Expected
from suresvm.io.readers.packed import Packed
from suresvm.model.predictor import TrainingFile
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix
from suresvm.tables.frames import ColumnIndex, Frame

CELLS_PER_BATCH = 2**18
_SEPARATOR_NAMES = {r"\t": "\t", "tab": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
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
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise ValueError(
                    f"The separator must be one character, tab or space; got {separator!r}."
                )
            object.__setattr__(self, "separator", separator)

    def expecting(self, expected: Expected) -> Self:
        return replace(self, expected=expected, uses_pixels=bool(expected.table.columns))


class TypedNumber(str):
    """The spelling of a number that the file holds as one. No decimal mark applies to it."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of a table that is still text. The columns' roles decide what becomes numbers."""

    text: Array | Packed
    """Rows x columns."""
    row_numbers: Integers
    columns: ColumnIndex
    decimal: str | None
    separator: str | None = None
    """None for a sheet, whose cells may be of `TypedNumber`."""
    nominal: Sequence[int] = ()
    """The columns that the file declares to be categories."""
    strings: Sequence[int] = ()
    """And those that it declares to be text."""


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
    path: Path | None = None
    """Of a text table, if another reader may open it as it is."""
