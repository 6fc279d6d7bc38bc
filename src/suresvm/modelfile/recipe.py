"""What it takes, besides the model, to rebuild an estimator. Prediction never needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Recipe:
    """An estimator's class, arguments and fitted attributes, by their public names."""

    kind: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]


def recipes_in(value: object) -> Iterator[Recipe]:
    """Outer ones first, and fitted estimators after the templates that they were cloned from."""
    if isinstance(value, Recipe):
        yield value
        value = [*value.parameters.values(), *value.attributes.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from recipes_in(item)
