"""Boosting and forests on raw tables: what people choose if they do not choose an SVM."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from suresvm.features import TablePreparer

_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
# A forest's zeros would have no logarithm.
_LEAST = 1e-3


def catboost(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    """At its defaults, on 0/1 categories: its own encoding takes over ten minutes on soybean."""
    from catboost import CatBoostClassifier

    preparer = _preparer().fit(train)
    model = CatBoostClassifier(silent=True, allow_writing_files=False)
    return model.fit(preparer.transform(train), y).predict_proba(preparer.transform(test))


def lightgbm(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return _with_temperature(_lightgbm(), train, y, test, least=1e-15)


def forest(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    model = RandomForestClassifier(300, n_jobs=-1, random_state=0)
    return _with_temperature(model, train, y, test, _LEAST)


def lightgbm_with_sigmoid(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    """A temperature alone cannot mend the share of a rare class."""
    model = make_pipeline(_preparer(), CalibratedClassifierCV(_lightgbm(), cv=_FOLDS))
    return model.fit(train, y).predict_proba(test)


def _preparer() -> TablePreparer:
    """Only what makes numbers of a table: the rivals get none of our added features."""
    return TablePreparer(scale="minmax", enrich=False)


def _lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, random_state=0)


def _with_temperature(model, train, y, test, least: float) -> np.ndarray:
    """Fitted on five folds."""
    model = make_pipeline(_preparer(), model)
    held_out = np.log(cross_val_predict(model, train, y, cv=_FOLDS, method="predict_proba") + least)

    def loss(scale: float) -> float:
        return -log_softmax(scale * held_out, axis=1)[np.arange(len(y)), y].mean()

    scale = minimize_scalar(loss, bounds=(0.01, 10)).x
    return softmax(scale * np.log(model.fit(train, y).predict_proba(test) + least), axis=1)
