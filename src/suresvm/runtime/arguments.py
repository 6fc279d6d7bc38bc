"""Checks of arguments. scikit-learn's own are private."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, closed: bool = False
) -> float:
    """A finite number between `low` and `high`, which only a `closed` range includes."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and (low <= value <= high if closed else low < value < high)):
        limits = []
        if low > -math.inf:
            limits.append(f"at least {low:g}" if closed else f"above {low:g}")
        if high < math.inf:
            limits.append(f"at most {high:g}" if closed else f"below {high:g}")
        wanted = f"a finite number {' and '.join(limits)}".strip()
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")
    return float(value)


def check_integer(name: str, value: Any, low: float) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < low:
        limit = f" of at least {low}" if low > -math.inf else ""
        raise ValueError(f"{name} must be a whole number{limit}; got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str | bool]) -> None:
    if not isinstance(value, str | int | np.bool_) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_n_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and check_integer("n_jobs", n_jobs, -math.inf) == 0:
        raise ValueError("n_jobs must not be 0. Use -1 for all processors.")
    return None if n_jobs is None else int(n_jobs)
