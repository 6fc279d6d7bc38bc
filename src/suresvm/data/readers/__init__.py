"""Bytes to rows: one module a format, recognised by the file's contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Protocol

from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.readers.pictures import read_folder
from suresvm.data.source import Source, open_source
from suresvm.preparation.frames import ColumnIndex
from suresvm.runtime.tables import load_entry

# The first that recognises a file reads it. The last takes anything.
_TABLE = (
    "idx",
    "pictures",
    "npz",
    "workbook",
    "parquet",
    "arff",
    "sparse_text",
    "delimited",
)


class Reader(Protocol):
    """What each of those modules defines."""

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, options: ReadOptions) -> Iterator[Batch]: ...


@dataclass(frozen=True, eq=False)
class FileRows:
    columns: ColumnIndex | None
    """None unless the file is a table."""
    batches: Iterator[Batch]


@contextmanager
def open_rows(path: str | Path, options: ReadOptions) -> Iterator[FileRows]:
    """Within the block, errors are reported with the file's name."""
    if Path(path).is_dir():
        yield FileRows(None, read_folder(Path(path)))
        return
    with open_source(path) as source:
        readers: Iterator[Reader] = (load_entry(__name__, entry) for entry in _TABLE)
        reader = next(reader for reader in readers if reader.recognises(source))
        batches = reader.read(source, options)
        first = next(batches, None)
        if first is None:
            raise ValueError("There are no rows.")
        yield FileRows(getattr(first.table, "columns", None), chain([first], batches))
