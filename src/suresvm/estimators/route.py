"""From one of our classifiers, and whatever is around it, to its model and that model's rows."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from suresvm.estimators.base import ModelClassifier, placed_model, rows_for
from suresvm.estimators.pipelines import last_step, through_transformers
from suresvm.estimators.tuned import TunedSVC
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Matrix


@dataclass(frozen=True, eq=False)
class Route:
    classifier: ModelClassifier
    """The innermost, which was trained on such rows."""
    model: Model
    rows: Matrix

    @property
    def n_jobs(self) -> int | None:
        """A search may have left it to its estimator."""
        own = self.classifier
        return (own.best_estimator_ if isinstance(own, TunedSVC) else own).n_jobs


def route_of(estimator: BaseEstimator, X: Any) -> Route:
    """A wrapper that changes the model says how, in its `_route`."""
    last, X = last_step(estimator), through_transformers(estimator, X)
    if not isinstance(last, ModelClassifier):
        return last._route(X)
    rows = rows_for(last, X)
    return Route(last, placed_model(last), rows)
