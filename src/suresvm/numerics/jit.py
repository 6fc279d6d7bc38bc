"""The one way in which loops are compiled."""

import hashlib
import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps
from numba.extending import intrinsic

from suresvm.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function, **more: Any) -> Function:
    """Compile on first use, without the GIL, cached on disk wherever a cache can be written."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **more}
    compiled = numba.njit(**options)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT
        return function
    with suppress(RuntimeError):  # a read-only install, and no home directory either
        compiled._cache = _PackageCache(function)  # `cache=True` would put Numba's own here
    return cast(Function, compiled)


def jit_inner(function: Function) -> Function:
    """For a function that only compiled code calls. It needs no wrapper, and compiles sooner."""
    return jit(function, no_cpython_wrapper=True)


def jit_leaf(function: Function) -> Function:
    """For an inner function that makes no array, and so need not count references to any."""
    return jit(function, no_cpython_wrapper=True, _nrt=False)


def jit_inlined(function: Function) -> Function:
    """For a link in a chain of calls. Otherwise each level compiles all those below it again."""
    return jit(function, inline="always")


def jit_reordered(function: Function) -> Function:
    """Like `jit`, but sums may be reordered and fused with products, so that they vectorise."""
    return jit(function, fastmath={"reassoc", "contract"})


def awaits_caching(function: Any) -> bool:
    """Whether a `jit` function can be cached on disk, and is not."""
    cache = getattr(function, "_cache", None)
    return isinstance(cache, _PackageCache) and cache.is_empty()


not_literal = cast(Callable[[int], int], np.int64)
"""For a constant argument in compiled code. Numba would compile the callee anew for its value."""


@intrinsic  # type: ignore[untyped-decorator]
def _widest_vectors(_: Any) -> Any:
    def mark_caller(context: Any, builder: Any, *_: Any) -> Any:
        # llvmlite's own `add` refuses the attributes that have a value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return numba.types.none(), mark_caller


use_widest_vectors: Callable[[], None] = (
    (lambda: None) if numba.config.DISABLE_JIT else _widest_vectors
)
"""For a compiled function to call. On Intel's processors LLVM otherwise stops at 256 bits."""


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Goes stale when any of our sources changes.

    Numba's own watches only the function's file. But it compiles in the constants, tuples and
    functions that the file imports, and would keep their old versions without a sign.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (self._impl.locator.get_source_stamp(), _digest_of_sources())
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def is_empty(self) -> bool:
        return bool(self._cache_file.is_empty())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk, or a folder that has become read-only
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Any damage is a miss, which the next save mends. Numba would run damaged code."""

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps((key, compiled))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged pickle can raise any
            checksum, content = super().load(key)
            if checksum == zlib.crc32(content):
                saved_key, compiled = pickle.loads(content)
                # Two processes that compile at once may take the same file for different keys.
                return compiled if saved_key == key else None
        return None

    def is_empty(self) -> bool:
        return not self._load_index()

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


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
            progress.notice("Compiling for this computer. The first time can take a minute.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())

if hasattr(os, "register_at_fork"):
    # A child that inherited this lock from another thread could never compile, nor read the cache.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
