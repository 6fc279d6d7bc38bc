"""The base of all our estimators and transformers."""

from typing import Any

from sklearn.base import BaseEstimator

from suresvm.storage import old_pickles


class Estimator(BaseEstimator):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(old_pickles.upgraded_estimator(type(self), state))
