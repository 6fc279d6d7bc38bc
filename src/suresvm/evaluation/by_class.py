"""What became of each class's rows, and the classes that a reject rule gives up on.

A rule's target is about all rows together, so it can be met by rejecting nearly all of a class, or
by answering nearly all of its accepted rows wrongly. Either way few of its rows are *served*:
accepted, and answered rightly.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.evaluation.curves import interval
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, effective_size
from suresvm.runtime.wording import listed

_MOST_SERVED = 0.2
# A strict rule serves few rows of any class, so the share must also be small beside the others'.
_MOST_BESIDE_OTHERS = 1 / 3
# And a few rows prove nothing, so its whole 95% interval must be under this much of theirs.
_SURELY_BESIDE_OTHERS = 1 / 2


@dataclass(frozen=True, eq=False)
class Tally:
    """Total weights, one a class. A rate of no rows is NaN."""

    rows: Floats
    predicted: Floats
    """The rows, of any label, for which the class is the prediction."""
    right: Floats
    accepted: Floats
    accepted_errors: Floats

    @classmethod
    def of(
        cls, truth: Integers, chosen: Integers, accepted: Mask, weights: Floats, n_classes: int
    ) -> Self:
        """`truth` is -1 for a label that the model lacks."""

        def total(where: Mask) -> Floats:
            return np.bincount(truth[where], weights[where], n_classes)

        known = truth >= 0
        return cls(
            rows=total(known),
            predicted=np.bincount(chosen, weights, n_classes),
            right=total(chosen == truth),
            accepted=total(known & accepted),
            accepted_errors=total(known & accepted & (chosen != truth)),
        )

    @property
    def precision(self) -> Floats:
        return _rate(self.right, self.predicted)

    @property
    def recall(self) -> Floats:
        return _rate(self.right, self.rows)

    @property
    def reject_rate(self) -> Floats:
        return 1 - _rate(self.accepted, self.rows)

    @property
    def accepted_error_rate(self) -> Floats:
        return _rate(self.accepted_errors, self.accepted)


def _rate(parts: Floats, wholes: Floats) -> Floats:
    return np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)


class GivingUpWarning(UserWarning):
    """A reject rule answers almost none of a class's rows rightly."""


@dataclass(frozen=True)
class GivenUp:
    position: int
    label: str
    fate: str
    """Of its rows, in words."""


def classes_given_up(
    truth: Integers, chosen: Integers, accepted: Mask, weights: Floats, classes: Array
) -> list[GivenUp]:
    """The largest first. `truth` and `chosen` are positions in `classes`; -1 is a new label."""
    weighed = Tally.of(truth, chosen, accepted, weights, len(classes))
    counted = Tally.of(truth, chosen, accepted, 1.0 * (weights > 0), len(classes))
    served = weighed.accepted - weighed.accepted_errors
    present = np.flatnonzero(weighed.rows)
    found = []
    for k in present[np.argsort(-weighed.rows[present], kind="stable")].tolist():
        others = present[present != k]
        if len(others):
            usual = served[others].sum() / weighed.rows[others].sum()
        else:  # what a rule that made no error would serve
            usual = weighed.accepted[k] / weighed.rows[k]
        if _is_far_below(served[k] / weighed.rows[k], usual, weights[truth == k]):
            found.append(GivenUp(k, str(classes[k]), _fate(k, counted, weighed)))
    return found


def _is_far_below(share: float, usual: float, weights: Floats) -> bool:
    if share > min(_MOST_SERVED, _MOST_BESIDE_OTHERS * usual):
        return False
    size = effective_size(weights)
    return bool(interval(share * size, size)[1] < _SURELY_BESIDE_OTHERS * usual)


def _fate(k: int, counted: Tally, weighed: Tally) -> str:
    rows, accepted, errors = counted.rows[k], counted.accepted[k], counted.accepted_errors[k]
    if accepted == 0:
        return f"it rejects all {rows:,.0f} of its rows"
    wrong_share = weighed.accepted_error_rate[k]
    if accepted == rows:
        return f"it answers {errors:,.0f} of its {rows:,.0f} rows wrongly ({wrong_share:.1%})"
    rejection = (
        f"it rejects {rows - accepted:,.0f} of its {rows:,.0f} rows ({weighed.reject_rate[k]:.1%})"
    )
    if errors == 0:
        return rejection
    return (
        f"{rejection}, and answers {errors:,.0f} of the {accepted:,.0f} accepted wrongly "
        f"({wrong_share:.1%})"
    )


def warning_about(given_up: list[GivenUp]) -> str:
    first, *others = given_up
    sentences = [f"The rule gives up on class {first.label!r}: {first.fate}."]
    if others:
        sentences.append(f"It also gives up on {listed(one.label for one in others)}.")
    advice = "A target or a guarantee is about all rows together, not about each class."
    return " ".join([*sentences, advice])


def warn_of_giving_up(
    truth: Integers, chosen: Integers, accepted: Mask, weights: Floats, classes: Array
) -> None:
    """For an estimator's `fit` to call, with its held-out rows."""
    if given_up := classes_given_up(truth, chosen, accepted, weights, classes):
        warnings.warn(warning_about(given_up), GivingUpWarning, stacklevel=3)
