"""The kernel rows of a training set, computed on demand and shared by all its machines."""

import numpy as np

from suresvm.arrays import Floats, Integers, Mask, blocks
from suresvm.kernels.basis import Basis
from suresvm.kernels.coefficients import Coefficients
from suresvm.runtime import progress
from suresvm.runtime.jit import jit
from suresvm.runtime.memory import Budget
from suresvm.runtime.threads import Workers

FEWEST_ROWS = 64
"""The store holds this many whole rows whatever the budget: with fewer, no fit would end."""
_SMALL = 5000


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
        self.capacity = min(max(self.budget.rows // basis.dtype.itemsize, FEWEST_ROWS * n), n * n)
        self.values = np.empty(self.capacity, basis.dtype)  # pages cost nothing until written
        self.addresses = np.full((len(self.widths), n), -1, np.int64)
        self._used = 0

    @property
    def holds_all(self) -> bool:
        return self.capacity == len(self.basis) ** 2

    def hand_over(self, samples: Integers) -> "RowStore":
        """A store of some of the samples (ascending). This one forgets its rows to make room."""
        self.reset(self.basis)
        basis = self.basis.select(samples, self.basis.dtype)
        return RowStore(basis, np.searchsorted(samples, self.starts), self.budget, self.workers)

    def fetch(self, needed: Mask) -> None:
        """Make the `needed` pieces (segments x samples) present. Together they must fit."""
        if self.holds_all and len(self.basis) <= _SMALL and self._used == 0 and needed.mean() > 0.3:
            needed = np.ones_like(needed)  # later rounds would ask for most of the rest, in crumbs
        missing = [np.flatnonzero(row) for row in needed & (self.addresses < 0)]
        if self._used + np.dot([len(rows) for rows in missing], self.widths) > self.capacity:
            self._keep_only(needed)
        height, width = self.basis.tile
        tasks = []
        for segment, rows in enumerate(missing):
            begin, length = self._used, int(self.widths[segment])
            self._used += len(rows) * length
            self.addresses[segment, rows] = begin + length * np.arange(len(rows))
            out = self.values[begin : self._used].reshape(len(rows), length)
            for down in blocks(len(rows), max(height, min(height * width // max(length, 1), 2048))):
                for across in blocks(length, height * width // (down.stop - down.start)):
                    tasks.append((rows[down], self._columns(segment, across), out[down, across]))
        self.workers.map(
            lambda task: self.basis.values(self.basis.take(task[0]), *task[1:]),
            tasks,
            at_once=1 if sum(task[2].size for task in tasks) < height * width else None,
        )

    def _keep_only(self, needed: Mask) -> None:
        self.addresses[~needed] = -1
        segments, rows = np.nonzero(self.addresses >= 0)
        order = np.argsort(self.addresses[segments, rows])
        segments, rows = segments[order], rows[order]
        sources, lengths = self.addresses[segments, rows], self.widths[segments]
        targets, self._used = lengths.cumsum() - lengths, int(lengths.sum())
        if len(self.widths) == 1:  # any row fits any gap, so only the last ones need move
            targets = np.append(sources[sources < self._used], np.setdiff1d(targets, sources))
        _move_down(self.values, sources, targets, lengths)
        self.addresses[segments, rows] = targets

    def _columns(self, segment: int, part: slice) -> slice:
        first = int(self.starts[segment])
        return slice(first + part.start, first + part.stop)

    def block(self, rows: Integers, columns: Integers) -> Floats:
        """K[rows, columns], for ascending `columns`. It stores nothing."""
        out = np.empty((len(rows), len(columns)), self.basis.dtype)
        cuts = np.searchsorted(columns, self.starts)
        if not _gather(self.values, self.addresses, self.starts, rows, columns, cuts, out):
            for down in blocks(len(rows), self.basis.tile[0]):
                probe = self.basis.take(rows[down])
                for across in blocks(len(columns), self.basis.tile[1]):
                    out[down, across] = self.basis.values(probe, columns[across])
        return out

    def products(
        self,
        vectors: Integers,
        coefficients: Coefficients,
        out: Floats,
        rows: Integers | None = None,
    ) -> None:
        """Add coefficients' x K[vectors, rows] to `out` (machines x rows). It stores nothing."""
        height, width = self.basis.tile

        def add(chosen: Mask, segment: int | None, columns: slice, part: slice) -> None:
            some = vectors[chosen]
            weights = coefficients if chosen.all() else coefficients.select(chosen)
            for down in blocks(len(some), height * width // (part.stop - part.start)):
                if segment is None:
                    across = columns if rows is None else rows[columns]
                    tile = self.basis.values(self.basis.take(some[down]), across)
                else:
                    pieces = np.lib.stride_tricks.sliding_window_view(
                        self.values, part.stop - part.start
                    )
                    tile = pieces[self.addresses[segment, some[down]] + part.start]
                weights.add_tile(tile, down.start, out[:, columns])

        def work(task: tuple[int | None, slice]) -> None:
            segment, part = task
            if segment is None:
                add(np.ones(len(vectors), bool), None, part, part)
            else:
                stored = self.addresses[segment, vectors] >= 0
                add(stored, segment, self._columns(segment, part), part)
                add(~stored, None, self._columns(segment, part), part)
            advance(part.stop - part.start)

        tasks: list[tuple[int | None, slice]]
        if rows is None and self.basis.costly and self.widths.mean() >= 128:
            tasks = [(s, p) for s, n in enumerate(self.widths.tolist()) for p in blocks(n, width)]
        else:
            most = max(width, height * width // max(len(vectors), 64))
            tasks = [(None, part) for part in blocks(out.shape[1], most)]
        with progress.task("Computing margins", out.shape[1]) as advance:
            self.workers.map(work, tasks)


@jit
def _move_down(values: Floats, sources: Integers, targets: Integers, lengths: Integers) -> None:
    for piece in range(len(sources)):
        if sources[piece] != targets[piece]:
            source, target = values[sources[piece] :], values[targets[piece] :]
            for k in range(lengths[piece]):
                target[k] = source[k]


@jit
def _gather(
    values: Floats,
    addresses: Integers,
    starts: Integers,
    rows: Integers,
    columns: Integers,
    cuts: Integers,
    out: Floats,
) -> bool:
    """Copy a block out of the store, or return False if a piece of it is not there."""
    for segment in range(len(addresses)):
        if cuts[segment] < cuts[segment + 1]:
            for i in range(len(rows)):
                address = addresses[segment, rows[i]]
                if address < 0:
                    return False
                offset, row = address - starts[segment], out[i]
                for k in range(np.uint64(cuts[segment]), np.uint64(cuts[segment + 1])):
                    row[k] = values[np.uint64(offset + columns[k])]  # unsigned: no wrap-around
    return True
