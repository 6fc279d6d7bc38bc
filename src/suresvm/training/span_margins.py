"""Leave-one-out margins by the span estimate, and the test of whether it can be trusted."""

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.runtime import progress
from suresvm.solver.duals import FALL, RISE, Duals
from suresvm.solver.small_spans import small_spans
from suresvm.solver.span import SingularSpanError, squared_spans
from suresvm.training.trainer import Trainer

# At large C the estimate overshoots. A lower cap than this does far more harm than none.
_LARGEST_CORRECTION = 2.0
# But the cap also hides the wild errors that such a machine really makes. With more of the support
# vectors at the cap than this, the estimate can claim half of the real loss.
_MOST_CAPPED = 0.04
# Where they are a tiny share of all rows they can hide little, and folds cost the most.
_FEW_ROWS, _MOST_CAPPED_IF_FEW = 0.0025, 0.1
# Past this the kernel is nearly the identity, and the label leaks through the bias: the estimate
# can be 0% where the real error is 77%.
_LARGEST_MEDIAN_SPAN = 0.9
# A machine can give up on its smaller side. What its margins still vary then tells which rows it
# was trained on, and a steep sigmoid makes a confident model of that: on noise it can claim 25%
# less loss than the class shares have. The signs are that most of that side's rows lie this near
# the other side's margin; or that it is rare, and almost none of its rows is recognised held out.
_FLAT = 0.02
_RARE, _FEW_RECOGNISED = 0.1, 0.05
_MOST_IN_MACHINES_THAT_GAVE_UP = 0.25


class SpanDeclinedError(Exception):
    """Folds would be safer or cheaper. The message says why, for users."""


def span_margins(trainer: Trainer, duals: Duals, insist: bool = False) -> Floats:
    """Estimated leave-one-out margins, samples x machines. Near twins leave together.

    Unless told to `insist`, it raises `SpanDeclinedError` where it should not be used.
    """
    data = trainer.data
    merged = duals.merged(data.leaders)
    entries = np.flatnonzero(merged.coefficient != 0)
    spans = (_squared_spans if insist else _trusted_spans)(trainer, merged, entries)
    corrections = merged.coefficient[entries] * spans
    corrections = corrections.clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
    samples, margins = merged.sample[entries], trainer.margins(duals)
    margins[samples, merged.machine_of(entries)] -= corrections * data.share_held_out[samples]
    return data.following_leaders(margins)


def _trusted_spans(trainer: Trainer, duals: Duals, entries: Integers) -> Floats:
    if trainer.data.groups is not None:
        raise SpanDeclinedError("the span estimate cannot hold out groups")
    if not _is_affordable(trainer, duals):
        raise SpanDeclinedError("the span estimate would take more time or memory than folds")
    try:
        spans = _squared_spans(trainer, duals, entries)
    except SingularSpanError:
        raise SpanDeclinedError("the span estimate needs a positive definite kernel") from None
    if len(spans) == 0:
        return spans

    samples = duals.sample[entries]
    own = np.abs(trainer.store.basis.diagonal[samples]).clip(min=1e-30)
    if np.mean(spans > _LARGEST_MEDIAN_SPAN * own) > 0.5:
        raise SpanDeclinedError("the kernel is so narrow that the span estimate would leak labels")

    # A vector that leaves only in part hides only that part.
    corrections = np.abs(duals.coefficient[entries]) * spans * trainer.data.share_held_out[samples]
    gave_up = _gave_up(trainer, duals, entries, corrections)
    if gave_up[duals.machine_of(entries)].mean() > _MOST_IN_MACHINES_THAT_GAVE_UP:
        raise SpanDeclinedError(
            "the machines barely tell a class from the rest, so the span estimate would leak labels"
        )

    is_capped = corrections > _LARGEST_CORRECTION
    are_few = len(np.unique(samples[is_capped])) < _FEW_ROWS * len(trainer.data)
    if is_capped.mean() > (_MOST_CAPPED_IF_FEW if are_few else _MOST_CAPPED):
        raise SpanDeclinedError(
            f"the span estimate breaks down for {is_capped.mean():.0%} of the support vectors, "
            "as it does at a large C"
        )
    return spans


def _gave_up(trainer: Trainer, duals: Duals, entries: Integers, corrections: Floats) -> Mask:
    """Which machines have given up on a side."""
    data, machines, signs = trainer.data, duals.machine_of(entries), duals.sign[entries]
    margins = signs * duals.margins_at(entries)  # positive where right
    class_sizes = np.bincount(data.labels, data.is_leader)
    gave_up = np.zeros(duals.n_machines, bool)
    for sign in (-1, 1):
        on_side = signs == sign
        n_rows, n_others = (class_sizes @ (trainer.code == side) for side in (sign, -sign))
        n_flat = np.bincount(machines, on_side & (np.abs(margins + 1) < _FLAT), len(gave_up))
        n_missed = np.bincount(machines, on_side & (margins < corrections), len(gave_up))
        is_rare = n_rows < _RARE * (n_rows + n_others)
        gave_up |= n_flat > n_rows / 2
        gave_up |= is_rare & (n_rows - n_missed < _FEW_RECOGNISED * n_rows)
    return gave_up


def _is_affordable(trainer: Trainer, duals: Duals) -> bool:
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
