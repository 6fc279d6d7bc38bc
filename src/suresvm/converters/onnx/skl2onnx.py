"""Our classifiers for skl2onnx, with the names and types that it gives any classifier's outputs.

It first *parses* a pipeline into operators joined by variables, and then *converts* each operator
into nodes. A scope makes the names, and a container collects the nodes. The transformers within our
wrappers are left to it.
"""

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx._parse import _parse_sklearn
from skl2onnx.common import data_types
from skl2onnx.common._container import ModelComponentContainer
from skl2onnx.common._topology import Operator, Scope, Variable
from sklearn.base import BaseEstimator

from suresvm.converters.onnx.answers import answer, labels_of
from suresvm.converters.onnx.graph import ML_DOMAIN, Graph
from suresvm.converters.onnx.inputs import passes_checks
from suresvm.converters.onnx.tensor import Tensor, concatenate
from suresvm.input_checks.profile import InputCheck
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Array
from suresvm.tables.encoding import TableEncoding

_ALIAS = "SuresvmClassifier"
_ML_VERSIONS = {"ZipMap": 1, "LabelEncoder": 2}


def register(kind: type) -> None:
    """skl2onnx allows options only for the classes that it knows."""
    options = {"zipmap": [True, False]}
    update_registered_converter(kind, _ALIAS, check_inputs, convert, parser=_parse, options=options)


def declare_outputs(
    estimator: BaseEstimator, scope: Scope, inputs: list[Variable]
) -> list[Variable]:
    """The label; then the probabilities and whether a row is accepted, if the model has them."""
    _, model = estimator._transformers_and_model()
    if model.entities is not None:
        raise ValueError("skl2onnx cannot tell known entities from new. Use suresvm.export.")
    are_strings = _labels(model).dtype == object
    label_type = data_types.StringTensorType if are_strings else data_types.Int64TensorType
    types = {"label": label_type([None])}
    if model.is_calibrated and scope.get_options(estimator, {"zipmap": True})["zipmap"]:
        by_label = data_types.DictionaryType(label_type([]), data_types.FloatTensorType([]))
        types = {
            "output_label": label_type([None]),
            "output_probability": data_types.SequenceType(by_label),
        }
    elif model.is_calibrated:
        is_double = isinstance(inputs[0].type, data_types.DoubleTensorType)
        number_type = data_types.DoubleTensorType if is_double else data_types.FloatTensorType
        types["probabilities"] = number_type([None, len(model.classes)])
    if model.reject is not None:
        types["accepted"] = data_types.BooleanTensorType([None])
    return [scope.declare_local_variable(name, kind) for name, kind in types.items()]


def check_inputs(operator: Operator) -> None:
    """In place of a shape calculator, since the outputs are declared with their shapes."""
    transformers, model = operator.raw_operator._transformers_and_model()
    shapes = [variable.type.shape for variable in operator.inputs]
    if transformers or not all(len(shape) == 2 and shape[1] for shape in shapes):
        return
    width = sum(shape[1] for shape in shapes)
    if width != model.n_features:
        raise ValueError(f"The input has {width} features, but the model takes {model.n_features}.")


def convert(scope: Scope, operator: Operator, container: ModelComponentContainer) -> None:
    transformers, model = operator.raw_operator._transformers_and_model()
    inputs = list(operator.inputs)
    for transformer in transformers:
        inputs = _parse_sklearn(scope, transformer, inputs)

    graph = Graph(container.target_opset_onnx, f"{scope.get_unique_operator_name('suresvm')}/")
    features = concatenate([_in_float64(graph, variable) for variable in inputs], axis=1)
    labels = _labels(model)
    check = getattr(operator.raw_operator, "input_check_", None)
    is_sound = None if check is None else _passes(check, graph, operator.inputs)
    outputs = answer(model, features, labels, is_sound)
    outputs.label.store_as(operator.outputs[0].full_name)
    if outputs.probabilities is not None:
        _store_probabilities(outputs.probabilities, labels, operator.outputs[1])
    if outputs.accepted is not None:
        outputs.accepted.store_as(operator.outputs[2].full_name)
    _hand_over(graph, container)


def _passes(check: InputCheck, graph: Graph, variables: list[Variable]) -> Tensor | None:
    """The check is of the rows before any transformer. None for texts and dates, which standard
    operators cannot judge."""
    table = check.steps[0]
    if not isinstance(table, TableEncoding) or any(own.may_be_unique for own in table.spelt):
        return None
    if not table.layout:
        return passes_checks(check, [_in_float64(graph, variable) for variable in variables])
    by_name = {variable.raw_name: (variable, 0) for variable in variables}
    if not all(column.name in by_name for column in table.columns):
        places = [(own, k) for own in variables for k in range(own.type.shape[-1] or 0)]
        if len(places) != len(table.layout):
            return None
        by_name = dict(zip(table.layout, places, strict=True))
    tensors = []
    for column in table.columns:
        variable, position = by_name[column.name]
        cells = Tensor(graph, variable.full_name, np.dtype(object))
        cells = _in_float64(graph, variable) if column.holds_numbers else cells
        tensors.append(cells.take([position], axis=1))
    return passes_checks(check, tensors)


def _parse(
    scope: Scope, estimator: BaseEstimator, inputs: list[Variable], custom_parsers: object = None
) -> list[Variable]:
    """Once a class is registered, skl2onnx calls this instead of its `onnx_parser`."""
    operator = scope.declare_local_operator(_ALIAS, estimator)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(estimator, scope, inputs))
    return operator.outputs


def _labels(model: Model) -> Array:
    """skl2onnx has only integers and strings."""
    labels = labels_of(model.classes)
    if labels.dtype != object and (labels % 1 == 0).all():
        return labels.astype(np.int64)
    return labels.astype(str).astype(object)


def _in_float64(graph: Graph, variable: Variable) -> Tensor:
    """Whatever its type is, which for a transformer's result may not be known yet."""
    return Tensor(graph, variable.full_name, np.dtype(np.float64)).astype(np.float64)


def _store_probabilities(proba: Tensor, labels: Array, output: Variable) -> None:
    if isinstance(output.type, data_types.SequenceType):
        key = "classlabels_strings" if labels.dtype == object else "classlabels_int64s"
        inputs, keys = [proba.astype(np.float32).name], {key: labels.tolist()}
        proba.graph.add("ZipMap", inputs, [output.full_name], domain=ML_DOMAIN, **keys)
    else:
        proba.astype(data_types.guess_numpy_type(output.type)).store_as(output.full_name)


def _hand_over(graph: Graph, container: ModelComponentContainer) -> None:
    for node in graph.nodes:
        # It takes the file's opset from the nodes' versions, and does not look into loops.
        version = _ML_VERSIONS[node.op_type] if node.domain else graph.opset
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        inputs, outputs = list(node.input), list(node.output)
        container.add_node(
            node.op_type, inputs, outputs, node.domain, version, node.name, **attributes
        )
