"""Weka's ARFF. SciPy's reader takes neither strings, sparse rows, weights nor a stream."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from suresvm.data.readers.arff_syntax import Attribute, Instance, parse
from suresvm.data.readers.base import Batch, Cells, ReadOptions
from suresvm.data.readers.grid import check_width, in_batches
from suresvm.data.source import Source
from suresvm.data.text import head_of, lines_of
from suresvm.preparation.frames import Frame

# A file stays sparse if it has more attributes than this, and its first rows name few of them.
_FEW_ATTRIBUTES, _SAMPLE_ROWS, _FULL = 100, 200, 0.2


def recognises(source: Source) -> bool:
    lines = (line.strip().lower() for line in head_of(source).splitlines())
    return next((line for line in lines if line and line[0] != "%"), "").startswith("@relation")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    attributes, instances = parse(lines_of(source, options.encoding))
    check_width(len(attributes))
    sample = list(islice(instances, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("There are no rows after @data.")
    n_named = sum(len(row.cells) for row in sample) / len(sample)
    is_sparse = len(attributes) > _FEW_ATTRIBUTES and n_named < _FULL * len(attributes)
    text = [attribute.name for attribute in attributes if attribute.kind == "string"]
    # A sparse batch pays for each column, so it holds several times as many cells.
    cells_each = int(n_named / 8) + 1 if is_sparse else len(attributes)
    for rows in in_batches(chain(sample, instances), cells_each):
        table = _sparse_frame(rows, attributes) if is_sparse else _cells(rows, attributes)
        yield Batch(table, weights=np.array([row.weight for row in rows]), text_columns=text)


def _cells(rows: list[Instance], attributes: list[Attribute]) -> Cells:
    import pandas as pd

    text = [[row.cells.get(k, one.zero) for k, one in enumerate(attributes)] for row in rows]
    return Cells(
        text=np.array(text, object),
        row_numbers=np.array([row.line for row in rows]),
        columns=pd.Index([attribute.name for attribute in attributes]),
        decimal=".",
        separator=",",
        nominal=[k for k, attribute in enumerate(attributes) if attribute.values],
        strings=[k for k, attribute in enumerate(attributes) if attribute.kind == "string"],
    )


def _sparse_frame(rows: list[Instance], attributes: list[Attribute]) -> Frame:
    """An attribute that is {0, 1} is a number here, since a feature for its 0 would be full."""
    import pandas as pd

    named: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for position, row in enumerate(rows):
        for k, cell in row.cells.items():
            named[k][position] = cell
    columns = {}
    for k, attribute in enumerate(attributes):
        if attribute.kind in ("numeric", "real", "integer") or attribute.values == ("0", "1"):
            numbers = np.zeros(len(rows))
            for position, cell in named[k].items():
                numbers[position] = _number(cell, rows[position].line, attribute.name)
            columns[k] = pd.arrays.SparseArray(numbers, fill_value=0.0)
        else:
            words = np.full(len(rows), attribute.zero, object)
            words[list(named[k])] = list(named[k].values())
            columns[k] = pd.Categorical(words) if attribute.values else words
    frame = pd.DataFrame(columns, [row.line for row in rows], copy=False)
    frame.columns = pd.Index([attribute.name for attribute in attributes])
    return frame


def _number(cell: str, line: int, name: str) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        raise ValueError(f"Row {line}, column {name!r}: {cell[:40]!r} is not a number.") from None
