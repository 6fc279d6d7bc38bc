"""Checks of the data given to `fit` and `predict`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from suresvm.arrays import Array, Floats, Integers, Matrix, is_sparse
from suresvm.codes.matrix import check_size
from suresvm.estimators.arguments import check_number
from suresvm.estimators.objects import ObjectKernel
from suresvm.runtime.threads import Workers
from suresvm.training.data import TrainingSet

_FLOATS = (np.float64, np.float32)


@dataclass(frozen=True, eq=False)
class Targets:
    """A row of weight 0 is absent, and so is a class that has only such rows."""

    y: Array
    classes: Array
    labels: Integers
    weights: Floats
    class_weights: Floats
    groups: Integers | None

    def training_set(self, rows: Matrix, workers: Workers) -> TrainingSet:
        return TrainingSet.of(
            rows, self.labels, self.weights, self.class_weights, self.groups, workers
        )


def check_training_rows(estimator: Any, X: Any, y: Any) -> Matrix:
    require_y(estimator, y)
    return _check_rows(estimator, X, reset=True)


def check_new_rows(estimator: Any, X: Any) -> Matrix:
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
    if isinstance(estimator._model.machines.blocks[0].kernel.function, ObjectKernel):
        return np.fromiter(X.to_numpy() if hasattr(X, "to_numpy") else X, object)
    return _check_rows(estimator, X, reset=False)


def _check_rows(estimator: Any, X: Any, reset: bool) -> Matrix:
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
        "suresvm.features.TablePreparer fills missing values."
    )


def require_y(estimator: Any, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def check_targets(
    n_rows: int, y: Any, sample_weight: Any = None, groups: Any = None, class_weight: Any = None
) -> Targets:
    y = _check_labels(y)
    weights = check_weights(sample_weight, n_rows)
    _check_length("y", y, n_rows)
    names, labels = np.unique(y, return_inverse=True)
    factors = _class_factors(class_weight, names)
    weights = weights * (factors[labels] > 0)
    totals = np.bincount(labels, weights, len(names))
    present = totals > 0
    if present.sum() < 2:
        raise ValueError(
            f"Training needs at least 2 classes, but the data have {present.sum()} class"
            + (f": {names[present].tolist()[0]!r}" if present.any() else "es")
            + ("." if present.all() else ", not counting rows of zero weight.")
        )
    check_size(int(present.sum()), 1)
    totals = totals[present]
    return Targets(
        y,
        names[present],
        (present.cumsum() - 1)[labels],
        weights,
        totals.mean() / totals if isinstance(class_weight, str) else factors[present],
        check_groups(groups, n_rows),
    )


def check_groups(groups: Any, n_rows: int) -> Integers | None:
    """Numbered in the order of their names."""
    if groups is None:
        return None
    _check_length("groups", groups, n_rows)
    return np.asarray(np.unique(column_or_1d(groups), return_inverse=True)[1])


def _check_length(name: str, given: Any, n_rows: int) -> None:
    if len(given) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows}, {name} has {len(given)}."
        )


def _check_labels(y: Any) -> Array:
    # Where they can find nothing, scikit-learn's checks would take a quarter of a small fit.
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iub" and len(y) > 0
    if not (is_plain and 2 * (int(y.max()) - int(y.min()) + 1) <= len(y)):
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


def _class_factors(class_weight: Any, classes: Array) -> Floats:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return np.ones(len(classes))
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")
    names = classes.tolist()
    # A fold may lack a class, so a spare key is a slip only if some class has no key.
    unknown = [key for key in class_weight if key not in names]
    if unknown and not all(name in class_weight for name in names):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes.")
    return np.array(
        [check_number("A class weight", class_weight.get(name, 1), closed=True) for name in names]
    )
