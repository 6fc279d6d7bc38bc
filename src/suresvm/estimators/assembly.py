"""Which of `AutoClassifier`'s rows are trained on, tested on or left out, and their features."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators import inputs
from suresvm.estimators.auto_pipeline import (
    CHOOSING_ONE_SVM,
    Options,
    chooses_features,
    given_options,
    pipeline_for,
    table_preparer_for,
    target_name,
    tell_of_features,
    transformer_for,
    with_scaling,
)
from suresvm.estimators.calibration_data import calibration_split
from suresvm.estimators.image_features import choose_features, has_one_size
from suresvm.estimators.pipelines import all_steps
from suresvm.estimators.rows import indexable, length, raw_rows, rows_where, take
from suresvm.estimators.spellings import merge_spellings
from suresvm.estimators.texts import with_rewordings_grouped
from suresvm.evaluation.results import positions
from suresvm.images.pixels import are_images
from suresvm.io.reviewed import split_off_reviews
from suresvm.monitoring.reviews import training_weights
from suresvm.rejection.options import RejectOptions
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice, check_number
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix, is_sparse
from suresvm.tables.cells import to_words
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.frames import Frame, as_frame, column_names, find_columns, has_sparse_columns
from suresvm.tables.inference import require_column
from suresvm.tables.labels import (
    check_labels,
    labelled,
    match_labels,
    order_of,
    ranks_of,
    skipped_unlabelled,
)
from suresvm.tables.totals import are_totals, skipped_totals
from suresvm.training.calibration_split import CalibrationSplit
from suresvm.training.targets import Targets
from suresvm.training.test_split import split_for_testing


@dataclass(frozen=True, eq=False)
class Prepared:
    pipeline: Pipeline
    """Its classifier is not fitted yet."""
    X: Any
    targets: Targets
    """This and `X` are of the rows in use: those to train on, and any calibration split."""
    split: CalibrationSplit | None
    features: Matrix
    """Of the rows to train on."""
    used: Integers
    tested: Integers
    """This and `used` are positions among the caller's rows."""
    labels: Array
    """Of the test split."""
    ranks: Integers | None
    """Of the classes, if an order was given."""
    columns: Frame
    """Of the rows in use, without the labels and weights. Images and sparse rows have none."""
    n_copies: int
    """Jittered ones of each image, to train on as well."""
    out_of_scope: Integers
    """Positions among the caller's rows. They serve only the reject rule."""
    out_of_scope_weights: Floats
    has_given_groups: bool
    """If not, the targets' groups are only those of rewordings."""

    @property
    def fitted_columns(self) -> dict[str, Column]:
        """Those of them that are features, in the order of the features."""
        encoding = getattr(self.pipeline[0], "table_encoding_", None)
        if encoding is None or self.columns.empty:
            return {}
        return {column.name: column for column in encoding.columns}

    @property
    def trained(self) -> Integers:
        """Positions among the rows in use."""
        if self.split is None:
            return np.arange(len(self.used))
        return np.flatnonzero(~self.split.untrained)

    def arguments_of_fit(self) -> tuple[Matrix, Any, Floats, Integers | None]:
        """For the classifier."""
        targets, rows = self.targets, self.trained
        groups = None if targets.groups is None else targets.groups[rows]
        y: Any = targets.y[rows]
        if self.ranks is not None and len(self.ranks) > 2:  # two classes need no order
            y = pd.Series(pd.Categorical(y, targets.classes[self.ranks.argsort()], ordered=True))
        return self.features, y, targets.weights[rows], groups


