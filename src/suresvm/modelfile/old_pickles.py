"""The way back for earlier releases' pickles.

A pickle names each class by its module, and holds its attributes by name. Whatever has moved or
changed shape since a release is put right here, and nowhere else. Importing suresvm imports this
module, so it imports the rest only when a pickle asks for it.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suresvm.kernels.base import Kernel
    from suresvm.model.model import Model

# By each module that is gone: where its classes and functions are now, or `OldState`.
_MOVED = {
    "suresvm.curves": {
        "ErrorRejectCurve": "suresvm.evaluation.curves:ErrorRejectCurve",
        "ReliabilityBins": "suresvm.evaluation.curves:ReliabilityBins",
    },
    "suresvm.estimators.calibration": {"HeldOutRows": f"{__name__}:OldState"},
    "suresvm.estimators.objects": {"ObjectKernel": "suresvm.kernels.function:OnObjects"},
    "suresvm.persistence": {"load": "suresvm:load", "save": "suresvm:save"},
    "suresvm.kernels.kernel": {"Kernel": f"{__name__}:OldState"},
}
# By an estimator's old attribute and its value's class, since a subclass may use the name too.
_RENAMED_IN_ESTIMATORS = {
    ("_model", "suresvm.model.model.Model"): "kernel_model_",
    ("_held_out", f"{__name__}.OldState"): "held_out_rows_",
    ("_rule", "suresvm.rejection.rule.RejectRule"): "reject_rule_",
    ("_encoding", "suresvm.preparation.table.TableEncoding"): "table_encoding_",
    ("_scaling", "suresvm.preparation.scaling.Scaling"): "table_scaling_",
}
_SUPPORT_OF_SVC = ("_support_rows", "_support_labels", "_support_samples", "_support_shares")


def register_moved_modules() -> None:
    """Pickle imports suresvm on its way to one of them, and then finds it among those loaded."""
    for name in _MOVED:
        module = sys.modules[name] = _MovedModule(name)
        module.__spec__ = ModuleSpec(name, loader=None)


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _MOVED[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        from pkgutil import resolve_name

        return resolve_name(_MOVED[self.__name__][name])


class OldState:
    """The bare attributes of a class that has changed shape. Its estimator converts them."""


def upgraded_estimator(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes as they are today. A new argument gets its default."""
    import inspect

    state = dict(state)
    ours = next(base for base in kind.__mro__ if base.__module__.startswith("suresvm."))
    if ours.__name__ == "ConcavityContour":
        state.setdefault("clean", False)  # its model was fitted to features without cleaning
    for name, argument in inspect.signature(ours).parameters.items():
        if argument.default is not argument.empty:
            state.setdefault(name, argument.default)
    renamed = _rename_attributes(state)
    if "kernel_model_" in renamed:
        _upgrade_kernels(state["kernel_model_"])
        if ours.__name__ == "SVC":
            _move_support_to_model(state)
        elif "best_estimator_" in state:  # which has the support by now
            state["kernel_model_"] = state["best_estimator_"].kernel_model_
    if "held_out_rows_" in renamed:
        from suresvm.training.calibration import HeldOutRows

        old = vars(state["held_out_rows_"])
        state["held_out_rows_"] = HeldOutRows(
            old["samples"], old["sample_of_row"], old["absent"], None
        )
    return state


def _rename_attributes(state: dict[str, Any]) -> set[str]:
    """Returns the new names. A pickle of today gets none."""
    renamed = set()
    for name, value in list(state.items()):
        class_name = f"{type(value).__module__}.{type(value).__name__}"
        if new_name := _RENAMED_IN_ESTIMATORS.get((name, class_name)):
            state[new_name] = state.pop(name)
            renamed.add(new_name)
    return renamed


def _upgrade_kernels(model: "Model") -> None:
    """In place, since several estimators may share the model."""
    for member in model.members:
        for block in member.machines.blocks:
            fields = vars(block)
            if isinstance(fields["kernel"], OldState):
                fields["kernel"] = _kernel_of(**vars(fields["kernel"]))


def _kernel_of(name: str, gamma: float, degree: int, coef0: float, function: Any) -> "Kernel":
    """There was one class for all kernels, with these fields."""
    from suresvm import kernels
    from suresvm.kernels.function import FunctionKernel

    if function is not None:
        return FunctionKernel(function=function)
    return kernels.BY_NAME[name](gamma, degree, coef0)


def _move_support_to_model(state: dict[str, Any]) -> None:
    from dataclasses import replace

    from suresvm.model.support import SupportRows

    support = SupportRows(*(state.pop(name) for name in _SUPPORT_OF_SVC))
    state["kernel_model_"] = replace(state["kernel_model_"], support=support)
