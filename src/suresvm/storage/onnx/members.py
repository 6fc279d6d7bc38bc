"""Prepared rows to what a model's members say of them together, as `Model` does it.

The functions take any number of rows, even none, and work on a block of them at a time.
"""

import math

from suresvm.model.model import Member, Model
from suresvm.storage.onnx.decoders import count_votes, decode
from suresvm.storage.onnx.loops import by_blocks
from suresvm.storage.onnx.machines import margins_and_closeness
from suresvm.storage.onnx.numerics import log_softmax, log_sum_exp, nan_unless_finite
from suresvm.storage.onnx.scalings import rescaled
from suresvm.storage.onnx.tensor import Tensor, concatenate

# A block's widest tensor has about so many values, unless that leaves too few rows for a fast
# matrix product.
_VALUES_A_BLOCK, _FEWEST_ROWS = 2**17, 32


def log_proba_and_closeness(
    model: Model, rows: Tensor, with_closeness: bool
) -> tuple[Tensor, Tensor | None]:
    """Rows x classes; and if it is wanted, each row's largest kernel value, as rows x 1."""

    def of_block(block: Tensor) -> Tensor:
        log_proba, closeness = _pooled(model, block, with_closeness)
        return log_proba if closeness is None else concatenate([log_proba, closeness], axis=1)

    columns, n_classes = by_blocks(of_block, rows, _rows_a_block(model)), len(model.classes)
    if not with_closeness:
        return columns, None
    return columns.between([0], [n_classes], axis=1), columns.take([n_classes], axis=1)


def votes(model: Model, rows: Tensor) -> Tensor:
    """Rows x classes, for a model without probabilities."""

    def of_block(block: Tensor) -> Tensor:
        margins, _ = _margins(model.members[0], block, with_closeness=False)
        return count_votes(margins, model.machines.code, model.break_ties)

    return by_blocks(of_block, rows, _rows_a_block(model))


def _pooled(model: Model, rows: Tensor, with_closeness: bool) -> tuple[Tensor, Tensor | None]:
    first, *others = model.members
    weighted, closeness = [], None
    if first.weight > 0 or with_closeness:
        margins, closeness = _margins(first, rows, with_closeness)
        weighted.append((first.weight, _log_proba(first, margins)))
    for member in others:
        if member.weight > 0:
            margins, _ = _margins(member, rows, with_closeness=False)
            weighted.append((member.weight, _log_proba(member, margins)))

    if model.pools_logs:
        terms = [weight * log_proba for weight, log_proba in weighted]
        return log_softmax(sum(terms[1:], start=terms[0])), closeness
    if len(weighted) == 1:
        return weighted[0][1], closeness
    terms = [(log_proba + math.log(weight)).with_axis(0) for weight, log_proba in weighted]
    return log_sum_exp(concatenate(terms, axis=0), axis=0).without_axis(0), closeness


def _margins(member: Member, rows: Tensor, with_closeness: bool) -> tuple[Tensor, Tensor | None]:
    own_rows = rescaled(rows, member.preparation)
    return margins_and_closeness(member.machines, own_rows, with_closeness)


def _log_proba(member: Member, margins: Tensor) -> Tensor:
    """NaN where the kernel overflows, which a decoder's clipping would hide."""
    assert member.decoder is not None
    return decode(member.decoder, margins) + nan_unless_finite(margins)


def _rows_a_block(model: Model) -> int:
    widths = [model.n_features, len(model.classes) ** 2]
    for member in model.members:
        widths.append(len(member.machines.bias))
        widths += [len(block.samples) for block in member.machines.blocks]
    return max(_VALUES_A_BLOCK // max(widths), _FEWEST_ROWS)
