"""For estimators that wrap another, and leave the checking of X to it."""

from contextlib import suppress
from typing import Any

import numpy as np
from pandas import Series
from pandas.util import hash_pandas_object
from sklearn import clone, config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, get_tags  # documented, despite its name
from sklearn.utils.validation import has_fit_parameter, validate_data

from suresvm.arrays import Floats, Integers, Matrix, is_sparse
from suresvm.estimators.inputs import Targets
from suresvm.runtime import progress
from suresvm.runtime.threads import Workers
from suresvm.training.data import TrainingSet


def with_input_tags(tags: Any, wrapped: Any) -> Any:
    tags.input_tags = get_tags(wrapped).input_tags
    return tags


def indexable(estimator: Any, X: Any, reset: bool) -> Any:
    """X as something whose rows can be taken. Frames and text pass through unchanged."""
    if is_sparse(X):
        X = X.tocsr()
    elif not hasattr(X, "columns") and not hasattr(X, "iloc"):
        try:
            X = np.asarray(X)
        except ValueError:  # images of several sizes
            X = np.fromiter(X, object)
    if length(X) == 0:
        raise ValueError(f"Found array with 0 sample(s) (shape={X.shape}); X needs at least 1.")
    if reset and len(X.shape) == 2:
        validate_data(estimator, X, skip_check_array=True)
    return X


def length(X: Any) -> int:
    if len(X.shape) == 0:
        raise ValueError(f"Expected rows of data; got {X!r}.")
    return int(X.shape[0])


def take(X: Any, rows: Integers) -> Any:
    return _safe_indexing(X, rows)


def training_set(X: Any, targets: Targets) -> TrainingSet:
    """Only for its samples and folds."""
    with Workers() as workers:
        return targets.training_set(comparable(X, length(X)), workers)


def comparable(X: Any, n_rows: int) -> Matrix:
    """Numbers by which to find twins. Rows that cannot be compared all count as distinct."""
    keys = np.arange(n_rows, dtype=np.float64)[:, None]
    with suppress(ValueError, TypeError):
        X = X if hasattr(X, "shape") else np.asarray(X)
        if isinstance(X, np.ndarray) and X.ndim > 2:  # images
            X = X.reshape(len(X), -1)
        if hasattr(X, "iloc") or (len(X.shape) == 1 and isinstance(X[0], str)):
            hashes = hash_pandas_object(X if hasattr(X, "iloc") else Series(X), index=False)
            keys = (hashes.to_numpy()[:, None] >> 11).astype(np.float64)
        keys = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    return keys


def last_step(estimator: Any) -> Any:
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    return estimator


def through_transformers(estimator: Any, X: Any) -> Any:
    """What a fitted pipeline's last step is given."""
    while isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        estimator = estimator[-1]
    return X


def through_new_transformers(estimator: Any, X: Any, y: Any) -> Any:
    """What an unfitted pipeline's last step would be given. It is left unfitted."""
    if not isinstance(estimator, Pipeline):
        return X
    rehearsal = clone(estimator)
    last = rehearsal
    while isinstance(last[-1], Pipeline):
        last = last[-1]
    last.steps[-1] = (last.steps[-1][0], "passthrough")
    with progress.silenced(), config_context(enable_metadata_routing=False):
        return through_transformers(rehearsal.fit(X, y), X)


def fit(estimator: Any, X: Any, y: Any, weights: Floats | None, groups: Any = None) -> Any:
    """Weights go to the last step, which must take them; groups go to it if it takes them."""
    last, prefix = estimator, ""
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last[-1]
    extras = {}
    if weights is not None:
        if not has_fit_parameter(last, "sample_weight"):
            raise ValueError(f"{type(last).__name__} does not take a sample_weight.")
        extras[f"{prefix}sample_weight"] = weights
    if groups is not None and has_fit_parameter(last, "groups"):
        extras[f"{prefix}groups"] = groups
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **extras)
