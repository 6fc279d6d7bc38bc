"""A classifier that spends the full model only on the rows that need it."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted

from suresvm.cascade.fit import Trained, fit_cascade
from suresvm.estimators import inputs, pipelines
from suresvm.estimators.base import (
    ModelClassifier,
    Route,
    SavedClassifier,
    measures_similarity,
    model_within,
    route_of,
)
from suresvm.estimators.svc import SVC
from suresvm.model.first_stage import FirstStage
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_number
from suresvm.runtime.arrays import Floats
from suresvm.training.calibration import HeldOutRows
from suresvm.training.targets import Targets


class CascadeClassifier(pipelines.Wrapper, MetaEstimatorMixin, SavedClassifier):
    """A classifier whose small first stage answers the easy rows, to predict faster.

    The other rows go on to the full model. Where that would not be faster, `fit` warns, and every
    row gets the full model's answer.

    Parameters
    ----------
    estimator : SVC, TunedSVC, AutoSVC or a pipeline that ends in one, default=None
        The full model, which is cloned and fitted. None means `SVC()`.
    max_disagreement : float, default=0.001
        The share of new rows whose label may be expected to differ from the full model's.
    random_state : int or RandomState, default=None
        Seeds the first stage's folds. With None a fit is reproducible too.

    Attributes
    ----------
    estimator_ : classifier
        The fitted full model.
    early_share_ : float
        The share of the training rows that the first stage answers when they are held out.
    disagreement_ : float
        The share of those held-out rows whose label differs from the full model's.
    speedup_ : float
        The full model's work over the cascade's: a rough count, not a timing.
    reason_ : str
        Why there is no first stage. It is empty if there is one.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        Each training row's held-out probabilities, from the stage that answers it. A model file
        does not keep them.
    classes_, class_prior_, n_features_in_, feature_names_in_
        The full model's; see `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm import SVC, CascadeClassifier
    >>> cascade = CascadeClassifier(SVC(C=10), max_disagreement=0.005)
    >>> cascade.fit(*load_digits(return_X_y=True)).early_share_ > 0.5
    True
    """

    first_stage_: FirstStage | None
    _saved = ("estimator_", "early_share_", "disagreement_", "speedup_", "reason_")

    def __init__(
        self, estimator: Any = None, max_disagreement: float = 0.001, *, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.max_disagreement = max_disagreement
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        return pipelines.with_input_tags(super().__sklearn_tags__(), self._full_model())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the full model, and then the first stage.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, in any form that `estimator` takes.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            The rows' weights, and groups to hold out together, as in `SVC.fit`.

        Returns
        -------
        self : CascadeClassifier
            The fitted estimator.
        """
        self._forget()
        max_disagreement = check_number("max_disagreement", self.max_disagreement, high=1)
        _check_can_be_full_model(self._full_model())
        inputs.require_y(self, y)
        full = clone(self._full_model())
        last, rows = pipelines.last_step(full), pipelines.fit_transformers(full, X, y)
        route = route_of(last.fit(rows, y, sample_weight, groups), rows)
        targets = _of_known_classes(route, y, sample_weight, groups)
        trained = Trained(route.model, route.rows, targets, last.held_out_proba_, last.class_prior_)
        with Workers(route.n_jobs) as workers:
            seed = inputs.seed_of(self.random_state)
            cascade = fit_cascade(trained, max_disagreement, seed, workers)
        if cascade.reason:
            outcome = "The full model answers every row."
            warnings.warn(
                f"A cascade would not pay, since {cascade.reason}. {outcome}", stacklevel=2
            )
        self.first_stage_, self.held_out_proba_ = cascade.first_stage, cascade.held_out_proba
        self.early_share_, self.disagreement_ = cascade.early_share, cascade.disagreement
        self.speedup_, self.reason_ = cascade.speedup, cascade.reason
        self.estimator_, self.classes_ = full, full.classes_
        return self

    def _full_model(self) -> BaseEstimator:
        """Unfitted."""
        return SVC() if self.estimator is None else self.estimator

    def _route(self, X: Any) -> Route:
        if not self.__sklearn_is_fitted__():  # its own check is slow beside one row's answer
            check_is_fitted(self)
        full = route_of(self.estimator_, X)
        if self.first_stage_ is None:
            return full
        return replace(full, model=replace(full.model, first_stage=self.first_stage_))

    def _held_out_rows(self) -> HeldOutRows | None:
        return pipelines.last_step(self.estimator_)._held_out_rows()

    def _to_model(self) -> Model:
        return replace(model_within(self.estimator_), first_stage=self.first_stage_)

    def _from_model(self, model: Model) -> None:
        self.first_stage_, self.classes_ = model.first_stage, model.classes
        pipelines.last_step(self.estimator_)._from_model(model)

    def _amend(self, **parts: Any) -> None:
        pipelines.last_step(self.estimator_)._amend(**parts)

    def _measures_similarity(self) -> bool:
        return measures_similarity(self._full_model())

    @property
    def class_prior_(self) -> Floats:
        return pipelines.last_step(self.estimator_).class_prior_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_


def _check_can_be_full_model(estimator: BaseEstimator) -> None:
    last = pipelines.last_step(estimator)
    if not isinstance(last, ModelClassifier):
        advice = " Put the RejectClassifier around the cascade." if hasattr(last, "decide") else ""
        advice = " Give it cascade=True instead." if hasattr(last, "cascade") else advice
        raise TypeError(
            "estimator must be suresvm's SVC, TunedSVC or AutoSVC, or a pipeline that ends in one; "
            f"got a {type(last).__name__} (from {type(last).__module__}).{advice}"
        )
    if not hasattr(last, "predict_proba"):
        raise ValueError("A cascade needs probabilities, and its estimator has probability=False.")


def _of_known_classes(route: Route, y: Any, sample_weight: Any, groups: Any) -> Targets:
    """A class weight of 0 takes a class out of the full model."""
    given = inputs.check_targets(route.rows.shape[0], y, sample_weight, groups)
    return Targets.of(given.y, given.weights * np.isin(given.y, route.model.classes), given.groups)
