"""The way back for earlier releases' pickles.

A pickle names each class by its module, and holds its attributes by name. Whatever has moved or
changed shape since a release is put right here, and nowhere else. Importing suresvm imports this
module, so it imports the rest only when a pickle asks for it.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suresvm.kernels.base import Kernel
    from suresvm.model.model import Model

# By each module that is gone: where its classes are now, or `OldState`.
_MOVED = {
    "suresvm.curves": {
        "ErrorRejectCurve": "suresvm.evaluation.curves:ErrorRejectCurve",
        "ReliabilityBins": "suresvm.evaluation.curves:ReliabilityBins",
    },
    "suresvm.estimators.calibration": {"HeldOutRows": f"{__name__}:OldState"},
    "suresvm.estimators.objects": {"ObjectKernel": "suresvm.kernels.function:OnObjects"},
    "suresvm.kernels.kernel": {"Kernel": f"{__name__}:OldState"},
}
_RENAMED_IN_ESTIMATORS = {
    "_model": "model_",
    "_held_out": "held_out_",
    "_rule": "rule_",
    "_encoding": "encoding_",
    "_scaling": "scaling_",
}
_SUPPORT_OF_SVC = ("_support_rows", "_support_labels", "_support_samples", "_support_shares")


def register_moved_modules() -> None:
    """Pickle imports suresvm on its way to one of them, and then finds it among those loaded."""
    for name in _MOVED:
        sys.modules[name] = _MovedModule(name)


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

    state = {_RENAMED_IN_ESTIMATORS.get(name, name): value for name, value in state.items()}
    ours = next(base for base in kind.__mro__ if base.__module__.startswith("suresvm."))
    for name, argument in inspect.signature(ours).parameters.items():
        if argument.default is not argument.empty:
            state.setdefault(name, argument.default)
    if "model_" in state:
        _upgrade_kernels(state["model_"])
    if _SUPPORT_OF_SVC[0] in state:
        _move_support_to_model(state)
    if "model_" in state and "best_estimator_" in state:  # which has the support by now
        state["model_"] = state["best_estimator_"].model_
    if isinstance(state.get("held_out_"), OldState):
        from suresvm.training.calibration import HeldOutRows

        old = vars(state["held_out_"])
        state["held_out_"] = HeldOutRows(old["samples"], old["sample_of_row"], old["absent"], None)
    return state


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
    state["model_"] = replace(state["model_"], support=support)
