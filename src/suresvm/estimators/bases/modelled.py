"""The base of the classifiers that hold a `Model`, and answer by its route."""

from typing import Any

from suresvm import solver
from suresvm.estimators.bases.probabilistic import ProbabilisticClassifier
from suresvm.estimators.inputs import check_new_rows
from suresvm.kernels.function import FunctionKernel, as_objects
from suresvm.model.devices import on_device
from suresvm.model.model import Model
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Matrix


class ModelClassifier(ProbabilisticClassifier):
    kernel_model_: Model
    n_jobs: int | None

    def _device(self) -> str:
        return self.device

    def margins(self, X: Any) -> Floats:
        """Give the raw outputs of the binary SVMs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        margins : ndarray of shape (n_samples, n_svms)
            A positive margin favours the classes that have +1 in that column of `code_`.
        """
        rows = rows_for(self, X)
        return placed_model(self).margins(rows, self.n_jobs)

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class; with `probability=False`, the most voted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Values of `classes_`.
        """
        rows = rows_for(self, X)
        return self.classes_[placed_model(self).answer(rows, self.n_jobs).chosen]

    def _log_proba(self, X: Any) -> Floats:
        rows = rows_for(self, X)
        return placed_model(self).log_proba(rows, self.n_jobs)


def placed_model(classifier: ModelClassifier) -> Model:
    """Its model, computing on its device."""
    device = classifier._device()
    check_choice("device", device, solver.DEVICES)
    return on_device(classifier.kernel_model_, device)


def rows_for(classifier: ModelClassifier, X: Any) -> Matrix:
    """X, checked and in the form that the classifier's model takes."""
    kernel = classifier.kernel_model_.kernel if hasattr(classifier, "kernel_model_") else None
    if isinstance(kernel, FunctionKernel) and kernel.takes_objects:
        return as_objects(X)
    return check_new_rows(classifier, X)
