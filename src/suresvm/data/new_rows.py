"""The rows to predict, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from suresvm.data import roles
from suresvm.data.batches import converted
from suresvm.data.expected import Expected
from suresvm.data.readers import open_rows
from suresvm.data.readers.base import ReadOptions
from suresvm.preparation.frames import Frame
from suresvm.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Any
    identifiers: dict[str, Array]
    """The columns to carry to the predictions."""


def read_new_rows(
    path: Path, expected: Expected, identifiers: Sequence[str], options: ReadOptions
) -> Iterator[NewRows]:
    first_step, options = expected.first_step, replace(options.expecting(expected), is_kept=False)
    with open_rows(path, options) as rows:
        places = roles.Places()
        if rows.columns is not None:
            places = roles.for_prediction(first_step, rows.columns, identifiers)
            roles.report_absent_identifiers(first_step, places)
        for batch in converted(rows, places, options):
            yield NewRows(batch.table, _carried(batch.table, batch.names, places))


def _carried(table: Frame, file_names: Array | None, places: roles.Places) -> dict[str, Array]:
    if file_names is not None:
        return {"file": file_names}
    return {name: np.asarray(table.iloc[:, at]) for name, at in places.identifiers.items()}
