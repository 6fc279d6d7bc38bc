"""Reach the steps of an estimator that may be a pipeline, or one of our wrappers around one; and
pass them weights, groups and scikit-learn's routed metadata.
"""

from contextlib import suppress
from typing import Any

from sklearn import clone, config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats

Metadata = dict[str, Any]

_USED_BY_THE_WRAPPER = ("sample_weight", "groups")
_UNSUPERVISED = tuple(
    f"sklearn.{package}"
    for package in (
        *("preprocessing", "impute", "decomposition", "feature_extraction"),
        *("kernel_approximation", "random_projection", "feature_selection._variance_threshold"),
    )
)


def is_routed(wrapped: BaseEstimator) -> bool:
    """Whether any part of it has said what it wants. If none has, routing changes nothing."""
    if isinstance(wrapped, FrozenEstimator) or not hasattr(wrapped, "get_params"):
        return False
    for part in (wrapped, *wrapped.get_params().values()):
        stated = getattr(part, "_metadata_request", None)
        if stated and any(wish is not None for wish in stated.fit.requests.values()):
            return True
    with suppress(NotImplementedError):  # a splitter by groups asks for them by default
        return bool(get_routing_for_object(wrapped).consumes("fit", _USED_BY_THE_WRAPPER))
    return False


def metadata_router(wrapper: BaseEstimator, own: MetadataRequest) -> MetadataRouter:
    """The wrapper takes weights and groups for itself too, unless it was told otherwise."""
    own = get_routing_for_object(own)  # a copy
    for name in _USED_BY_THE_WRAPPER:
        if own.fit.requests.get(name) is None:
            own.fit.add_request(param=name, alias=True)
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    routes = MetadataRouter(owner=own.owner).add_self_request(own)
    return routes.add(estimator=wrapper.estimator, method_mapping=fit_to_fit)


def requested_metadata(wrapper: BaseEstimator, given: Metadata) -> Metadata | None:
    """What the wrapped estimator asks for, of what `fit` was given. None without routing."""
    given = {name: value for name, value in given.items() if value is not None}
    if get_config()["enable_metadata_routing"] and is_routed(wrapper.estimator):
        return dict(process_routing(wrapper, "fit", **given).estimator.fit)
    for name in given:
        if name not in _USED_BY_THE_WRAPPER:
            raise TypeError(
                f"fit got {name!r}, which nothing has requested. Enable metadata routing, and "
                "call set_fit_request on the estimator that needs it."
            )
    return None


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
    return transformers + (fitted_steps(last.estimator_) if isinstance(last, Wrapper) else [last])


def may_see_labels(step: Any) -> bool:
    """Whether a transformer may learn from them. Tags do not tell, so only known kinds cannot.

    Ours learn only which columns get a missing indicator, which is too little leakage to matter.
    """
    from sklearn.compose import ColumnTransformer  # slow to import, and seldom needed

    if step is None or isinstance(step, str | FrozenEstimator) or is_ours(step):
        return False
    if type(step) in (Pipeline, ColumnTransformer, FeatureUnion):
        parts = (getattr(step, name, []) for name in ("steps", "transformers", "transformer_list"))
        inner = [part[1] for own in parts for part in own]
        return any(map(may_see_labels, [*inner, getattr(step, "remainder", None)]))
    is_unsupervised = type(step).__module__.startswith(_UNSUPERVISED)
    return not is_unsupervised or get_tags(step).target_tags.required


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
