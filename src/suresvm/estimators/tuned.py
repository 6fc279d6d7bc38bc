"""An SVC that finds its own C and gamma."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone

from suresvm.estimators import inputs
from suresvm.estimators.bases.modelled import rows_for
from suresvm.estimators.bases.searched import Searched
from suresvm.estimators.exporting.hooks import Skl2onnxHooks
from suresvm.estimators.mixture import Mixture
from suresvm.estimators.svc import SVC, gives_probabilities, problem_of
from suresvm.estimators.wrapping.pipelines import with_input_tags
from suresvm.runtime.arguments import check_n_jobs
from suresvm.runtime.arrays import Floats
from suresvm.runtime.threads import Workers
from suresvm.tuning.tune import SearchOptions, Tuning, tune


class TunedSVC(Skl2onnxHooks, MetaEstimatorMixin, Searched):
    """Search for C and gamma, then fit the best model on all rows.

    Parameters
    ----------
    estimator : SVC, optional
        Gives every other setting. Its own C and gamma are ignored.
    C, gamma : number, list or None
        None searches a range that suits the data, coarse to fine, and widens it if need be.
    cv : {"auto", "span", "validation", "bound"}, int or splitter, default="auto"
        How a point is judged: by the span estimate of leave-one-out ("auto" takes folds where
        that is unsafe); on a third of the rows; by Passerini's leave-one-out bound, which is only
        an estimate unless `bias="kernel"`; or by folds.
    scope : {"global", "local", "per-machine", "mixture"}, default="global"
        One gamma, by the multi-class criterion or by the machines' mean binary one; a gamma for
        each machine; or the global and the local model, mixed.
    scoring : str, default="auto"
        "log_loss", "accuracy", "balanced_accuracy", "roc_auc", "average_precision" or
        "area_under_error_reject_curve". "auto" is log-loss, or accuracy where only errors are
        counted. ROC AUC and average precision are of the rarer of two classes; of more, the mean
        of each against the rest.
    max_time : float, optional
        Seconds for the search, after which it takes the best so far. The last fit comes on top.
    n_jobs, random_state : optional
        If given, they replace the estimator's.
    device : {"cpu", "cuda"}, default="cpu"
        As in `SVC`. The GPU is used if this or the estimator's asks for it.

    Attributes
    ----------
    best_estimator_ : the fitted model that predicts
    best_params_ : dict
        C and gamma; gamma is an array where there are several widths.
    best_score_, best_index_, cv_results_
        As in scikit-learn's searches, with each point's "status", "method" and "n_samples".
    scoring_ : str
    held_out_proba_, code_, cv_, cv_reason_, beats_class_shares_
        The best estimator's.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> TunedSVC(C=[1e-3, 10], gamma=0.1).fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10.0, 'gamma': 0.1}
    """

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
        """Search and fit. Rows of one group are held out together."""
        self._forget()
        svc, rows = self._template(), inputs.check_training_rows(self, X, y)
        with Workers(check_n_jobs(svc.n_jobs)) as workers:
            problem = problem_of(svc, rows, y, sample_weight, groups, workers)
        options = SearchOptions(
            self.C, self.gamma, self.cv, self.scope, self.scoring, self.max_time
        )
        tuning = tune(problem, options)
        self._hold_search(tuning)
        best = self._at_best_point(svc, tuning).fit(rows, problem.targets.y, sample_weight, groups)
        self.best_estimator_ = best
        self.kernel_model_, self.classes_ = best.kernel_model_, best.classes_
        return self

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
        first, second = (
            clone(svc).set_params(gamma=own) for own in np.ravel(tuning.gamma).tolist()
        )
        return Mixture(first, second, svc.n_jobs)

    def _is_calibrated(self) -> bool:
        return not isinstance(self.estimator, SVC) or gives_probabilities(self.estimator)

    def decision_function(self, X: Any) -> Floats:
        """The best estimator's."""
        rows, best = rows_for(self, X), copy.copy(self.best_estimator_)
        if not isinstance(best, SVC):
            return super().decision_function(X)
        return best.set_params(device=self._device()).decision_function(rows)

    @property
    def beats_class_shares_(self) -> bool:
        return self.best_estimator_.beats_class_shares_

    @property
    def held_out_proba_(self) -> Floats:
        return self.best_estimator_.held_out_proba_
