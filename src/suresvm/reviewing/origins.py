"""From a support vector back to the training rows that it was: by the model's record, or by search.

A model numbers its vectors as *samples*, which are sorted by class and shared by all its members.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.model.machines import KernelBlock
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix, is_sparse, to_dense

# Of the vectors' largest value. Rows prepared by scikit-learn, or in float32, round otherwise.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows among which to search."""

    rows: Matrix
    """Prepared for the model."""
    labels: Integers
    """Positions in the model's classes, or -1."""


def possible_labels(model: Model, samples: Integers) -> Mask:
    """Samples x classes. Where the model does not record the class, nearly always one is left."""
    known = np.unique(np.concatenate([member.machines.samples for member in model.kernel_members]))
    classes = np.arange(len(model.classes))
    possible = np.ones((len(known), len(classes)), bool)
    for member in model.kernel_members:
        for block in member.machines.blocks:
            fits = _fit_signs(block, member.machines.code)
            possible[np.searchsorted(known, block.samples)] &= fits
    if model.support is not None:
        support = model.support.among(known)
        possible[np.searchsorted(known, support.samples)] = support.labels[:, None] == classes
    # Samples are sorted by class, so those before and after one bound its own.
    lowest = np.maximum.accumulate(possible.argmax(axis=1))
    highest = classes[-1] - np.maximum.accumulate(possible[::-1, ::-1].argmax(axis=1))[::-1]
    is_open = possible.sum(axis=1) > 1
    possible[is_open] &= (lowest[is_open, None] <= classes) & (classes <= highest[is_open, None])
    return possible[np.searchsorted(known, samples)]


def _fit_signs(block: KernelBlock, code: Integers) -> Mask:
    """Vectors x classes: whether the class's code word has the sign of each coefficient."""
    coefficients = block.coefficients
    groups = np.split(np.sign(coefficients.values), coefficients.starts[1:-1])
    return np.concatenate(
        [
            signs @ code[:, machines].T == np.abs(signs).sum(axis=1, keepdims=True)
            for signs, machines in zip(groups, coefficients.feeds, strict=True)
        ]
    )


def recorded_rows(model: Model, sample: int) -> Integers:
    """Positions among the rows that the machines were trained on; none if there is no record."""
    if model.support is None or not model.support.are_training_rows:
        return np.empty(0, np.int64)
    return model.support.rows[model.support.samples == sample]


def found_rows(model: Model, sample: int, possible: Mask, given: Labelled) -> Integers:
    """The given rows of a `possible` class that are this sample in each member that keeps it."""
    rows = np.flatnonzero((given.labels >= 0) & possible[given.labels])
    if (hashed := model.fingerprints) is not None and hashed.of_originals is not None:
        return rows[hashed.are_originals(given.rows, recorded_rows(model, sample))[rows]]
    for member in model.kernel_members:
        for block in member.machines.blocks:
            (positions,) = np.nonzero(block.samples == sample)
            if len(positions) and len(rows):
                distances = _distances(member.scaled(given.rows[rows]), block, positions[0])
                rows = rows[distances <= min(distances.min(), _ROUNDING * abs(block.vectors).max())]
    return rows


def _distances(rows: Matrix, block: KernelBlock, position: int) -> Floats:
    """Each row's largest difference from one of the vectors."""
    if is_sparse(rows) and is_sparse(block.vectors):
        differences = rows - block.vectors[np.full(rows.shape[0], position)]
    else:
        differences = to_dense(rows) - to_dense(block.vectors[[position]])
    return to_dense(abs(differences).max(axis=1)).ravel()
