"""Gradient boosting by LightGBM, and its trees as our arrays."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.model.tree_inputs import MISSING, TreeInputs
from suresvm.model.trees import DEEPEST, Trees
from suresvm.parallel.tasks import Allowance
from suresvm.runtime.arrays import Floats, Integers

_MOST_ROUNDS = 1000
_PATIENCE = 1.5  # rounds without a gain, times the learning rate
_LEAST_GAIN = 1e-4  # in nats a row
_FEWEST_FEATURES_A_TREE = 6  # or it could not learn how so many interact
MOST_FEATURES_A_TREE = 64
_LISTS = ("split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value")
_SENDS_MISSING_LEFT = 2  # a bit of the decision type
_ZERO = 1e-30


@dataclass(frozen=True, eq=False)
class Boosted:
    trees: Trees
    losses: Floats
    """After each round, summed over the held-out samples."""

    def first_rounds(self, n_rounds: int) -> Trees:
        return self.trees.first(n_rounds * len(self.trees.roots) // len(self.losses))


def _parameters(matrix: Floats, n_classes: int, weights: Floats) -> dict[str, Any]:
    """More rows bear larger trees and steps, so that they do not take more rounds as well."""
    n_samples, total_weight = np.count_nonzero(weights), weights.sum()
    n_nonzero = np.count_nonzero(matrix) / len(matrix) + 1  # zeros cost nothing
    share = max(0.7, _FEWEST_FEATURES_A_TREE / matrix.shape[1])
    return {
        "objective": "binary" if n_classes == 2 else "multiclass",
        "num_class": 1 if n_classes == 2 else n_classes,
        "learning_rate": float(np.clip(0.07 * (n_samples / 10_000) ** 0.2, 0.07, 0.2)),
        "num_leaves": int(np.clip(math.sqrt(total_weight) / 4, 4, 63)),
        "max_depth": DEEPEST,
        "max_bin": int(np.clip(n_samples // 20, 31, 255)),
        "min_data_in_bin": 1,
        "min_data_in_leaf": max(round(min(10, total_weight / 20) * n_samples / total_weight), 1),
        "feature_fraction": min(share, MOST_FEATURES_A_TREE / n_nonzero, 1),
        "lambda_l2": 1,
        "path_smooth": 20 * n_samples / total_weight,
        "deterministic": True,
        "force_col_wise": True,  # or it would choose by timing both ways
        "verbose": -1,
    }


def boost(
    matrix: Floats,
    inputs: TreeInputs,
    labels: Integers,
    weights: tuple[Floats, Floats],
    seed: int,
    allowance: Allowance,
) -> Boosted:
    """Until the held-out loss stops falling. `weights` are by row: for training, and held out.

    The `matrix` has the numbers of the `inputs`, and then their target statistics.
    """
    import lightgbm

    n_classes = int(labels.max()) + 1
    settings = _parameters(matrix, n_classes, weights[0])
    settings |= {"seed": seed % 2**31, "num_threads": allowance.n_threads}
    binned = lightgbm.Dataset(matrix, labels, params=settings).construct()
    train, test = (
        binned.subset(np.flatnonzero(own).tolist()).construct().set_weight(own[own > 0])
        for own in weights
    )
    booster = lightgbm.Booster(settings, train).add_valid(test, "held out")
    losses: list[float] = []
    best = 0
    while len(losses) < min(best + _PATIENCE / settings["learning_rate"], _MOST_ROUNDS):
        has_no_split = booster.update()
        if has_no_split and losses:
            break
        losses.append(booster.eval_valid()[0][2])
        if losses[-1] < losses[best] - _LEAST_GAIN:
            best = len(losses) - 1
        if has_no_split or allowance.share_used() > 1:
            break
    trees = _trees(booster.model_to_string(), matrix, inputs, n_classes)
    return Boosted(trees, np.array(losses) * weights[1].sum())


def _trees(text: str, matrix: Floats, inputs: TreeInputs, n_classes: int) -> Trees:
    """From LightGBM's model file. A tree's split i has its two children at 1 + 2i and 2 + 2i."""
    lines = {name: re.findall(rf"^{name}=(.*)$", text, re.MULTILINE) for name in _LISTS}
    feature, threshold, kind, left, right, leaf = (
        np.array(" ".join(lines[name]).split(), float) for name in _LISTS
    )
    n_splits = np.array([line.count(" ") for line in lines["leaf_value"]])
    first_split, sizes = n_splits.cumsum() - n_splits, 2 * n_splits + 1
    roots, tree = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)

    # What each node is within its tree: split i, or for ~i, leaf i.
    entry = np.empty(len(tree), np.int64)
    entry[roots] = np.where(n_splits > 0, 0, ~0)
    entry[np.delete(np.arange(len(tree)), roots)] = np.column_stack([left, right]).ravel()
    is_split = entry >= 0
    splits = (first_split[tree] + entry)[is_split]
    leaves = (first_split[tree] + tree + ~entry)[~is_split]

    features, values = np.zeros(len(tree), np.int32), np.empty(len(tree))
    feature, goes_left = feature.astype(np.int64), kind.astype(np.int64) & _SENDS_MISSING_LEFT > 0
    features[is_split] = _input_read(feature, goes_left, inputs, matrix.shape[1])[splits]
    values[is_split] = _between_values(feature, threshold, matrix)[splits]
    values[~is_split] = leaf[leaves]
    children = np.where(is_split, roots[tree] + 1 + 2 * entry, np.arange(len(tree)))
    turns = np.arange(len(roots), dtype=np.int32)
    classes = np.ones_like(turns) if n_classes == 2 else turns % n_classes
    return Trees(
        n_classes, roots.astype(np.int32), classes, features, values, children.astype(np.int32)
    )


def _input_read(feature: Integers, goes_left: Integers, inputs: TreeInputs, width: int) -> Integers:
    n_numbers, n_copies = len(inputs.features), len(inputs.with_missing)
    if_left = np.arange(width) + n_copies * (np.arange(width) >= n_numbers)
    if_right = if_left.copy()
    if_right[inputs.with_missing] = n_numbers + np.arange(n_copies)
    return np.where(goes_left, if_left[feature], if_right[feature])


def _between_values(feature: Integers, threshold: Floats, matrix: Floats) -> Floats:
    """LightGBM splits just beside 0, where a change of rounding would move a row across."""
    above = matrix.min(axis=0, where=matrix > _ZERO, initial=MISSING)[feature]
    below = matrix.max(axis=0, where=matrix < -_ZERO, initial=-MISSING)[feature]
    beside_zero = np.where(threshold > 0, above, below) / 2
    return np.where(abs(threshold) < _ZERO, beside_zero, threshold.clip(-MISSING / 2, MISSING / 2))
