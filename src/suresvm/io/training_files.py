"""Several training files as one table. A reviewed batch among them gets its weights."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from suresvm.io.batches import joined, whole
from suresvm.io.readers import open_rows
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.reviewed import split_off_reviews
from suresvm.io.roles import Places, Roles, column_position, for_training
from suresvm.monitoring.reviews import training_weights
from suresvm.runtime import progress
from suresvm.runtime.wording import listed
from suresvm.tables.frames import ColumnIndex, Frame, column_names, find_columns, has_names
from suresvm.tables.labels import labelled


def read_training_files(
    paths: Sequence[Path], roles: Roles, options: ReadOptions, keep_na: bool | None
) -> tuple[Batch, Roles]:
    """The first file says what the columns are. The roles come back under its spelling."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("A file is named twice, and its rows would count twice.")
    parts: list[Batch] = []
    columns: ColumnIndex = None
    for path in paths:
        with progress.task(f"Reading {path.name}"), open_rows(path, options) as rows:
            if parts and (rows.columns is None) != (columns is None):
                raise ValueError(f"It holds another kind of data than {paths[0]}.")
            if rows.columns is None:
                batch = whole(rows.batches, Places(), options)
            elif not parts:
                roles, places = for_training(roles, rows.columns)
                batch = _weighed(whole(rows.batches, places, options), roles, (), keep_na)
                columns = getattr(batch.table, "columns", None)
            else:
                own, places = for_training(_without_absent(roles, rows.columns), rows.columns)
                batch = _weighed(whole(rows.batches, places, options), own, columns, keep_na)
                batch = replace(batch, table=_aligned(batch.table, columns, roles))
                _check_currencies(batch, parts)
        parts.append(batch)
    if len(parts) == 1:
        return parts[0], roles
    together = joined([_with_source(part, path) for part, path in zip(parts, paths, strict=True)])
    of_all = ("table", "labels", "names", "weights")
    return replace(parts[0], **{name: getattr(together, name) for name in of_all}), roles


def _without_absent(roles: Roles, columns: ColumnIndex) -> Roles:
    """A later file need not have the columns that are dropped."""
    found = zip(roles.drop, find_columns(columns, roles.drop), strict=True)
    return replace(roles, drop=[name for name, at in found if at is not None])


def _weighed(batch: Batch, roles: Roles, own_columns: ColumnIndex, keep_na: bool | None) -> Batch:
    if batch.weights is not None and (batch.weights != 1).any():
        progress.notice("The rows have weights of their own, which are used in training.")
    frame, reviews = split_off_reviews(batch.table, own_columns, is_training=True)
    if reviews is None:
        return batch
    advice = " Name the labels' column with --target."
    labels = frame.iloc[:, column_position(frame.columns, roles.target, advice)]
    weights = training_weights(reviews, labelled(labels, keep_na))
    return replace(batch, table=frame[weights > 0], weights=weights[weights > 0])


def _aligned(frame: Frame, columns: ColumnIndex, roles: Roles) -> Frame:
    if not (has_names(frame.columns) and has_names(columns)):
        if len(columns) != frame.shape[1]:
            raise ValueError(f"It has {frame.shape[1]} columns, and the first file {len(columns)}.")
        return frame.set_axis(columns, axis=1)
    names = column_names(columns)
    found = dict(zip(names, find_columns(frame.columns, names), strict=True))
    if absent := [name for name, at in found.items() if at is None and name not in roles.drop]:
        raise ValueError(f"It lacks {listed(absent)}, which the first file has. --drop omits one.")
    present = {name: at for name, at in found.items() if at is not None}
    if len(others := frame.columns.delete(list(present.values()))):
        progress.notice(f"The first file lacks {listed(others)}, so no such column is used.")
    frame = frame.iloc[:, list(present.values())].set_axis(list(present), axis=1)
    return frame.reindex(columns=names).set_axis(columns, axis=1)


def _check_currencies(batch: Batch, earlier: list[Batch]) -> None:
    signs = {name: sign for part in earlier for name, sign in part.file.currencies}
    for name, sign in batch.file.currencies:
        if signs.get(name, sign) != sign:
            raise ValueError(f"Column {name!r} is in {sign}, but in another file in {signs[name]}.")


def _with_source(batch: Batch, path: Path) -> Batch:
    """Messages then name a row as "12 of a.csv"."""
    table: Frame = batch.table
    if not hasattr(table, "columns"):
        return batch
    weights = np.ones(len(table)) if batch.weights is None else batch.weights
    table = table.set_axis([f"{row} of {path.name}" for row in table.index])
    return replace(batch, table=table, weights=weights)
