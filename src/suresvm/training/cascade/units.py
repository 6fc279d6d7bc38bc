"""Where the first stage's units lie, and how wide they are."""

import numpy as np

from suresvm.model.first_stage import Projection
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, to_dense

MOST_AXES = 52
_ROWS_FOR_AXES = 2500
_SPARE_AXES, _POWER_ITERATIONS = 10, 3
_LLOYD_ITERATIONS = 3
# gamma times the mean squared distance from a new row to the nearest centre.
_REACH = 0.35
_ROWS_A_TILE = 512


def principal_subspace(matrix: Matrix, rows: Integers) -> Projection:
    """Of the points `matrix[rows]`, by subspace iteration, which leaves sparse ones sparse."""
    points = matrix[rows[:: len(rows) // _ROWS_FOR_AXES + 1]].astype(np.float64)
    origin, n_features = to_dense(points.mean(axis=0)), points.shape[1]
    if n_features <= MOST_AXES:
        return Projection(origin, np.eye(n_features))

    def coordinates(axes: Floats) -> Floats:
        return points @ axes - origin @ axes

    axes = np.random.default_rng(0).normal(size=(n_features, MOST_AXES + _SPARE_AXES))
    for _ in range(_POWER_ITERATIONS):
        axes = np.linalg.qr(points.T @ coordinates(axes)).Q
    inside = coordinates(axes)
    rotation = np.linalg.eigh(inside.T @ inside).eigenvectors
    return Projection(origin, axes @ rotation[:, -MOST_AXES:])


def cluster_centres(points: Floats, labels: Integers, count: int) -> Floats:
    """k-means within each class. The points are sorted by class, and otherwise as if at random."""
    seeds = np.unique(np.arange(count) * len(points) // count)
    centres = points[seeds]
    for label in np.unique(labels[seeds]):
        own, members = np.flatnonzero(labels[seeds] == label), points[labels == label]
        for _ in range(_LLOYD_ITERATIONS):
            is_nearest = _nearest(members, centres[own]) == np.arange(len(own))[:, None]
            sizes = is_nearest.sum(axis=1)
            used = sizes > 0
            centres[own[used]] = is_nearest[used] @ members / sizes[used, None]
    return centres


def gamma_for(projected: Floats, centres: Floats) -> float:
    """From rows that had no part in the centres. Infinite if they all lie on one."""
    inside, outside = projected[:, :-1], projected[:, -1]
    offsets = inside - centres[_nearest(inside, centres)]
    with np.errstate(divide="ignore"):
        return float(_REACH / np.mean(np.vecdot(offsets, offsets) + outside**2))


def _nearest(points: Floats, centres: Floats) -> Integers:
    halves = 0.5 * np.vecdot(centres, centres)
    parts = blocks(len(points), _ROWS_A_TILE)
    return np.concatenate([(points[part] @ centres.T - halves).argmax(axis=1) for part in parts])
