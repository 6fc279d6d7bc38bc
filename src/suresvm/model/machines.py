"""Trained binary SVMs: rows in, margins out; and which training rows their support vectors were."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from suresvm.kernels.base import Basis, Kernel, KernelOverflowError
from suresvm.kernels.coefficients import Coefficients
from suresvm.parallel import cuda
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Matrix, blocks
from suresvm.runtime.lazy import cached_property

if TYPE_CHECKING:
    from suresvm.kernels.cuda.margins import Predictor

# A block of rows is large enough that Python's share of decoding is small, and small enough that
# its margins stay in the processor's cache. A costly kernel cares more for large tiles than that.
_FEWEST_ROWS = 32
_MOST_ROWS, _MOST_MARGINS = 2048, 2**17
_MOST_ROWS_IF_COSTLY, _MOST_MARGINS_IF_COSTLY = 1024, 2**20
_MOST_ROWS_ON_GPU, _MOST_MARGINS_ON_GPU = 8192, 2**20
_SIMILARITY_TILE = (256, 1024)
_FIRST_SAMPLE = 256


@dataclass(frozen=True, eq=False)
class SupportRows:
    """By class, then by row. Identical rows are one sample, and share its coefficients."""

    rows: Integers
    labels: Integers
    samples: Integers
    shares: Floats
    are_training_rows: bool = True
    """If not, `rows` only number the vectors, as in a model from LIBSVM's file."""

    def __post_init__(self) -> None:
        numbers = (self.rows, self.labels, self.samples)
        is_whole = all(values.dtype.kind == "i" for values in numbers)
        shapes = {values.shape for values in (*numbers, self.shares)}
        if not (is_whole and self.shares.dtype.kind == "f" and shapes == {(self.rows.size,)}):
            raise ValueError("The support rows do not match their labels, samples and shares.")

    def among(self, samples: Integers) -> Self:
        """The rows of these samples."""
        kept = np.isin(self.samples, samples)
        arrays = (self.rows, self.labels, self.samples, self.shares)
        rows, labels, samples, shares = (array[kept] for array in arrays)
        return type(self)(rows, labels, samples, shares, self.are_training_rows)


@dataclass(frozen=True, eq=False)
class KernelBlock:
    """Support vectors under one kernel, and their coefficients in the machines that they feed."""

    kernel: Kernel
    vectors: Matrix
    """As `Kernel.vectors_of` gives them: for most kernels, their features."""
    coefficients: Coefficients
    samples: Integers
    """Which training sample each vector is; blocks of one model may share samples."""
    precision: Literal["float32", "float64"] = "float64"

    def __post_init__(self) -> None:
        n_vectors = len(self.coefficients.values)
        if not self.vectors.shape[:1] == self.samples.shape == (n_vectors,):
            raise ValueError("The support vectors do not match their coefficients.")

    @cached_property
    def basis(self) -> Basis:
        return self.kernel.basis_of_vectors(self.vectors, self.precision)

    @cached_property
    def on_gpu(self) -> "Predictor":
        from suresvm.kernels.cuda.margins import Predictor

        return Predictor(self.kernel, self.vectors, self.coefficients)

    def add_margins(self, rows: Matrix, out: Floats, similarity: Floats | None) -> None:
        """To `out`, which is machines x rows."""
        for part in blocks(rows.shape[0], self.basis.tile[1]):
            largest = None if similarity is None else similarity[part]
            probe = self.basis.embed(rows[part])
            self.coefficients.add_products(self.basis, probe, out[:, part], largest)

    def select(self, machines: Integers, signs: Integers, n_machines: int) -> Self:
        """The block for some of the machines, renumbered and multiplied by `signs`."""
        kept, coefficients = self.coefficients.for_machines(machines, signs, n_machines)
        vectors, samples = self.vectors[np.flatnonzero(kept)], self.samples[kept]
        return replace(self, vectors=vectors, coefficients=coefficients, samples=samples)


