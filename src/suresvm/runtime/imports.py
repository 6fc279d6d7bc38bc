"""Imports by name: optional dependencies, and the entries of a table of kernels or the like."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

_MAY_USE_NUMBA = ContextVar("may_use_numba", default=True)


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with the extra suresvm[{extra}]. "
            f"Install suresvm again with it: in its source folder, pip install '.[{extra}]'"
        ) from None


def may_use_numba() -> bool:
    return _MAY_USE_NUMBA.get()


@contextmanager
def avoiding_numba() -> Iterator[None]:
    """For commands that only predict, which loading it would make twice as slow."""
    token = _MAY_USE_NUMBA.set(False)
    try:
        yield
    finally:
        _MAY_USE_NUMBA.reset(token)


def load_entry(package: str, entry: str) -> Any:
    """What "module" or "module:Name" is within a package. As text, an entry needs no import."""
    return resolve_name(f"{package}.{entry}")
