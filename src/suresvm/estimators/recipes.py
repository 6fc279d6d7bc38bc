"""Estimators to and from recipes: their arguments, and the attributes that a model lacks."""

import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm.estimators import inputs
from suresvm.estimators.auto_classifier import AutoClassifier
from suresvm.estimators.auto_svc import AutoEnsemble, AutoSVC
from suresvm.estimators.base import SavedClassifier, refusal_to_save
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.image_transformers import ConcavityContour, GradientDirections, Thumbnails
from suresvm.estimators.pipelines import all_steps
from suresvm.estimators.reject_classifier import RejectClassifier
from suresvm.estimators.svc import SVC
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.tuned import Mixture, TunedSVC
from suresvm.modelfile.errors import UnknownPartError
from suresvm.modelfile.schema import Recipe

_OURS = (
    *(AutoClassifier, AutoSVC, SVC, TunedSVC, Mixture, CascadeClassifier, RejectClassifier),
    *(AutoEnsemble, TablePreparer, ConcavityContour, GradientDirections, Thumbnails),
)
# scikit-learn's, with the arguments and attributes that they need. Its versions differ in others.
_THEIRS: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
    Pipeline: (("steps",), ()),
    StandardScaler: (("copy", "with_mean", "with_std"), ("n_features_in_", "mean_", "scale_")),
    MinMaxScaler: (("clip", "copy", "feature_range"), ("n_features_in_", "min_", "scale_")),
    MaxAbsScaler: (("copy",), ("n_features_in_", "scale_")),
}
# A scaler that was filled in by hand lacks these, and `transform` does not read them.
_STATISTICS = ("n_samples_seen_", "var_", "data_min_", "data_max_", "data_range_", "max_abs_")
_BY_NAME: dict[str, type] = {kind.__name__: kind for kind in (*_OURS, *_THEIRS)}
# Splitters, generators and caches are not data. A loaded estimator has the default in their place.
_MAY_BE_OBJECTS = ("cv", "random_state", "memory")


def recipe_of(estimator: BaseEstimator) -> Recipe:
    if type(estimator) not in _BY_NAME.values():
        raise refusal_to_save(estimator)
    arguments, state = estimator.get_params(deep=False), vars(estimator)
    if "estimator" in arguments:
        arguments["estimator"] = _template(estimator.estimator)
    return Recipe(
        type(estimator).__name__,
        {
            name: _plain(value)
            for name, value in arguments.items()
            if name not in _MAY_BE_OBJECTS or isinstance(value, str | int | np.integer | None)
        },
        {name: _plain(state[name]) for name in _saved_by(estimator) if name in state},
    )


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
    if len(value.shape) == 1:  # priors or thresholds from pandas, by label; or names of columns
        is_by_label = hasattr(value, "to_dict") and not all(isinstance(own, str) for own in value)
        return value.to_dict() if is_by_label else list(value)
    return value.sort_index(axis=0).sort_index(axis=1).to_numpy()  # costs, in the classes' order


def estimator_of(value: Any) -> Any:
    """Of a recipe, or of a list that holds some."""
    if isinstance(value, list | tuple):
        return type(value)(map(estimator_of, value))
    if not isinstance(value, Recipe):
        return value
    if (kind := _BY_NAME.get(value.kind)) is None:
        raise UnknownPartError(f"the estimator {value.kind!r}")
    accepted = inspect.signature(kind).parameters
    needed = _THEIRS[kind][0] if kind in _THEIRS else set(accepted).difference(_MAY_BE_OBJECTS)
    inputs.require_keys(value.parameters, needed)
    arguments = {name: own for name, own in value.parameters.items() if name in accepted}
    estimator = kind(**{name: estimator_of(own) for name, own in arguments.items()})
    for name in _saved_by(estimator):
        if name in value.attributes:
            setattr(estimator, name, estimator_of(value.attributes[name]))
    return estimator


def _saved_by(estimator: BaseEstimator) -> tuple[str, ...]:
    if isinstance(estimator, SavedClassifier):
        return estimator._saved
    needed = _THEIRS.get(type(estimator), ((), ()))[1]
    return (*needed, "feature_names_in_", *_STATISTICS) if needed else ()


def first_missing_attribute(fitted: BaseEstimator) -> str | None:
    """Of it, or of a fitted estimator within it."""
    if isinstance(fitted, Pipeline):
        parts = all_steps(fitted)
    else:
        is_ours = isinstance(fitted, SavedClassifier)
        needed = fitted._needed_attributes() if is_ours else _THEIRS.get(type(fitted), ((), ()))[1]
        if missing := [name for name in needed if name not in vars(fitted)]:
            return missing[0]
        parts = [own for name in needed if isinstance(own := vars(fitted)[name], BaseEstimator)]
    return next(filter(None, map(first_missing_attribute, parts)), None)
