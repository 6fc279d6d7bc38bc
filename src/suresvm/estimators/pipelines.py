"""Reach the steps of an estimator that may be a pipeline, or one of our wrappers around one."""

from typing import Any

from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats


class Wrapper:
    """One of our classifiers that adds a stage to the model of its fitted `estimator_`."""

    estimator_: Any


def is_ours(estimator: object) -> bool:
    """A subclass is not, since it may have its own idea of `predict_proba`."""
    return type(estimator).__module__.startswith("suresvm.")


def with_input_tags(tags: Any, wrapped: BaseEstimator) -> Any:
    tags.input_tags = get_tags(wrapped).input_tags
    return tags


def last_step(estimator: BaseEstimator) -> BaseEstimator:
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    return estimator


def all_steps(estimator: BaseEstimator) -> list[BaseEstimator]:
    """In order, with those of the pipelines within it. An estimator that is none is one step."""
    if not isinstance(estimator, Pipeline):
        return [] if estimator in (None, "passthrough") else [estimator]
    return [inner for _, step in estimator.steps for inner in all_steps(step)]


def fitted_steps(fitted: BaseEstimator) -> list[BaseEstimator]:
    """From the one that is given the raw rows to the classifier, through our wrappers too."""
    *transformers, last = all_steps(fitted)
    return [
        *transformers,
        *(fitted_steps(last.estimator_) if isinstance(last, Wrapper) else [last]),
    ]


def through_transformers(estimator: BaseEstimator, X: Any) -> Any:
    """What a fitted pipeline's last step is given."""
    while isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        estimator = estimator[-1]
    return X


def fit_transformers(estimator: BaseEstimator, X: Any, y: Any) -> Any:
    """Fit all of a pipeline but its last step. Returns what that step is to be fitted on."""
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            head = estimator[:-1]
            with config_context(enable_metadata_routing=False):
                X = head.fit_transform(X, y)
            estimator.steps[:-1] = head.steps  # one with a memory fits clones
        estimator = estimator[-1]
    return X


def through_new_transformers(estimator: BaseEstimator, X: Any, y: Any) -> Any:
    """What an unfitted pipeline's last step would be given. It is left unfitted."""
    if not isinstance(estimator, Pipeline):
        return X
    rehearsal = clone(estimator)
    last = rehearsal
    while isinstance(last[-1], Pipeline):
        last = last[-1]
    last.steps[-1] = (last.steps[-1][0], "passthrough")
    with progress.silenced(), config_context(enable_metadata_routing=False):
        return through_transformers(rehearsal.fit(X, y), X)


def fit(
    estimator: BaseEstimator, X: Any, y: Any, weights: Floats | None, groups: Any = None
) -> BaseEstimator:
    """Weights go to the last step, which must take them; groups go to it if it takes them."""
    last, prefix = estimator, ""
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last[-1]
    extras = {}
    if weights is not None:
        if not has_fit_parameter(last, "sample_weight"):
            raise ValueError(f"{type(last).__name__} does not take a sample_weight.")
        extras[f"{prefix}sample_weight"] = weights
    if groups is not None and has_fit_parameter(last, "groups"):
        extras[f"{prefix}groups"] = groups
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **extras)
