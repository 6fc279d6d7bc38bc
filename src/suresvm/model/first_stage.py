"""A cascade's first stage: a small network of Gaussian units, which answers the easy rows."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import DTypeLike

from suresvm.decoders.base import log_softmax
from suresvm.kernels.base import Basis
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.runtime.arrays import Floats, Matrix, blocks, is_sparse
from suresvm.runtime.lazy import cached_property

# Units are computed in float32, unless one value would then err by more than this.
_MOST_ROUNDING = 1e-5
# Small enough for the processor's cache, and large enough that threads seldom wait for the GIL.
_UNITS_A_TILE, ROWS_A_TILE = 640, 512


@dataclass(frozen=True, eq=False)
class Projection:
    """A row's coordinates in a subspace, and last its distance from that subspace."""

    origin: Floats
    axes: Floats
    """Features x coordinates, orthonormal."""

    def __post_init__(self) -> None:
        if not (self.axes.ndim == 2 and self.origin.shape == self.axes.shape[:1]):
            raise ValueError("The projection's axes do not match its origin.")

    def apply(self, rows: Matrix, precision: DTypeLike = np.float64) -> Floats:
        """Dense rows are centred in float64, and then have that precision."""
        inside, squares = (
            self._of_sparse(rows) if is_sparse(rows) else self._of_dense(rows, precision)
        )
        outside = np.sqrt(np.maximum(squares - np.vecdot(inside, inside), 0))
        return np.column_stack([inside, outside])

    def _of_dense(self, rows: Floats, precision: DTypeLike) -> tuple[Floats, Floats]:
        centred = np.subtract(rows, self.origin, out=np.empty(rows.shape, precision))
        return centred @ self.axes.astype(precision), np.vecdot(centred, centred)

    def _of_sparse(self, rows: Matrix) -> tuple[Floats, Floats]:
        rows, origin = rows.astype(np.float64, copy=False), self.origin
        squares = rows.multiply(rows) @ np.ones(len(origin)) - 2 * (rows @ origin) + origin @ origin
        return rows @ self.axes - self._origin_inside, squares

    @cached_property
    def _origin_inside(self) -> Floats:
        return self.origin @ self.axes


@dataclass(frozen=True, eq=False)
class Units:
    """Gaussian bumps whose centres lie in a subspace, so that distances to them are cheap.

    Those distances are still the true ones: a row that is odd in any direction excites no unit.
    """

    projection: Projection
    centres: Floats
    """By their coordinates."""
    gamma: float

    def __post_init__(self) -> None:
        if not (self.centres.shape[1:] == self.projection.axes.shape[1:] and len(self.centres)):
            raise ValueError("The first stage's centres do not match its projection.")
        if not 0 < self.gamma < math.inf:
            raise ValueError("The first stage's gamma must be finite and above 0.")

    @cached_property
    def basis(self) -> Basis:
        points = np.pad(self.centres, ((0, 0), (0, 1)))
        basis = GaussianKernel(self.gamma).basis_of_vectors(points, np.float32)
        return basis if basis.rounding < _MOST_ROUNDING else basis.in_float64()

    def activations(self, projected: Floats) -> Floats:
        return self.basis.values(self.basis.embed(projected), slice(None))

    def weighted(self, projected: Floats, weights: Floats) -> Floats:
        """`activations(projected) @ weights`, a tile at a time."""
        basis, n_rows = self.basis, len(projected)
        probe, weights = basis.embed(projected), weights.astype(basis.dtype, copy=False)
        width = min(_UNITS_A_TILE * max(ROWS_A_TILE // n_rows, 1), len(basis))
        room = np.empty(min(n_rows, ROWS_A_TILE) * width, basis.dtype)
        sums = np.zeros((n_rows, weights.shape[1]))
        for rows, units in product(blocks(n_rows, ROWS_A_TILE), blocks(len(basis), width)):
            shape = (rows.stop - rows.start, units.stop - units.start)
            tile = basis.values(probe[rows], units, room[: math.prod(shape)].reshape(shape))
            sums[rows] += tile @ weights[units]
        return sums


@dataclass(frozen=True, eq=False)
class FirstStage:
    """Class scores are weighted sums of the units. There is no bias, so far rows score 0."""

    units: Units
    weights: Floats
    """Units x classes."""
    least_lead: float
    """A row leaves early if its best score leads the next by so much."""
    scale: float
    offsets: Floats
    """By class. Its probabilities are then softmax(scale x scores + offsets)."""

    def __post_init__(self) -> None:
        n_units = len(self.units.centres)
        if self.offsets.ndim != 1 or self.weights.shape != (n_units, len(self.offsets)):
            raise ValueError("The first stage's weights do not match its units and classes.")
        if not (0 < self.least_lead < math.inf and 0 < self.scale < math.inf):
            raise ValueError("The first stage's lead and scale must be finite and above 0.")

    def check_takes(self, n_features: int, n_classes: int) -> None:
        if (len(self.units.projection.origin), len(self.offsets)) != (n_features, n_classes):
            raise ValueError("The first stage does not match the model.")

    def log_proba(self, rows: Matrix) -> Floats:
        """NaN for the rows that it passes on."""
        with np.errstate(over="ignore", invalid="ignore"):  # rows that overflow are passed on
            projected = self.units.projection.apply(rows, self.units.basis.dtype)
            scores = self.units.weighted(projected, self.weights)
            log_proba = log_softmax(self.scale * scores + self.offsets)
            return np.where(lead_of(scores)[:, None] >= self.least_lead, log_proba, np.nan)


def lead_of(scores: Floats) -> Floats:
    """By how much each row's best score exceeds its second."""
    ordered = np.sort(scores, axis=1)
    return ordered[:, -1] - ordered[:, -2]
