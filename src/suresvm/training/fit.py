"""One fit from start to end: machines, and the held-out margins to calibrate them on."""

from dataclasses import dataclass

from suresvm.arrays import Integers
from suresvm.decoders.base import HeldOut
from suresvm.kernels.kernel import Kernel
from suresvm.model.machines import Machines
from suresvm.runtime.threads import Workers
from suresvm.solver.rounds import Outcome
from suresvm.training.data import TrainingSet
from suresvm.training.held_out import Source, held_out_margins
from suresvm.training.trainer import Settings, Trainer


@dataclass(frozen=True, eq=False)
class Fit:
    machines: Machines
    steps: Integers
    outcomes: set[Outcome]
    held_out: HeldOut | None = None
    method: str | None = None


def fit_machines(
    data: TrainingSet,
    kernel: Kernel,
    C: float,
    code: Integers,
    source: Source | None,
    settings: Settings,
    workers: Workers,
    seed: int | None = None,
) -> Fit:
    """With no `source` there are no held-out margins. The row store is freed on return."""
    trainer = Trainer(data, kernel, code, settings, workers)
    duals = trainer.solve(C)
    machines = trainer.machines(duals)
    if source is None:
        return Fit(machines, duals.steps, trainer.outcomes)
    margins, method = held_out_margins(trainer, duals, C, source, seed)
    held_out = HeldOut(margins, data.labels, data.importance, code)
    return Fit(machines, duals.steps, trainer.outcomes, held_out, method)
