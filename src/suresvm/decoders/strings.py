"""The likeliest valid string, from each position's probabilities, by best-first search (A*)."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from suresvm.runtime.arrays import Floats

# People do write invalid strings. Without this prior, which is beside that of a valid one, a clear
# but invalid string would be "corrected" with full confidence.
_PRIOR_OF_INVALID = 1e-3
# The search ends once the strings not yet seen weigh this little, beside the rivals that were.
_UNSEEN = 0.05
_MOST_STEPS = 5000
_LEAST = 1e-300


class Reading(NamedTuple):
    text: str
    log_odds: float
    """Against all other strings. Minus infinity if it is not valid."""


def likeliest(
    proba: Floats,
    symbols: Sequence[str],
    may_begin: Callable[[str], bool],
    is_valid: Callable[[str], bool],
) -> Reading:
    """`proba` is positions x symbols. `may_begin` tells the beginnings of valid strings.

    A step of the search stands for a beginning, followed by a symbol of a given rank or any lower.
    """
    order = np.argsort(-proba, axis=1, kind="stable")
    ranked = np.take_along_axis(proba.astype(np.float64), order, axis=1).clip(min=_LEAST)
    chance, from_rank = ranked.tolist(), ranked[:, ::-1].cumsum(axis=1)[:, ::-1].tolist()
    best_rest = np.append(ranked[::-1, 0].cumprod()[::-1], 1)[1:].tolist()
    frontier: list[tuple[float, int, int, str, float]] = []

    def push(position: int, rank: int, begun: str, so_far: float) -> None:
        at_best = so_far * chance[position][rank] * best_rest[position]
        heapq.heappush(frontier, (-at_best, position, rank, begun, so_far))

    def unseen() -> float:
        return sum(so_far * from_rank[position][rank] for _, position, rank, _, so_far in frontier)

    push(0, 0, "", 1.0)
    found, of_found, of_rivals, of_invalid, next_look = None, 0.0, 0.0, 0.0, 0
    for step in range(_MOST_STEPS):
        if not frontier:
            break
        if found is not None and step >= next_look:
            if unseen() < _UNSEEN * (of_rivals + of_invalid):
                break
            next_look = 2 * step  # the sum takes a pass over the frontier
        _, position, rank, begun, so_far = heapq.heappop(frontier)
        if rank + 1 < len(symbols):
            push(position, rank + 1, begun, so_far)
        text, own = begun + symbols[order[position, rank]], so_far * chance[position][rank]
        is_whole = position + 1 == len(proba)
        if not (is_valid(text) if is_whole else may_begin(text)):
            of_invalid += _PRIOR_OF_INVALID * own
        elif not is_whole:
            push(position + 1, 0, text, own)
        elif found is None:
            found, of_found = text, own
        else:
            of_rivals += own
    if found is None or of_found < of_invalid:
        return Reading("".join(symbols[k] for k in order[:, 0]), -math.inf)
    of_others = of_rivals + of_invalid + unseen()
    return Reading(found, math.log(max(of_found, _LEAST) / max(of_others, _LEAST)))
