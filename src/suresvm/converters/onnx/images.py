"""The gradient-direction features, traced from the code that computes them."""

import math
from collections.abc import Sequence

import numpy as np

from suresvm.converters.onnx.graph import refusal
from suresvm.converters.onnx.tensor import Operand, Tensor, concatenate
from suresvm.images import gradients
from suresvm.images.encoding import GradientEncoding, ImageEncoding
from suresvm.images.pixels import LUMINANCE


def n_pixels(encoding: ImageEncoding) -> int:
    """Of a flat row, if a graph can take its images."""
    if not isinstance(encoding, GradientEncoding):
        raise refusal(
            f"images of any size as {encoding.name}",
            "Train on images of one size, with the features gradient-directions or pixels.",
        )
    if encoding.image_shape is None or encoding.image_shape[2:] not in ((), (1,), (3,)):
        raise refusal(
            "a model of images of any size, or with transparency",
            "Train on grey or RGB images of one size, or give GradientDirections an image_shape.",
        )
    return math.prod(encoding.image_shape)


def features_of(rows: Tensor, encoding: ImageEncoding) -> Tensor:
    """Rows x features, from rows x pixels."""
    n_pixels(encoding)
    assert isinstance(encoding, GradientEncoding)
    assert encoding.image_shape is not None
    height, width, *channels = encoding.image_shape
    if channels == [3]:
        rows = _NumPy.reshape(rows, (-1, 3)) @ LUMINANCE
    small = gradients.thumbnails(_NumPy.reshape(rows, (-1, height, width)), height, width)
    return encoding.describe(small.astype(np.float32).transpose(1, 2, 0), _NumPy).transpose(1, 0)


class _NumPy:
    """Those of its functions that `gradients` calls."""

    maximum = staticmethod(Tensor.at_least)
    minimum = staticmethod(Tensor.at_most)
    take = staticmethod(Tensor.take)
    astype = staticmethod(Tensor.astype)
    concat = staticmethod(concatenate)

    @staticmethod
    def sum(values: Tensor, axis: int, keepdims: bool = False) -> Tensor:
        return values.sum(axis) if keepdims else values.sum(axis).without_axis(axis)

    @staticmethod
    def max(values: Tensor, axis: int, keepdims: bool = False) -> Tensor:
        return values.max(axis) if keepdims else values.max(axis).without_axis(axis)

    @staticmethod
    def min(values: Tensor, axis: int, keepdims: bool = False) -> Tensor:
        return -_NumPy.max(-values, axis, keepdims)

    @staticmethod
    def sqrt(values: Tensor) -> Tensor:
        return values.at_least(0).apply("Sqrt")

    @staticmethod
    def floor(values: Tensor) -> Tensor:
        return values.apply("Floor")

    @staticmethod
    def reshape(values: Tensor, shape: Operand) -> Tensor:
        return values.apply("Reshape", values.indices(shape))

    @staticmethod
    def permute_dims(values: Tensor, axes: Sequence[int]) -> Tensor:
        return values.transpose(*axes)

    @staticmethod
    def take_along_axis(values: Tensor, positions: Tensor, axis: int) -> Tensor:
        everywhere = positions.apply("Expand", values.apply("Shape", gives=np.int64))
        return values.apply("GatherElements", everywhere, axis=axis)

    @staticmethod
    def sort(values: Tensor, axis: int) -> Tensor:
        graph, inputs = values.graph, [values.name, values.length(axis).name]
        outputs = [graph.new_name(name) for name in ("sorted", "order")]
        graph.add("TopK", inputs, outputs, axis=axis, largest=0)
        return Tensor(graph, outputs[0], values.dtype)
