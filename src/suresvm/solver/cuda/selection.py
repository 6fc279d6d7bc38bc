"""Choose the working sets: as on the CPU, the active entries and the worst violators.

A set has the same width for all machines of a round, so each entry gets a priority:

    3 to 4   the worst violators on either side, an eighth of the width each
    2 to 3   free entries and those that have just moved, the farther from the bias the higher
    1 to 2   further violators, by their rank
"""

import math

import torch

from suresvm.runtime import cuda
from suresvm.runtime.cuda import Tensor

_SURE_SHARE = 1 / 8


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
