"""The transformer from a raw table to scaled numbers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suresvm.images.pixels import are_images
from suresvm.input_checks.profile import InputCheck, profile_table
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Matrix, is_sparse, to_dense
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.frames import has_sparse_columns
from suresvm.tables.inference import ColumnSpec, as_names, declared_types, infer_encoding
from suresvm.tables.scaling import NormalScores, PartScaling, Scaler, Scaling, report_outliers
from suresvm.tables.tree_features import code_features, with_tree_features

_SCALES = ("auto", "minmax", "robust", "standard", "normal", "shared", "none")


class TablePreparer(TransformerMixin, BaseEstimator):
    """A transformer from a raw table to scaled numbers, the one that the commands use.

    Categories are one-hot encoded, missing numbers are imputed by the training median, dates and
    free text get features of their own, and identifiers are left out. Later tables are matched by
    column name, so their columns may be in another order, or more. What it decides is logged to the
    `suresvm` logger at level INFO.

    Parameters
    ----------
    scale : {"auto", "robust", "minmax", "standard", "normal", "shared", "none"}, default="auto"
        "minmax" takes each feature to [0, 1]. So does "robust", but it clips outliers. "standard"
        gives mean 0 and variance 1, and "normal" gives normal scores. "shared" scales all features
        by one range, as suits pixels. "auto" is "shared" for images, and otherwise "robust". Sparse
        input is divided by its whole range, but not shifted.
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
    enrich : bool, default=True
        Whether to find dates and free text, group rare categories, and add an indicator where
        missing values are informative. Free text, or many categories, give a sparse matrix.
        Without it, that is done only for a table that could not be used otherwise.
    dates : list of str, default=()
        Columns to read as dates or time stamps.
    text : list of str, default=()
        Columns to read as free text.
    numeric : list of str, default=()
        Columns to read as plain numbers, whatever their name or their missing values suggest.
    day_first : bool, default=None
        Whether 03/04/2024 is in April. With None, the column's other dates must show it.
    decimal : {".", ","}, default=None
        The decimal mark in a text such as "1,234 kg", if its column's other cells do not show it.
    column_types : dict, default=None
        By column, its type: "numeric", "categorical", "dates" or "text", as those four lists give
        it; or "bands"; or with a `text_model`, "embedding".
    text_model : str, default=None
        A sentence-transformers model, by its name on the Hugging Face Hub or by its folder. Each
        column of free text then gets its embedding too. It needs the extra `text`.
    for_trees : bool, default=False
        Whether to add what the trees of `AutoClassifier` need: a missing indicator for each column
        with missing values, and codes for the categories if a column has many. They would mislead
        a kernel.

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
    input_check_: InputCheck | None

    def __init__(
        self,
        *,
        scale: str = "auto",
        identifiers: Sequence[str] = (),
        drop: Sequence[str] = (),
        categorical: Sequence[str] = (),
        target: str | None = None,
        zero_based: bool = False,
        sparse: bool = False,
        enrich: bool = True,
        dates: Sequence[str] = (),
        text: Sequence[str] = (),
        numeric: Sequence[str] = (),
        day_first: bool | None = None,
        decimal: str | None = None,
        column_types: Mapping[str, str] | None = None,
        text_model: str | None = None,
        for_trees: bool = False,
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
        self.decimal = decimal
        self.column_types = column_types
        self.text_model = text_model
        self.for_trees = for_trees

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what each column holds, and how to scale it.

        Parameters
        ----------
        X : table of shape (n_samples, n_columns)
            A pandas, Polars or Arrow table, an array, a sparse matrix, a list of dicts with one for
            each row, a dict of columns, or a list of texts or images.
        y : array-like of shape (n_samples,), default=None
            The labels. With `enrich` they show which missing values are worth a feature.

        Returns
        -------
        self : TablePreparer
            The fitted transformer.
        """
        check_choice("scale", self.scale, _SCALES)
        method = self.scale
        if method == "auto":
            method = "shared" if are_images(X) else "robust"
        encoding = replace(infer_encoding(X, self._spec(y), y), zero_based=bool(self.zero_based))
        if self.for_trees:
            encoding = with_tree_features(encoding, X)
        rows = self._encoded(encoding, X)
        scaling: Scaler
        if not is_sparse(rows):
            scaling = _dense_scaling(method, rows, encoding.feature_names)
            if self.for_trees and isinstance(scaling, Scaling):
                codes = code_features(rows)
                scaling.offset[codes], scaling.spread[codes] = 0, 1
        elif encoding.is_sparse and not has_sparse_columns(X):
            scaling = _scaling_of_measurements(method, rows, encoding)
        else:
            if method == "normal":
                progress.notice("Sparse rows get no normal scores, which would fill their zeros.")
            scaling = Scaling.fit(rows, method)
        self._from_steps(iter([encoding, scaling]))
        self.input_check_ = InputCheck((encoding,), profile_table(encoding, X))
        return self

    def _spec(self, y: Any) -> ColumnSpec:
        check_choice("enrich", self.enrich, (False, True))
        if self.day_first is not None:
            check_choice("day_first", self.day_first, (False, True))
        target = self.target or getattr(y, "name", None)
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        return ColumnSpec(
            decimal=self.decimal,
            text_model=None if self.text_model is None else os.fspath(self.text_model),
            target=target if isinstance(target, str) else None,
            day_first=None if self.day_first is None else bool(self.day_first),
            enrich=bool(self.enrich),
            identifiers=as_names(self.identifiers),
            drop=as_names(self.drop),
            types=declared_types(self),
        )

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

    def _to_steps(self) -> list[Step]:
        check_is_fitted(self)
        return [self.table_encoding_, self.table_scaling_]

    def _from_steps(self, steps: Iterator[Step]) -> None:
        encoding, scaling = next(steps, None), next(steps, None)
        if not (isinstance(encoding, TableEncoding) and isinstance(scaling, Scaler)):
            raise ValueError("its TablePreparer does not match its preparation")
        self.table_encoding_, self.table_scaling_, self.input_check_ = encoding, scaling, None
        self.identifiers_, self.n_features_in_ = list(encoding.identifiers), len(encoding.columns)
        if encoding.named:
            self.feature_names_in_ = np.array([column.name for column in encoding.columns], object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_


def _dense_scaling(method: str, rows: Floats, names: Sequence[str]) -> Scaling | NormalScores:
    if method == "normal":
        return NormalScores.fit(rows)
    scaling = Scaling.fit(rows, method)
    if scaling.limits is not None:
        report_outliers(rows, scaling, names)
    return scaling


def _scaling_of_measurements(method: str, rows: Matrix, encoding: TableEncoding) -> Scaler:
    """Words and indicators stay as they are."""
    needs_scaling = np.array([column.needs_scaling for column in encoding.columns])
    features = np.flatnonzero(needs_scaling[encoding.column_of_feature])
    if len(features) == 0:
        return Scaling.fit(rows, "none")
    names = np.array(encoding.feature_names, object)[features].tolist()
    scaling = _dense_scaling(method, rows[:, features].toarray(), names)
    return PartScaling(rows.shape[1], features, scaling)
