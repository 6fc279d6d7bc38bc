"""Margins to calibrate and to tune on: each sample's, from machines that have not seen it.

The argument `cv` says how samples are held out, and becomes a `Scheme`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from suresvm.runtime.arguments import check_integer
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.solution import Solution, empty_margins
from suresvm.training.data import TrainingSet
from suresvm.training.folds import (
    DEFAULT_FOLDS,
    Fold,
    Piece,
    Split,
    cross_validate,
    gathered,
    make_splits,
)
from suresvm.training.span_margins import SpanDeclinedError, span_margins
from suresvm.training.targets import Targets
from suresvm.training.trainer import Solutions, Trainer

# In standard deviations of a machine's margins. Ordinary folds stay well within it.
_LARGEST_SHIFT = 0.2
_NO_SPREAD = 1e-12  # a constant machine, but for rounding
_AS_ASKED = "cv asks for it"


@dataclass(frozen=True, eq=False)
class Scheme:
    """How held-out margins are to be obtained."""

    name: str
    """"span", "folds", "bound", "train"; or "auto": the span if it can be trusted, else folds."""
    seed: int | None
    n_folds: int = DEFAULT_FOLDS
    splits: Sequence[Split] | None = None
    """If given, they are the folds."""
    aligns_folds: bool = False
    """Folds that we choose are `aligned`. Those that a user names are taken as they are."""
    reason: str = _AS_ASKED

    def splits_of(self, data: TrainingSet) -> Sequence[Split]:
        return make_splits(data, self.n_folds, self.seed) if self.splits is None else self.splits


@dataclass(frozen=True)
class AutoFolds:
    """As `cv`: the folds that "auto" falls back on, after a search has had to take them."""

    reason: str


@dataclass(frozen=True, order=True)
class Method:
    """How held-out margins were obtained, and why that way."""

    name: str
    reason: str = _AS_ASKED

    @classmethod
    def joined(cls, methods: Sequence[Self]) -> Self:
        """For a model whose parts may have taken different ways."""
        names = dict.fromkeys(method.name for method in sorted(methods))
        reasons = dict.fromkeys(method.reason for method in sorted(methods))
        return cls(" and ".join(names), "; ".join(reasons))


TRUSTED_SPAN = Method("span", "the span estimate passed its checks")


def held_out_margins(solutions: Solutions, scheme: Scheme) -> tuple[Method, Floats]:
    """Samples x machines, for a scheme that holds out each sample once."""
    method, pieces = held_out_pieces(solutions, scheme)
    if method.name == "folds":
        out = empty_margins(len(solutions.trainer.data), solutions.trainer.code.shape[1])
        return method, gathered(pieces, out)
    ((_, margins),) = pieces
    return method, margins


def held_out_pieces(solutions: Solutions, scheme: Scheme) -> tuple[Method, Iterable[Piece]]:
    """One piece a fold, or else one of all samples."""
    if scheme.name == "folds":
        return Method("folds", scheme.reason), _by_folds(solutions, scheme)
    trainer, full = solutions.trainer, solutions.full
    method = Method(scheme.name)
    if scheme.name == "train":
        margins = trainer.solver.margins(full)
    elif scheme.name == "bound":
        margins = _pessimistic_margins(trainer, full)
    elif scheme.name == "span":
        margins = span_margins(trainer, full, insist=True)
    else:
        try:
            method, margins = TRUSTED_SPAN, span_margins(trainer, full)
        except SpanDeclinedError as declined:
            return Method("folds", str(declined)), _by_folds(solutions, scheme)
    return method, [(np.arange(len(trainer.data)), margins)]


def _by_folds(solutions: Solutions, scheme: Scheme) -> Iterator[Piece]:
    data, solver = solutions.trainer.data, solutions.trainer.solver

    def unseen(fold: Fold) -> Floats:
        solution = solutions.of_fold(fold)
        margins = solver.margins(solution, fold.test)
        return aligned(margins, solution, solutions.full) if scheme.aligns_folds else margins

    def seen(samples: Integers) -> Floats:
        return solver.margins(solutions.full, samples)

    return cross_validate(data, scheme.splits_of(data), unseen, seen)


def aligned(margins: Floats, fold: Solution, full: Solution) -> Floats:
    """A fold's margins, moved in place to where the full machines' lie, if they lie elsewhere.

    A decoder that is fitted on the one is used on the other. But where nearly all coefficients are
    at their bound, as at a tiny C, a few rows more or less shift all margins by more than they
    vary. The two are compared on the rows that both were trained on.
    """
    entries = np.flatnonzero(fold.costs[fold.sample] > 0)
    mean, spread = fold.mean_and_spread(entries)
    full_mean, full_spread = full.mean_and_spread(entries)
    moved = (np.abs(mean - full_mean) > _LARGEST_SHIFT * full_spread) & (spread > _NO_SPREAD)
    stretch = full_spread[moved] / spread[moved]
    margins[:, moved] = (margins[:, moved] - mean[moved]) * stretch + full_mean[moved]
    return margins


def _pessimistic_margins(trainer: Trainer, solution: Solution) -> Floats:
    """The worst that leave-one-out margins can be, by Passerini's Theorem 3.1."""
    vectors = solution.merged(trainer.data.representatives).vectors
    diagonal = trainer.solver.diagonal[vectors.samples]
    factors = bound_factor(diagonal, trainer.settings.bias_in_kernel)
    margins = trainer.solver.margins(solution)
    margins[vectors.samples, vectors.machines] -= vectors.coefficients * factors
    return trainer.data.following_representatives(margins)


