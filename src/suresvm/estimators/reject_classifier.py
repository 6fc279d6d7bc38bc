"""A classifier that may decline to answer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import column_or_1d, get_tags

from suresvm.estimators import calibration_data, inputs, pipelines
from suresvm.estimators.base import measures_similarity
from suresvm.estimators.calibration_data import CheckedData, NewRows
from suresvm.estimators.deciding import FINDINGS, DecidingClassifier
from suresvm.estimators.new_rule import set_rule
from suresvm.estimators.pipelines import Metadata, with_input_tags
from suresvm.estimators.rows import indexable, length, take, training_set
from suresvm.evaluation.results import positions
from suresvm.model.predictor import Model
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.training.folds import DEFAULT_FOLDS, Fold, cross_validate, gathered, make_splits
from suresvm.training.targets import Targets


class RejectClassifier(MetaEstimatorMixin, DecidingClassifier):
    """A classifier that accepts its sure predictions, and hands the rest to a person.

    Give at most one of `threshold`, `max_error`, `max_reject` and `reject_cost`. A broken or novel
    row is rejected with any of them.
    Thresholds are chosen on held-out probabilities: what the estimator would say of a training row
    had it not seen it.

    Parameters
    ----------
    estimator : classifier with predict_proba
        It is cloned and fitted. The held-out probabilities are its (last step's) `held_out_proba_`,
        or come from cross-validation if it has none or a transformer may see the labels. A
        `FrozenEstimator` stays as it is. If it is one of ours, its training rows are left out of
        those given to `fit`; for any other, leave them out yourself.
    threshold : float, array-like of shape (n_classes,) or dict by label, default=None
        Accept where the predicted class has at least this probability.
    max_error : float, default=None
        The error rate among accepted rows to aim for. Without `guarantee`, new rows from the same
        source meet it about nine times in ten.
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
        None spends about 0.2% on that, if the estimator has support vectors; on free text, 3% with
        `max_error`, or up to 5% of the rows within `max_reject`. 0 turns it off.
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
    metrics_ : dict or None
        The figures of `suresvm evaluate --json`, on the held-out rows. None where `estimate_` is.
    time_validation_, for_known_entities_
        Those of a frozen `AutoClassifier` that had no rule, and otherwise None.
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

    _optional = (*inputs.ATTRIBUTES, "metrics_", *FINDINGS)  # images and texts have no columns
    _saved = (*_optional, "estimator_")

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
        return pipelines.metadata_router(self, own) if pipelines.is_routed(self.estimator) else own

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
        options = RejectOptions.of(self)
        inputs.require_y(self, y)
        frozen = isinstance(self.estimator, FrozenEstimator)
        inner = self.estimator.estimator if frozen else self.estimator
        if not hasattr(inner, "predict_proba"):
            raise ValueError(f"{type(inner).__name__} gives no probabilities to reject by.")
        options.check_estimator(measures_similarity(inner))
        X = indexable(self, X, reset=True)
        weights = inputs.check_weights(sample_weight, length(X))
        options.check_weights(weights)

        routed = pipelines.requested_metadata(
            self, dict(metadata, sample_weight=sample_weight, groups=groups)
        )
        seed = inputs.seed_of(self.random_state)
        if frozen:
            truth = _positions_among(inner.classes_, y, len(weights))
            groups = inputs.check_groups(groups, len(weights))
            # One of ours with no rule has its checks, which this one takes over.
            is_plain = isinstance(inner, DecidingClassifier) and inner.reject_rule_ is None
            self.estimator_ = inner.estimator_ if is_plain else inner
            set_rule(self, inner if is_plain else None, NewRows(X, truth, weights, groups, seed))
            return self
        targets = inputs.check_targets(len(weights), y, sample_weight, groups)
        keeps_its_name = hasattr(y, "name") and y.ndim == 1  # `TablePreparer` reads that
        y = y if keeps_its_name else column_or_1d(y)
        self.estimator_, data = _Training(inner, X, y, targets, routed, seed).run(options)
        self._choose_rule(options, data, int((weights > 0).sum()))
        return self

    def _measures_similarity(self) -> bool:
        return False

    def _from_model(self, model: Model) -> None:
        if model.reject is None:
            raise ValueError("its RejectClassifier has no rule")
        super()._from_model(model)
        if self.estimator is None:
            self.estimator = FrozenEstimator(self.estimator_)


@dataclass(frozen=True, eq=False)
class _Training:
    """An unfitted estimator, and all the rows given."""

    template: BaseEstimator
    X: Any
    y: Any
    targets: Targets
    routed: Metadata | None
    seed: int | None

    def run(self, options: RejectOptions) -> tuple[BaseEstimator, CheckedData]:
        """Fit a clone on all rows but those that a guarantee keeps. It is never refitted."""
        X, targets = self.X, self.targets
        split, trained = None, np.ones(len(targets.labels), bool)
        if options.guarantee is not None:
            features = pipelines.through_new_transformers(self.template, X, self.y)
            split = calibration_data.calibration_split(options, X, features, targets, self.seed)
            trained = ~split.untrained
        fitted = self._fit(np.flatnonzero(trained))
        last = pipelines.last_step(fitted)
        _check_needs_no_more(last)
        proba = getattr(last, "held_out_proba_", None)
        # Then the last step's own held-out values have seen their labels, and so has its decoder.
        is_leaky = any(map(pipelines.may_see_labels, pipelines.fitted_steps(fitted)[:-1]))
        if (is_leaky and proba is not None) or (proba is None and options.target is not None):
            proba = self._cross_validated(fitted, trained)
            if is_leaky and hasattr(last, "_amend"):
                truth, weights = targets.labels[trained], targets.weights[trained]
                proba = calibration_data.softened(last, proba, truth, weights).soften(proba)
        return fitted, calibration_data.of_training_rows(fitted, options, X, targets, split, proba)

    def _fit(self, rows: Integers) -> BaseEstimator:
        X, y, targets = self.X, self.y, self.targets
        if len(rows) < len(targets.labels):
            if get_tags(self.template).input_tags.pairwise:
                raise ValueError(
                    "With a precomputed kernel, freeze the estimator and give new rows."
                )
            X, y = take(X, rows), take(y, rows)
        if self.routed is not None:
            metadata = {name: self._of_rows(value, rows) for name, value in self.routed.items()}
            return clone(self.template).fit(X, y, **metadata)
        weights = None if (targets.weights == 1).all() else targets.weights[rows]
        groups = None if targets.groups is None else targets.groups[rows]
        return pipelines.fit(clone(self.template), X, y, weights, groups)

    def _of_rows(self, metadata: Any, rows: Integers) -> Any:
        is_by_row = not isinstance(metadata, str | dict) and hasattr(metadata, "__len__")
        is_by_row = is_by_row and len(metadata) == len(self.targets.labels)
        return take(metadata, rows) if is_by_row else metadata

    def _cross_validated(self, fitted: BaseEstimator, trained: Mask) -> Floats:
        data = training_set(self.X, replace(self.targets, weights=self.targets.weights * trained))
        classes = np.asarray(fitted.classes_)

        def seen(samples: Integers) -> Floats:
            return _proba(fitted, take(self.X, data.rows[samples]), classes)

        def unseen(fold: Fold) -> Floats:
            estimator = self._fit(data.rows_of(fold.train))
            return _proba(estimator, take(self.X, data.rows[fold.test]), classes)

        pieces = cross_validate(data, make_splits(data, DEFAULT_FOLDS, self.seed), unseen, seen)
        return gathered(pieces, np.empty((len(data), len(classes))))[data.sample_of_row[trained]]


def _positions_among(classes: Any, y: Any, n_rows: int) -> Integers:
    truth = positions(column_or_1d(y), np.asarray(classes))
    inputs.check_length("y", truth, n_rows)
    if truth.max() < 0:
        raise ValueError("None of the labels is among the estimator's classes.")
    return truth


def _check_needs_no_more(fitted: BaseEstimator) -> None:
    """Than its `held_out_proba_`, to say how it will do."""
    in_time = getattr(fitted, "time_validation_", None) or {}
    if in_time.get("is_worse") or getattr(fitted, "entities_", None) is not None:
        raise ValueError(
            "This AutoClassifier has found that later rows or new entities do worse, which a rule "
            "around it would not know. Give it the rule's arguments itself."
        )


def _proba(estimator: BaseEstimator, X: Any, classes: Array) -> Floats:
    """With a column for each of the classes, of which a fold may lack some."""
    own = np.asarray(estimator.predict_proba(X))
    proba = np.zeros((len(own), len(classes)))
    proba[:, positions(np.asarray(estimator.classes_), classes)] = own
    return proba
