"""Checks of constructor arguments. scikit-learn's own are private."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, closed: bool = False
) -> float:
    """A finite number between `low` and `high`, which only a `closed` range includes."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and (low <= value <= high if closed else low < value < high)):
        limits = [f"{'at least' if closed else 'above'} {low:g}"] * (low > -math.inf)
        limits += [f"{'at most' if closed else 'below'} {high:g}"] * (high < math.inf)
        wanted = " ".join(["a finite number", " and ".join(limits)]).strip()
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


def seed_of(random_state: Any) -> int | None:
    if random_state is None:
        return None
    return int(check_random_state(random_state).randint(2**31 - 1))
