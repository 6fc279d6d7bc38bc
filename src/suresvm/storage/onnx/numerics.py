"""Functions of tensors that several stages need, and that ONNX lacks."""

from suresvm.storage.onnx.tensor import Tensor


def log_sigmoid(logits: Tensor) -> Tensor:
    return logits.at_most(0) - (1 + (-abs(logits)).exp()).log()


def log_sum_exp(values: Tensor, axis: int) -> Tensor:
    top = values.max(axis)
    return top + (values - top).exp().sum(axis).log()


def log_softmax(scores: Tensor) -> Tensor:
    """Of rows x classes."""
    shifted = scores - scores.max(axis=1)
    return shifted - shifted.exp().sum(axis=1).log()


def nan_unless_finite(rows: Tensor) -> Tensor:
    """Rows x 1: NaN for a row that holds NaN or infinity, and else 0.

    A graph cannot raise an error, so this is added to the answers that must not be believed.
    """
    return (rows - rows).sum(axis=1)
