"""Frozen dataclasses to JSON and arrays, and back. Only listed types are ever built."""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from suresvm.arrays import Array, is_sparse

Json = Any


class Encoder:
    """Collects the arrays while it builds the tree that refers to them by number."""

    def __init__(self, known: Mapping[str, type]) -> None:
        self._names = {kind: name for name, kind in known.items()}
        self.arrays: list[Array] = []

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, list | range):
            return {"type": "list", "items": self.encode(tuple(value))}
        if isinstance(value, dict):
            return {"type": "dict", "items": self.encode(tuple(value.items()))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if is_sparse(value):
            parts = (value.data, value.indices, value.indptr, value.shape)
            return {"type": "csr", "parts": self.encode(parts)}
        if type(value) not in self._names:
            raise TypeError(f"A {type(value).__name__} cannot be saved in a model file.")
        fields = {f.name: self.encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"type": self._names[type(value)], "fields": fields}

    def _array(self, array: Array) -> Json:
        if array.dtype.kind in "OT":
            items = self.encode(tuple(array.ravel()))
            return {"type": "objects", "items": items, "shape": list(array.shape)}
        self.arrays.append(array)
        return {"type": "array", "number": len(self.arrays) - 1}


def decode(tree: Json, known: Mapping[str, type], array: Callable[[int], Array]) -> Any:
    """The inverse of `Encoder.encode`. Each field is checked against its annotation."""

    def build(node: Json) -> Any:
        if isinstance(node, list):
            return tuple(map(build, node))
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["text"])
            case "list":
                return list(build(node["items"]))
            case "dict":
                return dict(build(node["items"]))
            case "array":
                return array(node["number"])
            case "objects":
                return np.fromiter(build(node["items"]), object).reshape(node["shape"])
            case "csr":
                return _csr(*build(node["parts"]))
            case name if name not in known:
                raise ValueError(f"it holds a {name!r}, which this version does not know")
        kind = known[node["type"]]
        fields = {name: build(value) for name, value in node["fields"].items()}
        for name, value in fields.items():
            if not _conforms(value, _annotations(kind)[name]):
                raise ValueError(f"the {name} of its {node['type']} is of the wrong type")
        return kind(**fields)

    return build(tree)


def _csr(data: Array, indices: Array, starts: Array, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    if not (indices.dtype.kind == starts.dtype.kind == "i" and (np.diff(starts) >= 0).all()):
        raise ValueError("the indices of its sparse matrix are impossible")
    matrix = csr_array((data, indices, starts), shape=shape)
    matrix.check_format(full_check=True)  # SciPy's loops trust the indices
    return matrix


_annotations = cache(typing.get_type_hints)


def _conforms(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, option) for option in arguments)
    if origin is typing.Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple:
        return isinstance(value, tuple) and all(_conforms(item, arguments[0]) for item in value)
    if annotation is float:
        return isinstance(value, int | float) and not math.isnan(value)
    kind = origin or annotation
    if hasattr(kind, "__value__"):  # newer NumPys declare NDArray with a type statement
        return _conforms(value, kind.__value__)
    return isinstance(value, kind)
