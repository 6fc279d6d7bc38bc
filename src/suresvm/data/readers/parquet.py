"""Parquet files."""

from collections.abc import Iterator

from suresvm.data.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.data.source import Source, clear_errors
from suresvm.runtime.extras import require


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PAR1\x15")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    parquet, done = require("pyarrow.parquet", extra="parquet"), 0
    with clear_errors("a Parquet file"):
        file = parquet.ParquetFile(source.seekable())
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        # A named index is stored last, where the labels are looked for.
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        stored.sort(key=lambda name: name not in index)
        for rows in file.iter_batches(CELLS_PER_BATCH // len(stored) + 1, columns=stored):
            frame = rows.to_pandas(ignore_metadata=True, integer_object_nulls=True)[stored]
            frame.index += done + 1
            done += len(frame)
            yield Batch(frame)
    if done == 0:
        raise ValueError("There are no rows.")
