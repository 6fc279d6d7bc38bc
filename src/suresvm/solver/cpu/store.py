"""The kernel rows of a training set, computed on demand and shared by all its machines."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from suresvm.kernels.base import Basis
from suresvm.numerics.fused_gaussian import Points, fill
from suresvm.numerics.jit import jit
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, Mask, blocks
from suresvm.solver.cpu.fused import FusedBasis

FEWEST_ROWS = 64
"""The store holds this many whole rows whatever the budget: with fewer, no fit would end."""
# A small problem whose first round needs this share of all pieces gets them all: later rounds would
# ask for most of the rest, in crumbs.
_SMALL_PROBLEM, _MUCH_NEEDED = 5000, 0.3
# Against a narrow segment a tile takes more rows, up to this many.
_TALLEST_TILE = 2048


class Pieces(NamedTuple):
    """A `RowStore`'s arrays, for compiled loops."""

    values: Floats
    addresses: Integers
    starts: Integers


class _Tile(NamedTuple):
    rows: Integers
    columns: slice
    out: Floats


class RowStore:
    """Pieces of kernel rows, in one array of bounded size.

    The samples are cut into segments (the classes, for a code with zeros), because a machine
    needs a row only against the segments that it trains on. Sample i's values against segment s
    begin at `values[addresses[s, i]]`, or the address is -1. The store knows no labels, so
    machines, folds and values of C all share it.
    """

    def __init__(self, basis: Basis, starts: Integers, budget: Budget, workers: Workers) -> None:
        self.starts = starts
        self.widths = np.diff(starts)
        self.budget = budget
        self.workers = workers
        self.reset(basis)

    def reset(self, basis: Basis) -> None:
        """Forget all rows, and compute later ones from `basis`."""
        n = len(basis)
        self.basis = basis
        self.points = basis.points if isinstance(basis, FusedBasis) and basis.is_cheap else None
        """If given, nothing is stored, and each value is computed from these when needed."""
        self.capacity = min(max(self.budget.rows // basis.dtype.itemsize, FEWEST_ROWS * n), n * n)
        # Pages cost nothing until written.
        self.values = np.empty(self.capacity if self.points is None else 0, basis.dtype)
        self.addresses = np.full((len(self.widths), n), -1, np.int64)
        self._used = 0

    @property
    def pieces(self) -> Pieces:
        return Pieces(self.values, self.addresses, self.starts)

    @property
    def holds_all(self) -> bool:
        """Whether all rows can be had at once."""
        return self.points is not None or self.capacity == len(self.basis) ** 2

    def hand_over(self, samples: Integers) -> "RowStore":
        """A store of some of the samples (ascending). This one forgets its rows to make room."""
        self.reset(self.basis)
        basis = self.basis.select(samples, self.basis.dtype)
        return RowStore(basis, np.searchsorted(samples, self.starts), self.budget, self.workers)

    def fetch(self, needed: Mask) -> None:
        """Make the `needed` pieces (segments x samples) present. Together they must fit."""
        is_first_of_small = self._used == 0 and self.holds_all and len(self.basis) <= _SMALL_PROBLEM
        if is_first_of_small and needed.mean() > _MUCH_NEEDED:
            needed = np.ones_like(needed)
        missing = [row.nonzero()[0] for row in needed & (self.addresses < 0)]
        room_needed = np.dot([len(rows) for rows in missing], self.widths)
        if self._used + room_needed > self.capacity:
            self._keep_only(needed)

        tiles = []
        for segment, rows in enumerate(missing):
            tiles += self._tiles(rows, segment, self._allot(rows, segment))
        height, width = self.basis.tile
        is_little = sum(tile.out.size for tile in tiles) < height * width
        self.workers.map(self._compute, tiles, at_once=1 if is_little else None)

    def _allot(self, rows: Integers, segment: int) -> Floats:
        """Room for the rows' pieces against the segment."""
        begin, length = self._used, int(self.widths[segment])
        self._used += len(rows) * length
        self.addresses[segment, rows] = begin + length * np.arange(len(rows))
        return self.values[begin : self._used].reshape(len(rows), length)

    def _tiles(self, rows: Integers, segment: int, out: Floats) -> list[_Tile]:
        height, width = self.basis.tile
        area, length = height * width, out.shape[1]
        tallest = max(height, min(area // max(length, 1), _TALLEST_TILE))
        tiles = []
        for down in blocks(len(rows), tallest):
            for across in blocks(length, area // (down.stop - down.start)):
                tiles.append(_Tile(rows[down], self.columns(segment, across), out[down, across]))
        return tiles

    def _compute(self, tile: _Tile) -> None:
        self.basis.values(self.basis.take(tile.rows), tile.columns, tile.out)

    def _keep_only(self, needed: Mask) -> None:
        """Evict the other pieces, and close the gaps."""
        self.addresses[~needed] = -1
        segments, rows = np.nonzero(self.addresses >= 0)
        order = np.argsort(self.addresses[segments, rows])
        segments, rows = segments[order], rows[order]
        old, lengths = self.addresses[segments, rows], self.widths[segments]
        new = lengths.cumsum() - lengths
        self._used = int(lengths.sum())
        if len(self.widths) == 1:  # any row fits any gap, so only the last ones need move
            staying, gaps = old[old < self._used], np.setdiff1d(new, old)
            new = np.append(staying, gaps)
        _move_down(self.values, old, new, lengths)
        self.addresses[segments, rows] = new

    def columns(self, segment: int, part: slice) -> slice:
        """The samples in a part of the segment."""
        first = int(self.starts[segment])
        return slice(first + part.start, first + part.stop)

    def block(self, rows: Integers, columns: Integers) -> Floats:
        """K[rows, columns], for ascending `columns`. It stores nothing."""
        out = np.empty((len(rows), len(columns)), self.basis.dtype)
        if not gather(self.pieces, self.points, rows, columns, out):
            for down in blocks(len(rows), self.basis.tile[0]):
                probe = self.basis.take(rows[down])
                for across in blocks(len(columns), self.basis.tile[1]):
                    out[down, across] = self.basis.values(probe, columns[across])
        return out

    def stored(self, rows: Integers, segment: int, part: slice) -> Floats:
        """K[rows, a part of the segment], for rows whose pieces are present."""
        windows = sliding_window_view(self.values, part.stop - part.start)
        return windows[self.addresses[segment, rows] + part.start]


@jit
def _move_down(values: Floats, sources: Integers, targets: Integers, lengths: Integers) -> None:
    for piece in range(len(sources)):
        if sources[piece] != targets[piece]:
            source, target = values[sources[piece] :], values[targets[piece] :]
            for k in range(lengths[piece]):
                target[k] = source[k]


@jit
def gather(
    pieces: Pieces, points: Points | None, rows: Integers, columns: Integers, out: Floats
) -> bool:
    """Put K[rows, ascending columns] in a corner of `out`; False if a piece is not there."""
    if points is not None:
        fill(points, rows, columns, out.reshape(-1), out.shape[1])
        return True
    values, addresses, starts = pieces
    segment = first = 0
    while first < len(columns):
        while starts[segment + 1] <= columns[first]:
            segment += 1
        last = first
        while last < len(columns) and columns[last] < starts[segment + 1]:
            last += 1
        for i in range(len(rows)):
            address = addresses[segment, rows[i]]
            if address < 0:
                return False
            offset, row = address - starts[segment], out[i]
            for k in range(np.uint64(first), np.uint64(last)):
                row[k] = values[np.uint64(offset + columns[k])]  # unsigned: no wrap-around
        first = last
    return True
