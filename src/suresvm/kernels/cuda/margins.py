"""Margins on the device: of training samples, and of new rows."""

from itertools import pairwise

import numpy as np
import torch

from suresvm.kernels.base import Kernel
from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.cuda import tiles
from suresvm.kernels.cuda.points import Points
from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor
from suresvm.runtime.arrays import Floats, Matrix, blocks, to_dense

# Beyond this, larger tiles are no faster.
_MOST_BYTES = 2**30
# In a new row's margin, float32 may err by this much. Training's own tolerance is five times that.
_LARGEST_ERROR = 2e-4


class Expansion:
    """Some of the `points` as support vectors, with their coefficients."""

    def __init__(self, points: Points, vectors: Tensor, coefficients: Coefficients) -> None:
        self.points = points
        self._vectors = vectors
        self._groups = list(pairwise(coefficients.starts.tolist()))
        self._values = cuda.upload(coefficients.values)
        self._feeds = cuda.upload(coefficients.feeds.astype(np.int64))

    def add_margins(
        self, probe: Points, rows: Tensor, out: Floats, most_bytes: int, largest: Floats | None
    ) -> None:
        """Add to `out` (machines x rows), and raise `largest` to each row's largest value."""
        n_machines, n_vectors = len(out), len(self._vectors)
        at_once = cuda.scratch_bytes(min(most_bytes, _MOST_BYTES)) // (8 * (n_vectors + n_machines))

        def add(part: slice) -> None:
            """Its tile is freed on return, before the next is made."""
            some = rows[None, part]
            (tile,) = tiles.values(self.points, self._vectors[None], probe, some, torch.float64)
            margins = tile.new_zeros(n_machines, tile.shape[1])
            for group, (start, stop) in enumerate(self._groups):
                share = self._values[start:stop].T @ tile[start:stop]
                margins.index_add_(0, self._feeds[group], share)
            out[:, part] += cuda.download(margins)
            if largest is not None and n_vectors:
                np.maximum(largest[part], cuda.download(tile.amax(0)), out=largest[part])

        for part in blocks(len(rows), at_once):
            add(part)


class Predictor:
    """A model's support vectors, kept on the device between calls."""

    def __init__(self, kernel: Kernel, vectors: Floats, coefficients: Coefficients) -> None:
        machines, squares = coefficients.machine_of_value, coefficients.values**2
        largest_norm = np.sqrt(np.bincount(machines.ravel(), squares.ravel()).max(initial=0))
        rows = cuda.upload(vectors)
        points = Points.of(kernel, rows, torch.float32)
        if not points.rounding() * largest_norm < _LARGEST_ERROR:
            points = Points.of(kernel, rows, torch.float64)
        self._expansion = Expansion(points, cuda.count_to(len(points)), coefficients)

    def add_margins(self, rows: Matrix, out: Floats, largest: Floats | None) -> None:
        """See `Expansion.add_margins`."""
        probe = self._expansion.points.embed(cuda.upload(to_dense(rows)))
        self._expansion.add_margins(probe, cuda.count_to(len(probe)), out, _MOST_BYTES, largest)
