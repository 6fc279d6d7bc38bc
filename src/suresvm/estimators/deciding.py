"""What `RejectClassifier` and `AutoClassifier` share: a reject rule around a fitted estimator."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.base import Route, SavedClassifier, model_within, route_of
from suresvm.estimators.calibration_data import CheckedData
from suresvm.estimators.pipelines import Wrapper, is_ours, last_step
from suresvm.estimators.rows import readable_by
from suresvm.evaluation.by_class import warn_of_giving_up
from suresvm.input_checks.drift import FEWEST_ROWS, DriftMonitor
from suresvm.input_checks.profile import InputCheck
from suresvm.model.predictor import Model
from suresvm.rejection.calibration_data import figures_of
from suresvm.rejection.choice import choose_rule, rows_under_priors
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Answers, Certificate, Decision, Estimate, RejectRule
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask


class DecidingClassifier(Wrapper, SavedClassifier):
    reject_rule_: RejectRule | None
    """None accepts every row."""
    input_check_: InputCheck | None
    metrics_: Any

    def _choose_rule(self, options: RejectOptions, data: CheckedData, n_rows: int) -> None:
        """For the fitted `estimator_`, which was given so many rows."""
        rule = self.reject_rule_ = choose_rule(options, data)
        self.input_check_, self.classes_ = data.input_check, data.classes
        self._report(options, "" if data.split is None else data.split.remark, n_rows)
        self.metrics_ = None
        if (rows := rows_under_priors(options, data)) is not None:
            self.conformal_scores_ = rows.conformal_scores(rule)
            given = rows.answers(rule)
            self.metrics_ = figures_of(self.classes_, rows.truth, given, rule, rows.weights).values
            accepted = given.reason == ""
            warn_of_giving_up(rows.truth, given.chosen, accepted, rows.weights, self.classes_)

    def _report(self, options: RejectOptions, remark: str, n_rows: int) -> None:
        has_first_stage = getattr(last_step(self.estimator_), "first_stage_", None) is not None
        if has_first_stage and (options.costs is not None or options.priors is not None):
            warnings.warn(
                "A cascade's first stage is set for the training shares and equal costs. With "
                "costs or priors, max_disagreement does not hold, and fewer rows may be accepted.",
                stacklevel=4,
            )
        accepts_nothing = self.estimate_ is not None and self.estimate_.accepted_share == 0
        if self.certificate_ is not None and not self.certificate_.certified:
            sentences = [str(self.certificate_), _in_rows_given(self.certificate_, n_rows), remark]
            warnings.warn(" ".join(filter(None, sentences)), stacklevel=4)
        elif accepts_nothing and options.target is not None:
            warnings.warn("No threshold meets the target, so nothing is accepted.", stacklevel=4)
        elif remark:
            progress.notice(remark)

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
        rows = self._new_rows(X)
        proba = np.asarray(self.estimator_.predict_proba(rows))
        self._after_predicting(X, len(proba))
        return proba if self.reject_rule_ is None else self.reject_rule_.adjust(proba)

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
        """Ours answer by their model's route. For others, the rule follows `predict_proba`."""
        X, rule = self._new_rows(X), self.reject_rule_
        check = self.input_check_ if checks_rows else None
        # The estimator takes the rows before the check, since it names the mistakes in them.
        if rule is None or rule.least_similarity is not None or _has_a_route(self.estimator_):
            route = route_of(self.estimator_, X)
            defects = check.reasons(X) if check and rule else None
            answers = route.model.answer(route.rows, route.n_jobs, rule, defects)
        else:
            proba = np.asarray(self.estimator_.predict_proba(X))
            answers = rule.apply(proba, None, None if check is None else check.reasons(X))
        if checks_rows:
            self._warn_of_drift(X, answers.reason, rule)
        return answers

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
        return replace(model, reject=self.reject_rule_, profile=profile)

    def _from_model(self, model: Model) -> None:
        self.reject_rule_, self.input_check_ = model.reject, model.input_check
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


def _has_a_route(estimator: BaseEstimator) -> bool:
    """A subclass of a pipeline may have its own `predict_proba`, and another rule its priors."""
    while type(estimator) is Pipeline:
        estimator = estimator[-1]
    is_plain = isinstance(estimator, SavedClassifier) and is_ours(estimator)
    return is_plain and getattr(estimator, "reject_rule_", None) is None


def _in_rows_given(certificate: Certificate, n_rows: int) -> str:
    """A certificate speaks of calibration rows, but the user can only add rows of any kind."""
    counted = certificate.n_samples
    if not 0 < counted < n_rows:
        return ""
    text = f"The calibration rows are {counted:,} of the {n_rows:,} given"
    if certificate.rows_needed is None:
        return f"{text}."
    return f"{text}, so that means about {certificate.rows_needed * n_rows // counted:,} in all."
