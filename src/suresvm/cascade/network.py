"""Train the first stage's network, and score each sample as if it had not been trained on it.

It learns from the labels. Copying the full model's outputs would make it agree more often, but
those outputs carry every row's label, so no held-out figure could be trusted.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.cascade.weights import Piece, fit_without_each
from suresvm.model.first_stage import Projection, Units
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks, to_dense
from suresvm.training.data import TrainingSet
from suresvm.training.folds import Fold, Split, cross_validate, gathered

MOST_AXES = 52
_ROWS_FOR_AXES = 2500
_SPARE_AXES, _POWER_ITERATIONS = 10, 3
_LLOYD_ITERATIONS = 3
# gamma times the mean squared distance from a new row to the nearest centre.
_REACH = 0.35
_ROWS_A_TILE = 512

# For each unit: so many of the samples that the full model finds hardest, and so many of any kind.
_HARD_SAMPLES, _OTHER_SAMPLES = 7, 2
_ROWS_A_BLOCK = 1024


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


@dataclass(frozen=True, eq=False)
class Network:
    units: Units
    weights: Floats
    """The mean of the folds'."""
    held_out_scores: Floats
    """By sample."""


def fit_network(
    data: TrainingSet, ease: Floats, splits: list[Split], n_units: int, workers: Workers
) -> Network | None:
    """`ease` ranks the samples. None if they leave no distance to set a width by."""
    is_chosen = data.subsample(_OTHER_SAMPLES * n_units)
    is_chosen[np.argsort(ease, kind="stable")[: _HARD_SAMPLES * n_units]] = True
    chosen = [test[is_chosen[test]] if is_chosen[test].any() else test[:1] for _, test in splits]

    projection = principal_subspace(data.matrix, data.rows[is_chosen])
    parts = blocks(len(data), _ROWS_A_BLOCK)
    projected = np.concatenate(
        workers.map(lambda part: projection.apply(data.matrix[data.rows[part]]), parts)
    )

    def centres_of(samples: Integers) -> Floats:
        count = max(n_units * len(samples) // int(is_chosen.sum()), 1)
        return cluster_centres(projected[samples, :-1], data.labels[samples], count)

    centres = workers.map(centres_of, chosen)
    gamma = gamma_for(projected[chosen[0]], np.concatenate(centres[1:]))
    if not 0 < gamma < np.inf:
        return None
    units = Units(projection, np.concatenate(centres), gamma)
    starts = np.cumsum([0, *map(len, centres)])
    importance = data.importance / data.importance[is_chosen].mean()

    def piece(fold: int) -> Piece:
        samples, own_units = chosen[fold], slice(starts[fold], starts[fold + 1])
        is_of_class = data.labels[samples, None] == np.arange(data.n_classes)
        return Piece(
            units.activations(projected[samples]), is_of_class, importance[samples], own_units
        )

    by_fold = fit_without_each(units, workers.map(piece, range(len(splits))), workers)
    weights = by_fold.mean(axis=1)

    def scores(samples: Integers, weights: Floats) -> Floats:
        parts = [samples[part] for part in blocks(len(samples), _ROWS_A_BLOCK)]
        return np.concatenate(workers.map(lambda k: units.weighted(projected[k], weights), parts))

    def unseen(fold: Fold) -> Floats:
        return scores(fold.test, by_fold[:, fold.number])

    held_out = cross_validate(data, splits, unseen, lambda samples: scores(samples, weights))
    return Network(units, weights, gathered(held_out, np.empty((len(data), data.n_classes))))
