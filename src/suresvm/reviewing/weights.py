"""Each support vector's weight in the log-odds of one class against another, for one row.

A margin is a bias plus one term a vector: its coefficient times its kernel value. The decoder's
slope turns those terms into log-odds. At the margins themselves the slope may be 0, since decoders
clip and votes are steps. So it is averaged on the straight way there from margins of 0, as in
Sundararajan, Taly and Yan's integrated gradients.

A machine's coefficients sum to 0, so whatever all its kernel values have in common cancels. Under a
wide kernel that is most of each, and large coefficients would top every row's list. So a vector
counts only by how far its kernel value is above the median one.
"""

from dataclasses import dataclass, replace

import numpy as np

from suresvm.decoders import Decoder, Hamming
from suresvm.decoders.base import log_sum_exp
from suresvm.kernels.coefficients import Coefficients
from suresvm.model.machines import KernelBlock
from suresvm.model.members import KernelMember, LandmarkMember
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks

# Powers of 2, so that the first step begins at exactly 0, where a vote changes sides.
_STEPS, _STEPS_IF_COSTLY = 32, 4
_COSTLY = 1000  # machines
_LEAST_MARGIN = 1e-6  # that a rise can be divided by
_MARGINS_A_BLOCK = 2**19
# So many vectors always count, or a small model would have none on one side.
_FEWEST_NEAR = 20


@dataclass(frozen=True, eq=False)
class Weights:
    samples: Integers
    """Those that are support vectors in any member, ascending."""
    values: Floats
    log_odds: float
    """Of machines that only vote, the lead in votes."""
    from_trees: float
    """Their part of the log-odds."""


def weigh(model: Model, row: Matrix, answer: int, rival: int) -> Weights:
    """For one prepared row. A cascade's first stage and the rule's priors are left out."""
    raw = _weigh_members(model, row, answer, rival)
    if model.temperature is None:
        return raw
    # The temperature divides all but the log-odds of the classes' shares.
    value, log_priors = model.temperature.value, model.temperature.log_priors
    prior = float(log_priors[answer] - log_priors[rival])
    log_odds = prior + (raw.log_odds - prior) / value
    return Weights(raw.samples, raw.values / value, log_odds, raw.from_trees / value)


def _weigh_members(model: Model, row: Matrix, answer: int, rival: int) -> Weights:
    members = model.kernel_members
    from_trees = sum(
        member.weight * float(np.subtract(*member.log_proba(row)[0, [answer, rival]]))
        for member in model.members
        if not isinstance(member, KernelMember)
    )
    if not members:
        return Weights(np.empty(0, np.int64), np.empty(0), from_trees, from_trees)
    is_costly = max(len(member.machines.bias) for member in members) > _COSTLY
    n_steps = _STEPS_IF_COSTLY if is_costly else _STEPS
    ways = [_Way(member, member.margins(row)[0], [answer, rival]) for member in members]

    rises = [np.zeros(len(way.machines)) for way in ways]
    for share in (np.arange(n_steps) + 0.5) / n_steps:
        at_share = [way.log_proba(share) for way in ways]
        for k, way in enumerate(ways):
            for sign in (1, -1):
                moved = way.log_proba_of_each_moved(share, sign * 0.5 / n_steps)
                rises[k] += sign * _log_odds(model, [*at_share[:k], moved, *at_share[k + 1 :]])

    samples, values = [], []
    for way, rise in zip(ways, rises, strict=True):
        slopes = np.zeros(len(way.margins))
        slopes[way.machines] = rise / way.ends
        own_row = way.member.scaled(row)
        for block in way.member.machines.blocks:
            samples.append(block.samples)
            own = block.coefficients
            if isinstance(way.member, LandmarkMember):
                own = replace(own, values=way.member.own_coefficients)
            values.append(_weights_in(block, own, own_row, slopes))
    distinct, positions = np.unique(np.concatenate(samples), return_inverse=True)
    (log_odds,) = _log_odds(model, [way.log_proba(1) for way in ways])
    by_sample = np.bincount(positions, np.concatenate(values))
    return Weights(distinct, by_sample, float(log_odds) + from_trees, from_trees)


def _weights_in(
    block: KernelBlock, coefficients: Coefficients, row: Matrix, slopes: Floats
) -> Floats:
    kernel_values = block.basis.values(block.basis.embed(row), slice(None))[0]
    n_near = min(max(len(kernel_values) // 2, _FEWEST_NEAR), len(kernel_values))
    common = np.sort(np.append(kernel_values, 0.0))[-1 - n_near]
    pulls = np.vecdot(coefficients.values, slopes[coefficients.machine_of_value])
    return pulls * (kernel_values - common).clip(min=0)


class _Way:
    """One member's margins, from 0 to the row's. Only machines that know either class move."""

    def __init__(self, member: KernelMember, margins: Floats, pair: list[int]) -> None:
        code = member.machines.code
        self.member, self.margins, self.pair = member, margins, pair
        self.decoder: Decoder = member.decoder or Hamming(code=code, scale=1.0)
        self.machines = np.flatnonzero(code[pair].any(axis=0))
        ends = margins[self.machines]
        self.ends = np.where(ends > 0, 1, -1) * np.abs(ends).clip(min=_LEAST_MARGIN)

    def log_proba(self, share: float) -> Floats:
        """Of the two classes, at that share of the way."""
        return self.decoder.log_proba(self._at(share, n_copies=1))[:, self.pair]

    def log_proba_of_each_moved(self, share: float, further: float) -> Floats:
        """One row a machine, in which that machine alone has gone `further`."""
        parts = []
        for some in blocks(len(self.machines), _MARGINS_A_BLOCK // len(self.margins)):
            margins = self._at(share, n_copies=some.stop - some.start)
            margins[np.arange(len(margins)), self.machines[some]] += further * self.ends[some]
            parts.append(self.decoder.log_proba(margins)[:, self.pair])
        return np.concatenate(parts)

    def _at(self, share: float, n_copies: int) -> Floats:
        margins = np.tile(self.margins, (n_copies, 1))
        margins[:, self.machines] = share * self.ends
        return margins


def _log_odds(model: Model, log_proba: list[Floats]) -> Floats:
    """From each kernel member's values for the two classes. A single row stands for all rows."""
    terms = np.stack(np.broadcast_arrays(*log_proba), axis=-1)
    weights = np.array([member.weight for member in model.kernel_members])
    scores = terms @ weights if model.is_log_pool else log_sum_exp(terms + np.log(weights))[..., 0]
    return scores[:, 0] - scores[:, 1]
