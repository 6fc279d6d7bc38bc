"""The transformer from a raw table to scaled numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.base import Estimator
from suresvm.input_checks.profile import Profile
from suresvm.input_checks.profiling import profile_table
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Matrix, is_sparse, to_dense
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import has_sparse_columns
from suresvm.tables.inference import LISTS, ColumnSpec, infer_encoding
from suresvm.tables.scaling import NormalScores, PartScaling, Scaler, Scaling, report_outliers

_SCALES = ("minmax", "robust", "standard", "normal", "shared", "none")


class TablePreparer(TransformerMixin, Estimator):
    """A transformer from a raw table to scaled numbers, the one that the commands use.

    Words become one 0/1 feature a category, missing numbers take the training median, and
    identifiers are left out. Later tables are matched by column name, so their columns may be in
    another order, or more. What it decides is logged to the `suresvm` logger at level INFO.

    Parameters
    ----------
    scale : {"minmax", "robust", "standard", "normal", "shared", "none"}, default="minmax"
        "minmax" takes each feature to [0, 1]. So does "robust", but it clips stray values far
        outside the rest. "standard" gives mean 0 and variance 1, and "normal" gives normal scores.
        "shared" scales all features by one range, as suits pixels. Sparse input is divided by its
        whole range, but not shifted.
    identifiers : list of str, default=()
        Columns that name a row, besides those that it recognises.
    drop : list of str, default=()
        Columns to ignore.
    categorical : list of str, default=()
        Columns to read as categories even if they hold numbers.
    target : str, default=None
        The label's column: never a feature, and where `suresvm evaluate` looks for labels. None
        takes the name of `y`, if it has one.
    zero_based : bool, default=False
        Whether the commands are to count the indices of sparse text files from 0.
    sparse : bool, default=False
        Whether a frame's sparse columns give a sparse matrix, as a sparse matrix always does.
    enrich : bool, default=False
        Whether to find dates and free text, pool rare categories, and make a feature of the gaps
        that tell something about the labels. Free text, or many categories, give a sparse matrix.
        Without it, that is done only for a table that could not be used otherwise.
    dates : list of str, default=()
        Columns to read as dates or time stamps.
    text : list of str, default=()
        Columns to read as free text.
    numeric : list of str, default=()
        Columns to read as plain numbers, whatever their name or their gaps suggest.
    day_first : bool, default=None
        Whether 03/04/2024 is in April. With None, the column's other dates must show it.

    Attributes
    ----------
    identifiers_ : list of str
        The identifier columns, named or recognised.
    n_features_in_ : int
        The number of columns that it reads.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the table had names.

    Examples
    --------
    >>> from suresvm.features import TablePreparer
    >>> table = {"weight": [10, 20, None, 50], "colour": ["red", "blue", "green", "red"]}
    >>> TablePreparer().fit_transform(table).tolist()
    [[0.0, 0.0, 0.0, 1.0], [0.25, 1.0, 0.0, 0.0], [0.25, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 1.0]]
    """

    table_encoding_: TableEncoding
    table_scaling_: Scaler
    usual_rows_: Profile | None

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
        enrich: bool = False,
        dates: Sequence[str] = (),
        text: Sequence[str] = (),
        numeric: Sequence[str] = (),
        day_first: bool | None = None,
    ) -> None:
        self.scale = scale
        self.identifiers = identifiers
        self.drop = drop
        self.categorical = categorical
        self.target = target
        self.zero_based = zero_based
        self.sparse = sparse
        self.enrich = enrich
        self.dates = dates
        self.text = text
        self.numeric = numeric
        self.day_first = day_first

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what each column holds, and how to scale it.

        Parameters
        ----------
        X : table of shape (n_samples, n_columns)
            A frame, an array, a sparse matrix, a list of dicts with one for each row, or a dict of
            columns.
        y : array-like of shape (n_samples,), default=None
            The labels. With `enrich` they show which gaps are worth a feature.

        Returns
        -------
        self : TablePreparer
            The fitted transformer.
        """
        if self.scale not in _SCALES:
            raise ValueError(f"scale must be one of {', '.join(_SCALES)}; got {self.scale!r}.")
        encoding = replace(infer_encoding(X, self._spec(y), y), zero_based=bool(self.zero_based))
        rows = self._encoded(encoding, X)
        scaling: Scaler
        if not is_sparse(rows):
            scaling = self._dense_scaling(rows, encoding.feature_names)
        elif encoding.is_sparse and not has_sparse_columns(X):
            scaling = self._scaling_of_measurements(rows, encoding)
        else:
            if self.scale == "normal":
                progress.notice("Sparse rows get no normal scores, which would fill their zeros.")
            scaling = Scaling.fit(rows, self.scale)
        hold_steps(self, encoding, scaling)
        self.usual_rows_ = profile_table(encoding, X)
        return self

    def _spec(self, y: Any) -> ColumnSpec:
        check_choice("enrich", self.enrich, (False, True))
        if self.day_first is not None:
            check_choice("day_first", self.day_first, (False, True))
        target = self.target or getattr(y, "name", None)
        return ColumnSpec(
            target=target if isinstance(target, str) else None,
            day_first=None if self.day_first is None else bool(self.day_first),
            enrich=bool(self.enrich),
            **{role: _as_list(getattr(self, role)) for role in LISTS},
        )

    def _dense_scaling(self, rows: Floats, names: Sequence[str]) -> Scaling | NormalScores:
        if self.scale == "normal":
            return NormalScores.fit(rows)
        scaling = Scaling.fit(rows, self.scale)
        if scaling.limits is not None:
            report_outliers(rows, scaling, names)
        return scaling

    def _scaling_of_measurements(self, rows: Matrix, encoding: TableEncoding) -> Scaler:
        """Words and indicators stay as they are."""
        needs_scaling = np.array([column.needs_scaling for column in encoding.columns])
        features = np.flatnonzero(needs_scaling[encoding.column_of_feature])
        if len(features) == 0:
            return Scaling.fit(rows, "none")
        names = np.array(encoding.feature_names, object)[features].tolist()
        scaling = self._dense_scaling(rows[:, features].toarray(), names)
        return PartScaling(rows.shape[1], features, scaling)

    def transform(self, X: Any) -> Matrix:
        """Turn a table into scaled features.

        Parameters
        ----------
        X : table of shape (n_samples, n_columns)
            In any form that `fit` takes, or a dict for one row.

        Returns
        -------
        features : ndarray or sparse matrix of shape (n_samples, n_features)
            The columns are in the order of `get_feature_names_out`.
        """
        check_is_fitted(self)
        return self.table_scaling_.apply(self._encoded(self.table_encoding_, X))

    def _encoded(self, encoding: TableEncoding, X: Any) -> Matrix:
        rows = encoding.apply(X)
        return rows if self.sparse or encoding.is_sparse or is_sparse(X) else to_dense(rows)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Give the names of the features.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        names : ndarray of str, of shape (n_features,)
            One for each column that `transform` gives.
        """
        check_is_fitted(self)
        return np.array(self.table_encoding_.feature_names, object)


def hold_steps(preparer: TablePreparer, encoding: TableEncoding, scaling: Scaler) -> None:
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
