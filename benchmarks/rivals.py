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


def catboost_with_categories(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[np.ndarray, float]:
    """At its defaults. It claims no loss."""
    from catboost import CatBoostClassifier

    words = _columns_of_words(train)
    train, test = (part.fillna(dict.fromkeys(words, "")) for part in (train, test))
    model = CatBoostClassifier(silent=True, allow_writing_files=False, cat_features=words)
    return model.fit(train, y).predict_proba(test), np.nan


def bagged_lightgbm(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[np.ndarray, float]:
    """The mean of five models, each stopped early on its own fold; and the loss on those folds."""
    import lightgbm

    both = pd.concat([train, test]).astype(dict.fromkeys(_columns_of_words(train), "category"))
    both = both.set_axis([f"x{k}" for k in range(both.shape[1])], axis=1)  # it refuses some names
    train, test = both[: len(train)], both[len(train) :]
    settings = {"learning_rate": 0.05, "feature_fraction": 0.7, "lambda_l2": 1, "verbose": -1}
    settings |= {"objective": "multiclass", "num_class": y.max() + 1}
    if y.max() == 1:
        settings |= {"objective": "binary", "num_class": 1}
    proba, claims = [], []
    for fold in _FOLDS.split(train, y):
        kept, held_out = (lightgbm.Dataset(train.iloc[own], y[own]) for own in fold)
        stopping = [lightgbm.early_stopping(50, verbose=False)]
        model = lightgbm.train(settings, kept, 3000, [held_out], callbacks=stopping)
        proba.append(model.predict(test))
        claims += model.best_score["valid_0"].values()
    return np.mean(proba, axis=0), float(np.mean(claims))


def _columns_of_words(table: pd.DataFrame) -> list[str]:
    return [name for name, cells in table.items() if cells.dtype.kind not in "biuf"]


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
