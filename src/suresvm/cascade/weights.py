"""The first stage's weights: for each fold, one-against-all machines with the squared hinge."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from suresvm.model.first_stage import Units
from suresvm.numerics import lapack
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks

# The penalty is on the function's norm under the units' kernel, as in an SVM. The ridge on the
# weights themselves keeps it definite where centres coincide.
_PENALTY, _RIDGE = 0.05, 1e-4
_STEPS = 14
_TASKS_A_PIECE = 2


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
