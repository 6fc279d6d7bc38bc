"""The transformer from a raw table to scaled numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.bases.estimator import Estimator
from suresvm.preparation.inference import infer_encoding
from suresvm.preparation.scaling import Scaling, report_strays
from suresvm.preparation.table import TableEncoding
from suresvm.runtime.arrays import Array, Matrix, is_sparse, to_dense


class TablePreparer(TransformerMixin, Estimator):
    """A raw table to scaled numbers, as the command line does it.

    Text columns become one 0/1 feature a category, missing numbers take the training median, and
    identifiers are left out. Later tables are matched by column name, so their columns may be in
    another order, or more. What it decides is logged to the `suresvm` logger at level INFO.

    Parameters
    ----------
    scale : {"minmax", "robust", "standard", "shared", "none"}, default="minmax"
        Each feature to [0, 1]; the same, but for stray values far outside the rest, which are
        clipped; to mean 0 and variance 1; all by one range, as suits pixels; or not at all.
        Sparse features are divided by their whole range, but not shifted.
    identifiers : list of str
        Columns that name a row, besides those that it recognises.
    drop : list of str
        Columns to ignore.
    categorical : list of str
        Columns to read as categories even if they hold numbers.
    target : str, optional
        The label's column: never a feature, and where `suresvm evaluate` looks for labels.
    zero_based : bool, default=False
        Whether the command line is to count the indices of sparse text files from 0.
    sparse : bool, default=False
        Whether a frame's sparse columns give a sparse matrix, as a sparse matrix always does.

    Attributes
    ----------
    identifiers_ : list of str
        The identifier columns, named or recognised.
    """

    table_encoding_: TableEncoding
    table_scaling_: Scaling

    def __init__(
        self,
        *,
        scale: str = "minmax",
        identifiers: Sequence[str] = (),
        drop: Sequence[str] = (),
        categorical: Sequence[str] = (),
        target: str | None = None,
        zero_based: bool = False,
        sparse: bool = False,
    ) -> None:
        self.scale = scale
        self.identifiers = identifiers
        self.drop = drop
        self.categorical = categorical
        self.target = target
        self.zero_based = zero_based
        self.sparse = sparse

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        lists = map(_as_list, (self.identifiers, self.drop, self.categorical))
        target = self.target or getattr(y, "name", None)
        encoding = infer_encoding(X, target if isinstance(target, str) else None, *lists)
        encoding = replace(encoding, zero_based=bool(self.zero_based))
        rows = self._encoded(encoding, X)
        scaling = Scaling.fit(rows, self.scale)
        if scaling.limits is not None:
            report_strays(rows, scaling, encoding.feature_names)
        hold_steps(self, encoding, scaling)
        return self

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self.table_scaling_.apply(self._encoded(self.table_encoding_, X))

    def _encoded(self, encoding: TableEncoding, X: Any) -> Matrix:
        rows = encoding.apply(X)
        return rows if self.sparse or is_sparse(X) else to_dense(rows)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.table_encoding_.feature_names, object)


def hold_steps(preparer: TablePreparer, encoding: TableEncoding, scaling: Scaling) -> None:
    """Make it the fitted transformer of these two steps."""
    preparer.table_encoding_, preparer.table_scaling_ = encoding, scaling
    preparer.identifiers_ = list(encoding.identifiers)
    preparer.n_features_in_ = len(encoding.columns)
    if encoding.named:
        preparer.feature_names_in_ = np.array([column.name for column in encoding.columns], object)
    elif hasattr(preparer, "feature_names_in_"):  # from an earlier fit
        del preparer.feature_names_in_


def _as_list(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
