"""The tables through which a folder offers its kinds: of kernel, solver, decoder or reader."""

from pkgutil import resolve_name
from typing import Any


def load_entry(package: str, entry: str) -> Any:
    """What "module" or "module:Name" is within a package. As text, an entry needs no import."""
    return resolve_name(f"{package}.{entry}")
