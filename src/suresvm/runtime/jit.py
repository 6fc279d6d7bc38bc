"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from suresvm.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function, **more: Any) -> Function:
    """Compile on first use, without the GIL, cached on disk wherever a cache can be written."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **more}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install, and no home directory either
        return cast(Function, numba.njit(**options)(function))


def jit_inner(function: Function) -> Function:
    """For a function that only compiled code calls. It needs no wrapper, and compiles sooner."""
    return jit(function, no_cpython_wrapper=True)


def jit_reordered(function: Function) -> Function:
    """Like `jit`, but sums may be reordered and fused with products, so that they vectorise."""
    return jit(function, fastmath={"reassoc", "contract"})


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
