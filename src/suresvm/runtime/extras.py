"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with the extra suresvm[{extra}]. "
            f"Install suresvm again with it: in its source folder, pip install '.[{extra}]'"
        ) from None
