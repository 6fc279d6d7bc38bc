"""Find exact and near duplicates, and tell one observation entered twice from two that agree.

Copies must be held out together, since one left in training makes any estimate far too optimistic.
But discrete features make rows recur by themselves, in new data too, and holding out all of those
at once would be far too pessimistic. A *record* is a row's features, whatever its label.

Near duplicates differ by a trip through float32, or by rounding. No fixed distance tells them from
close neighbours, which new rows have too. What tells them apart is a gap. Among independent rows
the pairs within a distance grow at least in proportion to it, even on a line. Copies add pairs at
some tiny distance, and then hardly any for a while.

Distances are taken in a random projection to a few dimensions, and a few hundred rows show whether
there is such a gap. So this costs one pass over the data, and none over all pairs.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from suresvm.numerics.jit import jit, jit_reordered
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import (
    Floats,
    Integers,
    Mask,
    Matrix,
    blocks,
    distinct_by_column,
    is_sparse,
)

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

# A record this common among the others is a fact about the source, and no mistake.
_MANY_COPIES = 20
_COMMON_SHARE = 0.02
# Copies keep their label. So where this share of the rows occur under several, they are no copies.
_DISCRETE_SHARE = 0.1
# A group may be copied under another name, but hardly under more than two.
_FEW_GROUPS = 3


def fingerprints(matrix: Matrix, workers: Workers) -> Integers:
    """A 64-bit hash of each row, the same whether the matrix is dense or sparse.

    Rows with equal fingerprints are taken to be equal. Among a million rows of one class, two
    different ones collide with probability 3e-8.
    """
    n_rows, n_columns = matrix.shape
    if is_sparse(matrix):
        terms = np.empty(matrix.nnz, np.uint64)
        _hash_values(_bits(matrix.data)[None], matrix.indices.astype(np.uint64), terms[None])
        sums = np.append(np.uint64(0), terms.cumsum())
        return np.diff(sums[matrix.indptr])
    columns = np.arange(n_columns, dtype=np.uint64)

    def hash_rows(part: slice) -> Integers:
        bits = _bits(matrix[part])
        _hash_values(bits, columns, bits)
        return np.asarray(bits.sum(axis=1))

    return np.concatenate(workers.map(hash_rows, blocks(n_rows, 2**16 // n_columns + 1)))


def _bits(values: Floats) -> Integers:
    return np.array(values, np.float64, order="C").view(np.uint64)


@jit
def _hash_values(bits: Integers, columns: Integers, out: Integers) -> None:
    """SplitMix64's finaliser, of each value with its column. Zeros, of either sign, hash to 0."""
    for i in range(bits.shape[0]):
        row, target = bits[i], out[i]
        for k in range(len(columns)):
            is_zero = row[k] << np.uint64(1) == 0
            x = row[k] + (columns[k] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            target[k] = np.uint64(0) if is_zero else x ^ (x >> np.uint64(31))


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


def recur_by_themselves(records: Integers, labels: Integers, weights: Floats) -> Mask:
    """For samples with these records: whether new data will repeat them too."""
    is_common = weights >= max(_MANY_COPIES, _COMMON_SHARE * weights.sum())
    return _is_discrete(_have_several_labels(records, labels), weights) | is_common


def cannot_be_copies(
    matrix: Matrix, rows: Integers, records: Integers, labels: Integers, weights: Floats
) -> Mask:
    """For the samples at these `rows`. Being common is not enough: they may be oversampled."""
    have_several_labels = _have_several_labels(records, labels)
    is_discrete = _is_discrete(have_several_labels, weights)
    if not is_discrete and weights.mean() >= _MANY_COPIES and not is_sparse(matrix):
        n_values = distinct_by_column(matrix[rows])
        is_discrete = n_values.max() <= 2 * np.sqrt(len(rows))  # as on a grid
    return have_several_labels | is_discrete


def _have_several_labels(records: Integers, labels: Integers) -> Mask:
    label_of_record = np.empty(records.max() + 1, labels.dtype)
    label_of_record[records] = labels
    return (np.bincount(records, labels != label_of_record[records]) > 0)[records]


def _is_discrete(have_several_labels: Mask, weights: Floats) -> bool:
    return bool(weights @ have_several_labels > _DISCRETE_SHARE * weights.sum())


def observations_across_groups(samples: Integers, groups: Integers, weights: Floats) -> Floats:
    """From each row's sample, group and weight: how many observations each sample stands for.

    A typical row's own group counts as one, beside the weight that stays when that group leaves.
    """
    pairs, pair = np.unique(np.column_stack([samples, groups]), axis=0, return_inverse=True)
    in_group, total = np.bincount(pair.ravel(), weights), np.bincount(samples, weights)
    share = in_group / total[pairs[:, 0]]
    return 1 + np.bincount(pairs[:, 0], in_group * (1 - share))


def row_of_home_group(representatives: Integers, groups: Integers) -> Integers:
    """From each row's representative and group: for each representative, a row of its home group.

    It is held out with that group, the lowest of its own, so that a group and its copy under
    another name stay together. But rows that are in many groups would then all crowd into the
    first, so those are spread out.
    """
    n_groups = len(np.unique(groups))
    _, first_rows = np.unique(representatives * (groups.max() + 1) + groups, return_index=True)
    names, starts, spans = np.unique(
        representatives[first_rows], return_index=True, return_counts=True
    )
    is_widespread = spans > min(_FEW_GROUPS, n_groups / 2)
    return first_rows[starts + np.where(is_widespread, names % spans, 0)]


def find_representatives(
    matrix: Matrix, rows: Integers, records: Integers, labels: Integers, weights: Floats
) -> Integers:
    """For each sample, the first of its near duplicates in its class: perhaps itself."""
    own = np.arange(len(rows))
    first = _first_with_same(records)
    distinct = np.flatnonzero(first == own)
    sets = near_duplicate_sets(matrix, rows[distinct], labels[distinct])
    if sets is None:
        return own
    alike = sets[np.searchsorted(distinct, first)]
    in_class = np.unique(alike * (labels.max() + 1) + labels, return_inverse=True)[1]
    representatives = _first_with_same(in_class)
    together = np.bincount(representatives, weights, len(own))  # 0 at all the others
    recur = recur_by_themselves(alike, labels, together)[representatives]
    return np.where(recur, own, representatives)


def _first_with_same(numbers: Integers) -> Integers:
    first = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(first, numbers, np.arange(len(numbers)))
    return first[numbers]
