"""Values in a graph, with NumPy's arithmetic and a few functions that ONNX lacks. Each operation
adds a node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper

from suresvm.converters.onnx.graph import Graph

Operand: TypeAlias = "Tensor | ArrayLike"
"""An array or a number becomes a constant, of the type of the tensor that it meets."""

# The opset from which an operator's axes are an input. Before it, they are an attribute.
_AXES_ARE_AN_INPUT = {"ReduceSum": 13, "Squeeze": 13, "Unsqueeze": 13, "ReduceMax": 18}


@dataclass(frozen=True, eq=False)
class Tensor:
    """Unlike NumPy's, its reductions keep their axis, with length 1."""

    graph: Graph
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None  # so that `array * tensor` comes here

    def apply(
        self, operator: str, *others: Operand, gives: DTypeLike | None = None, **attributes: Any
    ) -> "Tensor":
        """Any operator, with this as its first input. The result has its type, or else `gives`."""
        inputs = [self.name, *(self.alike(other).name for other in others)]
        result = self.graph.new_name(operator.lower())
        self.graph.add(operator, inputs, [result], **attributes)
        return Tensor(self.graph, result, self.dtype if gives is None else np.dtype(gives))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> "Tensor":
        """In the same graph."""
        array = np.asarray(values, dtype)
        return Tensor(self.graph, self.graph.add_constant(array), array.dtype)

    def alike(self, other: Operand) -> "Tensor":
        return other if isinstance(other, Tensor) else self.constant(other, self.dtype)

    def indices(self, values: Operand) -> "Tensor":
        return values if isinstance(values, Tensor) else self.constant(values, np.int64)

    def store_as(self, name: str) -> None:
        self.graph.add("Identity", [self.name], [name])

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return self.apply("Cast", gives=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def __add__(self, other: Operand) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> "Tensor":
        """Of integers, it drops the remainder."""
        return self.apply("Div", other)

    def __matmul__(self, other: Operand) -> "Tensor":
        return self.apply("MatMul", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rmatmul__(self, other: Operand) -> "Tensor":
        return self.alike(other) @ self

    def __rsub__(self, other: Operand) -> "Tensor":
        return self.alike(other) - self

    def __rtruediv__(self, other: Operand) -> "Tensor":
        return self.alike(other) / self

    def __neg__(self) -> "Tensor":
        return self.apply("Neg")

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def exp(self) -> "Tensor":
        return self.apply("Exp")

    def log(self) -> "Tensor":
        return self.apply("Log")

    def square(self) -> "Tensor":
        return self * self

    def at_least(self, lowest: Operand) -> "Tensor":
        return self.apply("Max", lowest)

    def at_most(self, highest: Operand) -> "Tensor":
        return self.apply("Min", highest)

    def clip(self, lowest: Operand, highest: Operand) -> "Tensor":
        return self.at_least(lowest).at_most(highest)

    def __gt__(self, other: Operand) -> "Tensor":
        return self.apply("Greater", other, gives=bool)

    def __ge__(self, other: Operand) -> "Tensor":
        return self.apply("GreaterOrEqual", other, gives=bool)

    def __le__(self, other: Operand) -> "Tensor":
        return self.apply("LessOrEqual", other, gives=bool)

    def __and__(self, other: Operand) -> "Tensor":
        return self.apply("And", other)

    def equals(self, other: Operand) -> "Tensor":
        return self.apply("Equal", other, gives=bool)

    def sum(self, axis: int) -> "Tensor":
        return self._along("ReduceSum", axis)

    def max(self, axis: int) -> "Tensor":
        return self._along("ReduceMax", axis)

    def ptp(self, axis: int) -> "Tensor":
        return self.max(axis) + (-self).max(axis)

    def argmax(self, axis: int) -> "Tensor":
        """Of several, the first."""
        return self.apply("ArgMax", gives=np.int64, axis=axis)

    def with_axis(self, axis: int) -> "Tensor":
        return self._along("Unsqueeze", axis)

    def without_axis(self, axis: int) -> "Tensor":
        return self._along("Squeeze", axis)

    def transpose(self, *axes: int) -> "Tensor":
        return self.apply("Transpose", perm=axes)

    def take(self, positions: Operand, axis: int = 0) -> "Tensor":
        return self.apply("Gather", self.indices(positions), axis=axis)

    def between(self, start: Operand, stop: Operand, axis: int) -> "Tensor":
        """A slice. `start` and `stop` hold one number each."""
        return self.apply("Slice", self.indices(start), self.indices(stop), self.indices([axis]))

    def length(self, axis: int) -> "Tensor":
        """Of shape (1,)."""
        return self.apply("Shape", gives=np.int64).take([axis])

    def _along(self, operator: str, axis: int) -> "Tensor":
        if self.graph.opset >= _AXES_ARE_AN_INPUT[operator]:
            return self.apply(operator, self.indices([axis]))
        return self.apply(operator, axes=[axis])


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    first, *rest = parts
    return first.apply("Concat", *rest, axis=axis) if rest else first


def where(condition: Tensor, chosen: Tensor, otherwise: Operand) -> Tensor:
    return condition.apply("Where", chosen, chosen.alike(otherwise), gives=chosen.dtype)


def rows_unless(condition: Tensor) -> Tensor:
    """The positions at which a mask of rows x 1 is false."""
    return condition.without_axis(1).apply("Not").apply("NonZero", gives=np.int64).take(0)


def full(n_rows: Tensor, n_columns: Operand, value: float) -> Tensor:
    """A float64 matrix. Each of its sizes has shape (1,)."""
    shape = concatenate([n_rows, n_rows.alike(n_columns)], axis=0)
    return shape.constant(value, np.float64).apply("Expand", shape)


def full_for(rows: Tensor, n_columns: int, value: float) -> Tensor:
    """A float64 matrix with as many rows as `rows`."""
    return full(rows.length(0), [n_columns], value)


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
