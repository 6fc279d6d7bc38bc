"""Every code and decoder on one training set, from shared kernel rows and shared machines."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from suresvm import codes
from suresvm.codes.matrix import join, locate
from suresvm.decoders import BY_NAME, Decoder, Likelihood
from suresvm.decoders.base import by_blocks
from suresvm.model.machines import Machines
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.solver.solution import Outcome
from suresvm.training.held_out import held_out_margins
from suresvm.training.problem import Problem
from suresvm.training.trainer import Solutions, Trainer

# A code whose machines see more rows than this, together, would take most of the time.
_MOST_MEMBERSHIPS = 2e7
# The complete code doubles with each class, and past this many adds nothing to the dense one.
_MOST_CLASSES_IF_COMPLETE = 7


@dataclass(frozen=True, eq=False)
class Trial:
    code: str
    decoder: str
    log_proba: Floats
    """Of the test rows; without any, of the training rows that have weight, held out."""
    n_machines: int
    n_vectors: int
    seconds: float
    """For its machines, some of whose kernel rows were there already, and its decoder."""


@dataclass(frozen=True, eq=False)
class _Part:
    """One code's machines, and their margins."""

    machines: Machines
    held_out: Floats
    tested: Floats
    seconds: float


def compare_methods(
    problem: Problem, test: Matrix | None, ranks: Integers | None, workers: Workers
) -> tuple[list[Trial], set[Outcome]]:
    """The problem's code is `ovo`; the other codes use its solver. `ordinal` needs the `ranks`."""
    data = problem.data
    trainer = Trainer(data, problem.kernels[0], problem.code, problem.settings, workers)
    parts: dict[str, _Part] = {}
    for name, code in _affordable_codes(data.class_starts, ranks, problem.seed or 0):
        same = [part for part in parts.values() if np.array_equal(part.machines.code, code)]
        parts[name] = same[0] if same else _train(problem, trainer.for_code(code), test, workers)

    trials = []
    for names, label, decoder in _methods(data.n_classes):
        if not all(name in parts for name in names):
            continue
        used = list(dict.fromkeys(parts[name] for name in names))
        code, held_out, tested = _side_by_side(used)
        began = time.perf_counter()
        fitted = decoder.fit(data.held_out(held_out, code), workers)
        seconds = time.perf_counter() - began + sum(part.seconds for part in used)
        log_proba = by_blocks(fitted.log_proba, tested, workers)
        if test is None:
            log_proba = log_proba[data.sample_of_row[data.sample_of_row >= 0]]
        n_vectors = len(np.unique(np.concatenate([part.machines.samples for part in used])))
        trials.append(Trial(" + ".join(names), label, log_proba, code.shape[1], n_vectors, seconds))
    return trials, trainer.outcomes


def _train(problem: Problem, trainer: Trainer, test: Matrix | None, workers: Workers) -> _Part:
    began = time.perf_counter()
    solutions = Solutions(trainer, problem.C)
    _, held_out = held_out_margins(solutions, problem.scheme)
    machines = trainer.machines(solutions.full)
    seconds = time.perf_counter() - began
    tested = held_out if test is None else machines.margins_by_blocks(test, workers)
    return _Part(machines, held_out, tested, seconds)


def _side_by_side(parts: list[_Part]) -> tuple[Integers, Floats, Floats]:
    """The parts' code, held-out margins and test margins, with each machine once."""
    code = np.hstack([part.machines.code for part in parts])
    held_out = np.hstack([part.held_out for part in parts])
    tested = np.hstack([part.tested for part in parts])
    found = locate(join(code), code)
    assert found is not None
    machines, signs = found
    return code[:, machines] * signs, held_out[:, machines] * signs, tested[:, machines] * signs


def _affordable_codes(
    class_starts: Integers, ranks: Integers | None, seed: int
) -> Iterator[tuple[str, Integers]]:
    sizes = np.diff(class_starts)
    for name in (*codes.NAMES, "two-against-all"):
        code = _code_named(name, len(sizes), seed)
        if code is None or (name != "ovo" and (sizes @ (code != 0)).sum() > _MOST_MEMBERSHIPS):
            progress.notice(f"The {name} code is left out: it is too large for these data.")
        elif name != "ordinal":
            yield name, code
        elif ranks is not None:
            yield name, code[ranks]
        else:
            progress.notice("The ordinal code is left out: it needs the classes' order (--order).")


def _code_named(name: str, n_classes: int, seed: int) -> Integers | None:
    if name == "complete" and n_classes > _MOST_CLASSES_IF_COMPLETE:
        return None
    if name == "two-against-all":
        return codes.two_against_all(n_classes) if n_classes > 2 else codes.make_code("ovo", 2)
    return codes.make_code(name, n_classes, seed)


def _methods(n_classes: int) -> Iterator[tuple[list[str], str, Decoder]]:
    for label, kind in BY_NAME.items():
        if kind.needs:
            yield kind.needed_names(), label, kind()
    # With two classes every code is the one machine.
    for name in codes.NAMES if n_classes > 2 else ("ovo",):
        for label, kind in BY_NAME.items():
            if not kind.needs:
                yield [name], label, kind()
        yield [name], "likelihood, normalised", Likelihood(normalize=True)
