"""The base of all our estimators and transformers."""

from typing import Any

from sklearn.base import BaseEstimator

from suresvm.storage import old_pickles


class Estimator(BaseEstimator):
    """Its fitted state is the attributes that end in an underscore."""

    def _forget(self) -> None:
        """Drop the last fit, so that one that fails does not leave a mixture of the two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(old_pickles.upgraded_estimator(type(self), state))
