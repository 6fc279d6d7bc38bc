"""What the commands that point at rows call them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suresvm.io import roles
from suresvm.io.examples import Examples
from suresvm.model.predictor import Step
from suresvm.runtime.arrays import Array


def names_of(examples: Examples) -> tuple[str, Array]:
    """A heading, and under it each row's number in the file, or else each picture's path."""
    if hasattr(examples.table, "columns"):
        return "row", np.asarray(examples.table.index)
    return examples.name_heading, examples.row_names


def identifiers_of(table: Any, first_step: Step, further: Sequence[str] = ()) -> dict[str, Array]:
    """The columns that name the rows, by the user's word or the preparation's, and `further`."""
    if not hasattr(table, "columns"):
        return {}
    places = roles.for_prediction(first_step, table.columns, further).identifiers
    return {name: np.asarray(table.iloc[:, at]) for name, at in places.items()}
