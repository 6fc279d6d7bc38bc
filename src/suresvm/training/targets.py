"""Labels and weights, by the caller's rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes.matrix import check_size
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_number
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix
from suresvm.training.data import TrainingSet


@dataclass(frozen=True, eq=False)
class Targets:
    """A row of weight 0 is absent, and so is a class that has only such rows."""

    y: Array
    classes: Array
    labels: Integers
    """Positions in `classes`."""
    weights: Floats
    class_weights: Floats
    groups: Integers | None

    @classmethod
    def of(
        cls, y: Array, weights: Floats, groups: Integers | None, class_weight: object = None
    ) -> Self:
        names, labels = np.unique(y, return_inverse=True)
        factors = _class_factors(class_weight, names)
        weights = weights * (factors[labels] > 0)
        totals = np.bincount(labels, weights, len(names))
        present = totals > 0
        _check_class_count(names, present)
        totals, factors = totals[present], factors[present]
        if isinstance(class_weight, str):  # "balanced"
            factors = totals.mean() / totals
        return cls(y, names[present], (present.cumsum() - 1)[labels], weights, factors, groups)

    def take(self, rows: Mask | Integers) -> Self:
        """The classes stay, even if no row is left of one."""
        groups = None if self.groups is None else self.groups[rows]
        y, labels, weights = self.y[rows], self.labels[rows], self.weights[rows]
        return replace(self, y=y, labels=labels, weights=weights, groups=groups)

    def training_set(self, rows: Matrix, workers: Workers) -> TrainingSet:
        return TrainingSet.of(
            rows, self.labels, self.weights, self.class_weights, self.groups, workers
        )


def _check_class_count(names: Array, present: Mask) -> None:
    if present.sum() < 2:
        found = f"1 class: {names[present].tolist()[0]!r}" if present.any() else "0 classes"
        proviso = "" if present.all() else ", not counting rows of zero weight"
        raise ValueError(f"Training needs at least 2 classes, but the data have {found}{proviso}.")
    check_size(int(present.sum()), 1)


def _class_factors(class_weight: object, classes: Array) -> Floats:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return np.ones(len(classes))
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")
    names = classes.tolist()
    # A fold may lack a class, so a spare key is a typo only if some class has no key.
    unknown = [key for key in class_weight if key not in names]
    if unknown and not all(name in class_weight for name in names):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes.")
    return np.array(
        [check_number("A class weight", class_weight.get(name, 1), closed=True) for name in names]
    )
