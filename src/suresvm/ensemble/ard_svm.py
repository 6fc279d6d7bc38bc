"""The learner that learns a length scale for each feature, and the importances that it shows."""

from dataclasses import replace

import numpy as np

from suresvm.ensemble.ard import feature_weights
from suresvm.ensemble.base import Fitted, Task, UnfinishedError
from suresvm.ensemble.features import Preparation
from suresvm.ensemble.svms import (
    OnNormalScores,
    calibrated,
    check_converged,
    converged_machines,
    solutions_of,
)
from suresvm.kernels.distance import LaplacianKernel
from suresvm.kernels.gaussian import LOWEST_EXPONENT
from suresvm.model.members import KernelMember
from suresvm.numerics.primitives import DifferenceSums, clipped_exp
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, is_sparse
from suresvm.solver.solution import empty_margins
from suresvm.tables.scaling import PartScaling, Scaling, scaled_by
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import held_out_pieces
from suresvm.training.problem import Problem

# Learned length scales are noisy, and a machine that is smoother than they ask for minds that less.
_C, _GAMMA_FACTOR = 8.0, 0.5
_FOLDS = 3
# As many rows are shuffled as make so many kernel values, over all features, within these limits.
_VALUES, _FEWEST_ROWS, _MOST_ROWS = 10**8, 30, 500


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
        data, rows = problem.data, scaled_by(task.raw, scores)
        deadline = problem.settings.stopping.deadline

        def weighted_by(weights: Floats) -> Problem:
            return replace(self.posed(problem, rows * weights, _GAMMA_FACTOR), C=_C)

        # With groups the other members have folds too, and these must not train on fewer rows.
        n_folds = _FOLDS if data.groups is None else DEFAULT_FOLDS
        margins, by_fold = empty_margins(len(data), problem.code.shape[1]), []
        for train, test in make_splits(data, n_folds, problem.seed):
            if len(train) == 0:
                raise UnfinishedError("too few rows")
            points = rows[data.rows[train]]
            by_fold.append(feature_weights(points, data.labels[train], workers, deadline))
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

    def importances(self, fitted: Fitted, task: Task) -> Floats:
        """Permutation importance: each feature's share of how far the margins move when shuffled.

        A length scale alone would also count what the prior leaves to a useless feature. A
        constant feature gets 0, and one that has no length scale gets NaN.
        """
        member, raw = fitted.member, task.raw
        assert isinstance(member, KernelMember)
        features = np.arange(raw.shape[1])
        for step in member.preparation:
            if isinstance(step, PartScaling) and not step.keeps_rest:
                features = features[step.features]
        n_values = len(features) * len(member.machines.samples)
        n_rows = np.clip(_VALUES // max(n_values, 1), _FEWEST_ROWS, _MOST_ROWS)
        some = np.random.default_rng(0).permutation(task.problem.data.rows)[:n_rows]
        moves = _moves(member, member.scaled(raw[some]), task.workers)
        result = np.full(raw.shape[1], np.nan if is_sparse(raw) else 0.0)
        result[features] = moves / max(moves.sum(), 1e-300)
        return result


def _moves(member: KernelMember, points: Floats, workers: Workers) -> Floats:
    """The kernel is Laplacian, so a shuffle changes just one term of each distance."""
    (block,) = member.machines.blocks
    points, vectors = (
        (block.kernel.gamma * own).astype(np.float32) for own in (points, block.vectors)
    )
    exponents = -DifferenceSums(power=1)(points, vectors)
    exponents[exponents == 0] = LOWEST_EXPONENT  # a row's own vector remembers all its features
    coefficients = block.coefficients.to_dense(len(member.machines.bias)).astype(np.float32)
    kernel = np.exp(exponents.clip(min=LOWEST_EXPONENT))

    def squared_move(feature: int) -> float:
        terms = np.abs(points[:, feature, None] - vectors[:, feature])
        changed = exponents + terms
        changed -= np.roll(terms, 1, axis=0)  # each row takes its neighbour's value
        change = clipped_exp(changed, LOWEST_EXPONENT, 0) - kernel
        return float(np.square(change @ coefficients, dtype=np.float64).sum())

    return np.array(workers.map(squared_move, range(points.shape[1])))
