"""An SVC that finds its own C and gamma."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone

from suresvm.estimators import inputs
from suresvm.estimators.base import MarginClassifier
from suresvm.estimators.calibrated import CALIBRATION
from suresvm.estimators.fit_warnings import warn_of_guess
from suresvm.estimators.pipelines import with_input_tags
from suresvm.estimators.svc import SVC, gives_probabilities, problem_of
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_n_jobs
from suresvm.runtime.arrays import Floats, Integers
from suresvm.search.tune import SearchOptions, Tuning, best_weights, mixed, tune
from suresvm.tables.labels import order_of
from suresvm.training.calibration import HeldOutRows
from suresvm.training.held_out import Method

_RESULTS = (
    *("params", "param_C", "param_gamma", "split0_test_score", "mean_test_score"),
    *("std_test_score", "rank_test_score", "mean_fit_time", "n_samples", "method", "status"),
)


class Mixture(MarginClassifier):
    """The model of `scope="mixture"`. Its `weights_` minimise the held-out log-loss.

    `margins` are those of the first model in use.
    """

    _saved = (*inputs.ATTRIBUTES, "weights_", *CALIBRATION)
    _optional = ("feature_names_in_", "cv_", "cv_reason_", "beats_class_shares_")

    def __init__(self, first: SVC, second: SVC, n_jobs: int | None = None) -> None:
        self.first = first
        self.second = second
        self.n_jobs = n_jobs

    def _device(self) -> str:
        return self.first.device

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._forget()
        rows = inputs.check_training_rows(self, X, y)
        first = second = clone(self.first).fit(rows, y, sample_weight, groups)
        if self.second.gamma != self.first.gamma:
            second = clone(self.second).fit(rows, y, sample_weight, groups)
        proba = np.array([first.held_out_proba_, second.held_out_proba_])
        self.held_out_rows_ = first.held_out_rows_
        self.weights_ = np.array([1.0, 0.0])
        if second is not first:
            self.weights_ = best_weights(proba, first.held_out_rows_)
        self.held_out_proba_ = np.tensordot(self.weights_, proba, 1)
        method = Method.joined([Method(svc.cv_, svc.cv_reason_) for svc in (first, second)])
        self.cv_, self.cv_reason_ = method.name, method.reason
        self.beats_class_shares_ = first.beats_class_shares_ or second.beats_class_shares_
        self.class_prior_, self.classes_ = first.class_prior_, first.classes_
        self.kernel_model_ = mixed([first.kernel_model_, second.kernel_model_], self.weights_)
        return self

    @property
    def code_(self) -> Integers:
        return self.kernel_model_.machines.code


class TunedSVC(MetaEstimatorMixin, MarginClassifier):
    """An `SVC` that searches for its own C and gamma.

    It then fits the best model on all rows. It does not scale the features; `AutoSVC` does.

    Parameters
    ----------
    estimator : SVC, default=None
        Gives every other setting; its own C and gamma are ignored. None means `SVC()`.
    C, gamma : float or list of float, default=None
        The values to try. None searches a range that suits the data, coarse to fine, and widens it
        if need be.
    cv : {"auto", "span", "validation", "bound"}, int or splitter, default="auto"
        How a pair of C and gamma is judged. "span" is the span estimate, a leave-one-out estimate
        that needs no retraining, and "auto" takes folds where that is unsafe. "validation" tests on
        a third of the rows. "bound" is the leave-one-out bound of Passerini, Pontil and Frasconi
        (2002), which is only an estimate unless `bias="kernel"`. A number or a splitter gives
        folds.
    scope : {"global", "local", "per-machine", "mixture"}, default="global"
        "global" chooses one gamma by the score of the whole model, and "local" by the mean score of
        its binary SVMs. "per-machine" gives each binary SVM a gamma of its own. "mixture" is an
        ensemble: a weighted mean of the global and the local model's probabilities.
    scoring : str, default="auto"
        "log_loss", "accuracy", "balanced_accuracy", "roc_auc", "average_precision" or
        "area_under_error_reject_curve". "auto" is log-loss, or accuracy with `cv="bound"` or
        `probability=False`. ROC AUC and average precision are of the rarer of two classes; of more,
        the mean of each against the rest.
    max_time : float, default=None
        Seconds for the search, after which it takes the best so far. The last fit comes on top.
    n_jobs : int, default=None
        The number of threads. None keeps the estimator's.
    random_state : int or RandomState, default=None
        Seeds folds and random codes. None keeps the estimator's.
    device : {"cpu", "cuda"}, default="cpu"
        As in `SVC`. The GPU is used if this or the estimator's asks for it.

    Attributes
    ----------
    best_estimator_ : classifier
        The fitted model that predicts: an `SVC`, unless the scope is "mixture".
    best_params_ : dict
        "C" and "gamma". The gamma is an array for the scopes "per-machine" and "mixture".
    best_score_ : float
        The best pair's score. Higher is better, so a loss is negated.
    best_index_ : int
        That pair's position in `cv_results_`.
    cv_results_ : dict of arrays of shape (n_pairs,)
        As in scikit-learn's searches, with each pair's "status", the "method" that judged it and
        the "n_samples" that it was judged on.
    scoring_ : str
        The name of the score, with "auto" resolved.
    held_out_proba_, code_, cv_, cv_reason_, beats_class_shares_, class_prior_
        The best estimator's; see `SVC`.
    classes_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import TunedSVC
    >>> TunedSVC(C=[1e-3, 10], gamma=0.1).fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10.0, 'gamma': 0.1}
    """

    _saved = (
        *inputs.ATTRIBUTES,
        *("best_estimator_", "best_params_", "best_score_", "best_index_"),
        *("scoring_", "cv_results_"),
    )

    def __init__(
        self,
        estimator: SVC | None = None,
        C: Any = None,
        gamma: Any = None,
        cv: Any = "auto",
        scope: str = "global",
        scoring: str = "auto",
        *,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.scope = scope
        self.scoring = scoring
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.device = device

    def __sklearn_tags__(self) -> Any:
        return with_input_tags(super().__sklearn_tags__(), self.estimator or SVC())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and fit the best model on all rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            The rows' weights, and groups to hold out together, as in `SVC.fit`.

        Returns
        -------
        self : TunedSVC
            The fitted estimator.
        """
        self._forget()
        svc, rows = self._template(), inputs.check_training_rows(self, X, y)
        with Workers(check_n_jobs(svc.n_jobs)) as workers:
            problem = problem_of(svc, rows, y, sample_weight, groups, workers)
        options = SearchOptions(
            self.C, self.gamma, self.cv, self.scope, self.scoring, self.max_time
        )
        tuning = tune(problem, options)
        warn_of_guess(tuning.is_guess)
        self.best_params_ = {"C": tuning.C, "gamma": tuning.gamma}
        self.scoring_, self.cv_results_ = tuning.scoring, tuning.results
        self.best_index_ = tuning.best_index
        self.best_score_ = float(tuning.results["mean_test_score"][tuning.best_index])
        y = y if order_of(y) else problem.targets.y
        best = self._at_best_point(svc, tuning).fit(rows, y, sample_weight, groups)
        self.best_estimator_ = best
        self.kernel_model_, self.classes_ = best.kernel_model_, best.classes_
        return self

    def _to_model(self) -> Model:
        return self.best_estimator_._to_model()

    def _from_model(self, model: Model) -> None:
        inputs.require_keys(self.best_params_, ("C", "gamma"))
        inputs.require_keys(self.cv_results_, _RESULTS)
        super()._from_model(model)
        self.best_estimator_._from_model(model)

    def _amend(self, **parts: Any) -> None:
        super()._amend(**parts)
        self.best_estimator_._amend(**parts)  # whose model is the one that is saved

    def _n_jobs(self) -> int | None:
        return self.best_estimator_.n_jobs if self.n_jobs is None else self.n_jobs

    def _measures_similarity(self) -> bool:
        return not isinstance(self.estimator, SVC) or self.estimator._measures_similarity()

    def _template(self) -> SVC:
        if not isinstance(self.estimator, SVC | None):
            raise TypeError(
                f"estimator must be a suresvm.SVC; got {type(self.estimator).__name__}."
            )
        given = {"n_jobs": self.n_jobs, "random_state": self.random_state}
        svc = clone(self.estimator or SVC()).set_params(C=1.0, gamma="scale", device=self._device())
        return svc.set_params(**{name: value for name, value in given.items() if value is not None})

    def _device(self) -> str:
        if self.device == "cpu" and isinstance(self.estimator, SVC):
            return self.estimator.device
        return self.device

    def _at_best_point(self, svc: SVC, tuning: Tuning) -> SVC | Mixture:
        if tuning.folds is not None and svc.cv == "auto":
            svc.set_params(cv=tuning.folds)
        svc.set_params(C=tuning.C)
        if self.scope != "mixture":
            return svc.set_params(gamma=tuning.gamma)
        gammas = np.ravel(tuning.gamma).tolist()
        first, second = (clone(svc).set_params(gamma=own) for own in gammas)
        return Mixture(first, second, svc.n_jobs)

    def _is_calibrated(self) -> bool:
        return not isinstance(self.estimator, SVC) or gives_probabilities(self.estimator)

    def decision_function(self, X: Any) -> Floats:
        """Give the best estimator's scores, which by default are log-probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            As in `SVC.decision_function`, which also gives the shape for "ovo".
        """
        rows, best = self._checked_rows(X), copy.copy(self.best_estimator_)
        if not isinstance(best, SVC):
            return super().decision_function(X)
        return best.set_params(device=self._device()).decision_function(rows)

    def _held_out_rows(self) -> HeldOutRows | None:
        return self.best_estimator_._held_out_rows()

    @property
    def code_(self) -> Integers:
        return self.best_estimator_.code_

    @property
    def cv_(self) -> str:
        return self.best_estimator_.cv_

    @property
    def cv_reason_(self) -> str:
        return self.best_estimator_.cv_reason_

    @property
    def class_prior_(self) -> Floats:
        return self.best_estimator_.class_prior_

    @property
    def beats_class_shares_(self) -> bool:
        return self.best_estimator_.beats_class_shares_

    @property
    def held_out_proba_(self) -> Floats:
        return self.best_estimator_.held_out_proba_
