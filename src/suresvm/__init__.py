"""Multi-class kernel SVMs that say how sure they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from suresvm.storage import old_pickles

if TYPE_CHECKING:
    from suresvm.data.frames import read_table
    from suresvm.estimators.auto import AutoSVC
    from suresvm.estimators.cascade import CascadeClassifier
    from suresvm.estimators.coded import CodedClassifier
    from suresvm.estimators.exporting.export import export
    from suresvm.estimators.persistence.loading import load
    from suresvm.estimators.persistence.saving import save
    from suresvm.estimators.reject import RejectClassifier
    from suresvm.estimators.svc import SVC
    from suresvm.estimators.tuned import TunedSVC

__version__ = "0.2.0"
__all__ = [
    "SVC",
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
    "AutoSVC": "estimators.auto",
    "CascadeClassifier": "estimators.cascade",
    "CodedClassifier": "estimators.coded",
    "RejectClassifier": "estimators.reject",
    "TunedSVC": "estimators.tuned",
    "export": "estimators.exporting.export",
    "load": "estimators.persistence.loading",
    "read_table": "data.frames",
    "save": "estimators.persistence.saving",
}
_MODULES = (
    "codes",
    "decoders",
    "features",
    "libsvm",
    "metrics",
    "model_selection",
    "plot",
    "review",
)

old_pickles.register_moved_modules()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"suresvm.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"suresvm.{name}")
    raise AttributeError(f"module 'suresvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
