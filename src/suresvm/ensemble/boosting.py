"""The learners that are gradient-boosted trees."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from suresvm.decoders.base import log_softmax
from suresvm.ensemble.bagging import BaggedLearner, Folds
from suresvm.ensemble.base import Fitted, Task, UnfinishedError
from suresvm.ensemble.collinear import residuals_of
from suresvm.ensemble.features import Preparation
from suresvm.ensemble.lightgbm_trees import Boosted, boost
from suresvm.ensemble.target_statistics import CodedRows
from suresvm.model.members import TreeMember
from suresvm.model.tree_inputs import TreeInputs
from suresvm.model.trees import Trees
from suresvm.parallel.tasks import Allowance
from suresvm.runtime.arrays import Floats, Integers, blocks, is_sparse
from suresvm.tables.scaling import scaled_by

_FEWEST_SAMPLES = 300  # on fewer they double the time, and add nothing to the kernels
_MOST_CLASSES = 30  # each takes a tree a round
_MOST_OF_SPARSE_FEATURES = 256
_ROWS_A_BLOCK = 2**14


@dataclass(frozen=True, eq=False)
class _Posed:
    preparation: Preparation
    inputs: TreeInputs
    numbers: Floats
    coded: CodedRows | None
    folds: Folds

    def __call__(self, fold: int, allowance: Allowance) -> Boosted:
        from lightgbm.basic import LightGBMError

        folds, matrix = self.folds, self.numbers
        if self.coded is not None:
            matrix = np.hstack([matrix, self.coded.for_fold(fold)])
        weights = folds.weights_without(fold), folds.weights * (folds.fold == fold)
        try:
            return boost(matrix, self.inputs, folds.labels, weights, folds.seed + fold, allowance)
        except LightGBMError as error:  # as where weights differ by many powers of ten
            raise UnfinishedError("LightGBM failed") from error

    def held_out_scores(self, fold: int, trees: Trees) -> Floats:
        samples = self.folds.tested_in(fold)
        statistics = None if self.coded is None else self.coded.unseen(fold)
        inputs = self.inputs.joined(self.numbers[samples], statistics)
        return np.vstack([trees.scores(inputs[own]) for own in blocks(len(inputs), _ROWS_A_BLOCK)])


class BoostedTrees(BaggedLearner):
    """On the numbers, their missing values and the one-hot categories."""

    name = "trees"
    n_fits = 8
    least_share: ClassVar[float] = 0.0
    """Of the rows. It reads no feature that is 0 more often than this leaves."""

    def applies(self) -> bool:
        features = self.features
        is_affordable = features.n_classes <= _MOST_CLASSES and not features.are_texts
        has_enough_rows = len(features.labels) >= _FEWEST_SAMPLES
        return features.for_trees is not None and is_affordable and has_enough_rows

    def pose(self, task: Task, folds: Folds) -> _Posed:
        assert self.features.for_trees is not None
        features, preparation = self._features_read(), residuals_of(self.features.samples)
        samples = scaled_by(task.raw[task.problem.data.rows[folds.samples]], preparation)
        features = np.append(features, np.arange(task.raw.shape[1], samples.shape[1]))
        with_missing = np.flatnonzero(
            np.isin(features + 1, self.features.for_trees.missing_indicators)
        )
        inputs = TreeInputs(features, with_missing)
        return _Posed(preparation, inputs, inputs.numbers(samples), None, folds)

    def _features_read(self) -> Integers:
        samples, layout = self.features.samples, self.features.for_trees
        assert layout is not None
        shares = (samples != 0).mean(axis=0)
        shares[layout.missing_indicators - 1] = 1
        shares[[*layout.missing_indicators, *layout.codes, *self.features.texts.embeddings]] = -1
        commonest = np.argsort(-shares, kind="stable")
        commonest = commonest[: _MOST_OF_SPARSE_FEATURES if is_sparse(samples) else None]
        return np.sort(commonest[shares[commonest] >= self.least_share])

    def join(self, task: Task, posed: _Posed, by_fold: list[Boosted]) -> Fitted:
        folds, rounds = posed.folds, rounds_by_the_others([own.losses for own in by_fold])
        trees = [own.first_rounds(count) for own, count in zip(by_fold, rounds, strict=True)]
        scores = task.workers.map(lambda k: posed.held_out_scores(k, trees[k]), range(folds.count))
        statistics = None if posed.coded is None else posed.coded.table()
        inputs = replace(posed.inputs, statistics=statistics)
        member = TreeMember(inputs, Trees.mean(trees), preparation=posed.preparation)
        settings: dict[str, Any] = {"cv": "folds", "n_trees": len(member.trees.roots)}
        return Fitted((member,), log_softmax(folds.gathered(scores)), settings)


class TreesOnTargetStatistics(BoostedTrees):
    """For categories with many values. Beside their statistics, rare one-hot features would let a
    tree work out the labels that cross-fitting has left out of them."""

    name = "target-encoded trees"
    least_share = 0.05

    def applies(self) -> bool:
        layout = self.features.for_trees
        return layout is not None and len(layout.codes) > 0 and super().applies()

    def pose(self, task: Task, folds: Folds) -> _Posed:
        assert self.features.for_trees is not None
        rows = task.raw[task.problem.data.rows[folds.samples]]
        coded = CodedRows.of(rows, self.features.for_trees.codes, folds)
        return replace(super().pose(task, folds), coded=coded)


def rounds_by_the_others(losses: list[Floats]) -> list[int]:
    """Each fold stops where the others' held-out loss is least. Its own would flatter it."""
    longest = max(map(len, losses))
    padded = np.array([np.pad(own, (0, longest - len(own)), "edge") for own in losses])
    best = (padded.sum(axis=0) - padded).argmin(axis=1) + 1
    return np.minimum(best, list(map(len, losses))).tolist()
