"""Labelled rows from a file, for the commands that train or test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from suresvm.arrays import Array, Floats, Integers, Matrix, is_sparse
from suresvm.cli.columns import column_position, identifier_columns, options_for
from suresvm.io.readers import read_whole
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.preparation.cells import to_words
from suresvm.preparation.inference import column_names
from suresvm.preparation.labels import read_labels
from suresvm.preparation.table import Column, TableEncoding, has_names
from suresvm.runtime import progress


@dataclass(frozen=True)
class Roles:
    """Which columns are something other than plain features."""

    target: str | None = None
    identifiers: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    weight: str | None = None
    zero_based: bool = False
    """For sparse text, whose columns have numbers instead of names."""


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

    def split(self, features: Matrix, fraction: float, seed: int) -> tuple[Self, Self]:
        """Rows to train on and to test on: in proportion by class, or whole groups.

        No test row is a copy, by its `features`, of a training row.
        """
        from suresvm.training.aside import set_aside
        from suresvm.training.data import TrainingSet

        labels = np.unique(self.labels, return_inverse=True)[1]
        originals = TrainingSet.unweighted(features, labels, self.groups).originals
        aside = set_aside(labels, self.groups, fraction, seed, originals)
        # A copy in another group cannot join its twin without splitting a group. But if every
        # test row has one, rows recur from group to group, and will in new groups too.
        tested = aside & ~np.isin(originals, originals[~aside])
        if not tested.any():
            tested = aside
        if n_copies := int(aside.sum() - tested.sum()):
            progress.notice(f"The test leaves out {n_copies:,} copies of rows in training groups.")
        return self.take(np.flatnonzero(~aside)), self.take(np.flatnonzero(tested))


def read_training(path: Path, roles: Roles, options: ReadOptions) -> Examples:
    def verbatim(columns: Any) -> list[int]:
        names = [*roles.identifiers, *roles.categorical, *filter(None, [roles.group])]
        return [column_position(columns, name) for name in (roles.target, *names)]

    with progress.task(f"Reading {path.name}"):
        batch = read_whole(path, replace(options, verbatim=verbatim))
    if not hasattr(batch.table, "columns"):
        if any(vars(roles).values()):
            raise ValueError(f"{path} has no named columns, so no option can name one.")
        table, roles = batch.table, Roles(zero_based=batch.zero_based)
        if is_sparse(table) and table.nnz > 0.2 * table.shape[0] * table.shape[1]:
            table = table.toarray()  # no larger, and then it is scaled like any other table
        return _labelled(Examples(table, _own_labels(batch, path), roles, names=batch.names))

    frame, names = batch.table, column_names(batch.table)

    def spelt(name: str | None) -> str:
        return names[column_position(frame.columns, name)]

    def cells(name: str | None) -> Any:
        return frame.iloc[:, column_position(frame.columns, name)]

    roles = Roles(
        spelt(roles.target),
        list(map(spelt, roles.identifiers)),
        list(map(spelt, roles.drop)),
        list(map(spelt, roles.categorical)),
        roles.group and spelt(roles.group),
        roles.weight and spelt(roles.weight),
    )
    if roles.target in (*roles.identifiers, *roles.drop, roles.group, roles.weight):
        raise ValueError(f"Column {roles.target!r} holds the labels. Name another with --target.")
    weights = (
        Column(roles.weight).encode(cells(roles.weight), frame.index) if roles.weight else None
    )
    examples = Examples(
        frame,
        np.asarray(cells(roles.target)),
        roles,
        None if weights is None else weights[:, 0],
        to_words(cells(roles.group))[1] if roles.group else None,
    )
    if examples.weights is not None and examples.weights.any():  # absent from the scaling too
        examples = examples.take(np.flatnonzero(examples.weights))
    return _labelled(examples)


def _labelled(examples: Examples) -> Examples:
    labels, present = read_labels(examples.labels)
    return replace(_skip_unlabelled(examples, present), labels=labels)


def _skip_unlabelled(examples: Examples, present: Array) -> Examples:
    if not present.any():
        raise ValueError(
            f"No row has a label in column {target!r}."
            if (target := examples.roles.target)
            else "No image has a label. Put each class's images in a subfolder of its own."
        )
    if present.all():
        return examples
    skipped = int((~present).sum())
    progress.notice(f"Skipped {skipped:,} row{'s' * (skipped > 1)} with no label.")
    return examples.take(np.flatnonzero(present))


def read_test(path: Path, reader: object, target: str | None, options: ReadOptions) -> Examples:
    """Rows for a model whose first step is `reader`. The labels stay as they are spelt."""

    def label_position(columns: Any) -> int:
        known = reader.target if isinstance(reader, TableEncoding) and target is None else None
        if known is None or not isinstance(reader, TableEncoding):
            position = column_position(columns, target)
        elif has_names(columns) and (reader.named or known in columns):
            position = column_position(columns, known, " Name the labels' column with --target.")
        elif len(columns) == len(reader.layout):
            position = reader.layout.index(known)
        else:
            raise ValueError(f"There are {len(columns)} columns; expected {len(reader.layout)}.")
        features = [column.name for column in getattr(reader, "columns", ())]
        if target is None and known is None and columns[position] in features:
            raise ValueError("The last column is a feature. Name the labels' column with --target.")
        return position

    with progress.task(f"Reading {path.name}"):
        batch = read_whole(path, options_for(reader, options, label_position))
    table, names = batch.table, batch.names
    if hasattr(table, "columns"):
        position = label_position(table.columns)
        labels, target = np.asarray(table.iloc[:, position]), column_names(table)[position]
        carried = identifier_columns(table, reader)
        names = next(iter(carried.values()), None)
        if isinstance(reader, TableEncoding) and not reader.layout:  # fitted on an array
            table = table.iloc[:, np.arange(table.shape[1]) != position]
    else:
        labels = _own_labels(batch, path)
    words, positions = to_words(labels)
    examples = Examples(table, labels, Roles(target), names=names)
    return _skip_unlabelled(examples, (words != "")[positions])


def _own_labels(batch: Batch, path: Path) -> Array:
    if batch.labels is None:
        raise ValueError(f"Found no labels for {path}. For an IDX file, name them with --labels.")
    return batch.labels
