"""How close rows are to the support vectors of the suresvm model inside an estimator."""

from typing import Any

import numpy as np

from suresvm.arrays import Floats
from suresvm.estimators import wrapping
from suresvm.estimators.inputs import check_new_rows
from suresvm.estimators.svc import SVC
from suresvm.estimators.tuned import TunedSVC
from suresvm.runtime.threads import Workers


def check_supports_novelty(estimator: Any) -> None:
    last = wrapping.last_step(estimator)
    if isinstance(last, TunedSVC):
        last = last.estimator or SVC()
    if not isinstance(last, SVC) or last.kernel != "rbf":
        raise ValueError("novelty needs suresvm's SVC or TunedSVC, with the rbf kernel.")


def proba_and_closeness(estimator: Any, X: Any) -> tuple[Floats, Floats]:
    """Both from one pass over the kernel."""
    svc, rows = _svc_and_rows(estimator, X)
    return svc._model.proba_and_closeness(rows, svc.n_jobs)


def held_out_closeness(estimator: Any, X: Any) -> Floats:
    """For the training rows: to the support vectors that are not held out with them."""
    svc, rows = _svc_and_rows(estimator, X)
    samples, of_sample = svc._held_out.sample_of_row, svc._held_out.units
    assert of_sample is not None
    of_row = np.where(samples < 0, -1, of_sample[samples])
    with Workers(svc.n_jobs) as workers:
        return svc._model.machines.closeness_to_others(rows, of_row, of_sample, workers)


def _svc_and_rows(estimator: Any, X: Any) -> tuple[SVC, Any]:
    last = wrapping.last_step(estimator)
    rows = check_new_rows(last, wrapping.through_transformers(estimator, X))
    return getattr(last, "best_estimator_", last), rows
