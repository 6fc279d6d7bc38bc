"""What our classifiers share: the label is the most probable class, and most hold a `Model`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from suresvm import solver
from suresvm.estimators.inputs import check_new_rows
from suresvm.kernels.function import FunctionKernel, as_objects
from suresvm.model.devices import on_device
from suresvm.model.predictor import Model
from suresvm.modelfile import old_pickles
from suresvm.rejection.conformal import NO_SCORES, ConformalScores
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Matrix
from suresvm.training.calibration import HeldOutRows


class Estimator(BaseEstimator):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(old_pickles.upgraded_estimator(type(self), state))


class Skl2onnxHooks:
    """Only skl2onnx calls them, so the converter is imported no sooner than that."""

    def onnx_parser(self) -> Callable[..., Any]:
        """Give skl2onnx the function that declares this estimator's outputs."""
        from suresvm.converters.onnx import skl2onnx as converter

        converter.register(type(self))
        return partial(converter.declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Give skl2onnx the function that checks this estimator's inputs."""
        from suresvm.converters.onnx import skl2onnx as converter

        return converter.check_inputs

    def onnx_converter(self) -> Callable[..., None]:
        """Give skl2onnx the function that converts this estimator."""
        from suresvm.converters.onnx import skl2onnx as converter

        return converter.convert


class ProbabilisticClassifier(ClassifierMixin, Estimator):
    classes_: Array
    conformal_scores_: ConformalScores | None

    def _is_calibrated(self) -> bool:
        return True

    def _has_probabilities(self) -> bool:
        if not self._is_calibrated():
            raise AttributeError("Probabilities are not available when probability=False.")
        return True

    def _log_proba(self, X: Any) -> Floats:
        raise NotImplementedError

    def _held_out_rows(self) -> HeldOutRows | None:
        """Those of `held_out_proba_`, for their labels."""
        is_held_out = getattr(self, "cv_", None) != "train"
        return getattr(self, "held_out_rows_", None) if is_held_out else None

    def _forget(self) -> None:
        """Drop the last fit, so that one that fails does not leave a mixture of the two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Give the logarithms of `predict_proba`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return self._log_proba(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`, and each row sums to 1.
        """
        return np.exp(self._log_proba(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def candidates(self, X: Any, coverage: float = 0.99) -> list[list[Any]]:
        """Give each row a short list of labels that is likely to hold the true one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.
        coverage : float, default=0.99
            The share of new rows, if they are like the training rows, whose list is to hold their
            true label.

        Returns
        -------
        lists : list of n_samples lists
            Each has the likeliest label first, and is never empty.
        """
        proba = self.predict_proba(X)
        self.conformal_scores_ = conformal_scores_of(
            self
        )  # kept, since they take a pass over all rows
        if self.conformal_scores_ is None:
            raise ValueError(NO_SCORES)
        return [
            self.classes_[own].tolist()
            for own in self.conformal_scores_.candidates(proba, coverage)
        ]

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Values of `classes_`.
        """
        best = np.exp(self._log_proba(X)).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Any) -> Floats:
        """Give each row's log-probabilities, or for two classes the log-odds of the second.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            The columns are in the order of `classes_`.
        """
        log_proba = self._log_proba(X)
        return log_proba[:, 1] - log_proba[:, 0] if log_proba.shape[1] == 2 else log_proba


def conformal_scores_of(classifier: ProbabilisticClassifier) -> ConformalScores | None:
    if hasattr(classifier, "conformal_scores_"):
        return classifier.conformal_scores_
    held_out = classifier._held_out_rows()
    return None if held_out is None else held_out.conformal_scores(classifier.held_out_proba_)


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
