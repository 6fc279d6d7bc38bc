"""Parquet: one file, or a folder of them with `column=value` subfolders."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.source import Source, check_expansion, clear_errors
from suresvm.model.predictor import TrainingFile
from suresvm.tables.frames import from_arrow

_MARK = b"PAR1"
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_OPTIONS = {"coerce_int96_timestamp_unit": "us"}  # in nanoseconds, 9999-12-31 would overflow


def recognises(source: Source) -> bool:
    return source.head.startswith(_MARK + b"\x15")


def parts_among(files: list[Path], folder: Path) -> list[Path]:
    """In the order of their numbers, so that part.2 comes before part.10."""

    def is_part(path: Path) -> bool:
        names = path.relative_to(folder).parts
        is_metadata = any(name.startswith("_") and "=" not in name for name in names)  # as in Spark
        if is_metadata or not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MARK)) == _MARK or path.suffix == ".parquet"

    def padded(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

    return sorted(filter(is_part, files), key=padded)


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    from pyarrow.parquet import ParquetFile

    file, size = source.on_disk()
    with clear_errors("a Parquet file"):
        opened = ParquetFile(file, **_OPTIONS)
        check_expansion(opened.metadata.num_rows * opened.metadata.num_columns, size)
        for batch in _batches(opened.schema_arrow, opened.iter_batches, has_one_index=True):
            yield replace(batch, file=TrainingFile(decimal_marks=options.decimal or ""))


def read_folder(folder: Path, files: list[Path], options: ReadOptions) -> Iterator[Batch]:
    import pyarrow as arrow
    from pyarrow import dataset as sets

    paths, form = list(map(str, files)), sets.ParquetFileFormat(**_OPTIONS)
    with clear_errors(f"a folder of Parquet files ({folder})"):
        parts = sets.dataset(paths, format=form).get_fragments()
        stored = arrow.unify_schemas(
            [part.physical_schema for part in parts], promote_options="permissive"
        )
        keys = [p.partition("=")[0] for p in files[0].relative_to(folder).parts[:-1] if "=" in p]
        # As text, since Arrow would take the folder 007 for the number 7.
        named = arrow.schema([(key, arrow.string()) for key in keys if key not in stored.names])
        schema = arrow.unify_schemas([stored, named])
        by_name = sets.partitioning(named, flavor="hive")
        whole = sets.dataset(
            paths, schema, form, partitioning=by_name, partition_base_dir=str(folder)
        )
        size = sum(file.stat().st_size for file in files)
        check_expansion(whole.count_rows() * len(schema), size)
        yield from _batches(schema, whole.to_batches, has_one_index=False)


def _batches(schema: Any, read_rows: Callable[..., Any], has_one_index: bool) -> Iterator[Batch]:
    of_pandas = schema.pandas_metadata or {}
    index = of_pandas.get("index_columns", [])
    order = {column.get("field_name"): k for k, column in enumerate(of_pandas.get("columns", []))}
    names = [name for name in schema.names if not name.startswith(_UNNAMED_INDEX)]
    if order.keys() >= set(names):  # a folder's keys go back to their places
        names.sort(key=order.__getitem__)
    names.sort(key=lambda name: name not in index)  # stored last, where the labels are looked for
    text = [field.name for field in schema if re.search("string|binary", str(field.type))]
    # pandas stores a range as its ends.
    counted = next((one for one in index if isinstance(one, dict) and one["name"]), None)
    if counted and not (has_one_index and counted["name"] not in names):
        counted = None

    done = 0
    for rows in read_rows(batch_size=CELLS_PER_BATCH // len(names) + 1, columns=names):
        frame = from_arrow(rows)[names]
        frame.index += done
        if counted:
            frame.insert(0, str(counted["name"]), counted["start"] + counted["step"] * frame.index)
        frame.index += 1
        done += len(frame)
        if len(frame):
            yield Batch(frame, text_columns=text, index_name=frame.columns[0] if counted else None)
