"""The spans, by batches of Cholesky factors in float64. `solver/span.py` has the method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from suresvm.kernels.cuda import tiles
from suresvm.kernels.cuda.points import Points
from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.progress import Advance
from suresvm.solver.cuda.duals import batches, padded
from suresvm.solver.solution import Vectors
from suresvm.solver.span import CENTROID_SAMPLE, RIDGE, TRUSTED_MULTIPLE

# Arrays of float64 that are alive at once: of a machine's square, and of its bounded vectors.
_SQUARES, _STRIPS = 4, 3


@dataclass(frozen=True, eq=False)
class _Chosen:
    """Some of each machine's vectors, as machines x places."""

    positions: Integers
    """Among all vectors."""
    is_real: Mask
    samples: Tensor

    @classmethod
    def of(cls, vectors: Vectors, machines: Integers, wanted: Mask) -> Self:
        positions = np.append(np.flatnonzero(wanted), 0)  # padding needs one even if none is wanted
        cuts = np.searchsorted(positions[:-1], vectors.cuts)
        places, is_real = padded(cuts[machines], np.diff(cuts)[machines])
        return cls(positions[places], is_real, cuda.upload(vectors.samples[positions[places]]))

    def write_to(self, spans: Floats, values: Tensor) -> None:
        spans[self.positions[self.is_real]] = cuda.download(values)[self.is_real]


class Spans:
    """Fills `values`, for each of the support vectors."""

    def __init__(self, vectors: Vectors, phantom: bool, scratch: int) -> None:
        self._vectors = vectors
        self._phantom = phantom
        self._scratch = scratch
        self.values = np.empty(len(vectors.samples))

    def fill(self, points: Points, machines: Integers, advance: Advance) -> Integers:
        """Returns the machines that are singular at the points' precision."""
        diagonal, n_vectors = cuda.upload(points.diagonal()), np.diff(self._vectors.cuts)
        n_free = self._vectors.count_by_machine(self._vectors.is_free).astype(np.int64)
        advance(np.sum(n_vectors[machines] == 0))
        machines = machines[n_vectors[machines] > 0]
        is_pinned = (n_free[machines] >= 2) | self._phantom
        pinned, loose, singular = machines[is_pinned], machines[~is_pinned], [machines[:0]]
        most = int(n_vectors.max())
        for some in batches(n_vectors[loose], lambda size: 8 * _SQUARES * size, self._scratch):
            self._to_centroids(points, diagonal, loose[some])
            advance(len(some))
        for some in batches(
            n_free[pinned], lambda size: 8 * _SQUARES * (size**2 + most), self._scratch // 2
        ):
            is_sound = self._to_hulls(points, diagonal, pinned[some])
            singular.append(pinned[some][~is_sound])
            advance(is_sound.sum())
        return np.concatenate(singular)

    def _to_hulls(self, points: Points, diagonal: Tensor, machines: Integers) -> Mask:
        """Padding adds rows and columns of the identity, which change nothing else."""
        free = _Chosen.of(self._vectors, machines, self._vectors.is_free)
        real = cuda.upload(free.is_real).double()[:, :, None]
        constant = (diagonal[free.samples].abs()[:, :, None] * real).amax(1, keepdim=True)
        constant = torch.where((constant == 0) | self._phantom, 1.0, constant)

        a = tiles.values(points, free.samples, points, free.samples, torch.float64)
        a.add_(constant).mul_(real).mul_(real.mT)
        a.diagonal(dim1=1, dim2=2).mul_(1 + RIDGE).add_(1 - real[:, :, 0])
        factor, failure = torch.linalg.cholesky_ex(a)
        a.zero_().diagonal(dim1=1, dim2=2).fill_(1)
        inverse = torch.linalg.solve_triangular(factor, a, upper=False)  # A^-1 = inverse' inverse
        del a, factor

        ones = inverse @ real
        border = torch.zeros_like(constant) if self._phantom else 1 / (ones.mT @ ones)
        precision = inverse.square().sum(1) - (border * (ones.mT @ inverse) ** 2)[:, 0]
        free.write_to(self.values, 1 / precision.clamp(min=1e-30))
        noise = TRUSTED_MULTIPLE * points.rounding()
        is_sound = (failure == 0) & ((precision * real[:, :, 0]).amax(1) * noise <= 1)

        bounded = _Chosen.of(self._vectors, machines, ~self._vectors.is_free)
        spans = diagonal[bounded.samples] + constant[:, 0]
        at_once = self._scratch // (2 * 8 * _STRIPS * real.numel())
        for part in blocks(spans.shape[1], at_once):
            v = tiles.values(points, free.samples, points, bounded.samples[:, part], torch.float64)
            v = inverse @ v.add_(constant).mul_(real)
            spans[:, part] += (border * (1 - ones.mT @ v) ** 2)[:, 0] - v.square().sum(1)
        bounded.write_to(self.values, spans.clamp(min=0))
        return cuda.download(is_sound)

    def _to_centroids(self, points: Points, diagonal: Tensor, machines: Integers) -> None:
        own = _Chosen.of(self._vectors, machines, np.ones(len(self.values), bool))
        counts = own.is_real.sum(axis=1)
        strides = counts[:, None] // CENTROID_SAMPLE + 1
        in_sample = own.is_real & (np.arange(own.is_real.shape[1]) % strides == 0)
        weights = cuda.upload(in_sample / in_sample.sum(axis=1, keepdims=True))
        mean = tiles.weighted_sums(points, own.samples, cuda.upload(counts), own.samples, weights)
        spans = diagonal[own.samples] - 2 * mean + (weights * mean).sum(1, keepdim=True)
        own.write_to(self.values, spans.clamp(min=0))
