"""Every code and decoder on one training set, from shared kernel rows and shared machines."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from suresvm import codes
from suresvm.arrays import Floats, Integers, Matrix
from suresvm.codes.matrix import join, locate
from suresvm.decoders import BY_NAME, Decoder, Likelihood
from suresvm.decoders.base import by_blocks
from suresvm.model.machines import Machines
from suresvm.runtime import progress
from suresvm.training.held_out import Source, held_out_margins
from suresvm.training.trainer import Trainer

# A code whose machines see more rows than this, together, would take most of the time.
_MOST_MEMBERSHIPS = 2e7


@dataclass(frozen=True, eq=False)
class Trial:
    code: str
    decoder: str
    log_proba: Floats
    """Of the test rows; without any, of the training samples, held out."""
    n_machines: int
    n_vectors: int
    seconds: float
    """For its machines, some of whose kernel rows were there already, and its decoder."""


@dataclass(frozen=True, eq=False)
class _Part:
    machines: Machines
    held_out: Floats
    tested: Floats
    seconds: float


def compare_methods(
    trainer: Trainer, C: float, source: Source, test: Matrix | None, seed: int
) -> Iterator[Trial]:
    """`trainer` is for `ovo`; the other codes use its store."""
    data, workers = trainer.data, trainer.workers
    parts: dict[str, _Part] = {}
    for name, code in _affordable_codes(data.class_starts, seed):
        twin = next((p for p in parts.values() if np.array_equal(p.machines.code, code)), None)
        began, own = time.perf_counter(), trainer.for_code(code)
        if twin is None:
            duals = own.solve(C)
            margins, machines = (
                held_out_margins(own, duals, C, source, seed)[0],
                own.machines(duals),
            )
            seconds = time.perf_counter() - began
            tested = margins if test is None else machines.margins_by_blocks(test, workers)
            twin = _Part(machines, margins, tested, seconds)
        parts[name] = twin

    for names, label, decoder in _methods(data.n_classes):
        if not all(name in parts for name in names):
            continue
        used = list({id(parts[name]): parts[name] for name in names}.values())
        whole = np.hstack([part.machines.code for part in used])
        found = locate(join(whole), whole)
        assert found is not None
        code, margins, tested = (
            np.hstack(arrays)[:, found[0]] * found[1]
            for arrays in zip(*[(p.machines.code, p.held_out, p.tested) for p in used], strict=True)
        )
        began = time.perf_counter()
        fitted = decoder.fit(data.held_out(margins, code), workers)
        seconds = time.perf_counter() - began + sum(part.seconds for part in used)
        vectors = np.unique(np.concatenate([part.machines.samples for part in used]))
        log_proba = by_blocks(fitted.log_proba, tested, workers)
        yield Trial(" + ".join(names), label, log_proba, code.shape[1], len(vectors), seconds)


def _affordable_codes(class_starts: Integers, seed: int) -> Iterator[tuple[str, Integers]]:
    sizes = np.diff(class_starts)
    makers: dict[str, Callable[[int], Integers]] = {
        name: partial(codes.make_code, name, random_state=seed) for name in codes.NAMES
    }
    makers["two-against-all"] = codes.two_against_all if len(sizes) > 2 else makers["ovo"]
    for name, make in makers.items():
        # The complete code doubles with each class, and soon adds nothing to the dense one.
        code = None if name == "complete" and len(sizes) > 7 else make(len(sizes))
        if code is None or (name != "ovo" and (sizes @ (code != 0)).sum() > _MOST_MEMBERSHIPS):
            progress.notice(f"The {name} code is left out: it is too large for these data.")
        else:
            yield name, code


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
