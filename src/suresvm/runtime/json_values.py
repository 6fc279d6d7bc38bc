"""An array's values as those that JSON has."""

import math
from typing import Any, TypeAlias

import numpy as np

from suresvm.runtime.arrays import Array

JsonValue: TypeAlias = str | int | float | bool | None

_ABSENT_TYPES = ("NoneType", "NAType", "NaTType")


def json_values(array: Array) -> list[JsonValue]:
    """Numbers, booleans and text stay what they are. NaN is None, and anything else is text."""
    return [_json_value(value) for value in array]


def _json_value(value: Any) -> JsonValue:
    if isinstance(value, np.datetime64 | np.timedelta64):  # `item` may give a count of nanoseconds
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in _ABSENT_TYPES or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
