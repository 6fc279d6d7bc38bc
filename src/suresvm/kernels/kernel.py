"""A kernel function and its settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.arrays import Floats

NAMES = ("rbf", "linear", "poly", "sigmoid", "precomputed")


@dataclass(frozen=True)
class Kernel:
    """One of `NAMES` with LIBSVM's parameters, or "callable" with the user's `function`."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.name not in NAMES and self.function is None:
            raise ValueError(f"kernel must be one of {', '.join(NAMES)}; got {self.name!r}.")
        if self.gamma < 0 or self.degree < 0:
            raise ValueError("A kernel's gamma and degree must not be negative.")

    @property
    def has_gamma(self) -> bool:
        return self.name in ("rbf", "poly", "sigmoid")

    def from_products(self, values: Floats) -> Floats:
        """Turn inner products into the linear, poly or sigmoid kernel, in place."""
        if self.name == "linear":
            return values
        with np.errstate(over="ignore", invalid="ignore"):  # callers check what comes of it
            values *= self.gamma
            values += self.coef0
            if self.name == "sigmoid":
                np.tanh(values, out=values)
            elif self.degree == 0:
                values.fill(1)
            else:
                base = values.copy()  # a few products are far faster than `power`
                for bit in f"{self.degree:b}"[1:]:
                    values *= values
                    if bit == "1":
                        values *= base
        return values


class KernelOverflowError(ValueError):
    def __init__(self, *_: object) -> None:  # unpickling passes the message back
        super().__init__(
            "The kernel values are not finite. Scale the features (to [0, 1], say), "
            "or lower gamma or the degree."
        )
