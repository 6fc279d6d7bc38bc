"""Multi-class kernel SVMs that say how sure they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from suresvm._version import __version__ as __version__

if TYPE_CHECKING:
    from suresvm.estimators.auto_classifier import AutoClassifier
    from suresvm.estimators.auto_svc import AutoSVC
    from suresvm.estimators.cascade import CascadeClassifier
    from suresvm.estimators.coded import CodedClassifier
    from suresvm.estimators.persistence import export, load, save
    from suresvm.estimators.reject_classifier import RejectClassifier
    from suresvm.estimators.svc import SVC
    from suresvm.estimators.tuned import TunedSVC
    from suresvm.io.frames import read_table

__all__ = [
    "SVC",
    "AutoClassifier",
    "AutoSVC",
    "CascadeClassifier",
    "CodedClassifier",
    "RejectClassifier",
    "TunedSVC",
    "export",
    "load",
    "read_table",
    "save",
]

# Exports are lazy because scikit-learn and Numba take longer to import than a prediction takes.
_HOMES = {
    "SVC": "estimators.svc",
    "AutoClassifier": "estimators.auto_classifier",
    "AutoSVC": "estimators.auto_svc",
    "CascadeClassifier": "estimators.cascade",
    "CodedClassifier": "estimators.coded",
    "RejectClassifier": "estimators.reject_classifier",
    "TunedSVC": "estimators.tuned",
    "export": "estimators.persistence",
    "load": "estimators.persistence",
    "read_table": "io.frames",
    "save": "estimators.persistence",
}
_MODULES = (
    "codes",
    "decoders",
    "features",
    "fields",
    "libsvm",
    "metrics",
    "model_selection",
    "plot",
    "review",
    "service",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"suresvm.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"suresvm.{name}")
    raise AttributeError(f"module 'suresvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
