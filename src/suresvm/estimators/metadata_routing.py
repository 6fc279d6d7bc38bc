"""scikit-learn's metadata routing, from a wrapper's `fit` to that of the estimator in it."""

from contextlib import suppress
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

Metadata = dict[str, Any]

_USED_BY_THE_WRAPPER = ("sample_weight", "groups")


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


def router(wrapper: BaseEstimator, own: MetadataRequest) -> MetadataRouter:
    """The wrapper takes weights and groups for itself too, unless it was told otherwise."""
    own = get_routing_for_object(own)  # a copy
    for name in _USED_BY_THE_WRAPPER:
        if own.fit.requests.get(name) is None:
            own.fit.add_request(param=name, alias=True)
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    routes = MetadataRouter(owner=own.owner).add_self_request(own)
    return routes.add(estimator=wrapper.estimator, method_mapping=fit_to_fit)


def requested(wrapper: BaseEstimator, given: Metadata) -> Metadata | None:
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
