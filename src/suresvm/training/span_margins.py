"""Leave-one-out margins by the span estimate, and the test of whether it can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.codes.matrix import sizes_of_sides
from suresvm.runtime.arrays import Floats, Integers, Mask
from suresvm.solver.interface import SingularSpanError
from suresvm.solver.solution import Solution, Vectors
from suresvm.training.data import TrainingSet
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
# Five folds take about this many operations for each pair of a support vector and a sample.
_WORK_OF_FOLDS = 1500


class SpanDeclinedError(Exception):
    """Folds would be safer or cheaper. The message says why, for users."""


def span_margins(trainer: Trainer, solution: Solution, insist: bool = False) -> Floats:
    """Estimated leave-one-out margins, samples x machines. Near duplicates leave together.

    Unless told to `insist`, it raises `SpanDeclinedError` where it should not be used.
    """
    data = trainer.data
    merged = solution.merged(data.representatives)
    spans = trainer.solver.spans(merged) if insist else _trusted_spans(trainer, merged)
    vectors = merged.vectors
    corrections = (vectors.coefficients * spans).clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
    margins = trainer.solver.margins(solution)
    margins[vectors.samples, vectors.machines] -= corrections * data.share_held_out[vectors.samples]
    return data.following_representatives(margins)


def _trusted_spans(trainer: Trainer, solution: Solution) -> Floats:
    data, vectors = trainer.data, solution.vectors
    if data.groups is not None:
        raise SpanDeclinedError("the span estimate cannot hold out groups")
    if not _is_affordable(trainer, solution):
        raise SpanDeclinedError("the span estimate would take more time or memory than folds")
    sides = _Sides.of(data, solution)
    is_flat = sides.flat_machines()
    _decline_if_many_gave_up(is_flat, vectors)  # before the spans are paid for
    try:
        spans = trainer.solver.spans(solution)
    except SingularSpanError:
        raise SpanDeclinedError("the span estimate needs a positive definite kernel") from None
    if len(spans) == 0:
        return spans

    own = np.abs(trainer.solver.diagonal[vectors.samples]).clip(min=1e-30)
    if np.mean(spans > _LARGEST_MEDIAN_SPAN * own) > 0.5:
        raise SpanDeclinedError("the kernel is so narrow that the span estimate would leak labels")

    # A vector that leaves only in part hides only that part.
    corrections = np.abs(vectors.coefficients) * spans * data.share_held_out[vectors.samples]
    _decline_if_many_gave_up(is_flat | sides.machines_that_miss_a_side(corrections), vectors)

    is_capped = corrections > _LARGEST_CORRECTION
    are_few = len(np.unique(vectors.samples[is_capped])) < _FEW_ROWS * len(data)
    if is_capped.mean() > (_MOST_CAPPED_IF_FEW if are_few else _MOST_CAPPED):
        raise SpanDeclinedError(
            f"the span estimate breaks down for {is_capped.mean():.0%} of the support vectors, "
            "as it does at a large C"
        )
    return spans


def _decline_if_many_gave_up(gave_up: Mask, vectors: Vectors) -> None:
    if np.diff(vectors.cuts) @ gave_up > _MOST_IN_MACHINES_THAT_GAVE_UP * len(vectors.entries):
        raise SpanDeclinedError(
            "the machines barely tell a class from the rest, so the span estimate would leak labels"
        )


@dataclass(frozen=True, eq=False)
class _Sides:
    """The two sides of each machine, for the signs that it has given up on one."""

    sizes: Floats
    """Machines x 2."""
    side_of_vector: Integers
    margins: Floats
    """Of the support vectors; positive where right."""

    @classmethod
    def of(cls, data: TrainingSet, solution: Solution) -> Self:
        vectors = solution.vectors
        signs = solution.sign[vectors.entries]
        sizes = sizes_of_sides(solution.code, np.bincount(data.labels, data.is_representative))
        margins = signs * solution.margins_at(vectors.entries)
        sides = 2 * vectors.machines + (signs > 0)
        return cls(np.column_stack([sizes[-1], sizes[1]]), sides, margins)

    def flat_machines(self) -> Mask:
        n_flat = self._count(np.abs(self.margins + 1) < _FLAT)
        return np.asarray((n_flat > self.sizes / 2).any(axis=1))

    def machines_that_miss_a_side(self, corrections: Floats) -> Mask:
        is_rare = self.sizes < _RARE * self.sizes.sum(axis=1, keepdims=True)
        n_recognised = self.sizes - self._count(self.margins < corrections)
        return (is_rare & (n_recognised < _FEW_RECOGNISED * self.sizes)).any(axis=1)

    def _count(self, vectors: Mask) -> Integers:
        return np.bincount(self.side_of_vector[vectors], minlength=self.sizes.size).reshape(-1, 2)


def _is_affordable(trainer: Trainer, solution: Solution) -> bool:
    """Compares rough counts of operations, which are the same on any machine."""
    vectors = solution.vectors
    n_free, n_vectors = vectors.count_by_machine(vectors.is_free), np.diff(vectors.cuts)
    work_of_span = (n_free**2 * (n_vectors - n_free / 3)).sum()
    work_of_folds = float(_WORK_OF_FOLDS) * n_vectors @ np.diff(solution.first)
    fits_in_memory = 8 * n_free.max() ** 2 <= trainer.settings.budget.scratch
    return bool(work_of_span < work_of_folds and fits_in_memory)
