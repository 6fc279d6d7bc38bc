"""The learner that is a kernel machine with the logistic loss.

The hinge loss learns only which class is likelier, and on noisy data makes most rows support
vectors. This one learns how much likelier, and keeps a fixed number of rows: its landmarks.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.decoders import Softmax
from suresvm.ensemble import nystrom
from suresvm.ensemble.bagging import BaggedLearner, Folds
from suresvm.ensemble.base import Fitted, Task
from suresvm.ensemble.features import Preparation
from suresvm.ensemble.importance import permutation_importances
from suresvm.kernels.base import Kernel
from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.model.machines import KernelBlock, Machines
from suresvm.model.members import KernelMember, LandmarkMember
from suresvm.parallel.tasks import Allowance
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks
from suresvm.tables.scaling import Scaling, scaled_by

_MOST_CLASSES = 20
_ROWS_FOR_SCALES, _LANDMARKS_FOR_SCALES, _SHARE_OF_TIME_FOR_SCALES = 8000, 256, 0.4
# A fold keeps its kernel values in memory. Beyond these rows, each fold takes others.
_MOST_ROWS, _MOST_LANDMARKS, _MOST_VALUES = 2**17, 1024, 2**26
_ROWS_A_LANDMARK = 4
# Over the penalty that suits it alone: the mean of the folds smooths away some of their variance.
_PENALTY_OF_A_FOLD = 0.5


@dataclass(frozen=True, eq=False)
class _OfFold:
    member: LandmarkMember
    held_out_log_proba: Floats
    penalty: float


@dataclass(frozen=True, eq=False)
class _Posed:
    points: Floats
    """The folds' rows, after the `preparation`."""
    preparation: Preparation
    folds: Folds

    def __call__(self, fold: int, allowance: Allowance) -> _OfFold:
        everyone = nystrom.Rows(self.points, self.folds.labels, self.folds.weights_without(fold))
        random = np.random.default_rng([self.folds.seed, fold])
        shuffled = random.permutation(np.flatnonzero(everyone.weights))
        few, many = (self._most_even(shuffled, size) for size in (_ROWS_FOR_SCALES, _MOST_ROWS))
        most = len(many) // _ROWS_A_LANDMARK + 1
        first = self.points[few[: min(_LANDMARKS_FOR_SCALES, most)]]
        weights, penalty = nystrom.learn_feature_weights(
            everyone.take(few), first, allowance, _SHARE_OF_TIME_FOR_SCALES
        )
        most = min(most, _MOST_LANDMARKS, _MOST_VALUES // len(many))
        if allowance.share_used() > _SHARE_OF_TIME_FOR_SCALES:
            most, many = len(first), self._most_even(shuffled, 2 * _ROWS_FOR_SCALES)
        landmarks = np.unique(self.folds.samples[few[:most]])
        penalty *= _PENALTY_OF_A_FOLD
        coefficients = nystrom.fit_coefficients(
            everyone.take(many), self.points[landmarks], weights, penalty, allowance
        )
        member = self._member(landmarks, weights, coefficients, everyone.log_priors, penalty)
        assert member.decoder is not None
        tested = self.points[self.folds.tested_in(fold)] * weights
        parts = blocks(len(tested), member.rows_per_block)
        margins = np.vstack([member.machines.margins(tested[part]) for part in parts])
        return _OfFold(member, member.decoder.log_proba(margins), penalty)

    def _most_even(self, shuffled: Integers, size: int) -> Integers:
        """So many of them, of which only the larger classes lose any (case-control sampling).

        Under the logistic loss that shifts the scores only by the log priors, which are known.
        """
        labels = self.folds.labels[shuffled]
        by_class, ranks = np.argsort(labels, kind="stable"), np.empty(len(labels), np.int64)
        class_starts = np.searchsorted(labels[by_class], labels)
        ranks[by_class] = np.arange(len(labels)) - class_starts[by_class]
        return shuffled[np.sort(np.argsort(ranks, kind="stable")[:size])]

    def _member(
        self,
        landmarks: Integers,
        weights: Floats,
        coefficients: Floats,
        log_priors: Floats,
        penalty: float,
    ) -> LandmarkMember:
        vectors, n_classes = self.points[landmarks] * weights, len(log_priors)
        machines = _machines(LaplacianKernel(), vectors, landmarks, coefficients, log_priors)
        decoder = Softmax(code=machines.code, scale=1.0)
        proba = np.exp(decoder.log_proba(machines.margins(vectors)))
        residuals = np.eye(n_classes)[self.folds.labels[landmarks]] - proba
        row_weights = np.bincount(self.folds.samples, self.folds.weights)[landmarks]
        own = row_weights[:, None] * residuals / penalty @ machines.code / 2
        preparation = (*self.preparation, Scaling(np.zeros(len(weights)), 1 / weights))
        return LandmarkMember(machines, decoder, own, preparation=preparation)


def _machines(
    kernel: Kernel, vectors: Matrix, samples: Integers, coefficients: Floats, log_priors: Floats
) -> Machines:
    """Whose softmax is that of these classes' scores. Two classes take only one."""
    code = Softmax.own_code(len(log_priors))
    feeds = np.arange(code.shape[1])[None]
    by_machine = Coefficients(coefficients @ code / 2, np.array([0, len(samples)]), feeds)
    block = KernelBlock(kernel, vectors, by_machine, samples)
    return Machines(code, (block,), log_priors @ code / 2)


class Logistic(BaggedLearner):
    name = "logistic"
    n_fits = 4
    needs_noise = True

    def applies(self) -> bool:
        features = self.features
        return features.is_large and not features.are_words and features.n_classes <= _MOST_CLASSES

    def settings(self) -> dict[str, Any]:
        return {"kernel": LaplacianKernel.name, "scaling": "normal scores", "balanced": False}

    def pose(self, task: Task, folds: Folds) -> _Posed:
        preparation = self.features.normal_scores_with_residuals
        points = scaled_by(task.raw[task.problem.data.rows], preparation)
        return _Posed(points.astype(np.float32)[folds.samples], preparation, folds)

    def join(self, task: Task, posed: _Posed, by_fold: list[_OfFold]) -> Fitted:
        log_proba = posed.folds.gathered([own.held_out_log_proba for own in by_fold])
        C = float(np.mean([1 / own.penalty for own in by_fold]))
        members = tuple(own.member for own in by_fold)
        for_novelty = self._unweighted(members[0].machines.samples, task)
        return Fitted(members, log_proba, {"C": C, "cv": "folds"}, for_novelty)

    def _unweighted(self, landmarks: Integers, task: Task) -> KernelMember:
        """The same landmarks under a kernel that sees all features alike. It has no say."""
        data, ranges = task.problem.data, self.features.ranges
        vectors = scaled_by(task.raw[data.rows[landmarks]], ranges)
        distance = ExponentialKernel().own_scale(vectors, np.arange(len(landmarks)))
        kernel, zeros = GaussianKernel(max(distance, 1e-12) ** -2), np.zeros(data.n_classes)
        machines = _machines(kernel, vectors, landmarks, np.tile(zeros, (len(landmarks), 1)), zeros)
        decoder = Softmax(code=machines.code, scale=1.0)
        return KernelMember(machines, decoder, weight=0.0, preparation=ranges)

    def importances(self, fitted: Fitted, task: Task) -> Floats:
        return np.mean([permutation_importances(own, task) for own in fitted.members], axis=0)
