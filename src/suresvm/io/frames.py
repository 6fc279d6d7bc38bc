"""A data file as one frame, for users."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from suresvm.io.batches import whole, without_unused_zero
from suresvm.io.readers import open_rows
from suresvm.io.readers.base import ReadOptions
from suresvm.io.roles import Places
from suresvm.runtime.arrays import Array, is_sparse
from suresvm.tables.frames import as_frame, column_names, find_columns
from suresvm.tables.totals import warn_of_summary


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Sequence[str] = (),
    separator: str | None = None,
    quote: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Any:
    r"""Read any data file that the commands read, as a pandas data frame.

    A column becomes numbers where that loses nothing: 007 stays text, and so does NA among words.

    Parameters
    ----------
    path : str or path
        A file, a folder of pictures or of Parquet files, or "-" for standard input.
    text : list of str, default=()
        Columns of a text table, a sheet or an ARFF file that must not become numbers.
    separator : str, default=None
        One character, "tab" or "space". None detects it.
    quote : {'"', "'", "none"}, default=None
        The quotation mark around cells. None detects it.
    decimal : {".", ","}, default=None
        The decimal mark. None detects it.
    encoding : str, default=None
        The text's encoding, such as "cp1252". None detects it.
    header : bool, default=None
        Whether the first row names the columns. None detects it.
    sheet : str, default=None
        The sheet of a workbook. None takes the only visible one that holds data.

    Returns
    -------
    frame : DataFrame of shape (n_samples, n_columns)
        A table with no header gets the column numbers 0, 1 ... as names. Formats that keep their
        labels apart from the features get the columns x1, x2 ... and "label".

    Examples
    --------
    >>> from pathlib import Path
    >>> from suresvm import read_table
    >>> _ = Path("parts.csv").write_text("code;weight\n007;1,5\n012;2,25\n")
    >>> read_table("parts.csv").to_dict("list")
    {'code': ['007', '012'], 'weight': [1.5, 2.25]}
    """
    import pandas as pd

    names = [text] if isinstance(text, str) else text
    options = ReadOptions(separator, decimal, encoding, header, sheet, quote)
    with open_rows(Path(path), options) as rows:
        found = [] if rows.columns is None else find_columns(rows.columns, names)
        batch = whole(rows.batches, Places(spelt=[at for at in found if at is not None]), options)
    if batch.weights is not None and (batch.weights != 1).any():
        warnings.warn(f"The weights of the rows of {path} are not in the frame.", stacklevel=2)
    warn_of_summary(batch.table)
    if is_sparse(batch.table):
        frame = pd.DataFrame.sparse.from_spmatrix(without_unused_zero(batch.table)[0]).fillna(0)
    else:
        frame = as_frame(batch.table).reset_index(drop=True)
    if batch.labels is not None:
        frame = frame.set_axis(column_names(frame.columns), axis=1)
        frame = pd.concat([frame, pd.Series(_typed(batch.labels), name="label")], axis=1)
    return frame


def _typed(labels: Array) -> Array:
    if labels.dtype != object:
        return labels
    are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", word) for word in set(labels))
    return labels.astype(np.int64) if are_whole else labels
