"""A model's record in service: what each batch of labelled rows showed, beside its target."""

from dataclasses import dataclass, field, replace

import numpy as np

from suresvm.evaluation.curves import interval

HOLDS, INCONCLUSIVE, BROKEN = "holds", "inconclusive", "broken"
MOST_CHECKS = 100
# Batch after batch is tested, so each test must be far stricter than a single one.
_LEVEL_OF_REPEATED_TESTS = 0.996


def status_of(rate: float, n_rows: float, target: float, level: float = 0.95) -> str:
    """A rate above its target breaks it only if that is beyond chance."""
    if rate <= target:
        return HOLDS
    return BROKEN if interval(rate * n_rows, n_rows, level)[0] > target else INCONCLUSIVE


@dataclass(frozen=True)
class Check:
    """What the labels of one batch showed.

    Attributes
    ----------
    name, date : str
        The batch's name, and the day of the check.
    revision : int
        That of the model which answered the batch; the latest, if several did.
    n_samples, n_accepted : int
        The number of its rows, and of the accepted ones.
    n_checked : float
        The number of accepted rows that were drawn and have a label. It is less if their chances
        of review differ.
    accepted_error_rate : float or None
        The estimated share of the accepted rows that is wrong. None if none was checked.
    accepted_error_interval : tuple of two floats
        The 95% interval of that rate.
    accepted_share : float
        Of all rows.
    max_error, max_reject : float or None
        The model's target.
    status : {"holds", "inconclusive", "broken"} or None
        Whether the estimate is within the target, over it by no more than chance, or over it beyond
        chance. None without a target or an estimate.
    is_retrained : bool
        Whether a model that was trained again took over after this batch.
    spot_check : float
        The lowest chance of review that a row had.
    rows_hash, n_rows_hashed, labels_hash, sample_hashes : int or tuple of int
        By these `update` knows the batch if it comes again.

    Examples
    --------
    >>> from suresvm.service import Check
    >>> Check("May", "2026-06-01", 1, 3000, 2000, 200, 0.2, max_error=0.05).status
    'broken'
    """

    name: str
    date: str
    revision: int
    n_samples: int
    n_accepted: int
    n_checked: float
    accepted_error_rate: float | None
    max_error: float | None = None
    max_reject: float | None = None
    is_retrained: bool = False
    spot_check: float = 1.0
    rows_hash: int = field(default=0, repr=False)
    n_rows_hashed: int = field(default=1, repr=False)
    labels_hash: int = field(default=0, repr=False)
    sample_hashes: tuple[int, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        are_counts = 0 <= self.n_accepted <= self.n_samples > 0 and self.n_checked >= 0
        is_rate = 0 <= (self.accepted_error_rate or 0) <= 1
        if not (are_counts and is_rate and self.n_rows_hashed > 0):
            raise ValueError("A check in the history is impossible.")

    @property
    def accepted_share(self) -> float:
        return self.n_accepted / self.n_samples

    @property
    def accepted_error_interval(self) -> tuple[float, float]:
        low, high = interval((self.accepted_error_rate or 0) * self.n_checked, self.n_checked)
        return float(low), float(high)

    @property
    def status(self) -> str | None:
        level = _LEVEL_OF_REPEATED_TESTS
        if self.max_reject is not None:
            return status_of(1 - self.accepted_share, self.n_samples, self.max_reject, level)
        if self.max_error is None or self.accepted_error_rate is None:
            return None
        return status_of(self.accepted_error_rate, self.n_checked, self.max_error, level)


@dataclass(frozen=True)
class History:
    """The checks of a model in service.

    Attributes
    ----------
    checks : tuple of Check
        The latest hundred, the oldest first.
    total : Check or None
        All of those that had the latest one's target, as one.
    revision : int
        It is 1 after training, and rises with each update and each new rule.
    revision_of_fit, revision_of_rule : int
        The revisions at which the model was last trained, and its rule last chosen afresh.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, service
    >>> history = service.history(SVC().fit(*load_iris(return_X_y=True)))
    >>> history.revision, history.checks
    (1, ())
    """

    checks: tuple[Check, ...] = ()
    revision: int = 1
    revision_of_fit: int = 1
    revision_of_rule: int = 1

    @property
    def total(self) -> Check | None:
        if not self.checks:
            return None
        last = self.checks[-1]
        target = last.max_error, last.max_reject
        alike = [own for own in self.checks if (own.max_error, own.max_reject) == target]
        n_checked, error = 0.0, None
        if checked := [own for own in alike if own.accepted_error_rate is not None]:
            figures = [(own.n_accepted, own.n_checked, own.accepted_error_rate) for own in checked]
            accepted, sizes, errors = np.array(figures, np.float64).T
            n_checked = float(accepted.sum() ** 2 / (accepted**2 / sizes).sum())
            error = float(np.average(errors, weights=accepted))
        n_samples, n_accepted = np.sum([(own.n_samples, own.n_accepted) for own in alike], axis=0)
        counts = (int(n_samples), int(n_accepted), n_checked, error)
        return Check("all", last.date, last.revision, *counts, *target)


def with_new_rule(history: History) -> History:
    return replace(history, revision=history.revision + 1, revision_of_rule=history.revision + 1)
