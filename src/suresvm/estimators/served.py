"""A reject rule for servers that call nothing but `predict`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from suresvm.estimators.bases.estimator import Estimator

if TYPE_CHECKING:
    from suresvm.estimators.reject import RejectClassifier


class ServedClassifier(Estimator):
    """A fitted `RejectClassifier` whose `predict` gives the whole decision, and not only a label.

    `RejectClassifier.for_serving` makes it.
    """

    def __init__(self, classifier: "RejectClassifier") -> None:
        self.classifier = classifier

    def predict(self, X: Any) -> Any:
        """A frame of `prediction`, `confidence`, `accepted` and `reason`, in values of JSON."""
        return pd.DataFrame(self.classifier.decide(X).to_records())
