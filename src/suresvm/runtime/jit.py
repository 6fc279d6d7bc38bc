"""The one way in which loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

from suresvm.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function, **more: Any) -> Function:
    """Compile on first use, without the GIL, cached on disk wherever a cache can be written."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **more}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # a read-only install, and no home directory either
        compiled._cache = _PackageCache(function)  # `cache=True` would put Numba's own here
    return cast(Function, compiled)


def jit_inner(function: Function) -> Function:
    """For a function that only compiled code calls. It needs no wrapper, and compiles sooner."""
    return jit(function, no_cpython_wrapper=True)


def jit_reordered(function: Function) -> Function:
    """Like `jit`, but sums may be reordered and fused with products, so that they vectorise."""
    return jit(function, fastmath={"reassoc", "contract"})


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Goes stale when any of our sources changes.

    Numba's own watches only the function's file. But it compiles in the constants, tuples and
    functions that the file imports, and would keep their old versions without a sign.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (self._impl.locator.get_source_stamp(), _digest_of_sources())
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)


@cache
def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause. Numba sends this event only when its cache misses."""

    told = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("suresvm.")
        if ours and not self.told:
            self.told = True
            progress.notice("Compiling for this processor. It takes a few seconds and is cached.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
