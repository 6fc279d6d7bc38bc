"""Labelled rows from a file, to train or to test on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from suresvm.io import roles as column_roles
from suresvm.io.batches import whole, without_unused_zero
from suresvm.io.expected import Expected
from suresvm.io.readers import open_rows
from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.reviewed import split_off_reviews
from suresvm.io.roles import Places, Roles
from suresvm.io.training_files import read_training_files
from suresvm.model.predictor import TrainingFile
from suresvm.monitoring.reviews import check_is_no_sample
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, dense_if_full, is_sparse
from suresvm.runtime.wording import counted
from suresvm.tables.cells import filled_words, to_words
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.frames import Frame, column_names
from suresvm.tables.labels import labelled, order_of, read_labels, skipped_unlabelled
from suresvm.tables.numerals import is_number
from suresvm.tables.target import check_last_column
from suresvm.tables.totals import are_totals, skipped_totals, warn_of_summary
from suresvm.tables.units import Amounts

# Text with more different numbers than this holds measurements that were stored as text.
_MOST_CODES = 20


@dataclass(frozen=True, eq=False)
class Examples:
    table: Any
    labels: Array
    roles: Roles
    """Under the table's own spelling of the names."""
    weights: Floats | None = None
    groups: Integers | None = None
    names: Array | None = None
    file: TrainingFile = TrainingFile()
    name_column: str | None = None
    """Where `names` come from, if from a column."""
    order: list[Any] | None = None
    """Of the classes, if the file states one."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def row_names(self) -> Array:
        """What to call each row in a report: its name, or else its number in the file."""
        if self.names is not None:
            return self.names
        return np.asarray(getattr(self.table, "index", np.arange(len(self)) + 1))

    @property
    def name_heading(self) -> str:
        """What stands above `row_names`."""
        return self.name_column or ("file" if self.row_names.dtype == object else "row")

    @property
    def places(self) -> tuple[str, Array]:
        """A heading, and under it each row's number in the file, or else each picture's path."""
        if hasattr(self.table, "columns"):
            return "row", np.asarray(self.table.index)
        return self.name_heading, self.row_names

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            table=getattr(self.table, "iloc", self.table)[rows],
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            names=self.row_names[rows],
        )


def read_training(
    paths: Sequence[Path], roles: Roles, options: ReadOptions, keep_na: bool | None = None
) -> Examples:
    is_target_given, path = roles.target is not None, paths[0]
    batch, roles = read_training_files(paths, roles, options, keep_na)
    if hasattr(batch.table, "columns"):
        if not is_target_given:
            check_last_column(batch.table, roles.names)
        roles, places = column_roles.for_training(roles, batch.table.columns)
        examples = _from_table(batch, roles, places)
    elif any(vars(roles).values()):
        raise ValueError(f"{path} has no named columns, so no option can name one.")
    else:
        examples = _from_arrays(batch, path)
    examples = _skip_unlabelled(examples, keep_na, None)
    return replace(examples, labels=read_labels(examples.labels))


def read_test(path: Path, expected: Expected, target: str | None, options: ReadOptions) -> Examples:
    """The labels stay as they are spelt."""
    examples = read_batch(path, expected, target, options)
    table, reviews = split_off_reviews(examples.table, expected.table.layout)
    if reviews is not None:
        check_is_no_sample(reviews, labelled(examples.labels, None, expected.classes))
    return _skip_unlabelled(replace(examples, table=table), None, expected.classes)


def read_batch(
    path: Path, expected: Expected, target: str | None, options: ReadOptions
) -> Examples:
    """With the rows that have no label."""
    first_step, options = expected.first_step, options.expecting(expected)
    with progress.task(f"Reading {path.name}"), open_rows(path, options) as rows:
        places = Places()
        if rows.columns is not None:
            places = column_roles.for_testing(first_step, rows.columns, target)
        batch = whole(rows.batches, places, options)
    if rows.columns is not None:
        return _tested_from_table(batch.table, first_step, places)
    return Examples(batch.table, _own_labels(batch, path), Roles(target), names=batch.names)


def _from_table(batch: Batch, roles: Roles, places: Places) -> Examples:
    frame, is_kept = _without_totals(batch.table, places)
    weights, groups = None, None
    if roles.weight:
        weights = NumberColumn(roles.weight).encode(frame.iloc[:, places.weight], frame.index)[:, 0]
    if batch.weights is not None and ((own := batch.weights[is_kept]) != 1).any():
        weights = own if weights is None else own * weights
    if roles.group:
        _, groups = to_words(frame.iloc[:, places.group])
    if batch.index_name is not None and not roles.names(batch.index_name):
        roles = replace(roles, identifiers=[batch.index_name, *roles.identifiers])
    for name in batch.text_columns:
        is_one_column = name in frame and frame[name].ndim == 1
        if is_one_column and not roles.names(name) and not _holds_measurements(frame[name]):
            frame[name] = frame[name].astype("category")  # and so is never parsed
    file = replace(batch.file, group=roles.group, weight=roles.weight)
    cells = frame.iloc[:, places.target]
    examples = Examples(
        frame, np.asarray(cells), roles, weights, groups, file=file, order=order_of(cells)
    )
    if weights is not None and weights.any() and not weights.all():
        # A row of weight 0 is absent from the scaling too.
        progress.notice(f"Skipped {counted(int((weights == 0).sum()), 'row')} of weight 0.")
        return examples.take(np.flatnonzero(weights))
    return examples


def _without_totals(frame: Frame, places: Places) -> tuple[Frame, Mask]:
    """Also which rows are left."""
    is_total = are_totals(frame, frame.iloc[:, places.target], frame.columns[places.target])
    if is_total.any():
        progress.notice(skipped_totals(frame, is_total))
        frame = frame[~is_total].infer_objects()  # the word Total may have stood among numbers
    return frame, ~is_total


def _holds_measurements(cells: Any) -> bool:
    if (amounts := Amounts.among(*filled_words(cells))) and amounts.unit != "#":
        return True
    numbers = [word for word in to_words(cells)[0] if is_number(word)]
    return len(numbers) > _MOST_CODES and not any(re.match(r"0\d", word) for word in numbers)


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
    frame, _ = _without_totals(frame, places)
    labels = np.asarray(frame.iloc[:, places.target])
    roles = Roles(target=column_names(frame.columns)[places.target])
    name_column = next(iter(places.identifiers), None)
    names = np.asarray(frame.iloc[:, places.identifiers[name_column]]) if name_column else None
    if isinstance(first_step, TableEncoding) and not first_step.layout:  # fitted on an array
        frame = frame.iloc[:, np.arange(frame.shape[1]) != places.target]
    return Examples(frame, labels, roles, names=names, name_column=name_column)


def _skip_unlabelled(examples: Examples, keep_na: bool | None, classes: Array | None) -> Examples:
    present = labelled(examples.labels, keep_na, classes)
    if present[-1]:
        warn_of_summary(examples.table)
    if not present.any():
        raise ValueError(
            f"No row has a label in column {target!r}."
            if (target := examples.roles.target)
            else "No image has a label. Put each class's images in a subfolder of its own."
        )
    if present.all():
        return examples
    progress.notice(skipped_unlabelled(examples.labels[~present]))
    return examples.take(np.flatnonzero(present))


def _own_labels(batch: Batch, path: Path) -> Array:
    if batch.labels is None:
        raise ValueError(f"Found no labels for {path}. For an IDX file, name them with --labels.")
    return batch.labels
