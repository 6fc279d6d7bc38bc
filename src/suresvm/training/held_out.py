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

Source: TypeAlias = Literal["auto", "span", "train"] | int | Sequence[Split]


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


TRUSTED_SPAN = Method("span", "the span estimate passed its checks")


def held_out_margins(
    trainer: Trainer, duals: Duals, C: float, source: Source, seed: int | None = None
) -> tuple[Floats, Method]:
    """Samples x machines, and the method that gave them."""
    if source == "train":
        return trainer.margins(duals), Method("train")
    if source == "span":
        return span_margins(trainer, duals, insist=True), Method("span")
    method = Method("folds")
    if source == "auto":
        try:
            return span_margins(trainer, duals), TRUSTED_SPAN
        except SpanDeclinedError as declined:
            method, source = Method("folds", str(declined)), DEFAULT_FOLDS
    splits = make_splits(trainer.data, source, seed) if isinstance(source, int) else source
    return _by_folds(trainer, duals, C, splits), method


def _by_folds(trainer: Trainer, duals: Duals, C: float, splits: Sequence[Split]) -> Floats:
    is_vector = np.zeros(len(trainer.data), bool)
    is_vector[duals.sample[duals.coefficient != 0]] = True

    def unseen(train: Integers, test: Integers) -> Floats:
        left_out = omitted(trainer, train)
        changes = (is_vector & left_out).any()  # only support vectors leave a trace
        return trainer.margins(trainer.solve(C, left_out) if changes else duals, test)

    out = empty_margins(len(trainer.data), duals.n_machines)
    return cross_margins(out, trainer.data, splits, unseen, partial(trainer.margins, duals))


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
