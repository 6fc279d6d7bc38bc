"""Pairs of nearly collinear features, whose residuals may tell what neither shows alone.

Two lengths of one object, or a total and its main part, differ by a sliver of their range. Splits
and distances along each feature cannot find that sliver. The search never sees the labels.
"""

import numpy as np

from suresvm.runtime.arrays import Matrix, distinct_by_column, to_dense
from suresvm.tables.scaling import NormalScores, Residuals

_ROWS, _MOST_FEATURES = 4000, 1000
_LEAST_NONZERO = 0.25  # of the rows. Words and one-hot features are rarer
_FEWEST_VALUES = 20  # with fewer, a few splits do as well
_LEAST_CORRELATION, _MOST_PAIRS = 0.8, 32
_RESOLUTION = 1e-5  # of a feature's typical difference between rows
_LEAST_SHARE = 0.01  # of the rows must be off the line


def residuals_of(samples: Matrix) -> tuple[Residuals, ...]:
    """A step that adds them, if there are any. The samples' order must be as good as random."""
    rows = samples[:: samples.shape[0] // _ROWS + 1]
    features = np.flatnonzero((rows != 0).mean(axis=0) >= _LEAST_NONZERO)
    values = to_dense(rows[:, features[:_MOST_FEATURES]])
    varied = np.flatnonzero(distinct_by_column(values) > _FEWEST_VALUES)
    if len(varied) < 2:
        return ()
    features, values = features[varied], values[:, varied]
    correlations = np.triu(abs(np.corrcoef(NormalScores.fit(values).apply(values).T)), 1)
    strongest = np.argsort(-correlations, axis=None, kind="stable")[: 2 * _MOST_PAIRS]
    strongest = strongest[correlations.flat[strongest] > _LEAST_CORRELATION]

    lines = []
    for first, second in zip(*np.unravel_index(strongest, correlations.shape), strict=True):
        y, x = values[:, first], values[:, second]
        rises, runs = np.diff(y), np.diff(x)
        # Theil and Sen's line, which is exact if most rows lie on one.
        slope = np.median(rises[runs != 0] / runs[runs != 0])
        intercept, unit = np.median(y - slope * x), _RESOLUTION * np.median(abs(rises[rises != 0]))
        if np.mean(abs(y - slope * x - intercept) > unit) >= _LEAST_SHARE:
            lines.append((features[first], features[second], slope, intercept, unit))
    if not lines:
        return ()
    return (Residuals(samples.shape[1], *map(np.array, zip(*lines[:_MOST_PAIRS], strict=True))),)
