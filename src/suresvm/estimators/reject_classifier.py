"""A classifier that may decline to answer."""

import warnings
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators import answers, grounds, inputs, metadata_routing
from suresvm.estimators.base import Estimator, ProbabilisticClassifier, Skl2onnxHooks
from suresvm.estimators.pipelines import last_step, with_input_tags
from suresvm.estimators.rows import indexable, length, readable_by
from suresvm.estimators.usual import usual_of
from suresvm.evaluation.by_class import warn_of_giving_up
from suresvm.input_checks.profile import Profile
from suresvm.rejection.choice import choose_rule, rows_under_priors
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Certificate, Decision, Estimate, RejectRule
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask


class ServedClassifier(Estimator):
    """A fitted `RejectClassifier` whose `predict` gives the whole decision, and not only a label.

    `RejectClassifier.for_serving` makes it.
    """

    def __init__(self, classifier: "RejectClassifier") -> None:
        self.classifier = classifier

    def predict(self, X: Any) -> Any:
        """A frame of `prediction`, `confidence`, `accepted` and `reason`, in values of JSON."""
        return pd.DataFrame(self.classifier.decide(X).to_records())


class RejectClassifier(Skl2onnxHooks, MetaEstimatorMixin, ProbabilisticClassifier):
    """A classifier that accepts its sure predictions, and hands the rest to a person.

    Give at most one of `threshold`, `max_error`, `max_reject` and `reject_cost`. A row of which far
    more is missing, unseen or out of range than in training is rejected with any of them.
    Thresholds are chosen on held-out probabilities: what the estimator would say of a training row
    had it not seen it.

    Parameters
    ----------
    estimator : classifier with predict_proba
        It is cloned and fitted. The held-out probabilities are its (last step's) `held_out_proba_`,
        or else come from cross-validation. A `FrozenEstimator` stays as it is, and the rows given
        to `fit` must then be new to it.
    threshold : float, array-like of shape (n_classes,) or dict by label, default=None
        Accept where the predicted class has at least this probability.
    max_error : float, default=None
        The error rate among accepted rows to aim for. Without `guarantee` it is met on the held-out
        rows, and exceeded on new ones about half the time.
    max_reject : float, default=None
        The share of rows that may be rejected.
    reject_cost : float, default=None
        Reject where the expected cost of answering is higher. An error costs 1, or `costs`.
    guarantee : float, default=None
        The probability, such as 0.95, with which `max_error` holds on new rows from the same
        source. If the data cannot certify that, it warns and accepts nothing. With `groups` it
        holds on the rows of new groups, and each group counts as at most one row.
    calibration_size : float, default=0.2
        The share of the rows that a guarantee keeps out of training.
    per_class : bool, default=False
        Whether `max_error` or `max_reject` finds one threshold for each predicted class (Fumera,
        Roli and Giacinto, 2000).
    novelty : float, default=None
        Also reject rows far from all support vectors, at the price of this share of ordinary ones.
    costs : array-like of shape (n_classes, n_classes), default=None
        The cost of each true class (row) and prediction (column). Predictions then minimise the
        expected cost.
    priors : array-like of shape (n_classes,) or dict by label, default=None
        The classes' shares where the model will be used. None keeps those of training.
    random_state : int or RandomState, default=None
        Seeds the choice of calibration rows and folds.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator.
    threshold_ : float or ndarray of shape (n_classes,)
        The least probability at which a prediction is accepted, or one for each predicted class.
    estimate_ : Estimate or None
        The accepted share and its error on the held-out rows; with a guarantee, those of the
        threshold that one would have chosen without it. None if the rule needs no held-out rows and
        the estimator has none.
    certificate_ : Certificate or None
        Whether the guarantee holds. None without `guarantee`.
    classes_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, RejectClassifier
    >>> gate = RejectClassifier(SVC(), max_error=0.01).fit(*load_iris(return_X_y=True))
    >>> gate.decide([[5.0, 3.4, 1.5, 0.2], [6.1, 2.9, 4.8, 1.7]]).accepted
    array([ True, False])
    """

    reject_rule_: RejectRule
    usual_rows_: Profile | None

    def __init__(
        self,
        estimator: Any,
        threshold: Any = None,
        *,
        max_error: float | None = None,
        max_reject: float | None = None,
        reject_cost: float | None = None,
        guarantee: float | None = None,
        calibration_size: float = 0.2,
        per_class: bool = False,
        novelty: float | None = None,
        costs: Any = None,
        priors: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.max_error = max_error
        self.max_reject = max_reject
        self.reject_cost = reject_cost
        self.guarantee = guarantee
        self.calibration_size = calibration_size
        self.per_class = per_class
        self.novelty = novelty
        self.costs = costs
        self.priors = priors
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        return with_input_tags(super().__sklearn_tags__(), self.estimator)

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's metadata routing where the arguments of `fit` go.

        Returns
        -------
        routing : MetadataRouter or MetadataRequest
            A router if something inside `estimator` has requested metadata.
        """
        own = super().get_metadata_routing()
        return (
            metadata_routing.router(self, own)
            if metadata_routing.is_routed(self.estimator)
            else own
        )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **metadata: Any
    ) -> Self:
        """Fit the estimator, unless it is frozen, and choose the rule.

        Weights and groups go to the estimator's last step. With metadata routing, they go to the
        steps that request them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, in any form that `estimator` takes.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            As in `SVC.fit`. With a guarantee, the weights that are not 0 must be equal.
        **metadata : dict
            With metadata routing, further arguments for the steps that request them.

        Returns
        -------
        self : RejectClassifier
            The fitted estimator.
        """
        self._forget()
        options = RejectOptions(
            **{own.name: getattr(self, own.name) for own in fields(RejectOptions)}
        )
        inputs.require_y(self, y)
        frozen = isinstance(self.estimator, FrozenEstimator)
        inner = self.estimator.estimator if frozen else self.estimator
        if not hasattr(inner, "predict_proba"):
            raise ValueError(f"{type(inner).__name__} gives no probabilities to reject by.")
        if self.novelty is not None:
            answers.check_supports_novelty(inner)
        X = indexable(self, X, reset=True)
        weights = inputs.check_weights(sample_weight, length(X))
        if self.guarantee is not None and np.ptp(weights[weights > 0]) > 0:
            raise ValueError("A guarantee counts rows, so their sample_weight must not differ.")

        routed = metadata_routing.requested(
            self, dict(metadata, sample_weight=sample_weight, groups=groups)
        )
        seed = inputs.seed_of(self.random_state)
        if frozen:
            fitted = inner
            found = grounds.from_new_rows(inner, options, X, y, weights, groups, seed)
        else:
            targets = inputs.check_targets(len(weights), y, sample_weight, groups)
            fitted, found = grounds.by_training(inner, options, X, y, targets, routed, seed)
        self.reject_rule_ = choose_rule(options, found)
        self.usual_rows_ = found.usual
        self.estimator_, self.classes_ = fitted, found.classes
        remark = "" if found.reserved is None else found.reserved.remark
        self._report(options, remark, int((weights > 0).sum()))
        if (rows := rows_under_priors(options, found)) is not None:
            self.conformal_scores_ = rows.conformal_scores(self.reject_rule_)
            given = rows.answers(self.reject_rule_)
            accepted = given.reason == ""
            warn_of_giving_up(rows.truth, given.chosen, accepted, rows.weights, self.classes_)
        return self

    def _report(self, options: RejectOptions, remark: str, n_rows: int) -> None:
        has_first_stage = getattr(last_step(self.estimator_), "first_stage_", None) is not None
        if has_first_stage and (options.costs is not None or options.priors is not None):
            warnings.warn(
                "A cascade's first stage is set for the training shares and equal costs. With "
                "costs or priors, max_disagreement does not hold, and fewer rows may be accepted.",
                stacklevel=3,
            )
        accepts_nothing = self.estimate_ is not None and self.estimate_.accepted_share == 0
        if self.certificate_ is not None and not self.certificate_.certified:
            sentences = [str(self.certificate_), _in_rows_given(self.certificate_, n_rows), remark]
            warnings.warn(" ".join(filter(None, sentences)), stacklevel=3)
        elif accepts_nothing and options.target is not None:
            warnings.warn("No threshold meets the target, so nothing is accepted.", stacklevel=3)
        elif remark:
            progress.notice(remark)

    def decide(self, X: Any) -> Decision:
        """Predict each row, and say whether the prediction is accepted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        decision : Decision
            The arrays `prediction`, `confidence`, `accepted` and `reason`, of shape (n_samples,).
        """
        rows, usual = self._new_rows(X), usual_of(self)
        return answers.answer(self.estimator_, rows, self.reject_rule_, usual).decision(
            self.classes_
        )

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
        rows = self._new_rows(X)
        return self.classes_[answers.answer(self.estimator_, rows, self.reject_rule_, None).chosen]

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
        return self.reject_rule_.adjust(np.asarray(self.estimator_.predict_proba(rows)))

    def for_serving(self) -> ServedClassifier:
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

    def _log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X).astype(np.float64).clip(min=1e-300))

    @property
    def threshold_(self) -> Any:
        thresholds = self.reject_rule_.thresholds
        return thresholds if self.per_class or np.ptp(thresholds) > 0 else float(thresholds[0])

    @property
    def estimate_(self) -> Estimate | None:
        return self.reject_rule_.estimate

    @property
    def certificate_(self) -> Certificate | None:
        return self.reject_rule_.certificate


def _in_rows_given(certificate: Certificate, n_rows: int) -> str:
    """A certificate speaks of calibration rows, but the user can only add rows of any kind."""
    counted = certificate.n_samples
    if not 0 < counted < n_rows:
        return ""
    text = f"The calibration rows are {counted:,} of the {n_rows:,} given"
    if certificate.rows_needed is None:
        return f"{text}."
    return f"{text}, so that means about {certificate.rows_needed * n_rows // counted:,} in all."
