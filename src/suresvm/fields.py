"""Read whole fields of a form, such as account numbers, from the boxes of their characters."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import regex
from sklearn.base import BaseEstimator

from suresvm.decoders.strings import likeliest
from suresvm.estimators.deciding import DecidingClassifier
from suresvm.estimators.rows import indexable
from suresvm.evaluation.curves import probability
from suresvm.rejection.calibration_data import HeldOutPredictions, ScoredRows
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Decision
from suresvm.rejection.thresholds import Target, common_threshold
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_number
from suresvm.runtime.arrays import Array, Floats, Mask

__all__ = ["FieldReader", "luhn"]

# One unsure character may be settled by the others, so only the field's confidence counts.
_ONLY_UNSURE = ("", "low confidence", "high expected cost")


def luhn(number: str) -> bool:
    """Say whether a number ends in its Luhn check digit, as those of payment cards do.

    Parameters
    ----------
    number : str
        The digits. Anything else in it makes it invalid.

    Returns
    -------
    is_valid : bool
        Whether the check holds.

    Examples
    --------
    >>> from suresvm.fields import luhn
    >>> luhn("59"), luhn("95")
    (True, False)
    """
    if not number.isdecimal():
        return False
    terms = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return sum(term - 9 * (term > 9) for term in terms) % 10 == 0


class FieldReader(BaseEstimator):
    """A reader from the boxes of a field to the likeliest valid string, and its confidence.

    A valid string may take a character's second choice. A field with a blank, crowded or novel box
    is rejected. The reader works without `fit`, but then takes the characters' errors to be
    independent, and meets `max_error` only by rejecting every field that is less sure than that.

    Parameters
    ----------
    classifier : fitted classifier
        Of single characters, with `predict_proba`. It is never fitted again. Its own thresholds
        are not used.
    pattern : str, default=None
        A regular expression that the whole string must match.
    words : list of str, default=None
        The only strings that are valid.
    check : callable, default=None
        Says whether a whole string is valid, as `luhn` does.
    max_error : float, default=None
        The share of the accepted fields that may be wrong. None rejects no field for being unsure.

    Attributes
    ----------
    threshold_ : float
        The least confidence of an accepted field.
    estimate_ : Estimate
        What the threshold did on the fields given to `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC
    >>> from suresvm.fields import FieldReader, luhn
    >>> X, y = load_digits(return_X_y=True)
    >>> reader = FieldReader(SVC().fit(X[10:], y[10:]), check=luhn, max_error=0.01)
    >>> decision = reader.decide([X[[4, 0, 6]], X[[4, 0, 7]]])
    >>> decision.prediction[0], decision.accepted.tolist()
    ('406', [True, False])
    """

    def __init__(
        self,
        classifier: Any,
        *,
        pattern: str | None = None,
        words: Collection[str] | None = None,
        check: Callable[[str], bool] | None = None,
        max_error: float | None = None,
    ) -> None:
        self.classifier = classifier
        self.pattern = pattern
        self.words = words
        self.check = check
        self.max_error = max_error

    def __sklearn_clone__(self) -> Self:
        """The classifier stays fitted."""
        return type(self)(**self.get_params(deep=False))

    def fit(self, X: Iterable[Any], y: Sequence[str]) -> Self:
        """Calibrate the confidence, and choose the threshold for `max_error`.

        Parameters
        ----------
        X : list of n_samples fields
            Each is a list of its boxes from left to right, in a form that the classifier takes. It
            must not have been trained on them.
        y : list of n_samples str
            What the fields say.

        Returns
        -------
        self : FieldReader
            The fitted reader.
        """
        fields, truth = list(X), list(y)
        if len(truth) != len(fields) or not all(isinstance(text, str) for text in truth):
            raise ValueError("y needs a string for each field; a number would lose leading zeros.")
        texts, log_odds, defects = self._read(fields)
        is_wrong, is_read = texts != np.array(truth, object), defects == ""
        self._line = _platt(log_odds[is_read], ~is_wrong[is_read])
        scores = self._calibrated(log_odds)
        # As one class, which is always chosen, against all other strings.
        proba = np.column_stack([probability(scores), probability(-scores)])
        options = RejectOptions(costs=[[0, 1], [0, 1]])
        rows = HeldOutPredictions(
            proba, is_wrong.astype(int), np.ones(len(proba)), defects=defects, chose_the_model=True
        )
        rule, least = options.given_rule(np.arange(2)), -np.inf
        if self.max_error is not None:
            least = common_threshold(ScoredRows.of(rows, rule), Target(self.max_error))
        rule.least_log_odds[:] = self._least_log_odds = least
        self.threshold_, self.estimate_ = float(probability(least)), rows.estimate(rule)
        if self.estimate_.accepted_share == 0:
            progress.warn("No threshold meets the target on these fields, so nothing is accepted.")
        return self

    def decide(self, X: Iterable[Any]) -> Decision:
        """Read each field, and say whether the reading is accepted.

        Parameters
        ----------
        X : list of n_samples fields
            As in `fit`. They may differ in length.

        Returns
        -------
        decision : Decision
            Its `prediction` holds strings. Its `reason` is empty, "low confidence", "no valid
            reading", or says which box is broken and how, such as "box 3: blank image".
        """
        texts, log_odds, reason = self._read(list(X))
        scores = self._calibrated(log_odds)
        if hasattr(self, "threshold_"):
            is_unsure = scores < self._least_log_odds
        else:
            is_unsure = probability(-scores) > (1 if self.max_error is None else self.max_error)
        reason[is_unsure & (reason == "")] = "low confidence"
        return Decision(texts, probability(scores), reason == "", reason)

    def predict(self, X: Iterable[Any]) -> Array:
        """Give a string for every field, accepted or not.

        Parameters
        ----------
        X : list of n_samples fields
            As in `fit`.

        Returns
        -------
        strings : ndarray of str, of shape (n_samples,)
            The same as `decide(X).prediction`.
        """
        return self.decide(X).prediction

    def _calibrated(self, log_odds: Floats) -> Floats:
        slope, intercept = getattr(self, "_line", (1, 0))
        return slope * log_odds + intercept

    def _read(self, fields: list[Any]) -> tuple[Array, Floats, Array]:
        """Each one's string, its log-odds, and what is wrong with it."""
        if self.max_error is not None:
            check_number("max_error", self.max_error, 0, 1, closed=True)
        if not fields or not all(hasattr(own, "__len__") and len(own) for own in fields):
            raise ValueError("Give a list of fields, each a list of at least one box.")
        may_begin, is_valid = self._tests()
        proba, of_boxes = self._boxes(list(chain.from_iterable(fields)))
        symbols = [str(label) for label in self.classifier.classes_]
        readings, defects = [], []
        for field, stop in zip(fields, accumulate(map(len, fields)), strict=True):
            own = slice(stop - len(field), stop)
            readings.append(likeliest(proba[own], symbols, may_begin, is_valid))
            broken = [f"box {k}: {why}" for k, why in enumerate(of_boxes[own], 1) if why]
            invalid = "no valid reading" if readings[-1].log_odds == -np.inf else ""
            defects.append(broken[0] if broken else invalid)
        texts, log_odds = zip(*readings, strict=True)
        return np.array(texts, object), np.array(log_odds), np.array(defects, object)

    def _boxes(self, boxes: list[Any]) -> tuple[Floats, list[str]]:
        rows = indexable(self, boxes, reset=False)
        if not isinstance(self.classifier, DecidingClassifier):
            return np.asarray(self.classifier.predict_proba(rows)), [""] * len(boxes)
        answers = self.classifier._answers(rows, checks_rows=True)
        assert answers.proba is not None
        return answers.proba, ["" if own in _ONLY_UNSURE else own for own in answers.reason]

    def _tests(self) -> tuple[Callable[[str], bool], Callable[[str], bool]]:
        """Of a string's beginning, and of the whole."""
        words = None if self.words is None else set(self.words)
        is_list = isinstance(self.words, Collection) and not isinstance(self.words, str)
        if words is not None and not (is_list and {isinstance(w, str) for w in words} == {True}):
            raise ValueError("words must be a list of strings.")
        beginnings = {word[:length] for word in words or () for length in range(len(word))}
        try:
            pattern = regex.compile("(?s).*" if self.pattern is None else self.pattern)
        except (regex.error, TypeError) as error:
            raise ValueError(f"pattern must be a regular expression as a str: {error}.") from None

        def may_begin(text: str) -> bool:
            is_listed = words is None or text in beginnings
            return is_listed and bool(pattern.fullmatch(text, partial=True))

        def is_valid(text: str) -> bool:
            is_allowed = (words is None or text in words) and pattern.fullmatch(text)
            return bool(is_allowed and (self.check is None or self.check(text)))

        return may_begin, is_valid


def _platt(log_odds: Floats, is_right: Mask) -> tuple[float, float]:
    """A slope and an intercept. Few errors say little, so a prior holds them near 1 and 0."""
    from scipy.optimize import minimize

    signs = 2.0 * is_right - 1

    def loss(line: Floats) -> float:
        margins = signs * (line[0] * log_odds + line[1])
        return float(np.logaddexp(0, -margins).sum() + 8 * (line[0] - 1) ** 2 + line[1] ** 2 / 2)

    slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x
    return float(slope), float(intercept)
