"""Output codes: classes x machines matrices of -1, 0 and +1.

A machine learns to tell its +1 classes from its -1 classes and never sees those marked 0.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from suresvm.codes.matrix import validate
from suresvm.codes.random import dense, sparse
from suresvm.codes.regular import complete, ordinal, ova, ovo, two_against_all
from suresvm.runtime.arrays import Integers

__all__ = [
    "complete",
    "dense",
    "make_code",
    "ordinal",
    "ova",
    "ovo",
    "sparse",
    "two_against_all",
    "validate",
]

_BY_NAME: dict[str, Callable[[int, int], Integers]] = {
    "ovo": lambda n_classes, _: ovo(n_classes),
    "ova": lambda n_classes, _: ova(n_classes),
    "dense": dense,
    "sparse": sparse,
    "complete": lambda n_classes, _: complete(n_classes),
    "ordinal": lambda n_classes, _: ordinal(n_classes),
}
NAMES = tuple(_BY_NAME)


def make_code(code: str | ArrayLike, n_classes: int, random_state: int = 0) -> Integers:
    """The matrix for a code's name, or a checked copy of your own matrix."""
    if not isinstance(code, str):
        return validate(code, n_classes)
    if code not in _BY_NAME:
        raise ValueError(f"code must be auto, {', '.join(NAMES)} or a matrix; got {code!r}.")
    if n_classes == 2:  # positive for the second class, like scikit-learn's decision_function
        return np.array([[-1], [1]], np.int8)
    return _BY_NAME[code](n_classes, random_state)
