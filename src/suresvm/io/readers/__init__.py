"""Bytes to rows: one module a format, recognised by the file's contents.

Each defines `recognises(source)`, and `read(source, options)`, which yields batches.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from suresvm.io.readers import idx, parquet, pictures
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.source import Source, open_source
from suresvm.runtime import progress
from suresvm.runtime.imports import load_entry
from suresvm.tables.frames import ColumnIndex

# With the options that each uses. The first that recognises a file reads it; the last takes any.
_TABLE: dict[str, set[str]] = {
    "idx": {"labels"},
    "pictures": set(),
    "npz": set(),
    "workbook": {"sheet", "decimal", "header"},
    "parquet": {"decimal"},
    "arff": {"encoding"},
    "json_lines": {"encoding", "decimal"},
    "sparse_text": {"encoding"},
    "delimited": {"separator", "quote", "encoding", "decimal", "header"},
}


@dataclass(frozen=True, eq=False)
class FileRows:
    columns: ColumnIndex | None
    """None unless the file is a table."""
    batches: Iterator[Batch]


@contextmanager
def open_rows(path: str | Path, options: ReadOptions) -> Iterator[FileRows]:
    """Within the block, errors are reported with the file's name."""
    if Path(path).is_dir():
        yield _begun(_read_folder(Path(path), options))
        return
    with open_source(path) as source:
        yield _begun(load_entry(__name__, _format_of(source)).read(source, options))


def _format_of(source: Source) -> str:
    return next(name for name in _TABLE if load_entry(__name__, name).recognises(source))


def files_behind(path: Path) -> list[Path]:
    """All that `open_rows` may read."""
    if path.is_dir():
        files = list(_files_in(path))
        images = list(filter(pictures.is_picture, files))
        parts = parquet.parts_among(sorted(set(files) - set(images)), path)
        return images if len(images) > len(parts) else parts
    return [path, *filter(None, [idx.labels_beside(path)])]


def _begun(batches: Iterator[Batch]) -> FileRows:
    first = next(batches, None)
    if first is None:
        raise ValueError("There are no rows.")
    return FileRows(getattr(first.table, "columns", None), chain([first], batches))


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Batch]:
    files = files_behind(folder)
    if not files:
        raise ValueError(f"{folder} is a folder with no PNG, JPEG, TIFF or Parquet files.")
    if n_others := sum(1 for _ in _files_in(folder)) - len(files):
        progress.notice(f"Files of other kinds are skipped: {n_others:,}.")
    reader = pictures if pictures.is_picture(files[0]) else parquet
    return reader.read_folder(folder, files, options)


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """All but the hidden ones. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if any(earlier.is_relative_to(real) for earlier in above):
        return
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "__MACOSX")):
            yield from _files_in(path, (*above, real)) if path.is_dir() else [path]


def options_used(path: Path) -> set[str]:
    """Fields of `ReadOptions`. A pipe cannot be looked at twice, so it may use any."""
    if path.is_dir():
        return set()
    if str(path) == "-" or not path.is_file():
        return set().union(*_TABLE.values())
    with open_source(path) as source:
        return _TABLE[_format_of(source)]
