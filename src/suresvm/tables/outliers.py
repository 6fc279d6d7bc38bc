"""Values far outside the rest of their column, such as a 9999 that means "unknown"."""

import numpy as np

from suresvm.runtime.arrays import Floats

# A larger share of the rows, at one end, is part of the data.
_MOST_OUTLIERS = 0.05
# An outlier lies beyond an empty stretch this many times as long as the range of the rest.
_GAP = 3
# Marks for "unknown" repeat one value, and slips are few. More different values than this at one
# end are a cluster, perhaps a rare class, whose differences must not be clipped away.
_MOST_VALUES, _MOST_VALUES_A_ROW = 5, 0.002


def range_without_outliers(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's lowest and highest value that is no outlier."""
    low, high = np.array([_ends(np.sort(column)) for column in rows.T], np.float64).T
    return low, high


def _ends(values: Floats) -> tuple[float, float]:
    """Of sorted values. The central ones give a first range, which grows outwards."""
    outer = max(int(_MOST_OUTLIERS * len(values)), 1)
    if len(values) < 8:  # too few to say what is usual
        return values[0], values[-1]
    low, high = values[outer], values[-1 - outer]
    if low == high:  # nearly constant, so its nearest other value must give the scale
        others = values[values != low]
        if len(others) == 0:
            return low, high
        nearest = others[np.abs(others - low).argmin()]
        low, high = min(low, nearest), max(high, nearest)
    distinct = np.unique(values)
    most = max(_MOST_VALUES, int(_MOST_VALUES_A_ROW * len(values)))
    if len(distinct) > most:
        low, high = min(low, distinct[most]), max(high, distinct[-1 - most])
    while True:
        reach = _GAP * (high - low)
        lower = values[np.searchsorted(values, low - reach, side="left")]
        higher = values[np.searchsorted(values, high + reach, side="right") - 1]
        if (lower, higher) == (low, high):
            return low, high
        low, high = lower, higher
