"""What every reader is told, and what it yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from suresvm.preparation.frames import ColumnIndex, Frame
from suresvm.runtime.arrays import Array, Integers, Matrix

CELLS_PER_BATCH = 2**18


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
    zero_based: bool | None = None
    """Whether the indices of sparse text begin at 0."""
    expected: tuple[str, ...] = ()
    """Column names that would mark a row as the header."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ','; got {self.decimal!r}.")
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"The separator must be one character; got {self.separator!r}.")


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of a table that is still text. The columns' roles decide what becomes numbers."""

    text: Array
    """Rows x columns."""
    row_numbers: Integers
    columns: ColumnIndex
    separator: str
    decimal: str | None
    nominal: Sequence[int] = ()
    """The columns that the file declares to be categories."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a file."""

    table: Cells | Frame | Array | Matrix
    """A frame is indexed by row number in the file. An array holds images or plain rows."""
    labels: Array | None = None
    """For formats that keep them apart from the table."""
    names: Array | None = None
    """For formats that name their rows."""
