"""The models that a stack may hold: each a scaling of the raw features, and a kernel."""

from dataclasses import dataclass, replace

import numpy as np

from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.runtime.arrays import Floats, Integers, Matrix, is_sparse, to_dense
from suresvm.tables.scaling import NormalScores, PartScaling, Scaler, Scaling, scaled_by

WITH_WIDTHS, WITHOUT_WIDTHS = "widths", "normal-laplacian"

_SCORES = "normal scores"
# A class is rare if the largest has this many times its weight.
_RARE = 3
# Of sparse rows. A feature that half of them have is a measurement; any other is a word or an
# indicator, which a scale of its own would inflate. Widths are for the commonest of both.
_MEASUREMENT, _COMMON, _MOST_COMMON = 0.5, 0.05, 200


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    scaling: str
    """The `preparation` in words."""
    preparation: tuple[Scaler, ...]
    kernel: type[Kernel]
    boosts: Floats | None = None
    """See `TrainingSet.boosts`."""
    against_all: bool = False
    """Whether its code is one against all, whose errors differ from those of the others' pairs."""

    @property
    def n_fits(self) -> int:
        """About how many it takes, once a subsample has shown where to look."""
        return 4 if self.name == WITH_WIDTHS or self.kernel is GaussianKernel else 1


AS_GIVEN = Candidate("plain", "as given", (), GaussianKernel)


def plain_candidate(distinct: Matrix) -> Candidate:
    """Features in [0, 1] under the Gaussian kernel. It suits pixels, which the others inflate."""
    # Sparse rows within [-1, 1] are weighted already, as TF-IDF is.
    if is_sparse(distinct) and abs(distinct).max() <= 1:
        return AS_GIVEN
    scaling: Scaler = Scaling.fit(distinct, "robust")
    if not is_sparse(distinct):
        # A constant feature has no scale, so in a new row its unit would decide.
        varying = np.flatnonzero(np.ptp(distinct, axis=0))
        if 0 < len(varying) < distinct.shape[1]:
            inner = Scaling.fit(distinct[:, varying], "robust")
            scaling = PartScaling(distinct.shape[1], varying, inner, keeps_rest=False)
    return Candidate("plain", "ranges", (scaling,), GaussianKernel)


def other_candidates(
    plain: Candidate, distinct: Matrix, weights: Floats, labels: Integers
) -> list[Candidate]:
    """`distinct` are the raw samples, with these weights and labels."""
    rows, first = scaled_by(distinct, plain.preparation), plain.preparation
    boosts = _balancing(np.bincount(labels, weights))
    if not is_sparse(rows):
        standard = (*first, _standardisation(rows, weights))
        scores = of_widths = (*first, NormalScores.fit(rows, weights))
    else:
        shares = weights @ (rows != 0) / weights.sum()
        measurements = np.flatnonzero(shares >= _MEASUREMENT)
        if len(measurements) == 0:
            return _of_words(plain, boosts)
        commonest = np.argsort(-shares, kind="stable")[:_MOST_COMMON]
        common = np.union1d(measurements, commonest[shares[commonest] >= _COMMON])
        width, columns = rows.shape[1], to_dense(rows[:, measurements])
        standard = (*first, PartScaling(width, measurements, _standardisation(columns, weights)))
        scores = (*first, PartScaling(width, measurements, NormalScores.fit(columns, weights)))
        of_common = NormalScores.fit(to_dense(rows[:, common]), weights)
        of_widths = (*first, PartScaling(width, common, of_common, keeps_rest=False))
    return [
        Candidate("standard-exponential", "standardised", standard, ExponentialKernel),
        Candidate("normal-exponential", _SCORES, scores, ExponentialKernel),
        Candidate(WITHOUT_WIDTHS, _SCORES, scores, LaplacianKernel),
        Candidate("normal-gaussian", _SCORES, scores, GaussianKernel, boosts, against_all=True),
        Candidate(WITH_WIDTHS, _SCORES, of_widths, LaplacianKernel),
    ]


def _of_words(plain: Candidate, boosts: Floats | None) -> list[Candidate]:
    """No other scaling suits them."""
    found = [
        replace(plain, name="laplacian", kernel=LaplacianKernel),
        replace(plain, name="exponential", kernel=ExponentialKernel),
    ]
    if boosts is not None:
        found.append(replace(plain, name="balanced", boosts=boosts))
    return found


def _standardisation(rows: Floats, weights: Floats) -> Scaling:
    """To variance 1. A feature of two values gets the range 1, so that a rare one is no outlier."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    mean = np.average(rows, axis=0, weights=weights)
    deviation = np.sqrt(np.average((rows - mean) ** 2, axis=0, weights=weights))
    spread = np.where(((rows == low) | (rows == high)).all(axis=0), high - low, deviation)
    return Scaling(low, np.where(spread > 0, spread, 1.0))


def _balancing(totals: Floats) -> Floats | None:
    """Under equal costs a machine gives up on a rare class, and its margins then rank nothing."""
    return totals.mean() / totals if totals.max() > _RARE * totals.min() else None
