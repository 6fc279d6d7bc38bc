"""Find rows that differ only as copies do: by a trip through float32, or by rounding.

No fixed distance tells a copy from a close neighbour, which new rows have too. What tells them
apart is a gap. Among independent rows the pairs within a distance grow at least in proportion to
it, even on a line. Copies add pairs at some tiny distance, and then hardly any for a while.

Distances are taken in a random projection to a few dimensions, and a few hundred rows show whether
there is such a gap. So this costs one pass over the data, and none over all pairs.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from suresvm.numerics.jit import jit_reordered
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse

# In so many dimensions, one pair in ten million seems a tenth as far apart as it is.
_DIMENSIONS = 8
_PROBES = 200
_PROBES_A_CLASS = 8  # so that a rare class is looked at too
# Shares of the usual distance within a class, up to 0.01 and the gap after that. Rounding to four
# places comes to 0.002 where it leaves some columns only two digits.
_RADII = 0.01 * 2.0 ** np.arange(-10, 3)
_GAP = 2  # steps of the radii
# Fewer than this could be chance, and are too few to flatter an estimate.
_FEWEST_NEIGHBOURS = 8
# Rounding makes a few versions of a row. More are a tight cluster, where new rows will fall too.
_MOST_VERSIONS = 10


def near_duplicate_sets(matrix: Matrix, rows: Integers, labels: Integers) -> Integers | None:
    """A number for each of the `rows`, which near duplicates share; None if there are none.

    The rows are distinct, sorted by their `labels`, and in random order within a class.
    """
    points = _projected(matrix, rows)
    if len(rows) < _FEWEST_NEIGHBOURS or not np.abs(points).max() < 1e150:  # or squares overflow
        return None
    is_probe = np.zeros(len(rows), bool)
    is_probe[:: len(rows) // _PROBES + 1] = True
    for start in np.flatnonzero(np.diff(labels, prepend=-1)).tolist():
        is_probe[start : start + _PROBES_A_CLASS] = True
    radius = _radius_of_copies(points[is_probe], points)
    if radius is None:
        return None
    sets = _linked(points, radius)
    is_cluster = np.bincount(sets)[sets] > _MOST_VERSIONS
    return np.where(is_cluster, len(rows) + np.arange(len(rows)), sets)


def _projected(matrix: Matrix, rows: Integers) -> Floats:
    if is_sparse(matrix):  # it may have far more columns than values
        used, columns = np.unique(matrix.indices, return_inverse=True)
        matrix = csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))
    directions = np.random.default_rng(0).normal(size=(matrix.shape[1], _DIMENSIONS))
    with np.errstate(over="ignore", invalid="ignore"):
        points = matrix @ directions.astype(matrix.dtype)
    return points.take(rows, axis=0).astype(np.float64, copy=False)


def _radius_of_copies(probes: Floats, points: Floats) -> float | None:
    """The largest radius that has a gap after it."""
    steps = probes[1:] - probes[:-1]
    usual = np.sqrt(np.sort(np.vecdot(steps, steps))[len(steps) // 2])
    radii = usual * _RADII
    counts = _neighbours_within(radii, probes, points)
    within, up_to_gap = counts[:-_GAP], counts[_GAP:]
    has_gap = up_to_gap - within <= within / 4
    are_copies = (within >= _FEWEST_NEIGHBOURS) & (within < _MOST_VERSIONS * len(probes))
    found = radii[:-_GAP][has_gap & are_copies]
    return float(found[-1]) if len(found) else None


def _neighbours_within(radii: Floats, probes: Floats, points: Floats) -> Integers:
    """Of all probes together. Each looks only at the points near it along the first axis."""
    points = points.take(np.argsort(points[:, 0]), axis=0)
    starts = np.searchsorted(points[:, 0], probes[:, 0] - radii[-1], side="left")
    stops = np.searchsorted(points[:, 0], probes[:, 0] + radii[-1], side="right")
    counts = np.zeros(len(radii), np.int64)
    _count_within(radii**2, probes, points, starts, stops, counts)
    return counts - len(probes)  # a probe finds itself


@jit_reordered
def _count_within(
    squared_radii: Floats,
    probes: Floats,
    points: Floats,
    starts: Integers,
    stops: Integers,
    counts: Integers,
) -> None:
    for i in range(len(probes)):
        probe, near = probes[i], points[starts[i] : stops[i]]
        for j in range(len(near)):
            squared = 0.0
            for axis in range(_DIMENSIONS):
                squared += (near[j, axis] - probe[axis]) ** 2
            k = len(counts) - 1
            while k >= 0 and squared <= squared_radii[k]:
                counts[k] += 1
                k -= 1


def _linked(points: Floats, radius: float) -> Integers:
    tree = KDTree(points)
    distances, neighbours = tree.query(points, _MOST_VERSIONS + 1, distance_upper_bound=radius)
    own, rank = np.nonzero(np.isfinite(distances))
    links = coo_array((np.ones(len(own)), (own, neighbours[own, rank])), (len(points),) * 2)
    return connected_components(links, directed=False)[1]
