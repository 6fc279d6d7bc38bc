"""Pickles of versions 0.1 and 0.2, whose classes have since moved or changed their attributes."""

import inspect
import os
import pickle
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass, replace
from importlib import import_module
from typing import IO, Any, ClassVar

import numpy as np
from joblib.compressor import BinaryZlibFile
from joblib.numpy_pickle import NumpyUnpickler
from xopen import xopen

from suresvm import kernels
from suresvm.input_checks.profile import InputCheck, SparseProfile, TableProfile
from suresvm.kernels.function import FunctionKernel
from suresvm.model.machines import SupportRows
from suresvm.modelfile import schema
from suresvm.modelfile.upgrades import formats
from suresvm.modelfile.upgrades.formats import Values

# Where to look for a class or function that has left its module, if the schema lacks it.
_HOMES = (
    *("", ".codes", ".decoders", ".features", ".metrics", ".model_selection", ".plot", ".review"),
    *(".estimators.deciding", ".estimators.tuned", ".kernels.function", ".model.members"),
    ".training.calibration",
)
_RENAMED_CLASSES = {
    "ImageEncoding": "ConcavityEncoding",
    "Member": "KernelMember",
    "ObjectKernel": "OnObjects",
    "TruthRanks": "ConformalScores",
    "UsualInk": "CharacterProfile",
}
# An instance of one of these is replaced once its attributes are known.
_SPLIT_CLASSES = ("Kernel", "Column", "UsualRows", "UsualSparseRows", "UsualImages")
_RENAMED_FIELDS = formats.RENAMED_KEYS | {
    "of_flaws": "of_anomalies",
    "pools_logs": "is_log_pool",
    "truth_ranks": "conformal_scores",
}
# By an estimator's old attribute and its value's class, since a subclass may use the name too.
_RENAMED_ATTRIBUTES = {
    ("_model", "Model"): "kernel_model_",
    ("_held_out", "HeldOutRows"): "held_out_rows_",
    ("_rule", "RejectRule"): "reject_rule_",
    ("_encoding", "TableEncoding"): "table_encoding_",
    ("_scaling", "Scaling"): "table_scaling_",
    ("truth_ranks_", "ConformalScores"): "conformal_scores_",
    ("usual_rows_", "InputCheck"): "input_check_",
}
_ZLIB_MAGIC = b"x"


def read_pickle(path: str | os.PathLike[str]) -> Any:
    """As `pickle` or `joblib` wrote it."""
    with xopen(path, "rb", threads=0) as file:
        stream: IO[bytes] = file
        if file.peek(1).startswith(_ZLIB_MAGIC):  # type: ignore[attr-defined]
            stream = BinaryZlibFile(file, "rb")
        try:
            return _Unpickler(os.fspath(path), stream, None).load()
        except (pickle.UnpicklingError, EOFError, KeyError) as error:
            raise ValueError(f"{path} is neither a model file nor a whole pickle.") from error


class _Split:
    pass


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    dispatch: ClassVar[dict[int, Any]] = dict(NumpyUnpickler.dispatch)

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "suresvm":
            return super().find_class(module, name)
        with suppress(ImportError, AttributeError):
            if name not in _RENAMED_CLASSES:  # another class may have its name now
                return super().find_class(module, name)
        if name in _SPLIT_CLASSES:
            return type(name, (_Split,), {})
        name = _RENAMED_CLASSES.get(name, name)
        for kind in schema.all_types().values():
            if kind.__name__ == name:
                return kind
        for home in _HOMES:
            with suppress(AttributeError):
                return getattr(import_module(f"suresvm{home}"), name)
        raise ValueError(f"The pickle holds {module}.{name}, which this version does not know.")

    def load_build(self) -> None:
        """The stack ends with an empty instance and its attributes, which are built already."""
        instance, state = self.stack[-2:]
        if isinstance(instance, _Split):
            self.stack[-2:] = [_of_split_class(type(instance).__name__, state)]
            place = next(key for key in reversed(self.memo) if self.memo[key] is instance)
            self.memo[place] = self.stack[-1]  # later references to it are looked up there
            return
        if isinstance(state, dict):
            self.stack[-1] = _upgraded(instance, state)
        super().load_build()

    dispatch[pickle.BUILD[0]] = load_build


def _upgraded(instance: Any, state: Values) -> Values:
    ours = [kind for kind in type(instance).__mro__ if kind.__module__.startswith("suresvm.")]
    if ours and hasattr(instance, "get_params"):  # first, since an estimator may be a dataclass
        return _attributes(ours[0], state)
    if ours and is_dataclass(instance):
        return _fields(type(instance), state)
    return state


def _of_split_class(name: str, state: Values) -> Any:
    if name == "Kernel":
        if (function := state.pop("function")) is not None:
            return FunctionKernel(function=function)
        return kernels.BY_NAME[state.pop("name")](**state)
    if name == "Column":
        type_name, values = formats.typed_column(state, state.get("marks_others", False))
        kind = schema.all_types()[type_name]
        return kind(**_fields(kind, values))
    if name == "UsualImages":
        return InputCheck((*state["earlier"], state["encoding"]), state["ink"])
    kind = TableProfile if name == "UsualRows" else SparseProfile
    return InputCheck((state["encoding"],), kind(**_fields(kind, state)))


def _fields(kind: type, state: Values) -> Values:
    """Without the values that version 0.1 cached among them."""
    state = {_RENAMED_FIELDS.get(key, key): value for key, value in state.items()}
    if kind.__name__ == "ConcavityEncoding":
        state.setdefault("clean", False)
    if kind.__name__ == "HeldOutRows" and state.get("weights") is None:
        samples = state["sample_of_row"]  # each of them counted as one
        state["weights"] = np.bincount(samples[samples >= 0]).astype(np.float64)
        state.setdefault("units", None)
    defaults = {
        own.name: own.default if own.default_factory is MISSING else own.default_factory()
        for own in fields(kind)
    }
    return {key: own for key in defaults if (own := state.get(key, defaults[key])) is not MISSING}


def _attributes(kind: type, state: Values) -> Values:
    name, arguments = kind.__name__, inspect.signature(kind).parameters.values()
    defaults = {own.name: own.default for own in arguments if own.default is not own.empty}
    renamed = {
        _RENAMED_ATTRIBUTES.get((key, type(value).__name__), key): value
        for key, value in state.items()
    }
    state = defaults | formats.ADDED_ARGUMENTS.get(name, {}) | renamed
    for key in ("truth_ranks_", "usual_rows_"):
        if state.get(key, True) is None:
            del state[key]
    if "table_encoding_" in state or "reject_rule_" in state:
        state.setdefault("input_check_", None)
    if state.get("reject_rule_") is not None:
        aims = {key: state[key] for key in formats.AIMS_OF_A_RULE}
        state["reject_rule_"] = replace(state["reject_rule_"], **aims)
    if name == "SVC" and "kernel_model_" in state:
        _complete_support(state)
    elif name == "TunedSVC" and "best_estimator_" in state:  # which has the support by now
        state["kernel_model_"] = state["best_estimator_"].kernel_model_
    elif name == "AutoSVC" and "best_estimator_" in state:
        first = vars(state["best_estimator_"])
        state |= {key: first[key] for key in ("class_prior_", "held_out_rows_") if key in first}
        formats.drop_search(state)
    return state


def _complete_support(state: Values) -> None:
    model = state["kernel_model_"]
    support = model.support or SupportRows(*map(state.pop, formats.SUPPORT_KEYS))
    support = replace(support, are_training_rows="shape_fit_" in state)
    state["kernel_model_"] = replace(model, support=support)
