"""Labelled rows from a file, to train or to test on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from suresvm.data import roles as column_roles
from suresvm.data.batches import whole, without_unused_zero
from suresvm.data.readers import open_rows
from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.roles import Places, Roles
from suresvm.model.model import Step
from suresvm.preparation.cells import to_words
from suresvm.preparation.frames import Frame, column_names
from suresvm.preparation.labels import read_labels
from suresvm.preparation.table import Column, TableEncoding
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, dense_if_full, is_sparse


@dataclass(frozen=True, eq=False)
class Examples:
    table: Any
    labels: Array
    roles: Roles
    """Under the table's own spelling of the names."""
    weights: Floats | None = None
    groups: Integers | None = None
    names: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def row_names(self) -> Array:
        """What to call each row in a report: its name, or else its number in the file."""
        if self.names is not None:
            return self.names
        return np.asarray(getattr(self.table, "index", np.arange(len(self)) + 1))

    def take(self, rows: Integers) -> Self:
        weights, groups = (None if a is None else a[rows] for a in (self.weights, self.groups))
        table = getattr(self.table, "iloc", self.table)[rows]
        names = self.row_names[rows]
        return type(self)(table, self.labels[rows], self.roles, weights, groups, names)


def read_training(path: Path, roles: Roles, options: ReadOptions) -> Examples:
    with progress.task(f"Reading {path.name}"), open_rows(path, options) as rows:
        places = Places()
        if rows.columns is not None:
            roles, places = column_roles.for_training(roles, rows.columns)
        batch = whole(rows, places)
    if rows.columns is not None:
        examples = _from_table(batch.table, roles, places)
    elif any(vars(roles).values()):
        raise ValueError(f"{path} has no named columns, so no option can name one.")
    else:
        examples = _from_arrays(batch, path)
    labels, has_label = read_labels(examples.labels)
    return replace(_skip_unlabelled(examples, has_label), labels=labels)


def read_test(path: Path, first_step: Step, target: str | None, options: ReadOptions) -> Examples:
    """Rows for a model that begins with `first_step`. The labels stay as they are spelt."""
    options = column_roles.expecting(first_step, options)
    with progress.task(f"Reading {path.name}"), open_rows(path, options) as rows:
        places = Places()
        if rows.columns is not None:
            places = column_roles.for_testing(first_step, rows.columns, target)
        batch = whole(rows, places)
    if rows.columns is not None:
        examples = _tested_from_table(batch.table, first_step, places)
    else:
        table = batch.table
        if is_sparse(table) and options.zero_based is None:
            table, _ = without_unused_zero(table)
        examples = Examples(table, _own_labels(batch, path), Roles(target), names=batch.names)
    words, positions = to_words(examples.labels)
    return _skip_unlabelled(examples, (words != "")[positions])


def _from_table(frame: Frame, roles: Roles, places: Places) -> Examples:
    weights, groups = None, None
    if roles.weight:
        weights = Column(roles.weight).encode(frame.iloc[:, places.weight], frame.index)[:, 0]
    if roles.group:
        _, groups = to_words(frame.iloc[:, places.group])
    examples = Examples(frame, np.asarray(frame.iloc[:, places.target]), roles, weights, groups)
    if weights is not None and weights.any():  # a row of weight 0 is absent from the scaling too
        return examples.take(np.flatnonzero(weights))
    return examples


def _from_arrays(batch: Batch, path: Path) -> Examples:
    table, zero_based = batch.table, False
    if is_sparse(table):
        table, zero_based = without_unused_zero(table)
        table = dense_if_full(table)  # and then it is scaled like any other table
    roles = Roles(zero_based=zero_based)
    return Examples(table, _own_labels(batch, path), roles, names=batch.names)


def _tested_from_table(frame: Frame, first_step: Step, places: Places) -> Examples:
    assert places.target is not None
    column_roles.report_absent_identifiers(first_step, places)
    labels = np.asarray(frame.iloc[:, places.target])
    roles = Roles(target=column_names(frame.columns)[places.target])
    naming = list(places.identifiers.values())
    names = np.asarray(frame.iloc[:, naming[0]]) if naming else None
    if isinstance(first_step, TableEncoding) and not first_step.layout:  # fitted on an array
        frame = frame.iloc[:, np.arange(frame.shape[1]) != places.target]
    return Examples(frame, labels, roles, names=names)


def _skip_unlabelled(examples: Examples, present: Mask) -> Examples:
    if not present.any():
        raise ValueError(
            f"No row has a label in column {target!r}."
            if (target := examples.roles.target)
            else "No image has a label. Put each class's images in a subfolder of its own."
        )
    if present.all():
        return examples
    skipped = int((~present).sum())
    progress.notice(f"Skipped {skipped:,} {'row' if skipped == 1 else 'rows'} with no label.")
    return examples.take(np.flatnonzero(present))


def _own_labels(batch: Batch, path: Path) -> Array:
    if batch.labels is None:
        raise ValueError(f"Found no labels for {path}. For an IDX file, name them with --labels.")
    return batch.labels
