"""Margins for calibration: each sample's, from machines that have not seen it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from suresvm.arrays import Floats, Integers, Mask
from suresvm.solver.duals import Duals
from suresvm.solver.margins import empty_margins
from suresvm.training.folds import DEFAULT_FOLDS, Split, cross_margins, make_splits
from suresvm.training.span_margins import SpanDeclinedError, span_margins
from suresvm.training.trainer import Trainer

# In standard deviations of a machine's margins. Ordinary folds stay well within it.
_LARGEST_SHIFT = 0.2


@dataclass(frozen=True, order=True)
class Method:
    """How held-out margins were obtained, and why that way."""

    name: str
    """"span", "folds" or "train"; in a search also "bound"."""
    reason: str = "cv asks for it"

    @classmethod
    def joined(cls, methods: Sequence["Method"]) -> "Method":
        """For a model whose parts may have taken different ways."""
        names = dict.fromkeys(method.name for method in sorted(methods))
        reasons = dict.fromkeys(method.reason for method in sorted(methods))
        return cls(" and ".join(names), "; ".join(reasons))


@dataclass(frozen=True)
class AutoFolds:
    """The folds that "auto" falls back on. Unlike those a user asks for, they are `aligned`."""

    reason: str


Source: TypeAlias = Literal["auto", "span", "train"] | int | Sequence[Split] | AutoFolds
TRUSTED_SPAN = Method("span", "the span estimate passed its checks")


def held_out_margins(
    trainer: Trainer, duals: Duals, C: float, source: Source, seed: int | None = None
) -> tuple[Floats, Method]:
    """Samples x machines, and the method that gave them."""
    if source == "train":
        return trainer.margins(duals), Method("train")
    if source == "span":
        return span_margins(trainer, duals, insist=True), Method("span")
    if source == "auto":
        try:
            return span_margins(trainer, duals), TRUSTED_SPAN
        except SpanDeclinedError as declined:
            source = AutoFolds(str(declined))
    if isinstance(source, AutoFolds):
        splits = make_splits(trainer.data, DEFAULT_FOLDS, seed)
        return _by_folds(trainer, duals, C, splits, align=True), Method("folds", source.reason)
    given = make_splits(trainer.data, source, seed) if isinstance(source, int) else source
    return _by_folds(trainer, duals, C, given, align=False), Method("folds")


def _by_folds(
    trainer: Trainer, duals: Duals, C: float, splits: Sequence[Split], align: bool
) -> Floats:
    is_vector = np.zeros(len(trainer.data), bool)
    is_vector[duals.sample[duals.coefficient != 0]] = True

    def unseen(train: Integers, test: Integers) -> Floats:
        left_out = omitted(trainer, train)
        if not (is_vector & left_out).any():  # only support vectors leave a trace
            return trainer.margins(duals, test)
        fold = trainer.solve(C, left_out)
        margins = trainer.margins(fold, test)
        return aligned(margins, fold, duals) if align else margins

    out = empty_margins(len(trainer.data), duals.n_machines)
    return cross_margins(out, trainer.data, splits, unseen, partial(trainer.margins, duals))


def aligned(margins: Floats, fold: Duals, full: Duals) -> Floats:
    """A fold's margins, moved in place to where the full machines' lie, if they lie elsewhere.

    A decoder that is fitted on the one is used on the other. But where nearly all coefficients are
    at their bound, as at a tiny C, a few rows more or less shift all margins by more than they
    vary. The two are compared on the rows that both were trained on.
    """
    entries = np.flatnonzero(fold.costs[fold.sample] > 0)
    machines = fold.machine_of(entries)
    sizes = np.bincount(machines, minlength=fold.n_machines).clip(min=1)

    def mean_and_spread(duals: Duals) -> tuple[Floats, Floats]:
        values = duals.margins_at(entries)
        mean = np.bincount(machines, values, len(sizes)) / sizes
        squares = np.bincount(machines, (values - mean[machines]) ** 2, len(sizes))
        return mean, np.sqrt(squares / sizes)

    (mean, spread), (full_mean, full_spread) = mean_and_spread(fold), mean_and_spread(full)
    moved = (np.abs(mean - full_mean) > _LARGEST_SHIFT * full_spread) & (spread > 1e-12)
    stretch = full_spread[moved] / spread[moved]
    margins[:, moved] = (margins[:, moved] - mean[moved]) * stretch + full_mean[moved]
    return margins


def omitted(trainer: Trainer, train: Integers) -> Mask:
    mask = np.ones(len(trainer.data), bool)
    mask[train] = False
    return mask


def pessimistic_margins(trainer: Trainer, duals: Duals) -> Floats:
    """The worst that leave-one-out margins can be, by Passerini's Theorem 3.1."""
    merged = duals.merged(trainer.data.leaders)
    entries = np.flatnonzero(merged.coefficient != 0)
    samples, margins = merged.sample[entries], trainer.margins(duals)
    factors = bound_factor(trainer.store.basis.diagonal[samples], merged.phantom)
    margins[samples, merged.machine_of(entries)] -= merged.coefficient[entries] * factors
    return trainer.data.following_leaders(margins)


def bound_factor(diagonal: Floats, bias_in_kernel: bool) -> Floats:
    """G_ii. A free bias has no bound; the Gaussian's squared diameter, 2 K_ii, is an estimate."""
    return diagonal + 1 if bias_in_kernel else 2 * diagonal
