"""A wrapped estimator's probabilities and answers, and its rows' similarity if it is ours."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from suresvm import kernels
from suresvm.estimators.auto_svc import AutoSVC
from suresvm.estimators.cascade import CascadeClassifier, full_model_of
from suresvm.estimators.pipelines import last_step
from suresvm.estimators.route import route_of
from suresvm.estimators.searched import Searched
from suresvm.estimators.svc import SVC, kernel_kind
from suresvm.estimators.tuned import TunedSVC
from suresvm.input_checks.profile import Profile
from suresvm.parallel.threads import Workers
from suresvm.rejection.rule import Answers, RejectRule
from suresvm.runtime.arrays import Array, Floats
from suresvm.tables.scaling import scaled_by


def answer(estimator: BaseEstimator, X: Any, rule: RejectRule, usual: Profile | None) -> Answers:
    """Ours answer by their model's route. For anyone else's, the rule follows `predict_proba`."""
    if rule.least_similarity is None and not _is_all_ours(estimator):
        return rule.apply(np.asarray(estimator.predict_proba(X)), None, faults_in(X, usual))
    route = route_of(estimator, X)
    return route.model.answer(route.rows, route.n_jobs, rule, faults_in(X, usual))


def faults_in(X: Any, usual: Profile | None) -> Array | None:
    """Only for rows that the estimator has taken, since that names the mistakes in them."""
    return None if usual is None else usual.reasons(X)


def outputs(
    estimator: BaseEstimator, X: Any, with_similarity: bool
) -> tuple[Floats, Floats | None]:
    """What a rule decides on; see `Model.outputs`."""
    if not with_similarity:
        return np.asarray(estimator.predict_proba(X)), None
    route = route_of(estimator, X)
    return route.model.outputs(route.rows, with_similarity, route.n_jobs)


def check_supports_novelty(estimator: BaseEstimator) -> None:
    last = last_step(estimator)
    if isinstance(last, CascadeClassifier):
        last = last_step(full_model_of(last))
    if isinstance(last, AutoSVC):
        return
    if isinstance(last, TunedSVC):
        last = last.estimator or SVC()
    if not (isinstance(last, SVC) and kernel_kind(last).measures_similarity):
        names = [name for name, kind in kernels.BY_NAME.items() if kind.measures_similarity]
        raise ValueError(
            f"novelty needs suresvm's SVC or TunedSVC, with the {' or '.join(names)} kernel; "
            "or its AutoSVC."
        )


def held_out_similarity(estimator: BaseEstimator, X: Any) -> Floats:
    """For the training rows: to the support vectors that are not held out with them."""
    route = route_of(estimator, X)
    classifier = route.classifier
    plain: Any = classifier.best_estimator_ if isinstance(classifier, Searched) else classifier
    held_out = plain.held_out_rows_
    samples, of_sample = held_out.sample_of_row, held_out.units
    of_row = np.where(samples < 0, -1, of_sample[samples])
    member = classifier.kernel_model_.members[0]
    rows = scaled_by(route.rows, member.preparation)
    with Workers(route.n_jobs) as workers:
        return member.machines.similarity_to_others(rows, of_row, of_sample, workers)


def _is_all_ours(estimator: BaseEstimator) -> bool:
    """A subclass, of a pipeline or of ours, may have its own idea of `predict_proba`."""
    while type(estimator) is Pipeline:
        estimator = estimator[-1]
    return type(estimator) in (SVC, TunedSVC, AutoSVC, CascadeClassifier)
