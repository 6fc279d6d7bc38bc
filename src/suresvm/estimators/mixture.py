"""Two SVCs' probabilities, mixed: as Passerini's oracle suggests for local and global tuning."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import clone

from suresvm.arrays import Floats, Integers
from suresvm.estimators.inputs import check_training_rows
from suresvm.estimators.modelled import ModelClassifier
from suresvm.estimators.svc import SVC
from suresvm.training.held_out import Method


class Mixture(ModelClassifier):
    """`weights_` minimise the held-out log-loss. `margins` are those of the first model in use."""

    def __init__(self, first: SVC, second: SVC, n_jobs: int | None = None) -> None:
        self.first = first
        self.second = second
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._forget()
        rows = check_training_rows(self, X, y)
        first = second = clone(self.first).fit(rows, y, sample_weight, groups)
        if self.second.gamma != self.first.gamma:
            second = clone(self.second).fit(rows, y, sample_weight, groups)
        proba = np.array([first.held_out_proba_, second.held_out_proba_])
        self._held_out = first._held_out
        samples, of_row = self._held_out.samples, self._held_out.sample_of_row
        row_of_sample = np.unique(of_row, return_index=True)[1][-len(samples.labels) :]
        of_truth = proba[:, row_of_sample, samples.labels]
        share = 1.0 if second is first else _best_share(of_truth, samples.weights)

        self.weights_ = np.array([share, 1 - share])
        self.held_out_proba_ = np.tensordot(self.weights_, proba, 1)
        method = Method.joined([Method(svc.cv_, svc.cv_reason_) for svc in (first, second)])
        self.cv_, self.cv_reason_ = method.name, method.reason
        self.beats_class_shares_ = first.beats_class_shares_ or second.beats_class_shares_
        self.class_prior_, self.classes_ = first.class_prior_, first.classes_
        weighted = zip((first, second), self.weights_.tolist(), strict=True)
        members = tuple(replace(svc._model.members[0], weight=w) for svc, w in weighted if w > 0)
        self._model = replace(first._model, members=members)
        return self

    @property
    def code_(self) -> Integers:
        return self._model.machines.code


def _best_share(of_truth: Floats, weights: Floats) -> float:
    def loss(share: float) -> float:
        return -weights @ np.log((share * of_truth[0] + (1 - share) * of_truth[1]).clip(1e-300))

    # A share too small to matter would still double the cost of prediction.
    return round(float(minimize_scalar(loss, bounds=(0, 1)).x), 2)
