"""Data files, recognised by their contents. Each format has a module with a `read` generator."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from suresvm.arrays import is_sparse
from suresvm.io.readers import arff, delimited, idx, npz, parquet, pictures, sparse_text, workbook
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.readers.source import open_source
from suresvm.preparation.inference import column_names
from suresvm.preparation.table import as_frame, find_column

_FORMATS = (idx, pictures, npz, workbook, parquet, arff, sparse_text)


def read_batches(path: str | Path, options: ReadOptions) -> Iterator[Batch]:
    if Path(path).is_dir():
        yield from pictures.read_folder(Path(path))
        return
    with open_source(path) as source:
        reader = next((module for module in _FORMATS if module.recognises(source)), delimited)
        yield from reader.read(source, options)


def read_whole(path: str | Path, options: ReadOptions) -> Batch:
    batches = list(read_batches(path, options))
    tables = [batch.table for batch in batches]
    zero_based = bool(options.zero_based)
    if is_sparse(tables[0]):
        from scipy.sparse import vstack

        for table in tables:
            table.resize(table.shape[0], max(other.shape[1] for other in tables))
        table = vstack(tables, format="csr")
        if options.zero_based is None:  # the columns are the indices, which usually begin at 1
            zero_based = 0 in table.indices
            table = table if zero_based else table[:, 1:]
    elif isinstance(tables[0], np.ndarray):
        table = np.concatenate(tables)
    else:
        import pandas as pd

        table = pd.concat(tables)
        declared = tables[0].select_dtypes("category")  # batches with different ones lose the type
        table = table.astype(dict.fromkeys(declared, "category")) if declared.size else table
    labels, names = (
        None if parts[0] is None else np.concatenate(parts)
        for parts in zip(*[(batch.labels, batch.names) for batch in batches], strict=True)
    )
    return Batch(table, labels, names, zero_based)


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Sequence[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Any:
    """Read any data file that the command line reads, as a pandas data frame.

    A column becomes numbers where that loses nothing: 007 stays text, and so does NA among words.
    A table with no header gets the column numbers 0, 1 ... as names. Formats that keep their labels
    apart from the features get the columns x1, x2 ... and "label".

    Parameters
    ----------
    path : path, or "-" for standard input
    text : list of str
        Columns to leave exactly as they are spelt.
    separator, decimal, encoding, header, sheet : optional
        Overrule what is detected.
    """
    import pandas as pd

    def verbatim(columns: Any) -> list[int]:
        found = (find_column(columns, name) for name in ([text] if isinstance(text, str) else text))
        return [position for position in found if position is not None]

    options = ReadOptions(separator, decimal, encoding, header, sheet, verbatim=verbatim)
    batch = read_whole(Path(path), options)
    if is_sparse(batch.table):
        frame = pd.DataFrame.sparse.from_spmatrix(batch.table).fillna(0)
    else:
        frame = as_frame(batch.table).reset_index(drop=True)
    if batch.labels is not None:
        frame = frame.set_axis(column_names(frame), axis=1)
        frame = pd.concat([frame, pd.Series(_typed(batch.labels), name="label")], axis=1)
    return frame


def _typed(labels: Any) -> Any:
    is_whole = labels.dtype == object and all(
        re.fullmatch(r"0|-?[1-9]\d{0,17}", w) for w in set(labels)
    )
    return labels.astype(np.int64) if is_whole else labels
