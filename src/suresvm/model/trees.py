"""Decision trees as plain arrays: rows in, each class's sum of leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.imports import may_use_numba
from suresvm.runtime.lazy import cached_property

DEEPEST = 12
"""Every row takes as many steps as its tree is deep, so a file may hold no deeper one."""

_ROWS_A_BLOCK, _STEPS_A_BLOCK = 128, 2**16
# In rows times trees. For so few in one call, NumPy is quick enough to spare the compiler; and
# for so many in all, it has taken as long as loading Numba would.
_FEW_WALKS, _MANY_WALKS = 2**14, 2**22


@dataclass(frozen=True, eq=False)
class Trees:
    """From node n a row goes to `left[n]`, or to the node after that if its `features[n]` exceeds
    `values[n]`. A leaf is its own `left`, and its value is what it adds to the tree's class.
    """

    n_classes: int
    roots: Integers
    """Ascending. A tree's nodes lie from its root to the next."""
    classes: Integers
    features: Integers
    values: Floats
    left: Integers

    def __post_init__(self) -> None:
        by_tree, by_node = (self.roots, self.classes), (self.features, self.left)
        if not (
            all(own.dtype.kind == "i" for own in (*by_tree, *by_node))
            and self.values.dtype == np.float64
            and {own.shape for own in by_tree} == {(self.roots.size,)}
            and {own.shape for own in (*by_node, self.values)} == {(self.values.size,)}
            and self.roots[:1].tolist() == [0]
            and (self._sizes > 0).all()
        ):
            raise ValueError("The trees' arrays do not match each other.")
        nodes, ends = np.arange(len(self.left)), (self.roots + self._sizes).repeat(self._sizes)
        leads_on = (nodes < self.left) & (self.left < ends - 1)
        is_of_a_class = (self.classes >= 0) & (self.classes < self.n_classes)
        if not ((self.is_leaf | leads_on).all() and is_of_a_class.all()):
            raise ValueError("A tree leads to a node or a class that it lacks.")
        if self.features.min() < 0 or self.depths.max() > DEEPEST:
            raise ValueError("A tree is too deep, or reads a feature that does not exist.")

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """All their trees, with the mean of their scores."""
        starts = np.cumsum([0, *(len(own.left) for own in parts[:-1])]).tolist()
        moved = [(own.roots + at, own.left + at) for own, at in zip(parts, starts, strict=True)]
        roots, left = map(np.concatenate, zip(*moved, strict=True))
        values = [np.where(own.is_leaf, own.values / len(parts), own.values) for own in parts]
        classes = np.concatenate([own.classes for own in parts])
        features = np.concatenate([own.features for own in parts])
        return cls(parts[0].n_classes, roots, classes, features, np.concatenate(values), left)

    def first(self, n_trees: int) -> Self:
        nodes = slice(self._sizes[:n_trees].sum())
        by_node = (self.features[nodes], self.values[nodes], self.left[nodes])
        return type(self)(self.n_classes, self.roots[:n_trees], self.classes[:n_trees], *by_node)

    @property
    def _sizes(self) -> Integers:
        return np.diff(self.roots, append=len(self.left))

    @cached_property
    def is_leaf(self) -> Mask:
        return self.left == np.arange(len(self.left))

    @cached_property
    def thresholds(self) -> Floats:
        """No row leaves a leaf."""
        return np.where(self.is_leaf, np.inf, self.values)

    @cached_property
    def depths(self) -> Integers:
        """By tree. It stops counting one past the deepest that is allowed."""
        depths, nodes = np.zeros(len(self.left), np.int64), self.roots
        for depth in range(1, DEEPEST + 2):
            left = self.left[nodes[~self.is_leaf[nodes]]]
            depths[left] = depths[left + 1] = depth
            nodes = np.flatnonzero(depths == depth)
        return np.maximum.reduceat(depths, self.roots)

    @cached_property
    def _walks_so_far(self) -> list[int]:
        return [0]

    def scores(self, inputs: Floats) -> Floats:
        """Rows x classes."""
        scores = np.zeros((len(inputs), self.n_classes))
        n_walks = len(inputs) * len(self.roots)
        self._walks_so_far[0] += n_walks
        if n_walks < _FEW_WALKS or (not may_use_numba() and self._walks_so_far[0] < _MANY_WALKS):
            for part in blocks(len(inputs), _STEPS_A_BLOCK // len(self.roots) + 1):
                scores[part] = self._in_numpy(inputs[part])
            return scores
        from suresvm.numerics.loops import add_leaves

        nodes = (self.features, self.thresholds, self.left, self.values)
        for part in blocks(len(inputs), _ROWS_A_BLOCK):
            add_leaves(inputs[part], nodes, (self.roots, self.depths, self.classes), scores[part])
        return scores

    def _in_numpy(self, inputs: Floats) -> Floats:
        rows = np.arange(len(inputs))[:, None]
        nodes = np.tile(self.roots, (len(inputs), 1))
        for _ in range(self.depths.max()):
            goes_right = inputs[rows, self.features[nodes]] > self.thresholds[nodes]
            nodes = self.left[nodes] + goes_right
        places, size = rows * self.n_classes + self.classes, len(inputs) * self.n_classes
        sums = np.bincount(places.ravel(), self.values[nodes].ravel(), size)
        return sums.reshape(len(inputs), -1)
