"""The main loop: the CPU decides who goes on, and the device does the rest.

A set has the same width for all machines of a round, so each entry gets a priority:

    3 to 4   the worst violators on either side, an eighth of the width each
    2 to 3   free entries and those that have just moved, the farther from the bias the higher
    1 to 2   further violators, by their rank
"""

import math
import time

import numpy as np
import torch

from suresvm.kernels.base import KernelOverflowError
from suresvm.kernels.cuda import tiles
from suresvm.kernels.cuda.points import Points
from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.progress import Advance
from suresvm.solver.cuda import smo
from suresvm.solver.cuda.duals import Duals
from suresvm.solver.solution import Outcome
from suresvm.solver.tolerances import SHARE_OF_GAP, SHARE_OF_TOL, Stopping

_SURE_SHARE = 1 / 8

_NARROWEST, _FIRST_WIDTH = 32, 512
# The width doubles when a machine's active entries fill this share of it.
_CROWDED = 0.75
# A launch cannot be interrupted, so Ctrl-C waits for at most this many steps.
_STEPS_A_ROUND = 20_000
# Float32's error in a margin may be this share of `tol`. Both ends of a gap have it, so it is taken
# off `tol` twice, and the criterion then holds for the exact kernel too.
_SHARE_OF_ROUNDING = 0.25


def working_sets(
    centred: Tensor, rises: Tensor, falls: Tensor, moved: Tensor, width: int
) -> Tensor:
    """Machines x `width` entries. `centred` is the residual less the bias."""
    n_machines, n_entries = centred.shape
    if width >= n_entries:
        return cuda.count_to(n_entries).expand(n_machines, -1)
    distance = centred.abs()
    priority = torch.where((rises & falls) | moved, 2 + distance / (1 + distance), 0.0)

    ranks = cuda.count_to(width)
    by_rank = torch.where(ranks < _SURE_SHARE * width, 4, 2) - ranks / width
    for can_move, key in ((rises, centred), (falls, -centred)):
        keys, worst = torch.where(can_move, key, -math.inf).topk(width)
        offered = torch.where(keys > -math.inf, by_rank, 0.0).to(priority.dtype)
        priority.scatter_(1, worst, torch.maximum(priority.gather(1, worst), offered))
    return priority.topk(width, sorted=False).indices


def solve(
    duals: Duals, points: Points, stopping: Stopping, scratch: int, report: Advance
) -> Outcome:
    """Improve `duals` in place until every gap is below `tol`, and `report` the machines done."""
    rounding, widest = points.rounding(), _widest(points, scratch)
    most_steps = stopping.most_steps(duals.sizes)
    rounds_left = stopping.most_rounds(duals.sizes, widest)
    width = min(_FIRST_WIDTH, widest)
    while True:
        standing = duals.standing()
        has_overflowed = np.isnan(standing.gap).any()
        error = rounding * standing.norm if rounding else np.zeros(len(duals.sizes))
        if points.dtype == torch.float32:
            if has_overflowed or not (error < _SHARE_OF_ROUNDING * stopping.tol).all():
                return Outcome.IMPRECISE
        elif has_overflowed:
            raise KernelOverflowError
        report(stopping.machines_done(standing.gap))
        tol = stopping.tol - 2 * error
        unsolved = standing.gap > tol
        goes_on = unsolved & (duals.steps < most_steps) & (rounds_left > 0)
        if time.monotonic() > stopping.deadline:
            goes_on &= duals.steps == 0  # each gets one round
        if not goes_on.any():
            return stopping.outcome(unsolved, duals.steps, points.dtype == torch.float32)

        if standing.n_active[goes_on].max() > _CROWDED * width:
            width = min(2 * width, widest)
        n_chosen = min(width - duals.phantom, duals.sample.shape[1])
        loosely = np.where(duals.sizes > n_chosen, SHARE_OF_GAP * standing.gap, 0)
        goals = np.maximum(SHARE_OF_TOL * tol, loosely)
        allowed = np.minimum(most_steps - duals.steps, _STEPS_A_ROUND)
        going = np.flatnonzero(goes_on)
        for part in blocks(len(going), scratch // (points.dtype.itemsize * (n_chosen + 1) ** 2)):
            some = going[part]
            moved = _round(duals, some, points, n_chosen, standing.bias, goals, allowed)
            rounds_left[some] = np.where(moved, rounds_left[some] - 1, 0)


def _widest(points: Points, scratch: int) -> int:
    """A power of two whose square fits."""
    side = max(math.isqrt(scratch // points.dtype.itemsize), _NARROWEST)
    return min(2 ** int(math.log2(side)), smo.WIDEST[points.dtype])


def _round(
    duals: Duals,
    some: Integers,
    points: Points,
    n_chosen: int,
    bias: Floats,
    goals: Floats,
    allowed_steps: Integers,
) -> Mask:
    """One round of some machines. Returns which of them have moved."""
    machines = cuda.upload(some)
    b, lower, upper = duals.coefficient[machines], duals.lower[machines], duals.upper[machines]
    centred = (duals.residual[machines] - cuda.upload(bias[some, None])).to(points.dtype)
    chosen = working_sets(centred, b < upper, b > lower, duals.moved[machines], n_chosen)

    sample = duals.sample[machines]
    members, before = sample.gather(1, chosen), b.gather(1, chosen)
    limits = (lower.gather(1, chosen), upper.gather(1, chosen))
    sets = _sets(points, members, before, *limits, centred.gather(1, chosen), duals.phantom)
    after, steps = smo.optimised(sets, cuda.upload(goals[some]), cuda.upload(allowed_steps[some]))
    after = after[:, :n_chosen]

    change, counts = after - before, duals.counts[machines]
    duals.coefficient[machines] = b.scatter(1, chosen, after)
    duals.residual[machines] -= tiles.weighted_sums(points, sample, counts, members, change)
    duals.moved[machines] = torch.zeros_like(b, dtype=torch.bool).scatter(1, chosen, change != 0)
    duals.steps[some] += cuda.download(steps)
    return cuda.download((change != 0).any(1))


def _sets(
    points: Points,
    members: Tensor,
    b: Tensor,
    lower: Tensor,
    upper: Tensor,
    centred: Tensor,
    phantom: bool,
) -> smo.Sets:
    """With the bias in the kernel, a phantom member takes up whatever the others' sum changes by.

    It has no bounds, is orthogonal to all points, and its residual is the bias.
    """
    if not phantom:
        squares = tiles.values(points, members, points, members, points.dtype)
        return smo.Sets(squares, b, lower, upper, centred)

    def extended(tensor: Tensor, value: float) -> Tensor:
        return torch.nn.functional.pad(tensor, (0, 1), value=value)

    members = extended(members, 0)
    squares = tiles.values(points, members, points, members, points.dtype)
    squares[:, -1, :] = squares[:, :, -1] = 0
    squares[:, -1, -1] = 1
    limits = (extended(lower, -math.inf), extended(upper, math.inf))
    return smo.Sets(squares, extended(b, 0), *limits, extended(centred, 0))
