"""The methods by which skl2onnx converts an estimator that nobody has registered with it."""

from collections.abc import Callable
from functools import partial
from typing import Any


class Skl2onnxHooks:
    """Only skl2onnx calls them, so the converter is imported no sooner than that."""

    def onnx_parser(self) -> Callable[..., Any]:
        """Give skl2onnx the function that declares this estimator's outputs."""
        from suresvm.estimators.exporting import converter

        converter.register(type(self))
        return partial(converter.declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Give skl2onnx the function that checks this estimator's inputs."""
        from suresvm.estimators.exporting import converter

        return converter.check_inputs

    def onnx_converter(self) -> Callable[..., None]:
        """Give skl2onnx the function that converts this estimator."""
        from suresvm.estimators.exporting import converter

        return converter.convert
