"""The one decision rule, shared by the classifiers: the label is the most probable class."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from suresvm.estimators.bases.estimator import Estimator
from suresvm.runtime.arrays import Array, Floats


class ProbabilisticClassifier(ClassifierMixin, Estimator):
    classes_: Array

    def _is_calibrated(self) -> bool:
        return True

    def _has_probabilities(self) -> bool:
        if not self._is_calibrated():
            raise AttributeError("Probabilities are not available when probability=False.")
        return True

    def _log_proba(self, X: Any) -> Floats:
        raise NotImplementedError

    def _forget(self) -> None:
        """Drop the last fit, so that one that fails does not leave a mixture of the two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Log-probabilities, of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._log_proba(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, of shape (n_samples, n_classes), in the order of `classes_`."""
        return np.exp(self._log_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = np.exp(self._log_proba(X)).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Any) -> Floats:
        """Log-probabilities; for two classes, the log-odds of the second."""
        log_proba = self._log_proba(X)
        return log_proba[:, 1] - log_proba[:, 0] if log_proba.shape[1] == 2 else log_proba
