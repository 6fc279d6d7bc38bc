"""What `RejectClassifier` and `AutoClassifier` share: a reject rule around a fitted estimator."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.base import Route, SavedClassifier, has_a_route, model_within, route_of
from suresvm.estimators.calibration_data import CheckedData
from suresvm.estimators.inputs import require_keys
from suresvm.estimators.pipelines import Wrapper, fitted_steps, last_step
from suresvm.estimators.rows import readable_by
from suresvm.estimators.texts import familiarity_of
from suresvm.evaluation.by_class import warn_of_giving_up
from suresvm.input_checks.drift import FEWEST_ROWS, DriftMonitor
from suresvm.input_checks.profile import InputCheck
from suresvm.model.predictor import Model
from suresvm.rejection.calibration_data import figures_of
from suresvm.rejection.choice import choose_rule, rows_under_priors
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Answers, Certificate, Decision, Estimate, RejectRule
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, in_order
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.entities import Entities

FINDINGS = ("time_validation_", "for_known_entities_")
"""Attributes that a model file keeps, if they are set."""
_OF_A_PERIOD = ("start", "end", "n_samples", "error_rate", "random_error_rate")


class NotCertifiedWarning(UserWarning):
    """The commands make an error of it."""


class DecidingClassifier(Wrapper, SavedClassifier):
    reject_rule_: RejectRule | None
    """None accepts every row that passes the checks."""
    input_check_: InputCheck | None
    metrics_: Any
    novelty_limit_: float | None = None
    time_validation_: dict[str, Any] | None = None
    entities_: Entities | None = None
    for_known_entities_: "DecidingClassifier | None" = None
    """It answers the rows of `entities_`. All else here is about the other rows."""

    def _choose_rule(
        self, options: RejectOptions, data: CheckedData, n_rows: int, scope: str = ""
    ) -> None:
        """For the fitted `estimator_`, which was given so many rows. `scope` begins a warning."""
        rule = self.reject_rule_ = choose_rule(options, data) if self._has_rule(options) else None
        self.input_check_, self.novelty_limit_ = data.input_check, data.novelty_limit
        self.classes_, self.metrics_ = data.classes, None
        self._report(options, data, n_rows, scope)
        if (rows := rows_under_priors(options, data)) is None:
            return
        is_held_out = rule is not None or last_step(self.estimator_)._held_out_rows() is not None
        self.conformal_scores_ = rows.conformal_scores(rule) if is_held_out else None
        given = rows.answers(rule)
        self.metrics_ = figures_of(
            self.classes_, rows.truth, given, rule, rows.weights, rows.clusters
        ).values
        if rule is not None:
            accepted = given.reason == ""
            warn_of_giving_up(rows.truth, given.chosen, accepted, rows.weights, self.classes_)

    def _has_rule(self, options: RejectOptions) -> bool:
        return True

    def _report(self, options: RejectOptions, data: CheckedData, n_rows: int, scope: str) -> None:
        remark, certificate = "" if data.split is None else data.split.remark, self.certificate_
        has_target = options.target is not None and data.kept_thresholds is None
        if certificate is not None and not certificate.certified:
            sentences = (scope, str(certificate), _in_rows_given(certificate, n_rows), remark)
            kind = UserWarning if scope else NotCertifiedWarning
            warnings.warn(" ".join(filter(None, sentences)), kind, stacklevel=4)
        elif has_target and self.estimate_ is None:
            progress.warn(f"{scope} No row is given to go by, so nothing is accepted.".strip())
        elif has_target and self.estimate_ and self.estimate_.accepted_share == 0:
            progress.warn(f"{scope} No threshold meets the target, so nothing is accepted.".strip())
        elif remark:
            progress.notice(f"{scope} {remark}".strip())
        has_first_stage = getattr(last_step(self.estimator_), "first_stage_", None) is not None
        if has_first_stage and (options.costs is not None or options.priors is not None):
            progress.warn(
                "A cascade's first stage is set for the training shares and equal costs. With "
                "costs or priors, max_disagreement does not hold, and fewer rows may be accepted."
            )

    def _check_can_guarantee(self) -> None:
        found = self.time_validation_
        if self.guarantee is not None and found is not None and found["is_worse"]:
            raise ValueError(
                f"No guarantee can be given: later rows by {found['column']!r} are worse than "
                f"earlier ones (error {found['error_rate']:.1%}, against "
                f"{found['random_error_rate']:.1%} at random), so past rows are no sample of those "
                "to come. Leave out the guarantee; or, if that column does not say when rows "
                "arise, train with --no-time (time=False)."
            )

    def _scope(self, is_known: bool) -> str:
        assert self.entities_ is not None
        return f"For {'known' if is_known else 'new'} values of {self.entities_.column!r}:"

    def _are_known(self, X: Any) -> Mask:
        assert self.entities_ is not None
        return self.entities_.are_known(X, self._encoding())

    def _encoding(self) -> TableEncoding:
        return fitted_steps(self.for_known_entities_)[0].table_encoding_

    def _parts(self, X: Any) -> list[tuple["DecidingClassifier", Integers | slice, Any]]:
        """As `Model.parts`."""
        if self.entities_ is None or self.for_known_entities_ is None:
            return [(self, slice(None), X)]
        return [
            (self.for_known_entities_ if is_known else self, positions, rows)
            for is_known, positions, rows in self.entities_.split(X, self._encoding())
        ]

    def decide(self, X: Any) -> Decision:
        """Predict each row, and say whether the prediction is accepted.

        It warns if the rows as a whole have drifted from those that the model knows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        decision : Decision
            The arrays `prediction`, `confidence`, `accepted` and `reason`, of shape (n_samples,).
        """
        return self._answers(X, checks_rows=True).decision(self.classes_)

    def accept(self, X: Any) -> Mask:
        """Say which rows are accepted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        accepted : ndarray of bool, of shape (n_samples,)
            The same as `decide(X).accepted`.
        """
        return self.decide(X).accepted

    def predict(self, X: Any) -> Array:
        """Give a label for every row, accepted or not.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The most probable class, or with `costs` the cheapest.
        """
        chosen = self._answers(X, checks_rows=False).chosen
        self._after_predicting(X, len(chosen))
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Floats:
        """Give the estimator's probabilities, under `priors` if there are any.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        parts = self._parts(self._new_rows(X))
        proba = in_order([at for _, at, _ in parts], [own._proba(rows) for own, _, rows in parts])
        self._after_predicting(X, len(proba))
        return proba

    def _proba(self, X: Any) -> Floats:
        proba = np.asarray(self.estimator_.predict_proba(X))
        return proba if self.reject_rule_ is None else self.reject_rule_.adjust(proba)

    def _candidates(self, X: Any, coverage: float) -> list[Integers]:
        if self.entities_ is None:
            return super()._candidates(X, coverage)
        parts = self._parts(self._new_rows(X))
        lists = [own._candidates_of(own._proba(rows), coverage) for own, _, rows in parts]
        arrays = [np.fromiter(own, object) for own in lists]
        return in_order([at for _, at, _ in parts], arrays).tolist()

    def for_serving(self) -> "ServedClassifier":
        """Wrap this model for MLflow and other servers that only call `predict`.

        Returns
        -------
        served : estimator
            Its `predict(X)` gives the fields of `decide(X)` as the columns of a pandas frame.
        """
        check_is_fitted(self)
        return ServedClassifier(self)

    def _new_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():  # its check takes a tenth of the time of one row
            check_is_fitted(self)
        return readable_by(self.estimator_, X)

    def _answers(self, X: Any, checks_rows: bool) -> Answers:
        X = self._new_rows(X)
        answers = Answers.joined(
            [(at, own._own_answers(rows, checks_rows)) for own, at, rows in self._parts(X)]
        )
        if checks_rows:
            self._warn_of_drift(X, answers.reason, self.reject_rule_)
        return answers

    def _own_answers(self, X: Any, checks_rows: bool) -> Answers:
        """Ours answer by their model's route. For others, the rule follows `predict_proba`."""
        rule = self.reject_rule_
        check, limit = (self.input_check_, self.novelty_limit_) if checks_rows else (None, None)
        # The estimator takes the rows before the check, since it names the mistakes in them.
        if rule is None or rule.least_similarity is not None or has_a_route(self.estimator_):
            route = route_of(self.estimator_, X)
            defects = None if check is None else check.reasons(X)
            familiarity = familiarity_of(self.estimator_, X, route) if checks_rows else None
            return route.model.answer(route.rows, route.n_jobs, rule, defects, limit, familiarity)
        proba = np.asarray(self.estimator_.predict_proba(X))
        return rule.apply(proba, None, None if check is None else check.reasons(X))

    def _after_predicting(self, X: Any, n_rows: int) -> None:
        """For `predict` and `predict_proba`, which check no rows unless a subclass does here."""

    def _warn_of_drift(self, X: Any, reasons: Array, rule: RejectRule | None) -> None:
        if len(reasons) >= FEWEST_ROWS:  # or else setting up would slow a single record down
            drift = DriftMonitor(self.input_check_, rule)
            drift.add(X, reasons)
            drift.report()

    def _log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X).astype(np.float64).clip(min=1e-300))

    def _route(self, X: Any) -> Route:
        X = self._new_rows(X)
        route = route_of(self.estimator_, X)
        return replace(route, model=replace(route.model, reject=self.reject_rule_))

    def _to_model(self) -> Model:
        model = model_within(self.estimator_)
        if model.reject is not None:
            raise TypeError(
                "A model holds one reject rule, not one RejectClassifier inside another."
            )
        profile = None if self.input_check_ is None else self.input_check_.profile
        return replace(
            model,
            reject=self.reject_rule_,
            profile=profile,
            novelty_limit=self.novelty_limit_,
            entities=self.entities_,
        )

    def _from_model(self, model: Model) -> None:
        self.reject_rule_, self.input_check_ = model.reject, model.input_check
        if (found := self.time_validation_) is not None:
            require_keys(found, ("column", "is_worse", "periods"))
            for period in (found, *found["periods"]):
                require_keys(period, _OF_A_PERIOD)
        self.novelty_limit_, self.entities_ = model.novelty_limit, model.entities
        self.classes_ = model.classes
        last_step(self.estimator_)._from_model(replace(model, reject=None))

    @property
    def threshold_(self) -> Any:
        if self.reject_rule_ is None:
            return 0.0
        thresholds = self.reject_rule_.thresholds
        return thresholds if self.per_class or np.ptp(thresholds) > 0 else float(thresholds[0])

    @property
    def estimate_(self) -> Estimate | None:
        return None if self.reject_rule_ is None else self.reject_rule_.estimate

    @property
    def certificate_(self) -> Certificate | None:
        return None if self.reject_rule_ is None else self.reject_rule_.certificate


class ServedClassifier(BaseEstimator):
    """For servers that call nothing but `predict`, which here gives the whole decision."""

    def __init__(self, classifier: DecidingClassifier) -> None:
        self.classifier = classifier

    def predict(self, X: Any) -> Any:
        """A frame of `prediction`, `confidence`, `accepted` and `reason`, in values of JSON."""
        return pd.DataFrame(self.classifier.decide(X).to_records())


def _in_rows_given(certificate: Certificate, n_rows: int) -> str:
    """A certificate speaks of calibration rows, but the user can only add rows of any kind."""
    counted = certificate.n_samples
    if not 0 < counted < n_rows:
        return ""
    text = f"The calibration rows are {counted:,} of the {n_rows:,} given"
    if certificate.rows_needed is None:
        return f"{text}."
    return f"{text}, so that means about {certificate.rows_needed * n_rows // counted:,} in all."
