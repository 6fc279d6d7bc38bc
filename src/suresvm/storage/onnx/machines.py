"""Rows to margins, as `Machines` does it."""

from itertools import pairwise

import numpy as np

from suresvm.kernels.coefficients import Coefficients
from suresvm.model.machines import Machines
from suresvm.runtime.arrays import Integers
from suresvm.storage.onnx.kernels import kernel_values
from suresvm.storage.onnx.tensor import Tensor, concatenate, full_for


def margins_and_closeness(
    machines: Machines, rows: Tensor, with_closeness: bool
) -> tuple[Tensor, Tensor | None]:
    """Rows x machines; and if it is wanted, each row's largest kernel value, as rows x 1."""
    zeros = full_for(rows, 1, 0)
    closeness = zeros if with_closeness else None
    shares: list[Tensor] = []
    machine_of_share: list[int] = []
    for block in machines.blocks:
        if len(block.samples) == 0:
            continue
        values = kernel_values(block, rows)
        if closeness is not None:
            closeness = closeness.at_least(values.max(axis=1))
        for share, fed in _shares(block.coefficients, values):
            shares.append(share)
            machine_of_share += fed.tolist()
    positions = _positions_by_machine(machine_of_share, len(machines.bias))
    sums = concatenate([*shares, zeros], axis=1).take(positions, axis=1).sum(axis=1)
    return sums.without_axis(1) + machines.bias, closeness


def _shares(coefficients: Coefficients, values: Tensor) -> list[tuple[Tensor, Integers]]:
    """What each group of vectors adds to the margins, and of which machines.

    One matrix for all groups would be simpler, but for c classes about c / 2 times as large.
    """
    groups = zip(pairwise(coefficients.starts.tolist()), coefficients.feeds, strict=True)
    return [
        (values.between([start], [stop], axis=1) @ coefficients.values[start:stop], fed)
        for (start, stop), fed in groups
        if stop > start
    ]


def _positions_by_machine(machine_of_share: list[int], n_machines: int) -> Integers:
    """Column m lists machine m's shares, and then the position after the last, which holds 0."""
    depth = np.bincount(machine_of_share, minlength=n_machines).max(initial=1)
    positions = np.full((depth, n_machines), len(machine_of_share))
    n_listed = np.zeros(n_machines, np.int64)
    for position, machine in enumerate(machine_of_share):
        positions[n_listed[machine], machine] = position
        n_listed[machine] += 1
    return positions
