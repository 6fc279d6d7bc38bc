"""A file's inputs, and their encoding as rows of features, as `TableEncoding` does it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from suresvm.model.model import Model
from suresvm.preparation.columns import Column
from suresvm.preparation.table import NumberedColumns, TableEncoding
from suresvm.storage.onnx.categories import one_hot
from suresvm.storage.onnx.errors import refusal
from suresvm.storage.onnx.graph import Graph
from suresvm.storage.onnx.tensor import Tensor, concatenate, where

_NUMBERS, _STRINGS = np.dtype(np.float64), np.dtype(object)


@dataclass(frozen=True)
class Inputs:
    tensors: list[Tensor]
    width: int
    """Of each of them."""
    rows: Tensor
    """Encoded, and not yet scaled."""


def table_of(model: Model) -> TableEncoding:
    """The model's first step, if a graph can take it."""
    table = model.steps[0]
    if not isinstance(table, TableEncoding):
        raise refusal(
            "the concavity-contour features of images",
            "Train on the pixels, or on features that are computed outside the model.",
        )
    unfit = [column for column in table.spelt if not isinstance(column, Column)]
    if unfit:
        raise refusal(
            " and ".join(f"the column {column.name!r} ({column.role})" for column in unfit),
            "It takes numbers and categories; train without the others (--drop).",
        )
    return table


def read_inputs(graph: Graph, table: TableEncoding, reserved: Collection[str]) -> Inputs:
    """One matrix for plain arrays, and else one input a column. None has a `reserved` name."""
    matrix = Tensor(graph, "X", _NUMBERS)
    if isinstance(table.columns, NumberedColumns):
        return Inputs([matrix], len(table.columns), matrix)
    columns = [column for column in table.columns if isinstance(column, Column)]
    if not table.named and not table.categorical:
        return Inputs([matrix], len(columns), _encoded_numbers(columns, matrix))
    names = _input_names(columns, reserved, graph.prefix)
    tensors = [
        Tensor(graph, name, _NUMBERS if column.holds_numbers else _STRINGS)
        for column, name in zip(columns, names, strict=True)
    ]
    return Inputs(tensors, 1, _encoded(columns, tensors))


def _input_names(columns: Sequence[Column], reserved: Collection[str], prefix: str) -> list[str]:
    """A column's own, unless an output or a node may have it: ONNX has one space of names."""
    taken = {*reserved, *(column.name for column in columns)}
    names = []
    for column in columns:
        name = column.name
        if not name or name in reserved or name.startswith(prefix):
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _encoded(columns: Sequence[Column], tensors: Sequence[Tensor]) -> Tensor:
    """Neighbouring columns of numbers are encoded together, since there may be thousands."""
    parts = []
    pairs = zip(columns, tensors, strict=True)
    for hold_numbers, run in groupby(pairs, key=lambda pair: pair[0].holds_numbers):
        if hold_numbers:
            own_columns, cells = zip(*run, strict=True)
            parts.append(_encoded_numbers(own_columns, concatenate(cells, axis=1)))
        else:
            parts += [one_hot(column, cells) for column, cells in run]
    return concatenate(parts, axis=1)


def _encoded_numbers(columns: Sequence[Column], numbers: Tensor) -> Tensor:
    """A missing number that has no fill stays NaN."""
    if all(column.fill is None and not column.marks_others for column in columns):
        return numbers
    fills = [np.nan if column.fill is None else column.fill for column in columns]
    is_missing = numbers.apply("IsNaN", gives=bool)
    filled = where(is_missing, numbers.alike(fills), numbers)
    if not any(column.marks_others for column in columns):
        return filled
    order = []
    for position, column in enumerate(columns):
        order.append(position)
        if column.marks_others:
            order.append(len(columns) + position)
    return concatenate([filled, is_missing.astype(np.float64)], axis=1).take(order, axis=1)
