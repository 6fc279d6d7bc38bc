"""Which rows are not broken, as `UsualRows.reasons` has it."""

from collections.abc import Sequence

import numpy as np

from suresvm.preparation.columns import Cell
from suresvm.preparation.usual import Usual, UsualImages, UsualSparseRows
from suresvm.storage.onnx.categories import judged
from suresvm.storage.onnx.tensor import Tensor, concatenate, full_for


def is_usual(usual: Usual, inputs: Sequence[Tensor]) -> Tensor:
    """Rows x 1. The inputs are the columns in their order, or one matrix of numbers."""
    numbers = [one for one in inputs if one.dtype == np.float64]
    assert not isinstance(usual, UsualImages)  # their features are refused before
    if isinstance(usual, UsualSparseRows):
        peaks = abs(concatenate(numbers, axis=1)).max(axis=1)
        return (
            peaks <= usual.highest if usual.takes_blank else (peaks <= usual.highest) & (peaks > 0)
        )

    n_missing = n_unseen = n_faults = full_for(inputs[0], 1, 0.0)
    words = [one for one in inputs if one.dtype != np.float64]
    if words:
        columns = zip(usual.encoding.categorical, words, strict=True)
        cells = concatenate([judged(column, own) for column, own in columns], axis=1)
        n_missing, n_unseen = _count(cells.equals(Cell.MISSING)), _count(cells.equals(Cell.UNSEEN))
    if numbers:
        matrix = concatenate(numbers, axis=1)
        n_gaps = _count(matrix.apply("IsNaN", gives=bool))
        n_missing += n_gaps
        n_faults = _count(matrix > usual.highest) + _count(-matrix > -usual.lowest)
        if usual.least_contrast is not None:
            contrast = matrix.max(axis=1) + (-matrix).max(axis=1)
            n_faults += _count((contrast <= usual.least_contrast) & (n_gaps <= 0))

    most_missing, most_unseen = usual.most_flaws[:2]
    most_unusable = len(usual.encoding.columns) - (not usual.takes_unusable)
    is_sound = (n_faults <= 0) & (n_missing <= most_missing) & (n_unseen <= most_unseen)
    return is_sound & (n_missing + n_unseen <= most_unusable)


def _count(mask: Tensor) -> Tensor:
    return mask.astype(np.float64).sum(axis=1)
