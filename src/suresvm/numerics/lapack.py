"""A Cholesky factor and its inverse without the GIL, which SciPy's LAPACK wrappers hold.

Each works in place on float arrays with contiguous rows. LAPACK sees their transposes, hence the
flags.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from suresvm.runtime.arrays import Floats

# LAPACK inverts small triangles at a fraction of the speed at which BLAS multiplies them.
_SMALL_TRIANGLE = 64


def cholesky(a: Floats) -> bool:
    """Overwrite the upper triangle of `a` with U, where a = U'U; False if `a` is not definite."""
    failed = ctypes.c_int()
    _call("lapack", "potrf", a, b"L", len(a), *_matrix(a), ctypes.byref(failed))
    return failed.value == 0


def invert_upper(u: Floats) -> None:
    """Replace `u` by the inverse of its upper triangle, with zeros beneath."""
    if len(u) <= _SMALL_TRIANGLE:
        _call("lapack", "trtri", u, b"L", b"N", len(u), *_matrix(u), ctypes.byref(ctypes.c_int()))
        u *= _upper_mask(len(u))
        return
    half = len(u) // 2
    top, corner, bottom = u[:half, :half], u[:half, half:], u[half:, half:]
    u[half:, :half] = 0
    invert_upper(top)
    invert_upper(bottom)
    _multiply(b"R", -1, top, corner)
    multiply_by_upper(corner, bottom)


def multiply_by_upper(b: Floats, u: Floats) -> None:
    """Replace `b` by `b @ u`, at half the cost."""
    _multiply(b"L", 1, u, b)


def _multiply(side: bytes, factor: float, u: Floats, b: Floats) -> None:
    assert u.dtype == b.dtype
    scalar = ctypes.byref((ctypes.c_float if u.itemsize == 4 else ctypes.c_double)(factor))
    sizes = (b.shape[1], b.shape[0])
    _call("blas", "trmm", u, side, b"L", b"N", b"N", *sizes, scalar, *_matrix(u), *_matrix(b))


@cache
def _upper_mask(size: int) -> Floats:
    return np.triu(np.ones((size, size), np.float32))


def _matrix(a: Floats) -> tuple[ctypes.c_void_p, int]:
    assert a.shape[1] == 1 or a.strides[1] == a.itemsize
    return ctypes.c_void_p(a.ctypes.data), max(a.strides[0] // a.itemsize, a.shape[1])


def _call(library: str, name: str, like: Floats, *arguments: object) -> None:
    routine = _routine(library, {"f": "s", "d": "d"}[like.dtype.char] + name, len(arguments))
    routine(*(ctypes.byref(ctypes.c_int(a)) if isinstance(a, int) else a for a in arguments))


@cache
def _routine(library: str, name: str, n_arguments: int) -> Callable[..., None]:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
