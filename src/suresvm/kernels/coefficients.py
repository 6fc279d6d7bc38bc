"""The weights that turn kernel values into margins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.kernels.base import Basis, Probe
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.runtime.lazy import cached_property

# Group by group, the products skip the zeros. But one product with the zeros is faster if there are
# few machines and the groups are small, or if there are few rows and the whole matrix is small.
_FEW_MACHINES, _SMALL_GROUP = 24, 64
_FEW_ROWS, _SMALL_MATRIX = 24, 2**18


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A vectors x machines matrix without its structural zeros.

    A class's vectors feed only the machines that train on it: c - 1 of all-pairs' c (c - 1) / 2.
    So the vectors lie in groups, group g being `starts[g]:starts[g + 1]`, and `values[v, k]`
    belongs to machine `feeds[g, k]`.
    """

    values: Floats
    starts: Integers
    feeds: Integers

    def __post_init__(self) -> None:
        if not (
            self.values.ndim == self.feeds.ndim == 2
            and self.starts.dtype.kind == self.feeds.dtype.kind == "i"
            and self.values.shape[1] == self.feeds.shape[1]
            and self.starts.shape == (len(self.feeds) + 1,)
            and (self.starts[0], self.starts[-1]) == (0, len(self.values))
            and (np.diff(self.starts) >= 0).all()
        ):
            raise ValueError("The coefficients do not match their groups.")

    @classmethod
    def from_entries(
        cls, vectors: Integers, machines: Integers, values: Floats, starts: Integers, fed: Mask
    ) -> Self:
        """From the nonzero entries, and which machines each group may feed (groups x machines)."""
        places = np.flatnonzero(fed)
        firsts = np.searchsorted(places, fed.shape[1] * np.arange(len(fed) + 1))
        feeds = np.empty((len(fed), int(np.diff(firsts).max())), np.int64)
        for group, row in enumerate(fed):
            own = places[firsts[group] : firsts[group + 1]] - group * len(row)
            feeds[group, : len(own)] = own
            if n_spare := feeds.shape[1] - len(own):  # padded with machines that get zeros
                feeds[group, len(own) :] = np.flatnonzero(~row)[:n_spare]
        groups = np.arange(len(fed)).repeat(np.diff(starts))[vectors]
        slots = np.searchsorted(places, groups * fed.shape[1] + machines) - firsts[groups]
        packed = np.zeros((starts[-1], feeds.shape[1]))
        packed[vectors, slots] = values
        return cls(packed, starts, feeds)

    @cached_property
    def groups(self) -> list[tuple[int, int, Integers]]:
        return list(zip(self.starts.tolist(), self.starts[1:].tolist(), self.feeds, strict=False))

    @cached_property
    def _dense(self) -> Floats:
        return self.to_dense(int(self.feeds.max(initial=0)) + 1)

    @property
    def machine_of_value(self) -> Integers:
        return np.repeat(self.feeds, np.diff(self.starts), axis=0)

    def select(self, kept: Mask) -> Self:
        """The coefficients of some of the vectors."""
        return type(self)(self.values[kept], np.append(0, kept.cumsum())[self.starts], self.feeds)

    def for_machines(self, machines: Integers, signs: Integers, n_old: int) -> tuple[Mask, Self]:
        """Which vectors some of the machines use, and their coefficients in those alone."""
        renumbered = np.full(n_old, -1)
        renumbered[machines] = np.arange(len(machines))
        new_machine = renumbered[self.machine_of_value]
        used = (new_machine >= 0) & (self.values != 0)
        kept = used.any(axis=1)
        fed = np.zeros((len(self.feeds), n_old), bool)
        np.put_along_axis(fed, self.feeds, True, axis=1)
        return kept, self.from_entries(
            np.nonzero(used[kept])[0],
            new_machine[used],
            self.values[used] * signs[new_machine[used]],
            np.append(0, kept.cumsum())[self.starts],
            fed[:, machines],
        )

    def to_dense(self, n_machines: int) -> Floats:
        dense = np.zeros((len(self.values), n_machines))
        np.put_along_axis(dense, self.machine_of_value, self.values, axis=1)
        return dense

    def add_tile(self, tile: Floats, first: int, out: Floats) -> None:
        """Add to `out` (machines x rows) the share of the vectors from `first` on, given their
        kernel values `tile` (vectors x rows)."""
        last = first + len(tile)
        if self._is_faster_with_zeros(n_machines=len(out), n_rows=tile.shape[1]):
            dense = self._dense[first:last].astype(tile.dtype, copy=False)
            out[: dense.shape[1]] += dense.T @ tile
            return
        weights = self.values[first:last].astype(tile.dtype, copy=False)
        for start, stop, machines in self.groups:
            if start < last and stop > first:
                part = slice(max(start - first, 0), stop - first)
                out[machines] += weights[part].T @ tile[part]

    def _is_faster_with_zeros(self, n_machines: int, n_rows: int) -> bool:
        n_vectors, n_groups = len(self.values), len(self.feeds)
        if n_machines <= _FEW_MACHINES and n_vectors <= _SMALL_GROUP * n_groups:
            return True
        return n_rows <= _FEW_ROWS and n_vectors * n_machines <= _SMALL_MATRIX

    def add_products(
        self, vectors: Basis, probe: Probe, out: Floats, largest: Floats | None = None
    ) -> None:
        """Add to `out` (machines x rows) all vectors' share in the margins of the probe, and raise
        `largest` to each row's largest kernel value."""
        n_rows = out.shape[1]
        width = min(max(vectors.tile[0] * vectors.tile[1] // n_rows, 1), len(vectors))
        room = np.empty(n_rows * width, vectors.dtype)  # new pages for each tile cost a third more
        for part in blocks(len(vectors), width):
            tile = room[: n_rows * (part.stop - part.start)].reshape(n_rows, -1)
            # Summed in float32, the margins would depend on the batch by more than 1e-5.
            tile = vectors.values(probe, part, tile).astype(np.float64, copy=False)
            self.add_tile(tile.T, part.start, out)
            if largest is not None:
                np.maximum(largest, tile.max(axis=1), out=largest)
