"""Codes: the tables that say which classes each binary SVM separates.

A code has one row for each class and one column for each binary SVM. That SVM learns to tell the
classes marked +1 from those marked -1, and never sees those marked 0. A class's row is its code
word.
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
    """Make the code of a given name, or check your own.

    Parameters
    ----------
    code : str or array-like of shape (n_classes, n_svms)
        "ovo", "ova", "dense", "sparse", "complete" or "ordinal"; or a matrix, for `validate`.
        In a classifier, "ordinal" needs labels that are numbers or an ordered pandas categorical.
    n_classes : int
        The number of classes. For two, every name gives `[[-1], [1]]`.
    random_state : int, default=0
        Seeds "dense" and "sparse".

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_svms)
        One row for each class, and one column for each binary SVM.

    Examples
    --------
    >>> from suresvm import codes
    >>> codes.make_code("ova", 3).tolist()
    [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    """
    if not isinstance(code, str):
        return validate(code, n_classes)
    if code not in _BY_NAME:
        raise ValueError(
            f"code must be {', '.join(NAMES)}, a matrix or, in a classifier, auto; got {code!r}."
        )
    if n_classes == 2:  # positive for the second class, like scikit-learn's decision_function
        return np.array([[-1], [1]], np.int8)
    return _BY_NAME[code](n_classes, random_state)
