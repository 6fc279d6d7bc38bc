"""The classifier behind `TunedSVC(scope="mixture")`."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from suresvm.estimators.bases.modelled import ModelClassifier
from suresvm.estimators.inputs import check_training_rows
from suresvm.estimators.svc import SVC
from suresvm.runtime.arrays import Integers
from suresvm.training.held_out import Method
from suresvm.tuning.mixture import best_weights, mixed


class Mixture(ModelClassifier):
    """`weights_` minimise the held-out log-loss. `margins` are those of the first model in use."""

    def __init__(self, first: SVC, second: SVC, n_jobs: int | None = None) -> None:
        self.first = first
        self.second = second
        self.n_jobs = n_jobs

    def _device(self) -> str:
        return self.first.device

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._forget()
        rows = check_training_rows(self, X, y)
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
