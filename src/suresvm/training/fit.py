"""One fit from start to end: machines, and the held-out margins to calibrate them on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from suresvm.arrays import Integers
from suresvm.decoders.base import HeldOut
from suresvm.kernels.kernel import Kernel
from suresvm.model.machines import Machines
from suresvm.runtime.threads import Workers
from suresvm.solver.rounds import Outcome
from suresvm.training.data import TrainingSet
from suresvm.training.held_out import Method, Source, held_out_margins
from suresvm.training.trainer import Settings, Trainer


@dataclass(frozen=True, eq=False)
class Fit:
    machines: Machines
    steps: Integers
    outcomes: set[Outcome]
    held_out: HeldOut | None = None
    method: Method | None = None


def fit_machines(
    data: TrainingSet,
    kernels: Sequence[Kernel],
    C: float,
    code: Integers,
    source: Source | None,
    settings: Settings,
    workers: Workers,
    seed: int | None = None,
) -> Fit:
    """`kernels` has one for all machines or one for each. No `source` means no held-out margins."""

    def fit(kernel: Kernel, columns: Integers) -> Fit:
        trainer = Trainer(data, kernel, columns, settings, workers)  # its store is freed on return
        duals = trainer.solve(C)
        trained = Fit(trainer.machines(duals), duals.steps, trainer.outcomes)
        if source is None:
            return trained
        margins, method = held_out_margins(trainer, duals, C, source, seed)
        held_out = data.held_out(margins, columns)
        return replace(trained, held_out=held_out, method=method)

    distinct = list(dict.fromkeys(kernels)) if len(kernels) > 1 else kernels
    if len(distinct) == 1:
        return fit(kernels[0], code)
    groups = [np.flatnonzero([own == kernel for own in kernels]) for kernel in distinct]
    fits = [fit(kernel, code[:, group]) for kernel, group in zip(distinct, groups, strict=True)]
    return _joined(fits, groups, code)


def _joined(fits: list[Fit], groups: list[Integers], code: Integers) -> Fit:
    """One fit, from those of several groups of the code's machines."""
    order = np.argsort(np.concatenate(groups))
    blocks = tuple(
        replace(
            block, coefficients=replace(block.coefficients, feeds=group[block.coefficients.feeds])
        )
        for fit, group in zip(fits, groups, strict=True)
        for block in fit.machines.blocks
    )
    machines = Machines(code, blocks, np.concatenate([fit.machines.bias for fit in fits])[order])
    steps = np.concatenate([fit.steps for fit in fits])[order]
    joined = Fit(machines, steps, {outcome for fit in fits for outcome in fit.outcomes})
    parts = [fit.held_out for fit in fits if fit.held_out is not None]
    if not parts:
        return joined
    margins = np.hstack([part.margins for part in parts])[:, order]
    method = Method.joined([fit.method for fit in fits if fit.method is not None])
    return replace(joined, held_out=replace(parts[0], margins=margins, code=code), method=method)