def without_reviews(options: Options, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """Rows that were spot-checked lose the old model's answers, and get their weights."""
    table, reviews = split_off_reviews(X, is_training=True)
    if reviews is None:
        return X, sample_weight
    labels, weights, _ = _targets(options, table, y, sample_weight, None)
    return table, weights * training_weights(reviews, labelled(labels, options.keep_na))


def prepare(options: Options, X: Any, y: Any, sample_weight: Any, groups: Any) -> Prepared:
    """The transformers are fitted once, on the rows to train on.

    Where rows are split off, they are first fitted on all, only to find the duplicates.
    """
    rule, seed = RejectOptions.of(options), options.random_state
    labels, weights, groups, used = training_rows(options, X, y, sample_weight, groups)
    pipeline = pipeline_for(options, X, y)
    rule.check_weights(weights[used])
    is_outside = are_out_of_scope(options, labels[used])
    outside, used = used[is_outside], used[~is_outside]
    if options.out_of_scope is not None and len(outside) == 0:
        raise ValueError(
            f"No row has the label {options.out_of_scope!r}, which is out_of_scope. Rows of weight "
            "0 do not count, nor a label such as NA without --keep-na."
        )
    if len(outside) and rule.guarantee is not None:
        raise ValueError(
            "A guarantee with out_of_scope needs rows that the model has never seen. Train without "
            "it, and then give it to `suresvm threshold` with such rows, in and out of scope."
        )

    def targets_of(rows: Integers) -> Targets:
        own = None if groups is None else groups[rows]
        return inputs.check_targets(len(rows), _typed(labels[rows]), weights[rows], own)

    def rows_at(rows: Integers) -> Any:
        return X if len(rows) == len(labels) else take(X, rows)

    targets, tested, split = targets_of(used), used[:0], None
    if options.test is not None or rule.guarantee is not None:
        drawn = inputs.seed_of(seed)
        with progress.silenced():
            first = clone(pipeline[0])
            features = first.fit_transform(rows_at(used), targets.y)
        targets = with_rewordings_grouped(targets, first, features)
        if options.test is not None:
            share = check_number("test", options.test, 0, 1)
            number = int(seed) if isinstance(seed, Integral) else drawn or 0
            kept, test = split_for_testing(features, targets.labels, targets.groups, share, number)
            used, tested, features = used[kept], used[test], features[kept]
            own = None if targets.groups is None else targets.groups[kept]
            targets = replace(targets_of(used), groups=own)
            drawn_outside = np.random.default_rng(number).permutation(outside)
            test, outside = np.split(drawn_outside, [int(share * len(outside))])
            tested = np.union1d(tested, test)
        if rule.guarantee is not None:
            # The draw follows the features alone, so that an unused column changes nothing.
            split = calibration_split(rule, features, features, targets, drawn)

    rows, trained = rows_at(used), np.ones(len(used), bool) if split is None else ~split.untrained
    pairs = options.cv.split() if isinstance(options.cv, PredefinedSplit) else options.cv
    if isinstance(pairs, Iterable) and not isinstance(pairs, str):  # of the caller's rows
        kept, given = used[trained], np.arange(len(labels))
        cv = [tuple(np.flatnonzero(np.isin(kept, given[own])) for own in pair) for pair in pairs]
        pipeline = pipeline_for(copy(options).set_params(cv=cv), X, y)
    own, n_copies = rows_where(rows, trained), 0
    if chooses_features(options, X):
        may_copy = not (given_options(options, CHOOSING_ONE_SVM) or options.cascade)
        pixels = table_preparer_for(options, X, y) if has_one_size(X) else None
        reader, n_copies = choose_features(options, own, targets.take(trained), pixels, may_copy)
        pipeline.steps[0] = ("prepare", with_scaling(options, reader))
    features = pipeline[0].fit_transform(own, targets.y[trained])
    tell_of_features(pipeline)
    if split is None and not len(tested):
        targets = with_rewordings_grouped(targets, pipeline[0], features)
    order = order_of(_given_labels(options, X, y)) if options.order is None else options.order
    ranks = None if order is None else ranks_of(targets.classes, order)
    of_test, columns = _typed(labels[tested]), _columns(options, rows, pipeline)
    parts = (pipeline, rows, targets, split, features, used, tested, of_test, ranks, columns)
    return Prepared(*parts, n_copies, outside, weights[outside], groups is not None)


def are_out_of_scope(options: Options, labels: Array) -> Mask:
    if options.out_of_scope is None:
        return np.zeros(len(labels), bool)
    return match_labels(labels, np.array([options.out_of_scope])) == 0


def _columns(options: Options, X: Any, pipeline: Pipeline) -> Frame:
    encoding = getattr(all_steps(pipeline)[0], "table_encoding_", None)
    if encoding is None or is_sparse(X) or are_images(X) or has_sparse_columns(X):
        return pd.DataFrame()
    frame = as_frame(X).set_axis(encoding.layout, axis=1)
    unused = find_columns(frame.columns, filter(None, (encoding.target, options.weight)))
    return frame.drop(columns=[frame.columns[at] for at in unused if at is not None])


def training_rows(
    options: Options, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Array, Floats, Integers | None, Integers]:
    """All rows' labels, with one spelling a class, weights and groups; and the rows to use."""
    labels, weights, groups = _targets(options, X, y, sample_weight, groups)
    used = _usable_rows(options, X, y, labels, None)
    used = used[weights[used] > 0]  # the others are absent from the scaling too

    def features() -> Matrix:
        with progress.silenced():
            return transformer_for(options, X, y).fit_transform(take(X, used), labels[used])

    check_labels(labels[used])
    labels = labels.copy()
    labels[used] = merge_spellings(labels[used], features, None if groups is None else groups[used])
    if len(set(labels[used].tolist())) == 1 and (target := target_name(options, X, y)):
        raise ValueError(
            f"Training needs at least 2 classes, but the data have 1 class (column {target!r}). "
            "If the labels are in another column, name it with --target."
        )
    return labels, weights, groups, used


def are_right(fitted: Any, X: Any, y: Any) -> tuple[Integers, Mask]:
    """The rows that have a label, and for each whether an `AutoClassifier` predicts it."""
    check_is_fitted(fitted)
    X = indexable(fitted, raw_rows(X), reset=False)
    labels = column_or_1d(inputs.as_labels(_given_labels(fitted, X, y)))
    inputs.check_length("y", labels, length(X))
    rows = _usable_rows(fitted, X, y, labels, fitted.classes_)
    predicted = fitted.predict(X if len(rows) == len(labels) else take(X, rows))
    truth = match_labels(labels[rows], fitted.classes_)
    return rows, truth == positions(predicted, fitted.classes_)


def _given_labels(options: Options, X: Any, y: Any) -> Any:
    if y is None and options.target is not None:
        y = column_of(X, options.target)
    inputs.require_y(options, y)
    return y


def _targets(
    options: Options, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Array, Floats, Integers | None]:
    """What `fit` was not given comes from the columns that the options name."""
    y = _given_labels(options, X, y)
    if sample_weight is None and options.weight is not None:
        cells = column_of(X, options.weight)
        sample_weight = NumberColumn(cells.name).encode(cells, cells.index)[:, 0]
    if groups is None and options.group is not None:
        groups = to_words(column_of(X, options.group))[1]
    labels, n_rows = column_or_1d(inputs.as_labels(y), warn=True), length(X)
    if pd.isna(labels).any():  # which may have made floats of integers
        labels = pd.Series(labels).convert_dtypes().to_numpy(object, na_value=None)
    inputs.check_length("y", labels, n_rows)
    return labels, inputs.check_weights(sample_weight, n_rows), inputs.check_groups(groups, n_rows)


def column_of(X: Any, name: str) -> Any:
    frame = as_frame(X)
    frame = frame.set_axis(column_names(frame.columns), axis=1)
    return frame[require_column(frame, name)]


def _usable_rows(
    options: Options, X: Any, y: Any, labels: Array, classes: Array | None
) -> Integers:
    """Those that have a label, and are no totals."""
    if options.keep_na is not None:
        check_choice("keep_na", options.keep_na, (False, True))
    table = as_frame(X) if isinstance(X, np.ndarray) and X.ndim == 2 else X
    if (is_total := are_totals(table, labels, target_name(options, X, y))).any():
        progress.warn(skipped_totals(table, is_total))
    rows = np.flatnonzero(~is_total)
    has_label = labelled(labels[rows], options.keep_na, classes)
    if not has_label.any():
        raise ValueError("Input y contains NaN, or no label, in every row.")
    if not has_label.all():
        progress.warn(skipped_unlabelled(labels[rows[~has_label]]))
    return rows[has_label]


def _typed(labels: Array) -> Array:
    """A missing label may have made objects of numbers."""
    return pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels
