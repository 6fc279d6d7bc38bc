"""Train again on old and reviewed rows, and keep the new model only if it is the better."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from suresvm.estimators.auto_classifier import AutoClassifier
from suresvm.estimators.persistence import whole_model
from suresvm.estimators.rows import take
from suresvm.evaluation.history import with_new_rule
from suresvm.evaluation.results import brier_losses
from suresvm.model.predictor import Model
from suresvm.monitoring.batches import Batch, parts_of
from suresvm.monitoring.reviews import Weights
from suresvm.monitoring.served import reviews_of
from suresvm.monitoring.spot_checks import draws_of, word_hashes
from suresvm.monitoring.updates import adapted_to, joined
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask
from suresvm.runtime.wording import counted
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.entities import with_names
from suresvm.tables.frames import concatenated, find_columns, has_sparse_columns
from suresvm.tables.labels import match_labels, read_labels
from suresvm.tables.times import Times

_HELD_OUT, _MOST_HELD_OUT = 1 / 3, 2000  # a share of the batch's labels, and a number of them
_FEWEST_COMPARED = 20


@dataclass(frozen=True)
class Comparison:
    """The old and the retrained model, on reviewed rows that neither was trained on.

    Attributes
    ----------
    n_samples : int
        The number of those rows. Each counts by one over its chance of review.
    old_brier_score, new_brier_score : float
        The mean squared error of each model's probabilities.
    old_error_rate, new_error_rate : float
        With every row answered.
    is_better : bool
        Whether the new Brier score is the lower. Only then does the new model take over.

    Examples
    --------
    >>> from suresvm.service import Comparison
    >>> Comparison(200, 0.41, 0.22, 0.30, 0.15).is_better
    True
    """

    n_samples: int
    old_brier_score: float
    new_brier_score: float
    old_error_rate: float
    new_error_rate: float

    @property
    def is_better(self) -> bool:
        return self.new_brier_score < self.old_brier_score - 1e-9


@dataclass(frozen=True, eq=False)
class Rows:
    """A table without `predict`'s columns, and what the old model makes of it."""

    table: Any
    batch: Batch


def retrained(
    auto: AutoClassifier,
    model: Model,
    answering: Model,
    training: Sequence[Rows],
    new: Rows,
    rate: float | None,
) -> tuple[AutoClassifier, Model, Comparison]:
    """`model` is `auto`'s, and has counted the `new` rows; `answering` is as it was before.

    The first two come back, unless the new ones are better.
    """
    weights = _weights(answering, new.batch, rate, is_reviewed=True)
    is_held_out = _held_out(auto, model, new, weights)
    parts = [(new, weights.of_labels * ~is_held_out)]
    given = {new.batch.rows_hash}
    for own in training:
        if own.batch.rows_hash not in given:
            given.add(own.batch.rows_hash)
            of_old = _weights(answering, own.batch, rate, is_reviewed=False)
            parts.insert(-1, (own, of_old.of_labels))
    _tell_of_absent_rows(model, [own.batch for own, _ in parts])
    candidate = clone(auto).set_params(test=None, guarantee=None)
    with warnings.catch_warnings():  # of a threshold that the held-out rows are about to move
        warnings.filterwarnings("ignore", ".*(No threshold meets|The rule gives up)")
        candidate.fit(*_arguments_of_fit(candidate, model, parts))

    fresh, rows = whole_model(candidate, model.training_file), np.flatnonzero(is_held_out)
    old, weights = new.batch.take(rows), Weights(*(own[rows] for own in weights))
    with progress.silenced():
        now = Batch.of(fresh, take(new.table, rows), old.labels, None, auto.n_jobs)
    of_labels = weights.of_labels * ~(old.is_training_row | now.is_training_row)
    if np.count_nonzero(of_labels) < _FEWEST_COMPARED:
        raise ValueError(
            "The training data hold the batch's own rows, so none are left to compare the models "
            "on. Give the batch only once."
        )
    briers, errors = np.transpose([_losses(model, old, of_labels), _losses(fresh, now, of_labels)])
    comparison = Comparison(int(np.count_nonzero(of_labels)), *briers.tolist(), *errors.tolist())
    if not comparison.is_better:
        return auto, model, comparison
    check = new.batch.divided(model.history.checks)[-1][1]
    assert check is not None
    return candidate, _taking_over(fresh, model, now, weights, check.rows_hash), comparison


def _weights(model: Model, batch: Batch, rate: float | None, is_reviewed: bool) -> Weights:
    """A table that is not known to be a reviewed batch holds plain training rows."""
    of_labels, of_rows = batch.is_labelled.astype(np.float64), np.ones(len(batch.hashes))
    for rows, check in batch.divided(model.history.checks):
        own = batch.take(rows)
        reviews = own.reviews
        if reviews is None and check is None and not is_reviewed:
            continue
        if reviews is None and check is not None:
            if check.spot_check == 1:
                continue
            if check.revision < model.history.revision_of_fit:
                raise ValueError(
                    f"The batch {check.name!r} was answered before the model was trained again, so "
                    "its draw cannot be repeated. Give it with the columns that `predict` wrote."
                )
        reviews = reviews_of(model, own, rate if check is None else check.spot_check)
        of_labels[rows], of_rows[rows] = reviews.weights(own.is_labelled)
    return Weights(of_labels, of_rows)


def _tell_of_absent_rows(model: Model, given: list[Batch]) -> None:
    if model.fingerprints is not None and not any(own.is_training_row.any() for own in given):
        progress.warn("None of these rows is one that the model was trained on. Is a file missing?")
    checks = model.history.checks
    present = {check for own in given for _, check in own.divided(checks)}
    if n_absent := len(set(checks) - present):
        progress.notice(
            f"The training data lack the rows of {counted(n_absent, 'earlier check')}. Name those "
            "batches with --training too, to learn from them."
        )


def _held_out(auto: AutoClassifier, model: Model, new: Rows, weights: Weights) -> Mask:
    """The batch's latest rows; or if it has no time, random ones, by groups."""
    order, has_label = draws_of(new.batch.hashes, 0), weights.of_labels > 0
    if isinstance(encoding := model.first_step, TableEncoding) and _is_table(new.table):
        frame = _as_in_training(encoding, new.table)
        if auto.group in frame:
            order = word_hashes(frame[auto.group]).astype(np.float64)
        elif auto.time_validation_ and (name := auto.time_validation_["column"]) in frame:
            fitted = next((own for own in encoding.columns if own.name == name), None)
            days = np.nan_to_num(Times.of(name, frame[name], fitted, auto.day_first).values)
            order = np.lexsort((order, days)).argsort()
    n_held_out = min(int(_HELD_OUT * has_label.sum()), _MOST_HELD_OUT)
    if n_held_out < _FEWEST_COMPARED:
        raise ValueError(
            f"To compare a new model with the old, the batch needs {3 * _FEWEST_COMPARED} reviewed "
            f"rows, and it has {has_label.sum():,}. Update without training, or join some batches."
        )
    return order >= np.sort(order[has_label])[-n_held_out]


def _is_table(table: Any) -> bool:
    return hasattr(table, "columns") and not has_sparse_columns(table)


def _as_in_training(encoding: TableEncoding, table: Any) -> Any:
    """Those of the training table's columns that it has, by their names there."""
    frame, names = with_names(table, encoding), encoding.layout
    found = dict(zip(names, find_columns(frame.columns, names), strict=True))
    present = {name: at for name, at in found.items() if at is not None}
    return frame.iloc[:, list(present.values())].set_axis(list(present), axis=1)


def _arguments_of_fit(
    auto: AutoClassifier, model: Model, parts: list[tuple[Rows, Floats]]
) -> tuple[Any, Any, Floats]:
    encoding, tables, labels, weights = model.first_step, [], [], []
    are_tables = isinstance(encoding, TableEncoding) and any(_is_table(r.table) for r, _ in parts)
    for own, of_labels in parts:
        if not len(rows := np.flatnonzero(of_labels)):
            continue
        table, factors = take(own.table, rows), np.ones(len(rows))
        if are_tables and isinstance(encoding, TableEncoding):
            table = _as_in_training(encoding, table)
            if auto.group is not None and auto.group not in table:
                raise ValueError(f"To train again, all rows need the column {auto.group!r}.")
            if auto.weight is not None and auto.weight in table:
                factors = NumberColumn(auto.weight).encode(table[auto.weight], table.index)[:, 0]
            table = table.reindex(columns=encoding.layout)
        tables.append(table)
        labels.append(own.batch.labels[rows].astype(object))
        weights.append(factors * of_labels[rows])
    X, y = concatenated(tables), pd.Series(_as_classes(np.concatenate(labels), model.classes))
    if isinstance(encoding, TableEncoding):
        y.name = encoding.target
        if are_tables:  # codes that look like numbers stay categories
            X = X.astype({own.name: "category" for own in encoding.categorical})
            X = X if encoding.named else X.set_axis(range(X.shape[1]), axis=1)
    return X, y, np.concatenate(weights)


def _as_classes(labels: Array, classes: Array) -> Array:
    truth = match_labels(labels, classes)
    if (truth >= 0).all():
        return classes[truth]
    labels = np.where(truth >= 0, classes.astype(object)[truth], labels)
    return labels if classes.dtype.kind in "OU" else read_labels(labels)


def _losses(model: Model, batch: Batch, weights: Floats) -> Floats:
    """The Brier score is bounded, and so can judge a model that lacks a class."""
    truth = match_labels(batch.labels, model.classes)
    briers = brier_losses(np.pad(batch.proba, ((0, 0), (0, 1))), truth)  # -1 finds the zeros
    return np.average([briers, batch.chosen != truth], axis=1, weights=weights)


def _taking_over(fresh: Model, old: Model, held_out: Batch, weights: Weights, batch: int) -> Model:
    """The new model inherits the history and the debt. The held-out rows move its threshold."""
    parts, earlier = [], (old, old.for_known_entities)
    for (own, rows), before in zip(parts_of(fresh, held_out), earlier, strict=False):
        if own.reject and before and before.reject:
            debts = [replace(e, n_rows=0.0, counts=0 * e.counts) for e in before.reject.evidence]
            own = replace(own, reject=replace(own.reject, evidence=tuple(debts)))
        parts.append(adapted_to(own, held_out, held_out.rows_hash, rows, weights, False, None))
    history = with_new_rule(old.history)
    checks = [
        replace(c, is_retrained=c.is_retrained or c.rows_hash == batch) for c in history.checks
    ]
    history = replace(history, checks=tuple(checks), revision_of_fit=history.revision)
    return replace(joined(parts), history=history)
