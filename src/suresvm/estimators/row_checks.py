"""The input check for a fitted estimator, whatever transformers it begins with."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils import get_tags

from suresvm.estimators import pipelines
from suresvm.estimators.base import ModelClassifier
from suresvm.estimators.image_transformers import ImageTransformer, Thumbnails
from suresvm.estimators.inputs import encoding_of_numbers
from suresvm.estimators.rows import length, take
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.input_checks.characters import CharacterProfile
from suresvm.input_checks.profile import InputCheck, TableProfile, profile_table
from suresvm.kernels.function import FunctionKernel
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, blocks, is_sparse
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.entities import is_named_as_entity
from suresvm.tables.frames import (
    as_frame,
    column_names,
    has_names,
    has_sparse_columns,
    is_list_of_texts,
)
from suresvm.tables.inference import ColumnSpec, infer_encoding

_SCALERS = {StandardScaler, MinMaxScaler, MaxAbsScaler}
# A column is important if shuffling it moves the probabilities by this share of what shuffling
# all columns does.
_IMPORTANT = 0.2
# The rows to predict for that: for each column, and in all. Of more columns, none weighs so much.
_MOST_ROWS, _MOST_IN_ALL, _MOST_COLUMNS = 200, 5000, 500
_ROWS_A_BLOCK = 2000


def input_check_for(estimator: BaseEstimator, X: Any, truth: Integers) -> InputCheck | None:
    """From its training rows if it remembers them, and otherwise from X.

    None if the rows are no table, texts or images that we can read.
    """
    *transformers, last = pipelines.fitted_steps(estimator)
    first, kinds = transformers[0] if transformers else last, list(map(type, transformers))
    n_tables = int(type(first) is TablePreparer)  # pixels may come in one
    if n_tables < len(kinds) and isinstance(reader := transformers[n_tables], ImageTransformer):
        if isinstance(reader, Thumbnails):
            return None
        if pipelines.is_ours(reader):
            steps = [step for own in transformers[: n_tables + 1] for step in own._to_steps()]
            return InputCheck(steps, CharacterProfile.fit(steps, X, reader.n_jobs))
    if type(first) is TablePreparer:
        check = first.input_check_ or _check_by(first.table_encoding_, X)
        profile = check.profile
        if not isinstance(profile, TableProfile) or profile.required is not None:
            return check
        importances = column_importances(estimator, X, truth, first.table_encoding_)
        return _with_required(check, first.table_encoding_, importances)
    if isinstance(last, ModelClassifier) and set(kinds) <= _SCALERS:
        return _check_by(encoding_of_numbers(first), X) if _takes_numbers(last) else None
    return None if get_tags(first).input_tags.pairwise else _behind_others(estimator, X, truth)


def allowing_new_entities(check: InputCheck) -> InputCheck:
    """For a model that has been validated by entity: no identifier is required to be known."""
    profile, encoding = check.profile, check.steps[0]
    if not isinstance(profile, TableProfile) or profile.required is None:
        return check
    assert isinstance(encoding, TableEncoding)
    names = encoding.names_numbers_first[profile.required]
    is_entity = np.array([is_named_as_entity(name) for name in names], bool)
    return replace(check, profile=replace(profile, required=profile.required[~is_entity]))


def _check_by(encoding: TableEncoding, X: Any) -> InputCheck:
    return InputCheck((encoding,), profile_table(encoding, X))


def _takes_numbers(classifier: ModelClassifier) -> bool:
    model = classifier.kernel_model_
    kernels = [own.machines.blocks[0].kernel for own in model.kernel_members]
    return model.takes_features and not any(isinstance(own, FunctionKernel) for own in kernels)


def _behind_others(estimator: BaseEstimator, X: Any, truth: Integers) -> InputCheck | None:
    """Someone else's transformer may drop a column, so only those that move an answer count."""
    if is_sparse(X):
        is_finite = np.isfinite(X.data).all()
        return _check_by(TableEncoding.of_numbers(int(X.shape[1])), X) if is_finite else None
    if (len(X.shape) == 1 and not is_list_of_texts(X)) or has_sparse_columns(X):
        return None
    frame = as_frame(X)
    names = column_names(frame.columns)
    found = [_column(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True)]
    if not (columns := tuple(filter(None, found))) or len(set(names)) < len(names):
        return None
    encoding = TableEncoding(columns, has_names(frame.columns), layout=tuple(names))
    importances = column_importances(estimator, X, truth, encoding)
    if (is_used := importances != 0).any():
        used = tuple(column for column, own in zip(columns, is_used, strict=True) if own)
        encoding, importances = replace(encoding, columns=used), importances[is_used]
    return _with_required(_check_by(encoding, X), encoding, importances)


def _column(name: str, cells: Any) -> Column | None:
    if cells.dtype.kind in "biuf":
        return NumberColumn(name)
    with suppress(ValueError), progress.silenced():
        return infer_encoding(cells.to_frame(name), ColumnSpec(enrich=True)).columns[0]
    return None


def _with_required(check: InputCheck, encoding: TableEncoding, importances: Floats) -> InputCheck:
    assert isinstance(check.profile, TableProfile)
    important = np.flatnonzero(importances >= _IMPORTANT).tolist()
    names = [encoding.columns[k].name for k in important]
    is_important = np.isin(encoding.names_numbers_first, names)
    required = np.flatnonzero(is_important & check.profile.is_always_usable)
    return replace(check, profile=replace(check.profile, required=required))


def column_importances(
    estimator: BaseEstimator, X: Any, truth: Integers, encoding: TableEncoding
) -> Floats:
    """Permutation importance, for each of the encoding's columns. NaN where it is not measured."""
    n_columns = len(encoding.columns)
    if n_columns == 1:
        return np.ones(1)
    if n_columns > _MOST_COLUMNS or len(X.shape) != 2 or is_sparse(X) or has_sparse_columns(X):
        return np.full(n_columns, np.nan)
    n_rows = min(_MOST_ROWS, _MOST_IN_ALL // n_columns)
    random = np.random.default_rng(0)
    chances = 1 / np.bincount(truth + 1)[truth + 1]  # so that a rare class's columns count
    own, donors = random.choice(length(X), (2, n_rows), p=chances / chances.sum())
    positions = encoding.positions(as_frame(X))
    with progress.silenced(), warnings.catch_warnings(action="ignore"):  # of rows that we made up
        before, of_donors = (estimator.predict_proba(take(X, rows)) for rows in (own, donors))
        after = [
            estimator.predict_proba(_shuffled(X, own, donors, positions[some]))
            for some in blocks(n_columns, _ROWS_A_BLOCK // n_rows)
        ]
    moves = np.abs(np.reshape(np.concatenate(after), (n_columns, *before.shape)) - before)
    moves[moves < 1e-6] = 0  # rounding may depend on the batch
    return moves.sum(axis=(1, 2)) / max(np.abs(of_donors - before).sum(), 1e-9)


def _shuffled(X: Any, own: Integers, donors: Integers, positions: list[int]) -> Any:
    """For each of these columns in turn, the `own` rows with the `donors`' values in it."""
    mixed = take(X, np.tile(own, len(positions)))
    for turn, position in enumerate(positions):
        rows = np.concatenate([donors if k == turn else own for k in range(len(positions))])
        if hasattr(X, "iloc"):
            mixed.isetitem(position, X.iloc[rows, position].array)
        elif hasattr(X, "with_columns"):  # Polars
            mixed = mixed.with_columns(X.to_series(position).gather(rows))
        else:
            mixed[:, position] = X[rows, position]
    return mixed
