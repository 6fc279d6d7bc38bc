"""The base of the classifiers that hold a `Model`, and answer by its route."""

from typing import Any

from suresvm.estimators.bases.probabilistic import ProbabilisticClassifier
from suresvm.estimators.inputs import check_new_rows
from suresvm.kernels.function import FunctionKernel, as_objects
from suresvm.model.model import Model
from suresvm.runtime.arrays import Array, Floats, Matrix


class ModelClassifier(ProbabilisticClassifier):
    kernel_model_: Model
    n_jobs: int | None

    def margins(self, X: Any) -> Floats:
        """The raw outputs, of shape (n_samples, n_machines): positive where `code_` is +1."""
        rows = rows_for(self, X)
        return self.kernel_model_.margins(rows, self.n_jobs)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row; with `probability=False`, the most voted."""
        rows = rows_for(self, X)
        return self.classes_[self.kernel_model_.answer(rows, self.n_jobs).chosen]

    def _log_proba(self, X: Any) -> Floats:
        rows = rows_for(self, X)
        return self.kernel_model_.log_proba(rows, self.n_jobs)


def rows_for(classifier: ModelClassifier, X: Any) -> Matrix:
    """X, checked and in the form that the classifier's model takes."""
    kernel = classifier.kernel_model_.kernel if hasattr(classifier, "kernel_model_") else None
    if isinstance(kernel, FunctionKernel) and kernel.takes_objects:
        return as_objects(X)
    return check_new_rows(classifier, X)
