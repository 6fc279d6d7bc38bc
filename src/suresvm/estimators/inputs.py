"""Checks of the data given to `fit` and `predict`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from suresvm.codes import ordinal
from suresvm.runtime.arrays import Array, Floats, Integers, Matrix, is_sparse
from suresvm.runtime.wording import listed
from suresvm.tables.cells import to_numbers
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.labels import order_of, ranks_of
from suresvm.tables.records import is_made_of_dicts
from suresvm.training.targets import Targets

ATTRIBUTES = ("n_features_in_", "feature_names_in_")
"""What `fit` records of X."""
_FLOATS = (np.float64, np.float32)


def check_training_rows(estimator: BaseEstimator, X: Any, y: Any) -> Matrix:
    require_y(estimator, y)
    return _check_rows(estimator, X, reset=True)


def refuse_raw_columns(X: Any) -> None:
    """scikit-learn's own message names neither the column nor the way out."""
    for name, cells in X.items() if hasattr(X, "iloc") and X.ndim == 2 else ():
        if cells.dtype.kind not in "biufc" and to_numbers(cells)[1].any():
            raise ValueError(
                f"Column {name!r} does not hold numbers. For categories, dates and text, use "
                "suresvm.AutoClassifier, or put suresvm.features.TablePreparer in front."
            )


def check_new_rows(estimator: BaseEstimator, X: Any) -> Matrix:
    if (  # scikit-learn's checks would take most of the time of predicting one row
        type(X) is np.ndarray
        and X.dtype in _FLOATS
        and X.size
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and hasattr(estimator, "classes_")
        and not hasattr(estimator, "feature_names_in_")
        and np.isfinite(X).all()
    ):
        return X
    check_is_fitted(estimator, "classes_")
    if is_made_of_dicts(X):
        return encoding_of_numbers(estimator).apply(X)
    return _check_rows(estimator, X, reset=False)


def encoding_of_numbers(fitted: BaseEstimator) -> TableEncoding:
    """For one that takes plain numbers: its columns, by name if it knows them so."""
    names = list(getattr(fitted, "feature_names_in_", ()))
    return TableEncoding.of_numbers(names or fitted.n_features_in_)


def _check_rows(estimator: BaseEstimator, X: Any, reset: bool) -> Matrix:
    # Our own check for NaN says where it is, but scikit-learn wants a kernel matrix's to be first.
    finite = get_tags(estimator).input_tags.pairwise
    rows = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=finite
    )
    if is_sparse(rows):
        from scipy.sparse import csr_array

        rows = csr_array(rows)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
    values = rows.data if is_sparse(rows) else rows
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return rows
    first = tuple(np.argwhere(~np.isfinite(values))[0])
    row, column = [axis[first] for axis in rows.tocoo().coords] if is_sparse(rows) else first
    name = getattr(estimator, "feature_names_in_", range(rows.shape[1]))[column]
    raise ValueError(
        f"Input X contains {'NaN' if np.isnan(values[first]) else 'infinity'} at row {row}, "
        f"column {name if isinstance(name, str) else int(name)!r}. Remove or replace it; "
        "suresvm.features.TablePreparer imputes missing values."
    )


def require_y(estimator: BaseEstimator, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def check_targets(
    n_rows: int, y: Any, sample_weight: Any = None, groups: Any = None, class_weight: Any = None
) -> Targets:
    y = _check_labels(y)
    weights = check_weights(sample_weight, n_rows)
    check_length("y", y, n_rows)
    return Targets.of(y, weights, check_groups(groups, n_rows), class_weight)


def code_for(code: Any, y: Any, classes: Array) -> Any:
    """The code "ordinal" as a matrix, since the sorted classes need not be in their own order."""
    if not (isinstance(code, str) and code == "ordinal"):
        return code
    if (ranks := ranks_of(classes, order_of(y))) is None:
        raise ValueError(
            f"The code 'ordinal' needs the order of the classes {listed(classes)}. Give --order, "
            "AutoClassifier's order, or labels that are numbers or an ordered pandas categorical."
        )
    return code if (np.diff(ranks) > 0).all() or len(ranks) == 2 else ordinal(len(ranks))[ranks]


def check_groups(groups: Any, n_rows: int) -> Integers | None:
    """Numbered in the order of their names."""
    if groups is None:
        return None
    check_length("groups", groups, n_rows)
    return np.asarray(np.unique(column_or_1d(groups), return_inverse=True)[1])


def check_length(name: str, given: Any, n_rows: int) -> None:
    if len(given) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows}, {name} has {len(given)}."
        )


def as_labels(y: Any) -> Array:
    """Missing ones stay missing.

    NumPy alone makes the word "nan" of a NaN among words, and a class of a null in Arrow's
    dictionaries.
    """
    cells = y.to_pylist() if hasattr(y, "to_pylist") else y
    if isinstance(cells, list | tuple) and pd.isna(objects := np.array(cells, object)).any():
        return objects
    return np.asarray(y)


def _check_labels(y: Any) -> Array:
    # Where they can find nothing, scikit-learn's checks would take a quarter of a small fit.
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iub" and len(y) > 0
    if not (is_plain and 2 * (int(y.max()) - int(y.min()) + 1) <= len(y)):
        if (is_missing := pd.isna(as_labels(y))).any():
            raise ValueError(f"Input y contains NaN, or no label, at row {is_missing.argmax()}.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)  # warns if most labels are distinct
    return np.asarray(y)


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
    return weights


def seed_of(random_state: Any) -> int | None:
    if random_state is None:
        return None
    return int(check_random_state(random_state).randint(2**31 - 1))


def require_keys(attribute: Any, keys: Iterable[str]) -> None:
    """Of a dict from a model file."""
    for key in keys:
        if key not in attribute:
            raise KeyError(key)
