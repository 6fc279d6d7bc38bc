"""The reject rule of a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from suresvm.evaluation.curves import log_odds, probability
from suresvm.runtime.arrays import Array, Floats, Integers, JsonValue, Mask, in_order, json_values

# Thresholds beyond any log-odds. They are finite so that a model file holds no infinities.
ACCEPT_ALL, ACCEPT_NONE = -1e4, 1e4
NOVEL, LOW_CONFIDENCE = "novel", "low confidence"
BINS = (1.5 * np.sinh(np.arange(-190, 307) / 100)).round(3)
"""The lower ends of the bins of log-odds in which spot checks are counted: -5 to 16."""


def with_novel(defects: Array | None, is_novel: Mask) -> Array:
    """What is wrong with a broken row says more than that it is novel."""
    reasons = np.full(len(is_novel), "", object) if defects is None else defects.copy()
    reasons[is_novel & (reasons == "")] = NOVEL
    return reasons


class Decision(NamedTuple):
    """The answers of `decide`, as a named tuple of arrays.

    Attributes
    ----------
    prediction : ndarray of shape (n_samples,)
        A label for every row, accepted or not.
    confidence : ndarray of shape (n_samples,)
        The probability of the prediction.
    accepted : ndarray of bool, of shape (n_samples,)
        Whether the prediction is accepted.
    reason : ndarray of str, of shape (n_samples,)
        Empty for an accepted row. Otherwise "low confidence", "high expected cost", "not certified"
        or "novel"; or for a broken row what is wrong with it, such as "out of range: 'amount'".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, RejectClassifier
    >>> gate = RejectClassifier(SVC(), threshold=0.99).fit(*load_iris(return_X_y=True))
    >>> gate.decide([[6.1, 2.9, 4.8, 1.7]]).to_records()[0]["reason"]
    'low confidence'
    """

    prediction: Array
    confidence: Floats
    accepted: Mask
    reason: Array

    def to_records(self) -> list[dict[str, JsonValue]]:
        """Give one dict a row, ready for `json.dumps`.

        Returns
        -------
        records : list of n_samples dicts
            Each has the four fields as keys. A label of a type that JSON lacks becomes text.
        """
        rows = zip(*map(json_values, self), strict=True)
        return [dict(zip(self._fields, row, strict=True)) for row in rows]


@dataclass(frozen=True, eq=False)
class Answers:
    proba: Floats | None
    """None if the machines only vote."""
    chosen: Integers
    reason: Array
    candidates: list[Integers] | None = None

    @classmethod
    def without_rule(
        cls, proba: Floats | None, chosen: Integers, defects: Array | None = None
    ) -> Self:
        return cls(proba, chosen, np.full(len(chosen), "", object) if defects is None else defects)

    @classmethod
    def joined(cls, parts: Sequence[tuple[Integers | slice, Self]]) -> Self:
        """From the answers to the rows at these positions, which together are all."""
        if len(parts) == 1:
            return parts[0][1]
        positions, answers = zip(*parts, strict=True)
        proba, chosen, reason = (
            in_order(positions, [getattr(own, name) for own in answers])
            for name in ("proba", "chosen", "reason")
        )
        if answers[0].candidates is None:
            return cls(proba, chosen, reason)
        lists = [np.fromiter(own.candidates, object) for own in answers]
        return cls(proba, chosen, reason, in_order(positions, lists).tolist())

    def decision(self, classes: Array) -> Decision:
        """Votes give no confidence: it is NaN."""
        rows = np.arange(len(self.chosen))
        if self.proba is None:
            confidence = np.full(len(rows), np.nan)
        else:
            confidence = self.proba[rows, self.chosen]
        return Decision(classes[self.chosen], confidence, self.reason == "", self.reason)


@dataclass(frozen=True)
class Estimate:
    """What a reject rule did on the held-out rows that it was chosen on. It is no promise.

    Attributes
    ----------
    n_samples : int
        The number of held-out rows.
    accepted_share : float
        The share of them that is accepted.
    accepted_error_rate : float or None
        The share of the accepted rows that is wrong. None if no row is accepted.
    accepted_error_interval : tuple of two floats
        The 95% interval of that rate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, RejectClassifier
    >>> gate = RejectClassifier(SVC(), max_error=0.01).fit(*load_iris(return_X_y=True))
    >>> gate.estimate_.n_samples, gate.estimate_.accepted_error_rate <= 0.01
    (150, True)
    """

    n_samples: int
    accepted_share: float
    accepted_error_rate: float | None
    accepted_error_interval: tuple[float, ...]


@dataclass(frozen=True)
class Certificate:
    """The outcome of a `RejectClassifier`'s guarantee. `str` gives it in words.

    Attributes
    ----------
    certified : bool
        If True, then with probability `guarantee` the error rate among accepted rows is at most
        `max_error`. If False, nothing is accepted.
    max_error, guarantee : float
        What was asked for.
    n_samples : int
        The number of calibration rows that were counted.
    accepted_share : float
        The share of them that is accepted.
    fewest_rows : int
        How many accepted rows it takes even if none is wrong.
    rows_needed : int or None
        About how many calibration rows it takes at the error seen; `n_samples` if certified. None
        if more rows would not be enough.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, RejectClassifier
    >>> gate = RejectClassifier(SVC(), max_error=0.05, guarantee=0.95)
    >>> certificate = gate.fit(*load_digits(return_X_y=True)).certificate_
    >>> certificate.certified, certificate.fewest_rows
    (True, 59)
    """

    certified: bool
    max_error: float
    guarantee: float
    n_samples: int
    accepted_share: float
    fewest_rows: int
    rows_needed: int | None

    def __str__(self) -> str:
        claim = f"at most {100 * self.max_error:g}% error with {100 * self.guarantee:g}% confidence"
        if self.certified:
            return f"Certified on {self.n_samples:,} rows: {claim}."
        outlook = (
            "at the error seen, more rows would not be enough"
            if self.rows_needed is None
            else f"at the error seen, about {self.rows_needed:,} calibration rows would be needed"
        )
        return (
            f"{self.n_samples:,} calibration rows cannot certify {claim}, so nothing is accepted. "
            f"It takes at least {self.fewest_rows:,} accepted rows without an error; {outlook}."
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one batch in service says about the threshold. See `rejection.adaptive`."""

    batch: int
    """The hash of its rows."""
    n_rows: float
    counts: Floats
    """Five kinds x the bins of the log-odds."""
    excess_errors: float
    """Among its accepted rows, beyond the target. Negative if there were fewer."""
    is_broken: bool

    def __post_init__(self) -> None:
        if self.counts.shape != (5, len(BINS)) or (self.counts < 0).any():
            raise ValueError("The evidence of a spot check is impossible.")


