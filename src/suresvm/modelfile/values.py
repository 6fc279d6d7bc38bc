"""Values to JSON and arrays, and back. An error names its place in the file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from suresvm.modelfile.archive import Archive, Json
from suresvm.modelfile.schema import all_types, check_values, keys_of
from suresvm.runtime.arrays import Array, Matrix, is_sparse


class Writer:
    def __init__(self) -> None:
        self.arrays: list[Array] = []
        """The JSON refers to them by number."""
        self._type_names = {kind: name for name, kind in all_types().items()}

    def write(self, value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.write(item) for item in value]
        if isinstance(value, list | range):
            return {"type": "list", "items": self.write(tuple(value))}
        if isinstance(value, dict):
            return {"type": "dict", "items": self.write(tuple(value.items()))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if is_sparse(value):
            parts = (value.data, value.indices, value.indptr, value.shape)
            return {"type": "csr", "parts": self.write(parts)}
        return self._object(value)

    def _array(self, array: Array) -> Json:
        if array.dtype.kind in "OT":
            items = self.write(tuple(array.ravel()))
            return {"type": "objects", "items": items, "shape": list(array.shape)}
        self.arrays.append(array)
        return {"type": "array", "number": len(self.arrays) - 1}

    def _object(self, value: object) -> Json:
        kind: Any = type(value)
        if kind not in self._type_names:
            raise TypeError(f"A {kind.__name__} cannot be saved in a model file.")
        values = {key: getattr(value, key) for key in keys_of(kind)}
        check_values(kind, values, kind.__name__)  # an unreadable file must not replace another
        fields = {key: self.write(own) for key, own in values.items()}
        return {"type": self._type_names[kind], "fields": fields}


class Reader:
    """`build` makes an object from its type's name, its values and its place."""

    def __init__(self, archive: Archive, build: Callable[[str, dict[str, Any], str], Any]) -> None:
        self._archive = archive
        self._build = build

    def read(self, json: Json, place: str) -> Any:
        if isinstance(json, list):
            return tuple(self.read(item, f"{place}[{k}]") for k, item in enumerate(json))
        if not isinstance(json, dict):
            return json

        def part(key: str, kind: type) -> Any:
            if key not in json:
                raise ValueError(f"the key {key!r} is missing from {place}")
            if type(json[key]) is not kind:
                raise ValueError(f"{place} is of the wrong type")
            return json[key]

        match type_name := part("type", str):
            case "float":
                return float(part("text", str))
            case "list":
                return list(self.read(part("items", list), place))
            case "dict":
                pairs = [(self.read(key, place), own) for key, own in part("items", list)]
                return {key: self.read(own, f"{place}.{key!s:.40}") for key, own in pairs}
            case "array":
                return self._archive.array(part("number", int))
            case "objects":
                items = self.read(part("items", list), place)
                return np.fromiter(items, object).reshape(part("shape", list))
            case "csr":
                return _sparse_matrix(self.read(part("parts", list), place), place)
        values = {
            key: self.read(own, f"{place}.{key:.40}") for key, own in part("fields", dict).items()
        }
        return self._build(type_name, values, place)


def _sparse_matrix(parts: tuple[Any, ...], place: str) -> Matrix:
    from scipy.sparse import csr_array

    data, indices, starts, shape = parts
    are_whole = indices.dtype.kind == starts.dtype.kind == "i"
    if not (data.dtype.kind in "iuf" and are_whole and (np.diff(starts) >= 0).all()):
        raise ValueError(f"the values or indices of {place} are impossible")
    matrix = csr_array((data, indices, starts), shape=shape)
    matrix.check_format(full_check=True)  # SciPy's loops trust the indices
    return matrix
