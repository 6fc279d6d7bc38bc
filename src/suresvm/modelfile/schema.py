"""The schema of the model file: the classes that it can hold.

An object's keys are its dataclass fields, and their annotations are checked on writing and on
reading. So to rename a field is to change the format, which takes a migration in `upgrades`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from suresvm import decoders, kernels
from suresvm.evaluation.history import Check, History
from suresvm.images import encoding as images
from suresvm.input_checks.characters import BlankDetector, CharacterProfile
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.input_checks.profile import Shares, SparseProfile, TableProfile, Tails
from suresvm.kernels.coefficients import Coefficients
from suresvm.model import members
from suresvm.model.first_stage import FirstStage, Projection, Units
from suresvm.model.machines import KernelBlock, Machines, SupportRows
from suresvm.model.predictor import Model, TrainingFile
from suresvm.model.temperature import Temperature
from suresvm.model.text_novelty import TextNovelty
from suresvm.model.tree_inputs import TargetStatistics, TreeInputs
from suresvm.model.trees import Trees
from suresvm.modelfile.errors import UnknownPartError
from suresvm.rejection.conformal import ConformalScores
from suresvm.rejection.rule import Certificate, Estimate, Evidence, RejectRule
from suresvm.runtime.arrays import Labels, Matrix, is_sparse
from suresvm.tables import columns
from suresvm.tables.encoding import NumberedColumns, TableEncoding
from suresvm.tables.entities import Entities
from suresvm.tables.scaling import Scaler


@dataclass(frozen=True, eq=False)
class Recipe:
    """An estimator's class, arguments and fitted attributes. Prediction never needs them."""

    kind: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]


_FIXED_TYPES: dict[str, type] = {
    "model": Model,
    "machines": Machines,
    "kernel block": KernelBlock,
    "coefficients": Coefficients,
    "sigmoids": decoders.Sigmoids,
    "support rows": SupportRows,
    "trees": Trees,
    "tree inputs": TreeInputs,
    "target statistics": TargetStatistics,
    "first stage": FirstStage,
    "units": Units,
    "projection": Projection,
    "table": TableEncoding,
    "numbered columns": NumberedColumns,
    **images.BY_NAME,
    "training file": TrainingFile,
    "table profile": TableProfile,
    "shares": Shares,
    "tails": Tails,
    "sparse profile": SparseProfile,
    "character profile": CharacterProfile,
    "blank detector": BlankDetector,
    "reject rule": RejectRule,
    "estimate": Estimate,
    "certificate": Certificate,
    "evidence": Evidence,
    "history": History,
    "check": Check,
    "conformal scores": ConformalScores,
    "temperature": Temperature,
    "text novelty": TextNovelty,
    "fingerprints": Fingerprints,
    "entities": Entities,
    "recipe": Recipe,
}
_TABLES: dict[str, dict[str, Any]] = {
    "member": members.BY_NAME,
    "kernel": kernels.BY_NAME,
    "decoder": decoders.BY_NAME,
    "column": columns.BY_NAME,
}


def all_types() -> dict[str, type]:
    """By the name that a file gives them."""
    in_tables = {
        f"{family} {name}": kind for family, own in _TABLES.items() for name, kind in own.items()
    }
    return _FIXED_TYPES | in_tables | {kind.name: kind for kind in get_args(Scaler)}


@cache
def keys_of(kind: type) -> dict[str, Any]:
    """With their annotations."""
    hints = get_type_hints(kind, include_extras=True)
    return {own.name: hints[own.name] for own in fields(kind) if own.metadata.get("saved", True)}


def build(type_name: str, values: dict[str, Any], place: str) -> Any:
    """The object that a file describes at this `place`."""
    kind = _FIXED_TYPES.get(type_name) or _type_in_a_table(type_name)
    if kind is None:
        raise UnknownPartError(f"a {type_name!r} as {place}")
    check_values(kind, values, place)
    return kind(**values)


def _type_in_a_table(type_name: str) -> type | None:
    family, _, name = type_name.partition(" ")
    return _TABLES[family].get(name) if family in _TABLES else all_types().get(type_name)


def check_values(kind: type, values: dict[str, Any], place: str) -> None:
    keys = keys_of(kind)
    for key in values.keys() - keys:
        raise UnknownPartError(f"the key {key!r} in {place}")
    for key, hint in keys.items():
        if key not in values:
            raise ValueError(f"the key {key!r} is missing from {place}")
        value = values[key]
        if get_origin(hint) is Literal and isinstance(value, str) and value not in get_args(hint):
            raise UnknownPartError(f"{value!r} as {place}.{key}")
        # A decoder's options are the user's, who may have given 1, 0 or None for a truth value.
        is_option = hint is bool and issubclass(kind, decoders.Decoder)
        if not _conforms(value, bool | int | None if is_option else hint):
            raise ValueError(f"{place}.{key} is of the wrong type, or is not finite")


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if hint is float:
        return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
    if hint is int:
        return isinstance(value, Integral) and not isinstance(value, bool)
    if hint is bool:
        return isinstance(value, bool | np.bool_)
    if hint in (None, NoneType):
        return value is None
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple:  # of any length, and of one type
        return isinstance(value, tuple | list) and all(_conforms(v, arguments[0]) for v in value)
    if hint == Labels:
        return isinstance(value, np.ndarray) and (value.dtype.kind != "f" or _are_finite(value))
    if hint == Matrix:
        return _are_finite(value.data if is_sparse(value) else value)
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        return _are_finite(value)
    return isinstance(value, origin or hint)


def _are_finite(array: Any) -> bool:
    is_of_numbers = isinstance(array, np.ndarray) and array.dtype.kind in "iuf"
    return is_of_numbers and bool(np.isfinite(array).all())


def recipes_in(value: object) -> Iterator[Recipe]:
    """Outer ones first, and fitted estimators after the templates that they were cloned from."""
    if isinstance(value, Recipe):
        yield value
        value = [*value.parameters.values(), *value.attributes.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from recipes_in(item)
