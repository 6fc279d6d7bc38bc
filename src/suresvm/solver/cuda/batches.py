"""Machines of unequal sizes as rectangles, which is what the device works on."""

from collections.abc import Callable, Iterator

import numpy as np

from suresvm.runtime.arrays import Integers, Mask

# A batch's smallest machine has at least this share of its largest one's size, unless both are so
# small that another batch would cost more than the padding does.
_LEAST_SHARE, _SMALL = 0.25, 128


def batches(sizes: Integers, bytes_at: Callable[[int], int], budget: int) -> Iterator[Integers]:
    """Positions in `sizes`, the largest first. Each takes `bytes_at` its batch's largest size."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        largest = int(sizes[order[0]])
        n_alike = np.count_nonzero(sizes[order] >= _LEAST_SHARE * largest)
        count = len(order) if largest <= _SMALL else n_alike
        count = max(min(count, budget // max(bytes_at(largest), 1)), 1)
        yield order[:count]
        order = order[count:]


def padded(starts: Integers, sizes: Integers) -> tuple[Integers, Mask]:
    """Runs of a flat array as rows of positions, and which of them are real. The others are 0."""
    offsets = np.arange(max(sizes.max(), 1))
    is_real = offsets < sizes[:, None]
    return (starts[:, None] + offsets) * is_real, is_real
