"""Validation by entity: whether a model does worse on patients or accounts that it has not seen."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from suresvm.estimators.assembly import Prepared, column_of, prepare
from suresvm.estimators.auto_pipeline import Options
from suresvm.evaluation.results import brier_losses
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Floats
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.entities import entity_numbers, is_named_as_entity
from suresvm.tables.inference import as_names
from suresvm.tables.tree_features import TreeFeatures
from suresvm.training.entity_search import (
    Candidate,
    EntityColumns,
    find_entity_columns,
    gap_beyond_chance,
)


def entity_columns(options: Options, prepared: Prepared, time: str | None) -> EntityColumns | None:
    """Those that seem to name entities, unless the user has said how to hold rows out."""
    check_choice("entities", options.entities, (False, True))
    is_ours = isinstance(options.cv, Integral | None | str) and options.cv not in ("span", "train")
    if not (options.entities and is_ours) or prepared.has_given_groups:
        return None
    if not (fitted := prepared.fitted_columns):
        return None
    encoding = prepared.pipeline[0].table_encoding_
    places = {name: k for k, name in enumerate(fitted)}
    features, labels = prepared.features, prepared.targets.labels[prepared.trained]
    measured = TreeFeatures.of(features, labels).for_kernels
    frame, owners, candidates = prepared.columns, encoding.column_of_feature[measured], []
    for name, cells in frame.iloc[prepared.trained].items():
        column, own = fitted.get(name), owners == places.get(name, -1)
        may_name = column is None or type(column) in (NumberColumn, CategoryColumn)
        may_name |= type(column) is TextColumn and is_named_as_entity(name)
        if may_name and not (own.all() or name in (time, *as_names(options.numeric))):
            if isinstance(column, NumberColumn) and column.unit:
                cells = column.numbers_in(cells)[0]  # "12 kg" is judged as 12, not as a name
            with suppress(ValueError):  # a column that is no feature may hold lists
                candidates.append(Candidate.of(name, cells, own))
    if len(measured) < encoding.n_features:
        features = features[:, measured]
    return find_entity_columns(list(filter(None, candidates)), features, labels)


def prepare_by_entity(
    options: Options, found: EntityColumns, prepared: Prepared, X: Any, y: Any, sample_weight: Any
) -> tuple[Prepared, Prepared]:
    """For new entities, as if the column were the `group`; and for known ones, as if it were not.

    A test split is of whole entities, and neither is trained on it.
    """
    without_column = copy(options).set_params(drop=[*as_names(options.drop), *found.others])
    if set(prepared.fitted_columns) <= set(found.others):  # there is nothing else to learn from
        without_column = options
    with progress.silenced():  # the first preparation has told of the columns
        for_new = prepare(
            without_column, X, y, sample_weight, entity_numbers(column_of(X, found.groups))
        )
        if len(for_new.tested) == 0:
            return for_new, prepared
        weights = np.bincount(for_new.used, for_new.targets.weights, len(X))
        weights[for_new.out_of_scope] = for_new.out_of_scope_weights
        for_known = prepare(copy(options).set_params(test=None), X, y, weights, None)
    return for_new, replace(for_known, tested=for_new.tested, labels=for_new.labels)


def new_ones_are_worse(for_new: Prepared, of_new: Floats, of_known: Floats) -> bool:
    """From the two models' held-out probabilities of the rows in use."""
    targets = for_new.targets
    assert targets.groups is not None
    losses = [targets.weights * brier_losses(own, targets.labels) for own in (of_known, of_new)]
    return gap_beyond_chance(losses[0], losses[1], targets.groups) > 0
