"""One fit from start to end: machines, held-out margins, and a decoder fitted on those."""

from dataclasses import dataclass, replace

import numpy as np

from suresvm.codes.matrix import is_all_pairs
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.kernels.base import Kernel
from suresvm.model.machines import Machines
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.solution import Outcome
from suresvm.training.calibration import Calibration, HeldOutRows, calibrate
from suresvm.training.held_out import Method, held_out_margins
from suresvm.training.problem import Problem
from suresvm.training.trainer import Solutions, Trainer


@dataclass(frozen=True, eq=False)
class Fit:
    """The last two are None if the machines only vote."""

    model: Model
    steps: Integers
    outcomes: set[Outcome]
    method: Method | None
    calibration: Calibration | None


def fit_model(problem: Problem, workers: Workers) -> Fit:
    data, targets = problem.data, problem.targets
    trained = _train_all(problem, workers)
    machines, calibration = trained.machines, None
    if problem.decoder is not None and trained.held_out is not None:
        held_out = HeldOutRows.of(
            data,
            data.held_out(trained.held_out, problem.code),
            lambda rows: machines.margins_by_blocks(data.matrix[rows], workers),
        )
        calibration = calibrate(problem.decoder, held_out, workers)
    model = Model(
        classes=targets.classes,
        n_features=data.matrix.shape[1],
        members=(KernelMember(machines, None if calibration is None else calibration.decoder),),
        # Only for pairs is there a way of LIBSVM's to keep to.
        break_ties=bool(problem.options.break_ties) or not is_all_pairs(problem.code),
        support=data.support_rows(machines.samples, targets.weights),
    )
    if model.takes_features:
        fingerprints = Fingerprints.of(data.matrix, targets.labels, targets.weights > 0)
        model = replace(model, fingerprints=fingerprints)
    return Fit(model, trained.steps, trained.outcomes, trained.method, calibration)


@dataclass(frozen=True, eq=False)
class _Trained:
    machines: Machines
    steps: Integers
    outcomes: set[Outcome]
    method: Method | None
    held_out: Floats | None


def _train_all(problem: Problem, workers: Workers) -> _Trained:
    """The machines that have the same kernel are trained together."""
    kernels, code = problem.kernels, problem.code
    if all(kernel == kernels[0] for kernel in kernels[1:]):
        return _train(problem, kernels[0], code, workers)
    parts, groups = [], []
    for kernel in dict.fromkeys(kernels):
        groups.append(np.flatnonzero([own == kernel for own in kernels]))
        parts.append(_train(problem, kernel, code[:, groups[-1]], workers))
    return _joined(parts, groups, code)


def _train(problem: Problem, kernel: Kernel, code: Integers, workers: Workers) -> _Trained:
    """The solver's kernel values are freed on return."""
    trainer = Trainer(problem.data, kernel, code, problem.settings, workers)
    solutions = Solutions(trainer, problem.C)
    machines = trainer.machines(solutions.full)
    method, held_out = None, None
    if problem.decoder is not None:
        method, held_out = held_out_margins(solutions, problem.scheme)
    return _Trained(machines, solutions.full.steps, trainer.outcomes, method, held_out)


def _joined(parts: list[_Trained], groups: list[Integers], code: Integers) -> _Trained:
    """All of the code's machines, from the parts that hold these groups of them."""
    blocks = []
    for part, group in zip(parts, groups, strict=True):
        (block,) = part.machines.blocks
        renumbered = replace(block.coefficients, feeds=group[block.coefficients.feeds])
        blocks.append(replace(block, coefficients=renumbered))
    order = np.argsort(np.concatenate(groups))
    bias = np.concatenate([part.machines.bias for part in parts])[order]
    methods = [part.method for part in parts if part.method is not None]
    held_out = [part.held_out for part in parts if part.held_out is not None]
    return _Trained(
        machines=Machines(code, tuple(blocks), bias),
        steps=np.concatenate([part.steps for part in parts])[order],
        outcomes={outcome for part in parts for outcome in part.outcomes},
        method=Method.joined(methods) if methods else None,
        held_out=np.hstack(held_out)[:, order] if held_out else None,
    )
