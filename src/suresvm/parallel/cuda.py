"""The GPU: whether there is one, turns on it, and arrays to and from it. See docs/develop/gpu.md.

Importing this imports neither PyTorch nor Triton.
"""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from subprocess import CalledProcessError
from typing import Any, TypeAlias

import numpy as np

from suresvm.parallel.memory import free_memory
from suresvm.runtime.arrays import Array
from suresvm.runtime.imports import require

Tensor: TypeAlias = Any
"""PyTorch's, on the device."""

NO_GPU = "no NVIDIA GPU was found"
_OLDEST_GPU = (8, 0)  # that Triton supports

# Each turn plans with half of the free memory, and Triton's interpreter keeps global state.
_turn = threading.RLock()


def is_interpreted() -> bool:
    """Then Triton runs the same kernels, very slowly, on tensors in the CPU's memory."""
    return os.environ.get("TRITON_INTERPRET") == "1"


@cache
def has_driver() -> bool:
    """Known in a moment, whereas importing PyTorch takes seconds."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def check_usable() -> None:
    torch, triton = require("torch", "cuda"), require("triton", "cuda")
    if is_interpreted():
        return
    if not torch.cuda.is_available():
        cause = "this build of PyTorch finds none" if has_driver() else NO_GPU
        raise ValueError(f"The device 'cuda' needs a GPU, and {cause}. Use the device 'cpu'.")
    try:
        capability = torch.cuda.get_device_capability(_index())  # fails in a forked child
        triton.runtime.driver.active.get_current_target()  # fails without a C compiler
    except (RuntimeError, OSError, CalledProcessError, AssertionError) as error:
        # Triton asserts that it finds libcuda.
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The GPU cannot be started: {cause}") from error
    if capability < _OLDEST_GPU:
        raise ValueError(
            f"The device 'cuda' needs a GPU of compute capability {_OLDEST_GPU[0]} or more, and "
            f"this one has {capability[0]}.{capability[1]}. Use the device 'cpu'."
        )


@cache
def _index() -> int:
    """The first caller's current GPU serves all, since each thread has a current one of its own."""
    import torch

    return torch.cuda.current_device()


def name() -> str:
    """PyTorch's, for where our tensors live."""
    return "cpu" if is_interpreted() else "cuda"


@contextmanager
def turn() -> Iterator[None]:
    """All work on the device happens within one."""
    import torch

    ours = nullcontext() if is_interpreted() else torch.cuda.device(_index())
    # A GPU says nothing of infinities, so the interpreter's NumPy must not either.
    with _turn, ours, np.errstate(all="ignore"):
        try:
            yield
        except RuntimeError as error:
            # cuBLAS, cuSOLVER and the driver say it in errors of their own.
            is_full = "out of memory" in str(error) or "ALLOC_FAILED" in str(error)
            if not (is_full or isinstance(error, torch.OutOfMemoryError)):
                raise
            raise MemoryError(
                "The GPU has too little free memory. Free some, lower cache_size, or use the "
                "device 'cpu'."
            ) from None


def scratch_bytes(most: int) -> int:
    """What temporary arrays may take."""
    import torch

    if is_interpreted():
        return min(most, free_memory() // 2)
    held_in_reserve = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return min(most, (torch.cuda.mem_get_info()[0] + held_in_reserve) // 2)


def upload(array: Array) -> Tensor:
    """Always a copy."""
    import torch

    # NumPy calls one reversed row contiguous, but PyTorch takes no negative stride.
    array = array.copy() if min(array.strides) < 0 else np.ascontiguousarray(array)
    return torch.tensor(array, device=name())


def download(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()


def count_to(stop: int) -> Tensor:
    import torch

    return torch.arange(stop, device=name())
