"""Attributes that are computed when first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """That of `functools`, without the lock that all instances share in Python 3.11.

    The lock makes threads wait for each other, and hangs a child that is forked while it is held.

    The value is no part of the instance's state: pickle, `copy` and skops leave it out, and their
    result computes it again. So it must follow from the instance's other attributes.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        _leave_out_of_state(owner, name)

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def _leave_out_of_state(owner: Any, name: str) -> None:
    """Wrap the class's `__getstate__`, which may be its own or be inherited."""
    own_method = vars(owner).get("__getstate__")

    def state_without_it(instance: Any) -> dict[str, Any]:
        whole = own_method(instance) if own_method else super(owner, instance).__getstate__()
        state = dict(whole or {})  # it may be the instance's own dictionary
        state.pop(name, None)
        return state

    owner.__getstate__ = state_without_it
