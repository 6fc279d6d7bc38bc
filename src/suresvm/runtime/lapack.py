"""Three LAPACK routines without the GIL, which SciPy's Python wrappers hold.

Each works in place on C-ordered float64 arrays. LAPACK sees their transposes, hence the flags.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from suresvm.arrays import Floats


def cholesky(a: Floats) -> bool:
    """Overwrite the upper triangle of `a` with U, where a = U'U; False if `a` is not definite."""
    failed = ctypes.c_int()
    _call("lapack", "dpotrf", b"L", len(a), a, len(a), ctypes.byref(failed))
    return failed.value == 0


def invert_upper(u: Floats) -> None:
    """Overwrite the upper triangle of `u` with its inverse."""
    _call("lapack", "dtrtri", b"L", b"N", len(u), u, len(u), ctypes.byref(ctypes.c_int()))


def multiply_by_transposed_upper(u: Floats, b: Floats) -> None:
    """Overwrite `b` with U'b, where U is the upper triangle of `u`."""
    rows, columns = b.shape
    one = ctypes.byref(ctypes.c_double(1))
    _call("blas", "dtrmm", b"R", b"L", b"T", b"N", columns, rows, one, u, rows, b, columns)


def _call(library: str, name: str, *arguments: object) -> None:
    _routine(library, name, len(arguments))(*map(_pointer, arguments))


@cache
def _routine(library: str, name: str, n_arguments: int) -> Callable[..., None]:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def _pointer(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        assert argument.dtype == np.float64
        assert argument.flags.c_contiguous
        return argument.ctypes.data
    return ctypes.byref(ctypes.c_int(argument)) if isinstance(argument, int) else argument
