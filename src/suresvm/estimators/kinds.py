"""The classes that a model file can hold, by the names that it gives them."""

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm.estimators.auto_svc import AutoSVC
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.concavity_contour import ConcavityContour
from suresvm.estimators.reject_classifier import RejectClassifier
from suresvm.estimators.svc import SVC
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.tuned import Mixture, TunedSVC

BY_NAME: dict[str, type[BaseEstimator]] = {
    "SVC": SVC,
    "RejectClassifier": RejectClassifier,
    "TunedSVC": TunedSVC,
    "AutoSVC": AutoSVC,
    "CascadeClassifier": CascadeClassifier,
    "Mixture": Mixture,
    "Pipeline": Pipeline,
    "TablePreparer": TablePreparer,
    "ConcavityContour": ConcavityContour,
    "StandardScaler": StandardScaler,
    "MinMaxScaler": MinMaxScaler,
    "MaxAbsScaler": MaxAbsScaler,
}
NAME_OF = {kind: name for name, kind in BY_NAME.items()}


def active_steps(pipeline: Pipeline) -> list[BaseEstimator]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]
