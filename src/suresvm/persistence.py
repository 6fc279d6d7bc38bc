"""Estimators to and from model files."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.mixture import Mixture
from suresvm.estimators.reject import RejectClassifier
from suresvm.estimators.svc import SVC
from suresvm.estimators.tuned import TunedSVC
from suresvm.features import ConcavityContour, TablePreparer
from suresvm.io.model_file import DAMAGE, Recipe, damaged, read_model, write_model
from suresvm.model.model import Model, Step
from suresvm.preparation.scaling import Scaling

_INPUT = ("n_features_in_", "feature_names_in_")
_SUPPORT = ("_support_rows", "_support_labels", "_support_samples", "_support_shares")
_CALIBRATION = ("cv_", "cv_reason_", "class_prior_", "beats_class_shares_")
# Each kind, and the fitted attributes that the model itself does not hold.
_KINDS: dict[type, tuple[str, ...]] = {
    SVC: (
        *_INPUT,
        *_SUPPORT,
        "class_weight_",
        "shape_fit_",
        "n_iter_",
        "fit_status_",
        *_CALIBRATION,
    ),
    RejectClassifier: (*_INPUT, "estimator_"),
    TunedSVC: (
        *(*_INPUT, "best_estimator_", "best_params_", "best_score_", "best_index_"),
        *("scoring_", "cv_results_"),
    ),
    Mixture: (*_INPUT, "weights_", *_CALIBRATION),
    Pipeline: (),
    TablePreparer: (),
    ConcavityContour: (),
    StandardScaler: (*_INPUT, "n_samples_seen_", "mean_", "var_", "scale_"),
    MinMaxScaler: (
        *(*_INPUT, "n_samples_seen_", "min_", "scale_"),
        *("data_min_", "data_max_", "data_range_"),
    ),
    MaxAbsScaler: (*_INPUT, "n_samples_seen_", "max_abs_", "scale_"),
}
_BY_NAME = {kind.__name__: kind for kind in _KINDS}


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, atomically and without pickle.

    It takes suresvm's estimators, alone or in a `Pipeline` after suresvm's transformers or
    scikit-learn's standard, min-max and max-abs scalers.
    """
    write_model(path, model_of(estimator), recipe_of(estimator))


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` or `suresvm train` wrote. No code in the file is ever run."""
    model, recipe = read_model(path)
    try:
        bare = replace(model, preparation=(), columns=None)
        return _restore(_build(recipe), bare, list(model.preparation))
    except DAMAGE as error:
        raise damaged(path, error) from None


def model_of(estimator: Any) -> Model:
    """All that prediction needs, as plain arrays."""
    if type(estimator) is RejectClassifier:
        check_is_fitted(estimator)
        model = model_of(estimator.estimator_)
        if model.reject is not None:
            raise TypeError("A model file holds one RejectClassifier, not one inside another.")
        return replace(model, reject=estimator._rule)
    if type(estimator) is Pipeline:
        *transformers, last = _active_steps(estimator)
        model = model_of(last)
        if model.reject is not None:
            raise TypeError("Put the RejectClassifier around the Pipeline, not inside it.")
        steps = [step for transformer in transformers for step in steps_of(transformer)]
        columns = _columns(transformers[0]) if transformers else model.columns
        columns = columns if not steps or isinstance(steps[0], Scaling) else None
        return replace(model, preparation=(*steps, *model.preparation), columns=columns)
    if type(estimator) not in (SVC, TunedSVC, Mixture):
        raise _refusal(estimator)
    check_is_fitted(estimator)
    if estimator._model.machines.blocks[0].kernel.function is not None:
        raise TypeError(
            "A callable kernel cannot be saved: a model file holds no code. "
            "Use kernel='precomputed', or pickle."
        )
    return replace(estimator._model, columns=_columns(estimator))


def _active_steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _columns(estimator: Any) -> tuple[str, ...] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(names)


def steps_of(transformer: Any) -> list[Step]:
    kind = type(transformer)
    if kind is Pipeline:
        return [step for inner in _active_steps(transformer) for step in steps_of(inner)]
    if kind is ConcavityContour:
        return [transformer._encoding]
    if kind not in (TablePreparer, StandardScaler, MinMaxScaler, MaxAbsScaler):
        raise _refusal(transformer)
    check_is_fitted(transformer)
    if kind is TablePreparer:
        return [transformer._encoding, transformer._scaling]
    zeros, scale = np.zeros(transformer.n_features_in_), transformer.scale_
    clips = getattr(transformer, "clip", False)
    if kind is StandardScaler:
        offset = transformer.mean_ if transformer.with_mean else zeros
        return [Scaling(offset, zeros + 1 if scale is None else scale)]
    if kind is MinMaxScaler:
        limits = tuple(map(float, transformer.feature_range)) if clips else None
        return [Scaling(-transformer.min_ / scale, 1 / scale, limits)]
    return [Scaling(zeros, scale, (-1.0, 1.0) if clips else None)]


def _refusal(estimator: Any) -> TypeError:
    kind, savable = type(estimator), [name for name in _BY_NAME if name != "Mixture"]
    advice = f"A model file holds {', '.join(savable)}. Use pickle for anything else."
    if hasattr(estimator, "best_estimator_"):
        advice = "Save its best_estimator_."
    elif isinstance(estimator, str | os.PathLike):
        advice = "The order is save(estimator, path)."
    return TypeError(f"A {kind.__name__} (from {kind.__module__}) cannot be saved here. {advice}")


def recipe_of(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(recipe_of, value))
    if hasattr(value, "to_numpy"):  # costs or priors from pandas, perhaps with labels
        return (
            value.to_dict() if value.ndim == 1 else value.sort_index().T.sort_index().T.to_numpy()
        )
    if not hasattr(value, "get_params"):
        return value
    if type(value) not in _KINDS:
        raise _refusal(value)
    parameters = value.get_params(deep=False)
    if type(value) is TunedSVC and value.estimator is not None:
        parameters["estimator"] = clone(value.estimator)
    if type(value) is RejectClassifier:  # the fitted one is `estimator_`; None means it was frozen
        frozen = isinstance(value.estimator, FrozenEstimator)
        parameters["estimator"] = None if frozen else clone(value.estimator)
    parameters = {k: recipe_of(v) for k, v in parameters.items() if not _is_only_for_fitting(k, v)}
    attributes = {k: recipe_of(vars(value)[k]) for k in _KINDS[type(value)] if k in vars(value)}
    return Recipe(type(value).__name__, parameters, attributes)


def _is_only_for_fitting(name: str, value: Any) -> bool:
    """Splitters, generators and caches are not data. A loaded estimator has the default."""
    return name in ("cv", "random_state", "memory") and not isinstance(
        value, str | int | np.integer
    )


def _build(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_build, value))
    if not isinstance(value, Recipe):
        return value
    kind = _BY_NAME[value.kind]
    # Another version of scikit-learn may have given its classes other arguments.
    accepted = kind.__init__.__code__.co_varnames  # type: ignore[misc]
    estimator = kind(**{k: _build(v) for k, v in value.parameters.items() if k in accepted})
    vars(estimator).update({k: _build(v) for k, v in value.attributes.items() if k in _KINDS[kind]})
    return estimator


def _restore(estimator: Any, model: Model, steps: list[Any]) -> Any:
    """Hand the model's parts back to the estimators that they came from, in order."""
    if isinstance(estimator, RejectClassifier) and model.reject is not None:
        estimator._rule, estimator.classes_ = model.reject, model.classes
        _restore(estimator.estimator_, replace(model, reject=None), steps)
        if estimator.estimator is None:
            estimator.estimator = FrozenEstimator(estimator.estimator_)
    elif isinstance(estimator, Pipeline):
        for step in _active_steps(estimator):
            _restore(step, model, steps)
    elif isinstance(estimator, SVC | TunedSVC | Mixture):
        estimator._model, estimator.classes_ = model, model.classes
        if isinstance(estimator, TunedSVC):
            _restore(estimator.best_estimator_, model, steps)
    elif isinstance(estimator, TablePreparer):
        estimator._adopt(steps.pop(0), steps.pop(0))
    else:
        steps.pop(0)
    return estimator
