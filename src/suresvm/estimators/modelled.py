"""The base of the classifiers that predict from a `Model`."""

from typing import Any

from suresvm.arrays import Array, Floats
from suresvm.estimators.base import ProbabilisticClassifier
from suresvm.estimators.inputs import check_new_rows
from suresvm.model.model import Model


class ModelClassifier(ProbabilisticClassifier):
    _model: Model
    n_jobs: int | None

    def margins(self, X: Any) -> Floats:
        """The raw outputs, of shape (n_samples, n_machines): positive where `code_` is +1."""
        rows = check_new_rows(self, X)
        return self._model.margins(rows, self.n_jobs)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row; with `probability=False`, the most voted."""
        rows = check_new_rows(self, X)
        return self.classes_[self._model.predict(rows, self.n_jobs)]

    def _log_proba(self, X: Any) -> Floats:
        rows = check_new_rows(self, X)
        return self._model.log_proba(rows, self.n_jobs)
