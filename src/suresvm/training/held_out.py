"""Margins for calibration: each sample's, from machines that have not seen it."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.runtime import progress
from suresvm.solver.duals import FALL, RISE, Duals
from suresvm.solver.margins import empty_margins
from suresvm.solver.small_spans import small_spans
from suresvm.solver.span import SingularSpanError, squared_spans
from suresvm.training.folds import DEFAULT_FOLDS, Split, cross_margins, make_splits
from suresvm.training.trainer import Trainer

Source: TypeAlias = Literal["auto", "span", "train"] | int | Sequence[Split]

# At large C the estimate overshoots. A lower cap than this does far more harm than none.
_LARGEST_CORRECTION = 2.0
# Past this the kernel is nearly the identity, and the label leaks through the bias: the estimate
# can be 0% where the real error is 77%.
_LARGEST_MEDIAN_SPAN = 0.9


def held_out_margins(
    trainer: Trainer, duals: Duals, C: float, source: Source, seed: int | None = None
) -> tuple[Floats, str]:
    """Samples x machines, and the method that gave them: "span", "folds" or "train"."""
    if source == "train":
        return trainer.margins(duals), "train"
    if source == "span" or source == "auto":
        margins = span_margins(trainer, duals, insist=source == "span")
        if margins is not None:
            return margins, "span"
        source = DEFAULT_FOLDS
    splits = make_splits(trainer.data, source, seed) if isinstance(source, int) else source
    is_vector = np.zeros(len(trainer.data), bool)
    is_vector[duals.sample[duals.coefficient != 0]] = True

    def unseen(train: Integers, test: Integers) -> Floats:
        left_out = omitted(trainer, train)
        changes = (is_vector & left_out).any()  # only support vectors leave a trace
        return trainer.margins(trainer.solve(C, left_out) if changes else duals, test)

    out = empty_margins(len(trainer.data), duals.n_machines)
    return cross_margins(
        out, trainer.data, splits, unseen, partial(trainer.margins, duals)
    ), "folds"


def omitted(trainer: Trainer, train: Integers) -> Mask:
    mask = np.ones(len(trainer.data), bool)
    mask[train] = False
    return mask


def span_margins(trainer: Trainer, duals: Duals, insist: bool = False) -> Floats | None:
    """Estimated leave-one-out margins; None where folds would be safer or cheaper."""
    if not insist and (trainer.data.groups is not None or not _span_is_affordable(trainer, duals)):
        return None
    entries = np.flatnonzero(duals.coefficient != 0)
    samples = duals.sample[entries]
    try:
        spans = _squared_spans(trainer, duals, entries)
    except SingularSpanError:
        if insist:
            raise
        return None
    own = np.abs(trainer.store.basis.diagonal[samples]).clip(min=1e-30)
    if not insist and len(spans) and np.median(spans / own) > _LARGEST_MEDIAN_SPAN:
        return None
    corrections = (duals.coefficient[entries] * spans).clip(
        -_LARGEST_CORRECTION, _LARGEST_CORRECTION
    )
    margins = trainer.margins(duals)
    margins[samples, duals.machine_of(entries)] -= (
        corrections * trainer.data.share_held_out[samples]
    )
    return margins


def pessimistic_margins(trainer: Trainer, duals: Duals) -> Floats:
    """The worst that leave-one-out margins can be, by Passerini's Theorem 3.1."""
    entries = np.flatnonzero(duals.coefficient != 0)
    samples, margins = duals.sample[entries], trainer.margins(duals)
    factors = bound_factor(trainer.store.basis.diagonal[samples], duals.phantom)
    margins[samples, duals.machine_of(entries)] -= duals.coefficient[entries] * factors
    return margins


def bound_factor(diagonal: Floats, bias_in_kernel: bool) -> Floats:
    """G_ii. A free bias has no bound; the Gaussian's squared diameter, 2 K_ii, is an estimate."""
    return diagonal + 1 if bias_in_kernel else 2 * diagonal


def _span_is_affordable(trainer: Trainer, duals: Duals) -> bool:
    """Compares rough counts of operations, which are the same on any machine."""
    free, vectors = (
        duals.count_by_machine(duals.room == RISE | FALL),
        duals.count_by_machine(duals.coefficient != 0),
    )
    span = (free**2 * (vectors - free / 3)).sum()
    folds = 1500 * vectors @ np.diff(duals.first)
    return bool(span < folds and 8 * free.max() ** 2 <= trainer.store.budget.scratch)


def _squared_spans(trainer: Trainer, duals: Duals, entries: Integers) -> Floats:
    samples = duals.sample[entries].astype(np.int64)
    is_free = duals.room[entries] == RISE | FALL
    cuts = np.searchsorted(entries, duals.first)
    spans, left = small_spans(trainer.store, samples, is_free, cuts, duals.phantom)

    def estimate(machine: int) -> None:
        own = slice(cuts[machine], cuts[machine + 1])
        free = is_free[own]
        spans[own][free], spans[own][~free] = squared_spans(
            trainer.store, samples[own][free], samples[own][~free], duals.phantom
        )
        advance(1)

    largest = int(duals.count_by_machine(duals.room == RISE | FALL).max())
    at_once = trainer.store.budget.tasks_at_once(8 * largest**2)
    with progress.task("Estimating leave-one-out margins", len(left)) as advance:
        trainer.workers.map(estimate, left, at_once, long=largest > 1000)
    return spans
