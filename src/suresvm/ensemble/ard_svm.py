"""The learner that learns a length scale for each feature."""

from dataclasses import replace

import numpy as np

from suresvm.ensemble.ard import feature_weights
from suresvm.ensemble.base import TOO_SLOW, Fitted, Task, UnfinishedError
from suresvm.ensemble.features import Preparation
from suresvm.ensemble.importance import permutation_importances
from suresvm.ensemble.svms import (
    OnNormalScores,
    calibrated,
    check_converged,
    converged_machines,
    solutions_of,
)
from suresvm.kernels.distance import LaplacianKernel
from suresvm.runtime.arrays import Floats
from suresvm.solver.solution import empty_margins
from suresvm.tables.scaling import Scaling
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import held_out_pieces
from suresvm.training.problem import Problem

# Learned length scales are noisy, and a machine that is smoother than they ask for minds that less.
_C, _GAMMA_FACTOR = 8.0, 0.5
_FOLDS = 3


class ArdLaplacian(OnNormalScores):
    name = "widths"
    kernel = LaplacianKernel
    n_fits = 4

    def scaling(self) -> tuple[str, Preparation]:
        return "normal scores", self.features.dense_normal_scores

    def fit(self, task: Task, trial: Fitted | None) -> Fitted:
        """Length scales that have seen a row's label would flatter its held-out margin.

        So each fold's margins come from machines whose length scales were fitted on the other
        folds. The model takes the mean of the folds' weights.
        """
        problem, workers, scores = task.problem, task.workers, self.scaling()[1]
        data, rows = problem.data, task.scaled(scores)

        def weighted_by(weights: Floats) -> Problem:
            return replace(self.posed(problem, rows * weights, _GAMMA_FACTOR), C=_C)

        # With groups the other members have folds too, and these must not train on fewer rows.
        n_folds = _FOLDS if data.groups is None else DEFAULT_FOLDS
        margins, by_fold = empty_margins(len(data), problem.code.shape[1]), []
        for train, test in make_splits(data, n_folds, problem.seed):
            if len(train) == 0:
                raise UnfinishedError("too few rows")
            points = rows[data.rows[train]]
            by_fold.append(feature_weights(points, data.labels[train], workers, task.deadline))
            task.check_time()
            solutions = solutions_of(weighted_by(by_fold[-1]), workers)
            _, pieces = held_out_pieces(solutions, replace(problem.scheme, splits=[(train, test)]))
            ((samples, values),) = pieces
            margins[test] = values[np.searchsorted(samples, test)]
            check_converged(solutions.trainer)

        weights = np.mean(by_fold, axis=0)
        final = weighted_by(weights)
        preparation = (*scores, Scaling(np.zeros(len(weights)), 1 / weights))
        machines = converged_machines(solutions_of(final, workers))
        return calibrated(final, machines, margins, "folds", preparation, workers)

    def extended(self, fitted: Fitted, sample: Task, whole: Task) -> Fitted:
        if whole.problem.data.groups is not None:  # its length scales have seen them all
            raise UnfinishedError(TOO_SLOW)
        return super().extended(fitted, sample, whole)

    def importances(self, fitted: Fitted, task: Task) -> Floats:
        return permutation_importances(fitted.members[0], task)
