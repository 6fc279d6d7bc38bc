"""What holds for every coding matrix: its rules, its columns' identity, who trains on what."""

import numpy as np
from numpy.typing import ArrayLike

from suresvm.runtime.arrays import Floats, Integers, blocks

MOST_CLASSES = 10_000
MOST_MACHINES = 500_000
_ENTRIES_A_BLOCK = 2**20


def check_size(n_classes: int, n_machines: int, most_machines: int = MOST_MACHINES) -> None:
    if n_classes < 2:
        raise ValueError(f"A code needs at least 2 classes; got {n_classes}.")
    if n_classes > MOST_CLASSES:
        raise ValueError(f"There are {n_classes:,} classes; the limit is {MOST_CLASSES:,}.")
    if n_machines > most_machines:
        count = f"{n_machines:,}" if n_machines < 10**15 else "over 10^15"
        raise ValueError(
            f"For {n_classes:,} classes this code is too large: {count} machines, where the "
            f"limit is {most_machines:,}. Use a shorter code: ova, dense or sparse."
        )


def validate(code: ArrayLike, n_classes: int) -> Integers:
    """Check that a code can be trained and decoded.

    Parameters
    ----------
    code : array-like of shape (n_classes, n_svms)
        Entries of -1, 0 and +1. Each column needs both signs, and must not repeat another or its
        negative. Every two rows must have opposite signs in some column.
    n_classes : int
        The number of classes.

    Returns
    -------
    code : ndarray of int8, of shape (n_classes, n_svms)
        A copy of the matrix.

    Raises
    ------
    ValueError
        If it breaks one of these rules, or is too large.

    Examples
    --------
    >>> from suresvm import codes
    >>> codes.validate([[1, 0], [-1, 1], [-1, -1]], 3).shape
    (3, 2)
    """
    matrix = np.asarray(code)
    if matrix.ndim != 2 or len(matrix) != n_classes or matrix.shape[1] == 0:
        raise ValueError(
            f"A code has one row for each of the {n_classes} classes and one column for each "
            f"machine; got shape {matrix.shape}."
        )
    check_size(*matrix.shape)
    is_numeric = matrix.dtype.kind in "iuf"
    if not (is_numeric and all(np.isin(part, (-1, 0, 1)).all() for part in _parts(matrix))):
        raise ValueError("A code's entries must be -1, 0 or +1.")
    matrix = matrix.astype(np.int8)
    one_sided = np.flatnonzero((matrix.max(axis=0) < 1) | (matrix.min(axis=0) > -1))
    if len(one_sided):
        raise ValueError(f"Column {one_sided[0]} of the code is constant: it needs a +1 and a -1.")
    seen: dict[bytes, int] = {}
    for column, key in enumerate(_identities(matrix)[0]):
        if seen.setdefault(key, column) != column:
            raise ValueError(
                f"Column {column} of the code is repeated: it trains the same machine as column "
                f"{seen[key]}."
            )
    apart = np.zeros((n_classes, n_classes), np.float32)
    for part in _parts(matrix):
        apart += (part > 0).astype(np.float32) @ (part < 0).T.astype(np.float32)
    for first, second in np.argwhere(np.triu(apart + apart.T == 0, 1))[:1]:
        same = np.array_equal(matrix[first], matrix[second])
        raise ValueError(
            f"Rows {first} and {second} of the code "
            + ("are the same code word" if same else "never have opposite signs")
            + ", so no machine tells those classes apart."
        )
    return matrix


def _parts(code: Integers) -> list[Integers]:
    """A few columns at a time. Whole, a large code's temporaries take ten times its own memory."""
    width = max(_ENTRIES_A_BLOCK // len(code), len(code))
    return [code[:, part] for part in blocks(code.shape[1], width)]


def _identities(code: Integers) -> tuple[list[bytes], Integers]:
    """A key for each column that its negative shares, and the sign that tells the two apart."""
    keys: list[bytes] = []
    signs = []
    for part in _parts(code):
        columns = np.ascontiguousarray(part.T)
        signs.append(columns[np.arange(len(columns)), (columns != 0).argmax(axis=1)])
        keys += [column.tobytes() for column in columns * signs[-1][:, None]]
    return keys, np.concatenate(signs)


def first_of_each(code: Integers) -> Integers:
    """Without the columns that repeat an earlier one, or its negative."""
    first_seen: dict[bytes, int] = {}
    for column, key in enumerate(_identities(code)[0]):
        first_seen.setdefault(key, column)
    return code[:, list(first_seen.values())]


def join(*codes: Integers) -> Integers:
    """The codes side by side, each machine once."""
    check_size(len(codes[0]), sum(code.shape[1] for code in codes))
    return first_of_each(np.hstack(codes))


def locate(part: Integers, code: Integers) -> tuple[Integers, Integers] | None:
    """Columns and signs with `code[:, columns] * signs == part`, or None if `code` lacks some."""
    if np.array_equal(part, code):
        return np.arange(code.shape[1]), np.ones(code.shape[1], np.int8)
    keys, signs = _identities(code)
    position = {key: column for column, key in enumerate(keys)}
    wanted, wanted_signs = _identities(part)
    if not all(key in position for key in wanted):
        return None
    columns = np.array([position[key] for key in wanted])
    return columns, signs[columns] * wanted_signs


def nonzeros(code: Integers) -> tuple[Integers, Integers]:
    """The machines, ascending, and the classes of its nonzero entries."""
    # For a large code, `np.nonzero(code.T)` takes ten times as long.
    classes, machines = np.divmod(np.flatnonzero(code != 0), code.shape[1])
    order = np.argsort(machines, kind="stable")
    return machines[order], classes[order]


def sizes_of_sides(code: Integers, class_sizes: Floats) -> dict[int, Floats]:
    """For +1 and -1: each machine's sum over the classes that have this sign in it."""
    machines, classes = nonzeros(code)
    signs, sizes = code[classes, machines], class_sizes[classes]
    return {sign: np.bincount(machines, sizes * (signs == sign), code.shape[1]) for sign in (1, -1)}


def memberships(code: Integers, class_starts: Integers) -> tuple[Integers, Integers, Integers]:
    """For samples sorted by class: machine m trains on `samples[first[m]:first[m + 1]]`, with
    those `signs`. Returns `first, samples, signs`."""
    machines, classes = nonzeros(code)
    sizes = np.diff(class_starts)[classes]
    starts = np.append(0, sizes.cumsum())
    samples = np.arange(starts[-1]) + np.repeat(class_starts[classes] - starts[:-1], sizes)
    first = starts[np.searchsorted(machines, np.arange(code.shape[1] + 1))]
    return first, samples, np.repeat(code[classes, machines].astype(np.int8), sizes)


def is_all_pairs(code: Integers) -> bool:
    """Whether a valid code has just the pairwise machines, in whatever order."""
    n_classes, n_machines = code.shape
    return bool(2 * n_machines == n_classes * (n_classes - 1) == np.count_nonzero(code))
