"""Imports by name: optional dependencies, and the entries of a table of kernels or the like."""

import sys
from importlib import import_module
from pkgutil import resolve_name
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with the extra suresvm[{extra}]. "
            f"Install suresvm again with it: in its source folder, pip install '.[{extra}]'"
        ) from None


def may_use_numba() -> bool:
    """The estimators always load it. Commands that only predict would take twice as long."""
    return "numba" in sys.modules


def load_entry(package: str, entry: str) -> Any:
    """What "module" or "module:Name" is within a package. As text, an entry needs no import."""
    return resolve_name(f"{package}.{entry}")
