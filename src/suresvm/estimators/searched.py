"""What `TunedSVC` and `AutoSVC` share: the record of a search for C and gamma."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from suresvm.estimators.base import ModelClassifier
from suresvm.runtime.arrays import Floats, Integers
from suresvm.search.tune import Tuning
from suresvm.training.calibration import HeldOutRows


class Searched(ModelClassifier):
    best_estimator_: Any

    def _hold_search(self, tuning: Tuning) -> None:
        if tuning.is_guess:
            warnings.warn(
                "max_time ran out before any point was judged, so C and gamma are a guess.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.best_params_ = {"C": tuning.C, "gamma": tuning.gamma}
        self.scoring_ = tuning.scoring
        self.cv_results_ = tuning.results
        self.best_index_ = tuning.best_index
        self.best_score_ = float(tuning.results["mean_test_score"][tuning.best_index])

    def _held_out_rows(self) -> HeldOutRows | None:
        return self.best_estimator_._held_out_rows()

    @property
    def code_(self) -> Integers:
        return self.best_estimator_.code_

    @property
    def cv_(self) -> str:
        return self.best_estimator_.cv_

    @property
    def cv_reason_(self) -> str:
        return self.best_estimator_.cv_reason_

    @property
    def class_prior_(self) -> Floats:
        return self.best_estimator_.class_prior_
