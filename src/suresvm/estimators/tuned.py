"""An SVC that finds its own C and gamma."""

import math
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning

from suresvm.arrays import Floats, Integers, Matrix
from suresvm.estimators import inputs, wrapping
from suresvm.estimators.arguments import check_choice, check_n_jobs, check_number
from suresvm.estimators.mixture import Mixture
from suresvm.estimators.modelled import ModelClassifier
from suresvm.estimators.problem import Problem, resolve_gamma
from suresvm.estimators.splits import check_cv, row_splits, sample_splits
from suresvm.estimators.svc import SVC
from suresvm.runtime.threads import Workers
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import AutoFolds
from suresvm.tuning.criteria import SCORINGS, Criterion
from suresvm.tuning.record import cv_results
from suresvm.tuning.search import Axis, Search
from suresvm.tuning.study import Point, Study

# A point that needs more steps than this is rarely the best, and would take most of the time.
_STEPS_A_POINT = 10**6


class TunedSVC(MetaEstimatorMixin, ModelClassifier):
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
        "log_loss", "accuracy", "balanced_accuracy" or "area_under_error_reject_curve". "auto" is
        log-loss, or accuracy where only errors are counted.
    max_time : float, optional
        Seconds for the search, after which it takes the best so far. The last fit comes on top.
    n_jobs, random_state : optional
        If given, they replace the estimator's.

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

    def __sklearn_tags__(self) -> Any:
        return wrapping.with_input_tags(super().__sklearn_tags__(), self.estimator or SVC())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search and fit. Rows of one group are held out together."""
        self._forget()
        svc, rows = self._template(), inputs.check_training_rows(self, X, y)
        seconds = math.inf if self.max_time is None else check_number("max_time", self.max_time)
        with Workers(check_n_jobs(svc.n_jobs)) as workers:
            problem = Problem.of(svc, rows, y, sample_weight, groups, workers)
        study = self._study(svc, problem, rows)
        local = self.scope in ("local", "per-machine")
        search = Search(study, self._costs(), self._gammas(problem), local, seconds)
        best = search.run() or self._without_a_result(search)

        gamma: Any = best.gamma
        if self.scope in ("per-machine", "mixture"):
            points = search.across_gammas(best) or [best]
            gammas, losses = (
                np.array([p.gamma for p in points]),
                np.array([p.by_machine for p in points]),
            )
            # A tie goes to the gamma nearest the shared one.
            losses = np.nan_to_num(losses) + 1e-12 * np.abs(np.log(gammas / best.gamma))[:, None]
            if self.scope == "mixture":
                gamma = np.array([best.gamma, gammas[losses.mean(axis=1).argmin()]])
            else:
                gamma = np.broadcast_to(gammas[losses.argmin(axis=0)], problem.code.shape[1]).copy()
        self.best_params_ = {"C": best.C, "gamma": gamma}
        self.scoring_ = study.criterion.scoring
        self.cv_results_ = cv_results(search)
        self.best_index_ = search.points.index(best)
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        # The model is calibrated on the kind of held-out values that chose it.
        if study.source == "auto" and svc.cv == "auto" and best.method.name == "folds":
            svc.set_params(cv=AutoFolds(best.method.reason))
        del search, study  # their distances are large, and of no more use

        if self.scope == "mixture":
            first, second = (clone(svc).set_params(C=best.C, gamma=float(g)) for g in gamma)
            final = Mixture(first, second, svc.n_jobs)
        else:
            final = svc.set_params(**self.best_params_)
        self.best_estimator_ = final.fit(rows, problem.targets.y, sample_weight, groups)
        self._model, self.classes_ = final._model, final.classes_
        return self

    def _template(self) -> SVC:
        if not isinstance(self.estimator, SVC | None):
            raise TypeError(
                f"estimator must be a suresvm.SVC; got {type(self.estimator).__name__}."
            )
        given = {"n_jobs": self.n_jobs, "random_state": self.random_state}
        svc = clone(self.estimator or SVC()).set_params(C=1.0, gamma="scale")
        return svc.set_params(**{name: value for name, value in given.items() if value is not None})

    def _criterion(self, svc: SVC, problem: Problem) -> Criterion:
        check_choice("scope", self.scope, ("global", "local", "per-machine", "mixture"))
        scoring = "log_loss" if self.scoring == "neg_log_loss" else self.scoring
        check_choice("scoring", scoring, ("auto", *SCORINGS))
        is_bound = isinstance(self.cv, str) and self.cv == "bound"
        counts_errors = is_bound or not svc.probability
        if scoring == "auto":
            scoring = "accuracy" if counts_errors else "log_loss"
        if counts_errors and not scoring.endswith("accuracy"):
            cause = "cv='bound' only counts errors" if is_bound else "probability is False"
            raise ValueError(
                f"scoring={scoring!r} needs probabilities, but {cause}. Use 'accuracy'."
            )
        if scoring == "area_under_error_reject_curve" and self.scope != "global":
            raise ValueError(
                f"scoring={scoring!r} judges the whole model, so scope must be 'global'."
            )
        if self.scope == "mixture" and not svc.probability:
            raise ValueError("scope='mixture' mixes probabilities, but probability is False.")
        return Criterion(scoring, problem.decoder if svc.probability else None, is_bound)

    def _study(self, svc: SVC, problem: Problem, rows: Matrix) -> Study:
        cv, data = self.cv, problem.data
        check_cv(cv, ("auto", "span", "validation", "bound"))
        if isinstance(cv, Integral):
            cv = make_splits(data, int(cv), problem.seed)
        elif not isinstance(cv, str):
            cv = sample_splits(row_splits(cv, rows, problem.targets), data)
        elif cv == "validation":
            cv = make_splits(data, 3, problem.seed)[-1:]
        elif data.groups is not None:
            if cv != "auto":
                raise ValueError(
                    f"cv={cv!r} holds out single rows, not groups. Use 'auto' or folds."
                )
            cv = make_splits(data, DEFAULT_FOLDS, problem.seed)
        stopping = problem.settings.stopping
        stopping = replace(
            stopping, max_iter=stopping.max_iter or max(_STEPS_A_POINT, 50 * len(data))
        )
        return Study(
            data,
            problem.kernels[0],
            problem.code,
            replace(problem.settings, stopping=stopping),
            cv,
            self._criterion(svc, problem),
            needs_overall=self.scope in ("global", "mixture"),
            needs_by_machine=self.scope != "global",
            cache_size=svc.cache_size,
            n_jobs=svc.n_jobs,
            seed=problem.seed,
            aligns_folds=isinstance(self.cv, str) and self.cv == "auto" and bool(svc.probability),
        )

    def _costs(self) -> Axis:
        if self.C is None:
            return Axis.for_cost()
        return Axis.of(check_number("C", C) for C in _listed("C", self.C))

    def _gammas(self, problem: Problem) -> Axis:
        kernel = problem.kernels[0]
        if self.gamma is not None:
            given = [resolve_gamma(gamma, problem.data) for gamma in _listed("gamma", self.gamma)]
            return Axis.of(check_number("gamma", gamma) for gamma in given)
        return Axis.for_gamma(kernel.gamma) if kernel.has_gamma else Axis.of([kernel.gamma])

    def _without_a_result(self, search: Search) -> Point:
        late = [point for point in search.points if point.status == "out of time"]
        if not late:
            causes = ", ".join(sorted({point.status for point in search.points}))
            raise ValueError(f"Every point of the search failed ({causes}). Scale the features.")
        warnings.warn(
            "max_time ran out before any point was judged, so C and gamma are a guess.",
            ConvergenceWarning,
            stacklevel=3,
        )
        C, gamma = (
            np.sort([getattr(p, name) for p in late])[len(late) // 3] for name in ("C", "gamma")
        )
        return min(late, key=lambda point: (point.C != C, point.gamma != gamma))

    def _is_calibrated(self) -> bool:
        return bool(getattr(self.estimator, "probability", True))

    def decision_function(self, X: Any) -> Floats:
        """The best estimator's."""
        rows = inputs.check_new_rows(self, X)
        return self.best_estimator_.decision_function(rows)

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
    def beats_class_shares_(self) -> bool:
        return self.best_estimator_.beats_class_shares_

    @property
    def class_prior_(self) -> Floats:
        return self.best_estimator_.class_prior_

    @property
    def held_out_proba_(self) -> Floats:
        return self.best_estimator_.held_out_proba_


def _listed(name: str, values: Any) -> list[Any]:
    items = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
    if not items:
        raise ValueError(f"{name} must not be an empty list.")
    return items
