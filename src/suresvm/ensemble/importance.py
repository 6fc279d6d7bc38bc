"""Permutation importance, for a member whose kernel is Laplacian."""

import numpy as np

from suresvm.ensemble.base import Task
from suresvm.model.members import KernelMember, Member
from suresvm.numerics import LOWEST_EXPONENT
from suresvm.numerics.primitives import DifferenceSums, clipped_exp
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, is_sparse
from suresvm.tables.scaling import PartScaling, Residuals, Scaler, Selection

# As many rows are shuffled as make so many kernel values, over all features, within these limits.
_VALUES, _FEWEST_ROWS, _MOST_ROWS = 10**8, 30, 500


def permutation_importances(member: Member, task: Task) -> Floats:
    """Each feature's share of how far the margins move when it is shuffled.

    A length scale alone would also count what the prior leaves to a useless feature. A
    constant feature gets 0, and one that has no length scale gets NaN.
    """
    raw = task.raw
    assert isinstance(member, KernelMember)
    n_values = member.n_scaled(raw.shape[1]) * len(member.machines.samples)
    n_rows = np.clip(_VALUES // max(n_values, 1), _FEWEST_ROWS, _MOST_ROWS)
    some = np.random.default_rng(0).permutation(task.problem.data.rows)[:n_rows]
    moves = _moves(member, member.scaled(raw[some]), task.workers)
    shares = moves / max(moves.sum(), 1e-300)
    for step in reversed(member.preparation):
        shares = _of_inputs(step, shares, np.nan if is_sparse(raw) else 0.0)
    return shares


def _of_inputs(step: Scaler, shares: Floats, unread: float) -> Floats:
    if isinstance(step, Residuals):
        own, halves = shares[: step.n_inputs], np.nan_to_num(shares[step.n_inputs :]) / 2
        return own + sum(np.bincount(at, halves, len(own)) for at in (step.targets, step.sources))
    if isinstance(step, Selection) or (isinstance(step, PartScaling) and not step.keeps_rest):
        of_inputs = np.full(step.n_inputs, unread)
        of_inputs[step.features] = shares
        return of_inputs
    return shares


def _moves(member: KernelMember, points: Floats, workers: Workers) -> Floats:
    """The kernel is Laplacian, so a shuffle changes just one term of each distance."""
    (block,) = member.machines.blocks
    points, vectors = (
        (block.kernel.gamma * own).astype(np.float32) for own in (points, block.vectors)
    )
    exponents = -DifferenceSums(power=1)(points, vectors)
    exponents[exponents == 0] = LOWEST_EXPONENT  # a row's own vector remembers all its features
    coefficients = block.coefficients.to_dense(len(member.machines.bias)).astype(np.float32)
    kernel = np.exp(exponents.clip(min=LOWEST_EXPONENT))

    def squared_move(feature: int) -> float:
        terms = np.abs(points[:, feature, None] - vectors[:, feature])
        changed = exponents + terms
        changed -= np.roll(terms, 1, axis=0)  # each row takes its neighbour's value
        change = clipped_exp(changed, LOWEST_EXPONENT, 0) - kernel
        return float(np.square(change @ coefficients, dtype=np.float64).sum())

    return np.array(workers.map(squared_move, range(points.shape[1])))
