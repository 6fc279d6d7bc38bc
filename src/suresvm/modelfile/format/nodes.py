"""The values of the format, read with their types checked. An error names its place in the file."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from suresvm.modelfile.archive import Archive, Json
from suresvm.modelfile.errors import UnknownPartError
from suresvm.runtime.arrays import Array, Matrix

Value = TypeVar("Value")
Name = TypeVar("Name", bound=str)


class Node:
    """A piece of `model.json`. Nothing has a default: a key that is asked for must be there."""

    def __init__(self, json: Json, archive: Archive, place: str = "") -> None:
        self._json = json
        self._archive = archive
        self._asked: set[str] = set()
        self.place = place

    def __getitem__(self, key: str) -> "Node":
        if key not in self._checked(dict):
            raise self.lacking(key)
        self._asked.add(key)
        is_wrapping = key in ("fields", "items", "parts")  # they would only lengthen the place
        place = self.place if is_wrapping else f"{self.place}.{key}".lstrip(".")
        return Node(self._json[key], self._archive, place)

    def __contains__(self, key: str) -> bool:
        return key in self._checked(dict)

    def lacking(self, key: str) -> ValueError:
        return ValueError(f"the key {key!r} is missing from {self.place or 'model.json'}")

    @property
    def tag(self) -> str | None:
        """The "type" of anything but a plain JSON value."""
        return self["type"].text() if isinstance(self._json, dict) else None

    @contextmanager
    def fields(self, tag: str) -> Iterator["Node"]:
        """An object's fields. One that is not asked for must be from a later release."""
        if self["type"].text() != tag:
            raise UnknownPartError(f"a {self.tag!r} as {self.place}")
        fields = self["fields"]
        yield fields
        fields.check_all_asked()

    def check_all_asked(self) -> None:
        for key in self._checked(dict):
            if key not in self._asked:
                raise UnknownPartError(f"the key {key!r} in {self.place}")

    def or_none(self, read: Callable[["Node"], Value]) -> Value | None:
        return None if self._json is None else read(self)

    def items(self) -> list["Node"]:
        numbered = enumerate(self._checked(list))
        return [Node(item, self._archive, f"{self.place}[{k}]") for k, item in numbered]

    def each(self, read: Callable[["Node"], Value]) -> tuple[Value, ...]:
        return tuple(map(read, self.items()))

    def entries(self) -> dict[Any, "Node"]:
        """Of a dict, whose keys need not be text."""
        self._require_tag("dict")
        entries = {}
        for pair in self["items"].items():
            key_node, value = pair.items()
            key = key_node.value()
            value.place = f"{self.place}.{key}"
            entries[key] = value
        return entries

    def text(self) -> str:
        return self._checked(str)

    def texts(self) -> tuple[str, ...]:
        return self.each(Node.text)

    def one_of(self, known: Iterable[Name]) -> Name:
        for name in known:
            if name == self.text():
                return name
        raise UnknownPartError(f"{self.text()!r} as {self.place}")

    def flag(self) -> bool:
        return self._checked(bool)

    def option(self) -> bool | int | None:
        """A truth value as a user gave it, which may be 1, 0 or None."""
        return self._checked(bool, int, type(None))

    def integer(self) -> int:
        return self._checked(int)

    def number(self) -> float:
        number = float(self["text"].text()) if self.tag == "float" else self._checked(int, float)
        if math.isnan(number):
            raise self._wrong_type()
        return number

    def array(self) -> Array:
        if self.tag == "objects":
            items = self["items"].each(Node.value)
            return np.fromiter(items, object).reshape(self["shape"].each(Node.integer))
        self._require_tag("array")
        return self._archive.array(self["number"].integer())

    def labels(self) -> Array:
        """An array of any type, but without NaN or infinity."""
        array = self.array()
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{self.place} holds numbers that are not finite")
        return array

    def numbers(self) -> Array:
        array = self.labels()
        if array.dtype.kind not in "iuf":
            raise ValueError(f"{self.place} holds text where numbers belong")
        return array

    def matrix(self) -> Matrix:
        """Dense or sparse."""
        if self.tag != "csr":
            return self.numbers()
        from scipy.sparse import csr_array

        *arrays, shape = self["parts"].items()
        data, indices, starts = (array.numbers() for array in arrays)
        if not (indices.dtype.kind == starts.dtype.kind == "i" and (np.diff(starts) >= 0).all()):
            raise ValueError(f"the indices of {self.place} are impossible")
        matrix = csr_array((data, indices, starts), shape=shape.each(Node.integer))
        matrix.check_format(full_check=True)  # SciPy's loops trust the indices
        return matrix

    def value(self, read_object: Callable[["Node"], object] | None = None) -> Any:
        """Any value, such as an estimator's argument. Objects within it go to `read_object`."""

        def inner(node: Node) -> Any:
            return node.value(read_object)

        match self.tag:
            case None:
                return self.each(inner) if isinstance(self._json, list) else self._json
            case "float":
                return float(self["text"].text())
            case "list":
                return list(self["items"].each(inner))
            case "dict":
                return {key: inner(node) for key, node in self.entries().items()}
            case "array" | "objects":
                return self.array()
            case "csr":
                return self.matrix()
        if read_object is None:
            raise UnknownPartError(f"a {self.tag!r} as {self.place}")
        return read_object(self)

    def _require_tag(self, tag: str) -> None:
        if self.tag != tag:
            raise self._wrong_type()

    def _checked(self, *kinds: type) -> Any:
        if type(self._json) not in kinds:
            raise self._wrong_type()
        return self._json

    def _wrong_type(self) -> ValueError:
        return ValueError(f"{self.place} is of the wrong type")
