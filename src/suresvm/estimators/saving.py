"""A fitted estimator as a model and a recipe."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.auto_svc import AutoSVC
from suresvm.estimators.base import conformal_scores_of
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.concavity_contour import ConcavityContour, encoding_of
from suresvm.estimators.kinds import BY_NAME, NAME_OF, active_steps
from suresvm.estimators.pipelines import last_step
from suresvm.estimators.reject_classifier import RejectClassifier
from suresvm.estimators.rows import fitted_steps
from suresvm.estimators.svc import SVC
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.tuned import Mixture, TunedSVC
from suresvm.estimators.usual import usual_of
from suresvm.kernels.function import FunctionKernel
from suresvm.model.predictor import Model, Step
from suresvm.modelfile import saved_attributes, write_model
from suresvm.modelfile.recipe import Recipe
from suresvm.tables.scaling import Scaler, Scaling


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, atomically and without pickle.

    The file holds the support vectors, which are training rows. Treat it as you treat the data.

    Parameters
    ----------
    estimator : fitted estimator
        An `SVC`, `TunedSVC` or `AutoSVC`, alone or in a `Pipeline` after suresvm's transformers or
        scikit-learn's standard, min-max and max-abs scalers. A `CascadeClassifier` and a
        `RejectClassifier` may be around it.
    path : str or path
        The file to write.

    Raises
    ------
    TypeError
        For anything else, such as a `CodedClassifier` or a callable kernel.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, save
    >>> save(SVC().fit(*load_iris(return_X_y=True)), "iris.svm")
    """
    write_model(path, model_to_save(estimator), recipe_of(estimator))


def model_to_save(estimator: BaseEstimator) -> Model:
    """With the little of its held-out values that a file keeps."""
    return replace(model_of(estimator), conformal_scores=conformal_scores_of(last_step(estimator)))


def model_of(estimator: BaseEstimator) -> Model:
    """The one model of a classifier and all that is around it."""
    if type(estimator) is RejectClassifier:
        check_is_fitted(estimator)
        model = model_of(estimator.estimator_)
        if model.reject is not None:
            raise TypeError("A model file holds one RejectClassifier, not one inside another.")
        return replace(model, reject=estimator.reject_rule_, usual=usual_of(estimator))
    if type(estimator) is CascadeClassifier:
        check_is_fitted(estimator)
        return replace(model_of(estimator.estimator_), first_stage=estimator.first_stage_)
    if type(estimator) is Pipeline:
        return _model_of_pipeline(estimator)
    if type(estimator) not in (SVC, TunedSVC, AutoSVC, Mixture):
        raise _refusal(estimator)
    check_is_fitted(estimator)
    if isinstance(estimator.kernel_model_.kernel, FunctionKernel):
        raise TypeError(
            "A callable kernel cannot be saved: a model file holds no code. "
            "Use kernel='precomputed', or pickle."
        )
    return replace(estimator.kernel_model_, columns=_columns(estimator))


def _model_of_pipeline(pipeline: Pipeline) -> Model:
    *transformers, last = active_steps(pipeline)
    model = model_of(last)
    if model.reject is not None:
        raise TypeError("Put the RejectClassifier around the Pipeline, not inside it.")
    steps = [step for transformer in transformers for step in steps_of(transformer)]
    columns = _columns(transformers[0]) if transformers else model.columns
    if steps and not isinstance(steps[0], Scaler):  # that step knows its columns itself
        columns = None
    usual = usual_of(fitted_steps(pipeline)[0])
    return replace(model, preparation=(*steps, *model.preparation), columns=columns, usual=usual)


def _columns(estimator: BaseEstimator) -> tuple[str, ...] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(names)


def steps_of(transformer: BaseEstimator) -> list[Step]:
    kind = type(transformer)
    if kind is Pipeline:
        return [step for inner in active_steps(transformer) for step in steps_of(inner)]
    if kind is ConcavityContour:
        return [encoding_of(transformer)]
    if kind not in (TablePreparer, StandardScaler, MinMaxScaler, MaxAbsScaler):
        raise _refusal(transformer)
    check_is_fitted(transformer)
    if kind is TablePreparer:
        return [transformer.table_encoding_, transformer.table_scaling_]
    return [_scaling_of(transformer)]


def _scaling_of(scaler: BaseEstimator) -> Scaling:
    zeros, scale = np.zeros(scaler.n_features_in_), scaler.scale_
    clips = getattr(scaler, "clip", False)
    if type(scaler) is StandardScaler:
        offset = scaler.mean_ if scaler.with_mean else zeros
        return Scaling(offset, zeros + 1 if scale is None else scale)
    if type(scaler) is MinMaxScaler:
        limits = tuple(map(float, scaler.feature_range)) if clips else None
        return Scaling(-scaler.min_ / scale, 1 / scale, limits)
    return Scaling(zeros, scale, (-1.0, 1.0) if clips else None)


def recipe_of(estimator: BaseEstimator) -> Recipe:
    if type(estimator) not in NAME_OF:
        raise _refusal(estimator)
    kind, parameters = NAME_OF[type(estimator)], estimator.get_params(deep=False)
    if type(estimator) in (TunedSVC, RejectClassifier, CascadeClassifier):
        parameters["estimator"] = _template(estimator.estimator)
    parameters = {
        name: _plain(value)
        for name, value in parameters.items()
        if not _is_only_for_fitting(name, value)
    }
    state = vars(estimator)
    attributes = {name: _plain(state[name]) for name in saved_attributes(kind) if name in state}
    return Recipe(kind, parameters, attributes)


def _template(wrapped: BaseEstimator | None) -> BaseEstimator | None:
    """Unfitted, since the fitted one is among the attributes. A frozen one is that very one."""
    return None if wrapped is None or isinstance(wrapped, FrozenEstimator) else clone(wrapped)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if hasattr(value, "get_params"):
        return recipe_of(value)
    if not hasattr(value, "to_numpy"):
        return value
    if value.ndim == 1:  # priors or thresholds from pandas, by label
        return value.to_dict()
    return value.sort_index(axis=0).sort_index(axis=1).to_numpy()  # costs, in the classes' order


def _is_only_for_fitting(name: str, value: object) -> bool:
    """Splitters, generators and caches are not data. A loaded estimator has the default."""
    is_data = isinstance(value, str | int | np.integer)
    return name in ("cv", "random_state", "memory") and not is_data


def _refusal(estimator: object) -> TypeError:
    kind, savable = type(estimator), [name for name in BY_NAME if name != "Mixture"]
    advice = f"A model file holds {', '.join(savable)}. Use pickle for anything else."
    if hasattr(estimator, "best_estimator_"):
        advice = "Save its best_estimator_."
    elif isinstance(estimator, str | os.PathLike):
        advice = "The order is save(estimator, path)."
    return TypeError(f"A {kind.__name__} (from {kind.__module__}) cannot be saved here. {advice}")
