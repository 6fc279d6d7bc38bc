"""Train the first stage's network, and score each sample as if it had not been trained on it.

Its weights are, for each fold, one-against-all machines with the squared hinge.

It learns from the labels. Copying the full model's outputs would make it agree more often, but
those outputs carry every row's label, so no held-out figure could be trusted.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from suresvm.model.first_stage import Projection, Units
from suresvm.numerics import lapack
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix, blocks, to_dense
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

# The penalty is on the function's norm under the units' kernel, as in an SVM. The ridge on the
# weights themselves keeps it definite where centres coincide.
_PENALTY, _RIDGE = 0.05, 1e-4
_STEPS = 14
_TASKS_A_PIECE = 2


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


@dataclass(frozen=True, eq=False)
class Piece:
    """One fold's training rows, and the units that were made from them."""

    activations: Floats
    """Rows x all units."""
    is_of_class: Mask
    """Rows x classes."""
    weights: Floats
    own_units: slice

    def gram(self) -> Floats:
        weighted = self.activations * np.sqrt(self.weights, dtype=np.float64)[:, None]
        return weighted.T @ weighted

    def descent(self, rows: slice, weights: Floats, is_hinged: bool) -> Floats:
        """Minus the gradient of half some rows' squared error; units x folds x classes.

        A row's target is 1 in its class, and 0 in the others. The hinge forgives going beyond it.
        """
        tile, targets = self.activations[rows], self.is_of_class[rows, None]
        scores = (tile @ weights.reshape(len(weights), -1)).reshape(-1, *weights.shape[1:])
        residuals = targets - scores
        if is_hinged:
            residuals *= (residuals > 0) == targets
        residuals *= self.weights[rows, None, None]
        return (tile.T @ residuals.reshape(len(tile), -1)).reshape(weights.shape)


def fit_without_each(units: Units, pieces: list[Piece], workers: Workers) -> Floats:
    """Units x folds x classes. A fold's weights owe nothing to its rows, nor to its units.

    The first step solves least squares. That curvature bounds the hinge's, so one inverse serves
    all further steps, which have Nesterov's momentum. The folds share each pass over the rows.
    """
    exact = units.basis.in_float64()
    overlaps = exact.values(exact.take(np.arange(len(exact))), slice(None))
    penalty = _PENALTY * overlaps + _RIDGE * np.eye(len(exact))
    inverses = _inverse_curvatures(pieces, penalty, workers)
    penalty = penalty.astype(units.basis.dtype)
    shape = (len(exact), len(pieces), pieces[0].is_of_class.shape[1])
    weights = ahead = np.zeros(shape, penalty.dtype)
    for step in range(_STEPS):
        descent = _descent(pieces, ahead, step > 0, workers) - np.tensordot(penalty, ahead, 1)
        moves = workers.map(partial(_move, inverses, descent), range(len(pieces)))
        last, weights = weights, ahead + np.stack(moves, axis=1)
        ahead = weights + max(step - 1, 0) / (step + 2) * (weights - last)
    return weights


def _descent(pieces: list[Piece], weights: Floats, is_hinged: bool, workers: Workers) -> Floats:
    """Of each fold's loss on the other folds' rows."""
    others = ~np.eye(len(pieces), dtype=bool)
    tasks = [
        (fold, rows)
        for fold, piece in enumerate(pieces)
        for rows in blocks(len(piece.weights), len(piece.weights) // _TASKS_A_PIECE + 1)
    ]

    def of_rows(task: tuple[int, slice]) -> Floats:
        fold, rows = task
        return pieces[fold].descent(rows, weights.compress(others[fold], axis=1), is_hinged)

    total = np.zeros_like(weights)
    for (fold, _), share in zip(tasks, workers.map(of_rows, tasks), strict=True):
        total[:, others[fold]] += share
    return total


def _inverse_curvatures(
    pieces: list[Piece], penalty: Floats, workers: Workers
) -> list[tuple[Integers, Floats]]:
    """For each fold, the units that it may use, and R such that R R' is the inverse among those."""
    grams = workers.map(Piece.gram, pieces)
    curvature = penalty + sum(grams)

    def without(fold: int) -> tuple[Integers, Floats]:
        kept = np.delete(np.arange(len(penalty)), pieces[fold].own_units)
        root = (curvature - grams[fold])[np.ix_(kept, kept)]
        if not lapack.cholesky(root):
            raise np.linalg.LinAlgError("The units' curvature is not definite.")
        lapack.invert_upper(root)
        return kept, root.astype(pieces[fold].activations.dtype, copy=False)

    return workers.map(without, range(len(pieces)))


def _move(inverses: list[tuple[Integers, Floats]], descent: Floats, fold: int) -> Floats:
    kept, root = inverses[fold]
    move = np.zeros_like(descent[:, fold])
    move[kept] = root @ (root.T @ descent[kept, fold])
    return move
