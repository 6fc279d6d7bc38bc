"""What every reader is told, and what it yields."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suresvm.arrays import Array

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
    verbatim: Callable[[Any], Collection[int]] = lambda columns: ()
    """Given a table's column index, the positions whose spelling must be kept."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ','; got {self.decimal!r}.")
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"The separator must be one character; got {self.separator!r}.")


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a file."""

    table: Any
    """A data frame indexed by row number in the file, an array of images, or a sparse matrix."""
    labels: Array | None = None
    """For formats that keep them apart from the table."""
    names: Array | None = None
    """For formats that name their rows."""
    zero_based: bool = False


@contextmanager
def clear_errors(expected: str) -> Iterator[None]:
    """Other libraries' parsers raise all kinds of errors at a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"This cannot be read as {expected}: {error}") from None
