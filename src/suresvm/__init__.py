"""Multi-class kernel SVMs that say how sure they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suresvm.estimators.coded import CodedClassifier
    from suresvm.estimators.reject import RejectClassifier
    from suresvm.estimators.svc import SVC
    from suresvm.estimators.tuned import TunedSVC
    from suresvm.io.readers import read_table
    from suresvm.persistence import load, save

__version__ = "0.1.0"
__all__ = ["SVC", "CodedClassifier", "RejectClassifier", "TunedSVC", "load", "read_table", "save"]

# Exports are lazy because scikit-learn and Numba take longer to import than a prediction takes.
_HOMES = {
    "SVC": "estimators.svc",
    "CodedClassifier": "estimators.coded",
    "RejectClassifier": "estimators.reject",
    "TunedSVC": "estimators.tuned",
    "load": "persistence",
    "read_table": "io.readers",
    "save": "persistence",
}
_MODULES = ("codes", "decoders", "features", "libsvm", "metrics", "model_selection", "plot")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"suresvm.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"suresvm.{name}")
    raise AttributeError(f"module 'suresvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
