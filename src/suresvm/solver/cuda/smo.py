"""The inner step: second-order SMO on each machine's working set, which stays in registers."""

import math
from dataclasses import dataclass

import torch
import triton
import triton.language as tl

from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor

WIDEST = {torch.float32: 4096, torch.float64: 2048}
"""By the kernel values' type. A wider set would not fit one program's registers."""

# Narrow sets share a program until it has this many entries. In the interpreter an operation takes
# about as long whatever its size, so there many more do.
_ENTRIES_A_PROGRAM, _ENTRIES_IF_INTERPRETED = 128, 2**14
_ENTRIES_A_WARP, _MOST_WARPS = 128, 16


@dataclass(frozen=True, eq=False)
class Sets:
    """Machines x members; `squares` has their kernel values with each other."""

    squares: Tensor
    coefficient: Tensor
    lower: Tensor
    upper: Tensor
    centred: Tensor
    """The residual less the bias: near zero, where floats are densest."""


def optimised(sets: Sets, goals: Tensor, allowed_steps: Tensor) -> tuple[Tensor, Tensor]:
    """The coefficients once each gap is below its goal, and the steps that each machine took."""
    n_machines, size = sets.coefficient.shape
    width = triton.next_power_of_2(size)
    together = max(_ENTRIES_A_PROGRAM // width, 1)
    if cuda.is_interpreted():
        together = min(_ENTRIES_IF_INTERPRETED // width, triton.next_power_of_2(n_machines))
    coefficient = sets.coefficient.clone(memory_format=torch.contiguous_format)
    steps = torch.empty_like(allowed_steps)
    take_steps[(triton.cdiv(n_machines, together),)](
        coefficient,
        steps,
        *(own.contiguous() for own in (sets.squares, sets.lower, sets.upper, sets.centred)),
        goals.to(sets.centred.dtype),
        allowed_steps,
        n_machines,
        size,
        TOGETHER=together,
        WIDTH=width,
        enable_fp_fusion=True,
        num_warps=min(math.ceil(together * width / _ENTRIES_A_WARP), _MOST_WARPS),
    )
    return coefficient, steps


@triton.jit(do_not_specialize=("n_machines", "size"))
def take_steps(
    coefficients: tl.tensor,
    steps: tl.tensor,
    squares: tl.tensor,
    lowers: tl.tensor,
    uppers: tl.tensor,
    residuals: tl.tensor,
    goals: tl.tensor,
    allowed_steps: tl.tensor,
    n_machines: tl.int32,
    size: tl.int64,
    TOGETHER: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Change `coefficients` in place, and write the `steps` taken."""
    m = tl.program_id(0).to(tl.int64) * TOGETHER + tl.arange(0, TOGETHER)[:, None]
    p = tl.arange(0, WIDTH)[None, :]
    is_machine = m < n_machines
    is_member = is_machine & (p < size)
    at = m * size + p
    b = tl.load(coefficients + at, is_member, 0.0)
    lower = tl.load(lowers + at, is_member, 0.0)
    upper = tl.load(uppers + at, is_member, 0.0)
    r = tl.load(residuals + at, is_member, 0.0)
    goal = tl.load(goals + m, is_machine, 0.0)
    allowed = tl.load(allowed_steps + m, is_machine, 0)
    square = squares + m * size * size
    top_row = square + p
    diagonal = tl.load(top_row + p * size, is_member, 0.0)
    # Duplicates and indefinite kernels have pairs with no curvature: those step to a bound.
    flat = 1e-12 * tl.maximum(tl.max(tl.abs(diagonal), 1, keep_dims=True), 1e-18)

    taken = tl.zeros((TOGETHER, 1), tl.int64)
    n_going = 1
    while n_going > 0:
        # The largest residual that can rise is i. Its partner j falls, and gains the most by that.
        rising = tl.where(b < upper, r, float("-inf"))
        top, i = tl.max(rising, 1, return_indices=True, keep_dims=True)
        i = tl.minimum(i, size - 1)  # among NaNs, any place may win
        row_i = tl.load(top_row + i * size, is_member, 0.0)
        own = tl.load(square + i * (size + 1), is_machine, 0.0)
        slope = tl.where((b > lower) & (top > r), top - r, 0.0)
        # The best step with each partner, if there were no bounds.
        unbounded = slope / tl.maximum((own - row_i) + (diagonal - row_i), flat)
        _, j = tl.max(slope * unbounded, 1, return_indices=True, keep_dims=True)
        j = tl.minimum(j, size - 1)
        row_j = tl.load(top_row + j * size, is_member, 0.0)
        is_going = (tl.max(slope, 1, keep_dims=True) > goal) & (taken < allowed)

        # The step is the least of that and of the two members' room to their bounds.
        is_first, is_second = (p == i) & is_going, (p == j) & is_going
        room = tl.where(is_first, upper - b, tl.where(is_second, b - lower, float("inf")))
        limit = tl.where(is_second, tl.minimum(room, unbounded.to(tl.float64)), room)
        step = tl.where(is_going, tl.min(limit, 1, keep_dims=True), 0.0)
        # Land exactly on a bound that rounding would miss by a hair.
        lands = step * (1 + 1e-12) >= room
        b = tl.where(is_first, tl.where(lands, upper, b + step), b)
        b = tl.where(is_second, tl.where(lands, lower, b - step), b)
        r -= step.to(r.dtype) * (row_i - row_j)
        taken += is_going.to(tl.int64)
        n_going = tl.max(is_going.to(tl.int32))
    tl.store(coefficients + at, b, is_member)
    tl.store(steps + m, taken, is_machine)
