"""Rows of any kind, whose checking is left to the wrapped estimator."""

from contextlib import suppress
from typing import Any

import numpy as np
from pandas import Series
from pandas.util import hash_pandas_object
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, check_array  # documented, despite its name
from sklearn.utils.validation import validate_data

from suresvm.estimators.base import ModelClassifier
from suresvm.estimators.pipelines import fitted_steps
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.images.pixels import are_images, from_pillow
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Integers, Mask, Matrix, is_sparse
from suresvm.runtime.wording import listed
from suresvm.tables.frames import as_frame, check_unique, is_list_of_texts
from suresvm.tables.keys import ColumnKeys
from suresvm.tables.records import as_records, is_made_of_dicts
from suresvm.training.data import TrainingSet
from suresvm.training.targets import Targets

# A hash keeps only the 53 bits that a float can hold.
_SPARE_BITS = 11


def indexable(estimator: BaseEstimator, X: Any, reset: bool) -> Any:
    """X as something whose rows can be taken. Frames and text pass through unchanged."""
    X = from_pillow(X)
    if is_sparse(X):
        X = X.tocsr()
    elif hasattr(X, "column_names"):  # Arrow
        X = as_frame(X)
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


def raw_rows(X: Any) -> Any:
    """For `AutoClassifier`: any table as a pandas frame, and texts as a series."""
    if is_list_of_texts(X):
        return as_frame(X).iloc[:, 0].rename(getattr(X, "name", None))
    if is_made_of_dicts(X) or hasattr(X, "columns"):
        frame = as_frame(X)
        check_unique(frame.columns)
        return frame
    if isinstance(X, list | tuple) and len(X) and not are_images(X):
        return as_frame(X).infer_objects()  # as one array, numbers beside words would become text
    return X


def readable_by(wrapped: BaseEstimator, X: Any) -> Any:
    """Dicts as a frame, for someone else's estimator that was fitted on one. Others as they are.

    Which of its columns it can do without is for that estimator to say.
    """
    first = fitted_steps(wrapped)[0]
    reads_dicts = isinstance(first, TablePreparer | ModelClassifier)
    if reads_dicts or not (hasattr(first, "feature_names_in_") and is_made_of_dicts(X)):
        return X
    frame = as_frame(X)
    present = [name for name in first.feature_names_in_ if name in frame]
    if not present:
        raise ValueError(
            f"The data have none of the model's columns: {listed(first.feature_names_in_)}."
        )
    if (records := as_records(X)) is not None:
        ColumnKeys.find(present, first.feature_names_in_, frame.columns).check(records, frame.index)
    return frame[present]


def length(X: Any) -> int:
    if len(X.shape) == 0:
        raise ValueError(f"Expected rows of data; got {X!r}.")
    return int(X.shape[0])


def take(X: Any, rows: Integers) -> Any:
    return _safe_indexing(X, rows)


def rows_where(X: Any, mask: Mask) -> Any:
    return X if mask.all() else take(X, np.flatnonzero(mask))


def training_set(X: Any, targets: Targets) -> TrainingSet:
    """Only for its samples and folds."""
    with Workers() as workers:
        return targets.training_set(comparable(X, length(X)), workers)


def comparable(X: Any, n_rows: int) -> Matrix:
    """Numbers by which to find duplicates. Rows that cannot be compared all count as distinct."""
    keys = np.arange(n_rows, dtype=np.float64)[:, None]
    with suppress(ValueError, TypeError):
        X = X if hasattr(X, "shape") else np.asarray(X)
        if isinstance(X, np.ndarray) and X.ndim > 2:  # images
            X = X.reshape(len(X), -1)
        if hasattr(X, "iloc") or (len(X.shape) == 1 and isinstance(X[0], str)):
            hashes = hash_pandas_object(X if hasattr(X, "iloc") else Series(X), index=False)
            keys = (hashes.to_numpy()[:, None] >> _SPARE_BITS).astype(np.float64)
        keys = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    return keys
