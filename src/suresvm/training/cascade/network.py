"""Train the first stage's network, and score each sample as if it had not been trained on it.

It learns from the labels. Copying the full model's outputs would make it agree more often, but
those outputs carry every row's label, so no held-out figure could be trusted.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.model.first_stage import Units
from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.runtime.threads import Workers
from suresvm.training.cascade.units import cluster_centres, gamma_for, principal_subspace
from suresvm.training.cascade.weights import Piece, fit_without_each
from suresvm.training.data import TrainingSet
from suresvm.training.folds import Fold, Split, cross_validate, gathered

# For each unit: so many of the samples that the full model finds hardest, and so many of any kind.
_HARD_SAMPLES, _OTHER_SAMPLES = 7, 2
_ROWS_A_BLOCK = 1024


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
