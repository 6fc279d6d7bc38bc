"""Any table as a pandas frame, and its columns by name."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from suresvm.images.pixels import from_pillow
from suresvm.runtime.arrays import is_sparse
from suresvm.runtime.wording import listed
from suresvm.tables.cells import fold
from suresvm.tables.records import columns_of, is_made_of_dicts

Frame: TypeAlias = Any
ColumnIndex: TypeAlias = Any
"""A frame's `columns`. They are numbers if it has no names."""


def as_frame(table: Any) -> Frame:
    """A pandas frame of any frame, array or dicts. Each image or text becomes a row."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "column_names"):
        return from_arrow(table)
    if hasattr(table, "to_arrow") and hasattr(table, "columns"):  # polars
        return from_arrow(table.to_arrow())
    if hasattr(table, "columns"):
        return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    if is_made_of_dicts(table):
        return pd.DataFrame(columns_of(table))
    if is_list_of_texts(table):
        name = getattr(table, "name", None)
        return pd.DataFrame({name if isinstance(name, str) and name else 0: list(table)})
    table = from_pillow(table)
    array = np.asarray(table, dtype=None if hasattr(table, "shape") else object)
    if array.ndim == 1 and len(array) and isinstance(array[0], np.ndarray):
        if len(sizes := sorted({image.shape for image in array})) > 1:
            raise ValueError(
                f"The images differ in size, from {sizes[0]} to {sizes[-1]}. A model of pixels "
                "takes one size; train with --features gradient-directions to take any."
            )
        array = np.stack(list(array))
    if array.ndim < 2 or array.dtype.kind == "c":
        given = f"shape {array.shape}" if array.ndim else f"a {type(table).__name__}"
        given = given if array.size else "no rows"
        advice = " Reshape your data: one row is [row]." if array.ndim == 1 and array.size else ""
        raise ValueError(f"Expected a table of rows and columns; got {given}.{advice}")
    return pd.DataFrame(array.reshape(len(array), np.prod(array.shape[1:])), copy=False)


def from_arrow(table: Any) -> Frame:
    """Whole numbers beside a null keep all their digits, and bytes that are text become text."""
    import pandas as pd
    import pyarrow as pa

    columns = {}
    for k, cells in enumerate(table.columns):
        if pa.types.is_time64(cells.type):  # Python has no nanoseconds
            cells = cells.cast(pa.time64("us"), safe=False)
        elif "binary" in str(cells.type):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                cells = cells.cast(pa.large_string())
        columns[k] = cells.to_pandas(integer_object_nulls=True)
    return pd.DataFrame(columns).set_axis(table.schema.names, axis=1)


def is_list_of_texts(table: Any) -> bool:
    """Or an array or series of them. Some may be missing."""
    if not (isinstance(table, list | tuple) or len(getattr(table, "shape", ())) == 1):
        return False
    present = (cell for cell in table if cell is not None and not isinstance(cell, float))
    return isinstance(next(present, None), str)


def has_names(columns: ColumnIndex) -> bool:
    return any(isinstance(name, str) for name in columns)


def check_unique(columns: ColumnIndex) -> None:
    if columns.has_duplicates:
        twice = columns[columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listed(twice)}; rename or remove one.")


def is_plain_numbers(frame: Frame) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes)


def is_sparse_column(cells: Any) -> bool:
    """Whether it is of numbers, and stores only those that are not 0."""
    array = cells.array
    return hasattr(array, "sp_values") and cells.dtype.kind == "f" and array.fill_value == 0


def has_sparse_columns(table: Any) -> bool:
    dtypes = table.dtypes if hasattr(table, "iloc") and table.ndim == 2 else ()
    return any(hasattr(dtype, "fill_value") for dtype in dtypes)


def find_column(names: ColumnIndex, wanted: str) -> int | None:
    return find_columns(names, [wanted])[0]


def find_columns(names: ColumnIndex, wanted: Iterable[str]) -> list[int | None]:
    """Each one's position, forgiving case and spacing where that leaves just one column."""
    alike: defaultdict[str, list[int]] = defaultdict(list)

    def find(name: str) -> int | None:
        if name in names and isinstance(exact := names.get_loc(name), int):
            return exact
        if not alike:
            for position, own in enumerate(names):
                alike[fold(own)].append(position)
        matches = alike.get(fold(name), [])
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}; rename or remove one.")
        return matches[0] if matches else None

    return list(map(find, wanted))


def column_names(columns: ColumnIndex) -> list[str]:
    """The frame's own, or x1, x2 ... if it has none."""
    if has_names(columns):
        return [str(name) for name in columns]
    return [f"x{k + 1}" for k in range(len(columns))]


def concatenated(tables: list[Any]) -> Any:
    """The rows of frames, of arrays or of sparse matrices, as one."""
    import pandas as pd

    if len(tables) == 1:
        return tables[0]
    if any(map(is_sparse, tables)):
        from scipy.sparse import csr_array, vstack

        tables = [csr_array(table) for table in tables]
        width = max(table.shape[1] for table in tables)
        for table in tables:
            table.resize(table.shape[0], width)
        return vstack(tables, format="csr")
    if not all(hasattr(table, "iloc") for table in tables):
        return np.concatenate(tables)
    frame = pd.concat(tables)
    if frame.ndim == 1:
        return frame
    declared = tables[0].select_dtypes("category")  # frames with different ones lose the type
    return frame.astype(dict.fromkeys(declared, "category")) if declared.size else frame