@dataclass(frozen=True, eq=False)
class Machines:
    """The machines of one code. Each block adds to the margins of those that it feeds."""

    code: Integers
    blocks: tuple[KernelBlock, ...]
    bias: Floats
    device: str = field(default="cpu", metadata={"saved": False})
    """Where margins are computed. Only a copy that serves one call has another; see `devices`."""

    def __post_init__(self) -> None:
        if not (self.blocks and self.code.ndim == 2 and self.bias.shape == self.code.shape[1:]):
            raise ValueError("The machines do not match their code.")
        if self.bias.dtype != np.float64:
            raise ValueError("The biases must be float64.")
        for block in self.blocks:
            feeds = block.coefficients.feeds
            if feeds.size and not 0 <= feeds.min() <= feeds.max() < len(self.bias):
                raise ValueError("A support vector feeds a machine that does not exist.")

    @property
    def samples(self) -> Integers:
        """The training samples that are support vectors."""
        return np.unique(np.concatenate([block.samples for block in self.blocks]))

    @cached_property
    def rows_per_block(self) -> int:
        rows, margins = _MOST_ROWS, _MOST_MARGINS
        if self.device == "cuda":
            rows, margins = _MOST_ROWS_ON_GPU, _MOST_MARGINS_ON_GPU
        elif any(block.basis.costly for block in self.blocks):
            rows, margins = _MOST_ROWS_IF_COSTLY, _MOST_MARGINS_IF_COSTLY
        return min(rows, max(margins // len(self.bias), _FEWEST_ROWS))

    def margins(self, rows: Matrix, similarity: Floats | None = None) -> Floats:
        """Rows x machines. `similarity` is raised to each row's largest kernel value."""
        out = self.bias[:, None].repeat(rows.shape[0], axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in self.blocks:
                if self.device == "cuda":
                    with cuda.turn():  # so one thread alone uploads the vectors
                        block.on_gpu.add_margins(rows, out, similarity)
                else:
                    block.add_margins(rows, out, similarity)
        if not np.isfinite(out).all():
            raise KernelOverflowError
        return out.T

    def similarity(self, rows: Matrix, enough: float) -> Floats:
        """Each row's largest kernel value, or else any that reaches `enough`.

        An ordinary row soon finds such a one, so the vectors are tried in growing samples.
        """
        largest = np.zeros(rows.shape[0])
        for basis in (block.basis for block in self.blocks):
            for some in _doubling_samples(len(basis)):
                far = np.flatnonzero(largest < enough)
                for part in blocks(len(far), _SIMILARITY_TILE[0]):
                    with np.errstate(over="ignore", invalid="ignore"):
                        tile = basis.values(basis.embed(rows[far[part]]), some)
                    largest[far[part]] = np.fmax(largest[far[part]], tile.max(axis=1))
        return largest

    def similarity_to_others(
        self, rows: Matrix, row_groups: Integers, sample_groups: Integers, workers: Workers
    ) -> Floats:
        """Each row's largest kernel value with a support vector outside its own group."""
        height, width = _SIMILARITY_TILE

        def work(part: slice) -> Floats:
            largest = np.zeros(part.stop - part.start)
            for block in self.blocks:
                probe = block.basis.embed(rows[part])
                for some in blocks(len(block.basis), width):
                    tile = block.basis.values(probe, some)
                    tile *= row_groups[part, None] != sample_groups[block.samples[some]]
                    np.maximum(largest, tile.max(axis=1), out=largest)
            return largest

        return np.concatenate(workers.map(work, blocks(rows.shape[0], height)))

    def margins_by_blocks(self, rows: Matrix, workers: Workers) -> Floats:
        parts = blocks(rows.shape[0], self.rows_per_block)
        return np.concatenate(workers.map(lambda part: self.margins(rows[part]), parts))

    def select(self, machines: Integers, signs: Integers) -> Self:
        """Some of the machines, multiplied by `signs`."""
        return type(self)(
            self.code[:, machines] * signs,
            tuple(block.select(machines, signs, len(self.bias)) for block in self.blocks),
            self.bias[machines] * signs,
        )


def _doubling_samples(count: int) -> list[slice]:
    """Evenly spaced slices that take each of `count` items once: few at first, and half at last."""
    stride = 2 ** (count // _FIRST_SAMPLE).bit_length()
    starts = [stride >> k for k in range(1, stride.bit_length())]
    return [slice(0, count, stride), *(slice(start, count, 2 * start) for start in starts)]