def bound_factor(diagonal: Floats, bias_in_kernel: bool) -> Floats:
    """G_ii. A free bias has no bound; the Gaussian's squared diameter, 2 K_ii, is an estimate."""
    return diagonal + 1 if bias_in_kernel else 2 * diagonal


def check_cv(cv: Any, names: tuple[str, ...]) -> None:
    if isinstance(cv, Integral):
        check_integer("cv", cv, 2)
    elif not (cv in names if isinstance(cv, str) else hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            f"cv must be {', '.join(map(repr, names))}, a fold count or a splitter; got {cv!r}."
        )


def calibration_scheme(
    cv: Any, X: Any, targets: Targets, data: TrainingSet, seed: int | None
) -> Scheme:
    """`X` is only handed to a splitter."""
    if isinstance(cv, AutoFolds):
        return Scheme("folds", seed, aligns_folds=True, reason=cv.reason)
    if isinstance(cv, Integral):
        return Scheme("folds", seed, n_folds=int(cv))
    if isinstance(cv, str):
        if cv == "span" and targets.groups is not None:
            raise ValueError("cv='span' holds out single rows, not groups. Use cv='auto' or folds.")
        return Scheme(cv, seed, aligns_folds=True)
    splits = row_splits(cv, X, targets)
    _require_partition(splits, len(targets.labels))
    return Scheme("folds", seed, splits=sample_splits(splits, data))


def row_splits(cv: Any, X: Any, targets: Targets) -> list[Split]:
    """What a splitter, or a list of index pairs, makes of the caller's rows."""
    if hasattr(cv, "split"):
        groups = [] if targets.groups is None else [targets.groups]
        cv = cv.split(X, targets.labels, *groups)
    rows = np.arange(len(targets.labels))
    splits = [(rows[train], rows[test]) for train, test in cv]
    if not splits:
        raise ValueError("cv gave no splits.")
    return splits


def sample_splits(splits: list[Split], data: TrainingSet) -> list[Split]:
    """Splits of rows as splits of samples. Duplicates go where one of their rows goes."""
    deciding = data.deciding_rows
    return [
        (np.flatnonzero(np.isin(deciding, train)), np.flatnonzero(np.isin(deciding, test)))
        for train, test in splits
    ]


def _require_partition(splits: list[Split], n_rows: int) -> None:
    tested = np.bincount(np.concatenate([test for _, test in splits]), minlength=n_rows)
    if (tested != 1).any():
        raise ValueError(
            "cv must hold out each row exactly once, as KFold and its relatives do; "
            f"it holds out row {(tested != 1).argmax()} {tested[tested != 1][0]} times."
        )
