"""A model as an ONNX file: its inputs, outputs, versions and metadata."""

import json
import os
from dataclasses import fields

from onnx import ModelProto, ValueInfoProto, helper

from suresvm._version import __version__
from suresvm.converters.onnx.answers import Outputs, answer, either, labels_of
from suresvm.converters.onnx.graph import ML_DOMAIN, Graph, declaration
from suresvm.converters.onnx.inputs import (
    are_known,
    columns_read,
    narrowed,
    passes_checks,
    read_inputs,
    table_of,
)
from suresvm.model.predictor import Model
from suresvm.runtime.access import Access
from suresvm.runtime.arrays import Array
from suresvm.runtime.files import replacing
from suresvm.tables.encoding import NumberedColumns, TableEncoding

# Those of ONNX 1.10. They are fixed, since the newest that `onnx` writes is often too new to run.
_IR_VERSION, _OPSET, _ML_OPSET = 8, 15, 2
_ROWS = "rows"


def write_onnx(path: str | os.PathLike[str], model: Model, access: Access) -> None:
    content = _as_onnx(model).SerializeToString()
    with replacing(path, access=access) as file:
        file.write(content)


def _as_onnx(model: Model) -> ModelProto:
    table, labels = columns_read(model), labels_of(model.classes)
    graph = Graph(_OPSET, prefix="suresvm/")
    inputs = read_inputs(graph, table, reserved=[field.name for field in fields(Outputs)])
    taken = [declaration(one.name, one.dtype, [_ROWS, inputs.width]) for one in inputs.tensors]

    def outputs_of(own: Model) -> Outputs:
        read, is_sound = narrowed(inputs, table, table_of(own)), None
        if own.reject is not None and own.input_check is not None:
            is_sound = passes_checks(own.input_check, read.tensors)
        return answer(own, read.rows, labels, is_sound)

    outputs = outputs_of(model)
    if model.entities is not None and model.for_known_entities is not None:
        is_known = are_known(model.entities, inputs, table)
        outputs = either(is_known, outputs_of(model.for_known_entities), outputs)
    given = _declared(outputs, len(labels))

    opsets = [helper.make_opsetid("", _OPSET)]
    if table.spelt or model.entities:
        opsets.append(helper.make_opsetid(ML_DOMAIN, _ML_OPSET))
    result = helper.make_model(
        helper.make_graph(graph.nodes, "suresvm", taken, given),
        ir_version=_IR_VERSION,
        opset_imports=opsets,
        producer_name="suresvm",
        producer_version=__version__,
    )
    helper.set_model_props(result, _metadata(table, labels))
    return result


def _declared(outputs: Outputs, n_classes: int) -> list[ValueInfoProto]:
    """Give the outputs their names."""
    declarations = []
    for field in fields(outputs):
        if (tensor := getattr(outputs, field.name)) is not None:
            shape: list[int | str] = [_ROWS]
            if tensor is outputs.probabilities:
                shape.append(n_classes)
            tensor.store_as(field.name)
            declarations.append(declaration(field.name, tensor.dtype, shape))
    return declarations


def _metadata(table: TableEncoding, labels: Array) -> dict[str, str]:
    facts: dict[str, object] = {"classes": labels.tolist()}
    if not isinstance(table.columns, NumberedColumns):
        facts["columns"] = [column.name for column in table.columns]
    facts["categories"] = {column.name: column.categories for column in table.categorical}
    return {key: json.dumps(value) for key, value in facts.items()}