@dataclass(frozen=True, eq=False)
class RejectRule:
    """A row is accepted if it passes every test. Thresholds belong to the predicted class."""

    least_confidence: Floats
    """Thresholds that the user gave, compared exactly as given."""
    least_log_odds: Floats
    """Thresholds found from data, on a scale where nothing rounds to 1."""
    reject_cost: float | None = None
    """Without `costs`, `least_confidence` holds its effect."""
    least_similarity: float | None = None
    """Of the largest kernel value between the row and a support vector."""
    costs: Floats | None = None
    """True class x predicted class."""
    prior_ratios: Floats | None = None
    estimate: Estimate | None = None
    certificate: Certificate | None = None
    max_error: float | None = None
    max_reject: float | None = None
    """The target, if the thresholds were found for one."""
    evidence: tuple[Evidence, ...] = ()
    past_log_odds: tuple[Floats, ...] = ()
    """The `least_log_odds` before each update, the latest first."""

    def __post_init__(self) -> None:
        size = len(self.least_confidence)
        lists = (self.least_confidence, self.least_log_odds, self.prior_ratios, *self.past_log_odds)
        if not (all(_fits(own, (size,)) for own in lists) and _fits(self.costs, (size, size))):
            raise ValueError("The reject rule does not match the classes.")

    @property
    def thresholds(self) -> Floats:
        return np.maximum(self.least_confidence, probability(self.least_log_odds))

    @property
    def has_target(self) -> bool:
        return self.max_error is not None or self.max_reject is not None

    def adjust(self, proba: Floats) -> Floats:
        """Bayes' rule, from the training priors to the new ones."""
        if self.prior_ratios is None:
            return proba
        shifted = proba.astype(np.float64).clip(min=1e-300) * self.prior_ratios
        return shifted / shifted.sum(axis=1, keepdims=True)

    def choose(self, proba: Floats) -> Integers:
        return proba.argmax(axis=1) if self.costs is None else (proba @ self.costs).argmin(axis=1)

    def is_novel(self, similarity: Floats | None, n_rows: int) -> Mask:
        if self.least_similarity is None or similarity is None:
            return np.zeros(n_rows, bool)
        return similarity < self.least_similarity

    def apply(
        self, proba: Floats, similarity: Floats | None, defects: Array | None = None
    ) -> Answers:
        """`defects` says for each row how it is broken, or is empty."""
        proba = self.adjust(proba)
        rows, chosen = np.arange(len(proba)), self.choose(proba)
        reason = np.full(len(proba), "", object)
        if self.costs is not None and self.reject_cost is not None:
            reason[(proba @ self.costs)[rows, chosen] > self.reject_cost] = "high expected cost"
        reason[proba[rows, chosen] < self.least_confidence[chosen]] = LOW_CONFIDENCE
        reason[log_odds(proba, chosen) < self.least_log_odds[chosen]] = LOW_CONFIDENCE
        if defects is not None:
            reason = np.where(defects == "", reason, defects)
        reason[self.is_novel(similarity, len(proba))] = NOVEL
        if self.certificate is not None and not self.certificate.certified:
            reason[:] = "not certified"
        return Answers(proba, chosen, reason)


def _fits(array: Floats | None, shape: tuple[int, ...]) -> bool:
    return array is None or (array.shape == shape and array.dtype.kind == "f")
