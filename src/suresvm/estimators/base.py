"""What our classifiers share: the label is the most probable class, and most hold a `Model`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from suresvm import solver
from suresvm.estimators.inputs import check_new_rows
from suresvm.estimators.pipelines import fitted_steps, is_ours, last_step, through_transformers
from suresvm.model.devices import on_device
from suresvm.model.predictor import Model
from suresvm.rejection.conformal import NO_SCORES, ConformalScores
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix
from suresvm.training.calibration import HeldOutRows


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator):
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

    def _conformal_scores(self) -> ConformalScores | None:
        if hasattr(self, "conformal_scores_"):
            return self.conformal_scores_
        held_out = self._held_out_rows()
        return None if held_out is None else held_out.conformal_scores(self.held_out_proba_)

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
        """Give each row a conformal prediction set: the few labels likely to hold the true one.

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
        return [self.classes_[own].tolist() for own in self._candidates(X, coverage)]

    def _candidates(self, X: Any, coverage: float) -> list[Integers]:
        return self._candidates_of(self.predict_proba(X), coverage)

    def _candidates_of(self, proba: Floats, coverage: float) -> list[Integers]:
        self.conformal_scores_ = self._conformal_scores()  # kept: they take a pass over all rows
        if self.conformal_scores_ is None:
            raise ValueError(NO_SCORES)
        return self.conformal_scores_.candidates(proba, coverage)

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


@dataclass(frozen=True, eq=False)
class Route:
    """A classifier's model on its device, and some rows as that model takes them."""

    model: Model
    rows: Matrix
    n_jobs: int | None


def route_of(estimator: BaseEstimator, X: Any) -> Route:
    """For one of our classifiers, which may end a pipeline."""
    return last_step(estimator)._route(through_transformers(estimator, X))


class SavedClassifier(ProbabilisticClassifier):
    """One that converts itself to and from a `Model`, and so can be saved and exported."""

    _saved: ClassVar[tuple[str, ...]] = ()
    """The fitted attributes that a model file keeps, beside the model."""
    _optional: ClassVar[tuple[str, ...]] = ("feature_names_in_",)
    """Those of them that may be absent."""

    def _to_model(self) -> Model:
        """Without the steps of any transformers."""
        raise NotImplementedError

    def _from_model(self, model: Model) -> None:
        """Take its parts of a file's whole model. Its `_saved` attributes are set already."""
        raise NotImplementedError

    def _route(self, X: Any) -> Route:
        raise NotImplementedError

    def _measures_similarity(self) -> bool:
        """Whether a fit would give what `novelty` needs."""
        return True

    def _needed_attributes(self) -> list[str]:
        return [name for name in self._saved if name not in self._optional]

    def _log_proba(self, X: Any) -> Floats:
        route = self._route(X)
        return route.model.log_proba(route.rows, route.n_jobs)

    def _transformers_and_model(self) -> tuple[list[BaseEstimator], Model]:
        check_is_fitted(self)
        return fitted_steps(self)[:-1], model_within(self)

    def onnx_parser(self) -> Callable[..., Any]:
        """Give skl2onnx the function that declares this estimator's outputs."""
        from suresvm.converters.onnx import skl2onnx  # an optional dependency

        skl2onnx.register(type(self))
        return partial(skl2onnx.declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Give skl2onnx the function that checks this estimator's inputs."""
        from suresvm.converters.onnx import skl2onnx

        return skl2onnx.check_inputs

    def onnx_converter(self) -> Callable[..., None]:
        """Give skl2onnx the function that converts this estimator."""
        from suresvm.converters.onnx import skl2onnx

        return skl2onnx.convert


def model_within(estimator: BaseEstimator) -> Model:
    """That of a fitted classifier, or of a pipeline's last step."""
    while type(estimator) is Pipeline:
        estimator = estimator[-1]
    if not (isinstance(estimator, SavedClassifier) and is_ours(estimator)):
        raise refusal_to_save(estimator)
    check_is_fitted(estimator)
    return estimator._to_model()


def has_a_route(estimator: BaseEstimator) -> bool:
    """A subclass of a pipeline may have its own `predict_proba`, and another rule its priors."""
    while type(estimator) is Pipeline:
        estimator = estimator[-1]
    is_plain = isinstance(estimator, SavedClassifier) and is_ours(estimator)
    others = ("reject_rule_", "for_known_entities_")
    return is_plain and all(getattr(estimator, name, None) is None for name in others)


def measures_similarity(estimator: BaseEstimator) -> bool:
    last = last_step(estimator)
    return isinstance(last, SavedClassifier) and last._measures_similarity()


def held_out_rows_of(estimator: BaseEstimator) -> HeldOutRows:
    """Of the one of ours that was trained within it, even with `cv="train"`."""
    classifier = fitted_steps(estimator)[-1]
    return getattr(classifier, "best_estimator_", classifier).held_out_rows_


def units_of_rows(held_out: HeldOutRows) -> Integers:
    """A number that the training rows share if they are held out together; -1 for weight 0."""
    assert held_out.units is not None
    return np.append(held_out.units, -1)[held_out.sample_of_row]


def refusal_to_save(estimator: object) -> TypeError:
    kind = type(estimator)
    advice = (
        "A model file holds suresvm's SVMs, with its transformers and wrappers, and scikit-learn's "
        "StandardScaler, MinMaxScaler and MaxAbsScaler. Use pickle for anything else."
    )
    if hasattr(estimator, "best_estimator_"):
        advice = "Save its best_estimator_."
    return TypeError(f"A {kind.__name__} (from {kind.__module__}) cannot be saved here. {advice}")


class ModelClassifier(SavedClassifier):
    """One that trains its `Model` itself."""

    kernel_model_: Model
    n_jobs: int | None

    def _device(self) -> str:
        return self.device

    def _n_jobs(self) -> int | None:
        return self.n_jobs

    def _to_model(self) -> Model:
        return self.kernel_model_

    def _from_model(self, model: Model) -> None:
        of_others = (
            *("columns", "reject", "first_stage", "profile", "novelty_limit", "conformal_scores"),
            *("entities", "for_known_entities"),
        )
        nothing: dict[str, Any] = dict.fromkeys(of_others)
        self.kernel_model_ = replace(model, preparation=(), **nothing)
        self.classes_ = model.classes

    def _amend(self, **parts: Any) -> None:
        """With parts of the model that only its held-out rows or its transformers can give."""
        self.kernel_model_ = replace(self.kernel_model_, **parts)

    def _checked_rows(self, X: Any) -> Matrix:
        return check_new_rows(self, X)

    def _route(self, X: Any) -> Route:
        rows, device = self._checked_rows(X), self._device()
        check_choice("device", device, solver.DEVICES)
        return Route(on_device(self.kernel_model_, device), rows, self._n_jobs())


class MarginClassifier(ModelClassifier):
    """One whose model has a single set of binary SVMs."""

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
        route = self._route(X)
        return route.model.margins(route.rows, route.n_jobs)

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
        route = self._route(X)
        return self.classes_[route.model.answer(route.rows, route.n_jobs).chosen]
