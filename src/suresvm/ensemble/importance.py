"""How much each feature matters to a member with learned widths."""

import numpy as np

from suresvm.kernels.gaussian import LOWEST_EXPONENT
from suresvm.model.predictor import Member
from suresvm.numerics.primitives import DifferenceSums, clipped_exp
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse
from suresvm.tables.scaling import PartScaling, scaled_by

# As many rows are shuffled as make so many kernel values, over all features, within these limits.
_VALUES, _FEWEST_ROWS, _MOST_ROWS = 10**8, 30, 500


def importances(member: Member | None, raw: Matrix, rows: Integers, workers: Workers) -> Floats:
    """Each raw feature's share of how far the margins move when one is shuffled among the `rows`.

    A width alone would also count what the prior leaves to a useless feature. A constant feature
    gets 0, and one that has no width gets NaN.
    """
    result = np.full(raw.shape[1], np.nan if member is None or is_sparse(raw) else 0.0)
    if member is None:
        return result
    features = np.arange(raw.shape[1])
    for step in member.preparation:
        if isinstance(step, PartScaling) and not step.keeps_rest:
            features = features[step.features]
    n_values = len(features) * len(member.machines.samples)
    n_rows = np.clip(_VALUES // max(n_values, 1), _FEWEST_ROWS, _MOST_ROWS)
    some = np.random.default_rng(0).permutation(rows)[:n_rows]
    moves = _moves(member, scaled_by(raw[some], member.preparation), workers)
    result[features] = moves / max(moves.sum(), 1e-300)
    return result


def _moves(member: Member, points: Floats, workers: Workers) -> Floats:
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
