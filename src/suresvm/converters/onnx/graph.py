"""Collect the nodes of an ONNX graph, name their results, and keep within a file's size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, ValueInfoProto, helper, numpy_helper

from suresvm.runtime.arrays import Array

OLDEST_OPSET = 12
"""The first with all the operators that are used here."""
ML_DOMAIN = "ai.onnx.ml"

# Protobuf ends at 2 GiB. This leaves room for all that is not a constant.
_MOST_BYTES = 2_000_000_000


def refusal(part: str, advice: str = "") -> ValueError:
    return ValueError(f"Cannot export {part} to ONNX. {advice}".strip())


class Graph:
    """Every name that it makes begins with `prefix`, so it can lie within someone else's graph."""

    def __init__(self, opset: int, prefix: str) -> None:
        if opset < OLDEST_OPSET:
            raise ValueError(f"suresvm needs ONNX opset {OLDEST_OPSET} or later; got {opset}.")
        self.opset = opset
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self._numbers = count()
        self._n_bytes = 0

    def new_name(self, stem: str) -> str:
        return f"{self.prefix}{stem}_{next(self._numbers)}"

    def add(
        self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any
    ) -> None:
        name = self.new_name(operator)
        self.nodes.append(helper.make_node(operator, inputs, outputs, name, **attributes))

    def add_constant(self, values: Array) -> str:
        self.check_room(values.nbytes)
        self._n_bytes += values.nbytes
        name = self.new_name("constant")
        self.add("Constant", [], [name], value=numpy_helper.from_array(values))
        return name

    def check_room(self, n_bytes: int) -> None:
        """Call it before making an array that may be far larger than the model."""
        total = self._n_bytes + n_bytes
        if total > _MOST_BYTES:
            raise refusal(
                f"a model of {total / 1e9:.3g} GB or more",
                f"A file holds {_MOST_BYTES / 1e9:.3g} GB. Train on fewer rows or features.",
            )

    @contextmanager
    def body(self) -> Iterator[list[NodeProto]]:
        """Meanwhile, new nodes go to the body of a loop. They may use any earlier result."""
        outer, self.nodes = self.nodes, []
        try:
            yield self.nodes
        finally:
            self.nodes = outer


def declaration(
    name: str, dtype: np.dtype[Any], shape: Sequence[int | str | None] | None
) -> ValueInfoProto:
    """Of a graph's input or output. Strings are NumPy's objects."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
