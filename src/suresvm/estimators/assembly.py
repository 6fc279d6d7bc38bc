"""From `AutoClassifier`'s options and raw rows to a pipeline whose transformers are fitted."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators import inputs
from suresvm.estimators.auto_svc import AutoEnsemble, AutoSVC
from suresvm.estimators.calibration_data import calibration_split
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.image_features import choose_features, has_one_size, named_transformer
from suresvm.estimators.image_transformers import GradientDirections
from suresvm.estimators.pipelines import all_steps
from suresvm.estimators.rows import indexable, length, raw_rows, rows_where, take
from suresvm.estimators.spellings import merge_spellings
from suresvm.estimators.svc import SVC, kernel_kind
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.texts import with_rewordings_grouped
from suresvm.estimators.tuned import TunedSVC
from suresvm.evaluation.results import positions
from suresvm.images.encoding import GradientEncoding, ThumbnailEncoding
from suresvm.images.pixels import are_images
from suresvm.model.devices import check_device
from suresvm.monitoring.reviews import split_off_reviews, training_weights
from suresvm.rejection.options import RejectOptions
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice, check_number
from suresvm.runtime.arrays import Array, Floats, Integers, Mask, Matrix, is_sparse
from suresvm.tables.cells import spell, to_words
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.frames import Frame, as_frame, column_names, find_columns, has_sparse_columns
from suresvm.tables.inference import as_names, require_column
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

Options = Any
"""An `AutoClassifier`, of which only the arguments are read."""

_OF_AN_SVC = ("kernel", "degree", "coef0", "bias", "class_weight", "code", "decoder")
CHOOSING_ONE_SVM = ("C", "gamma", "cv", "scope", "scoring", "scale", *_OF_AN_SVC)
_OF_ANY_FIT = ("cache_size", "n_jobs", "random_state", "device")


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
        return np.flatnonzero(
            np.ones(len(self.used)) if self.split is None else ~self.split.untrained
        )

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
        may_copy = not (_given(options, CHOOSING_ONE_SVM) or options.cascade)
        pixels = _table_preparer(options, X, y) if has_one_size(X) else None
        reader, n_copies = choose_features(options, own, targets.take(trained), pixels, may_copy)
        pipeline.steps[0] = ("prepare", _with_scaling(options, reader))
    features = pipeline[0].fit_transform(own, targets.y[trained])
    _tell_of_features(pipeline)
    if split is None and not len(tested):
        targets = with_rewordings_grouped(targets, pipeline[0], features)
    order = order_of(_given_labels(options, X, y)) if options.order is None else options.order
    ranks = None if order is None else ranks_of(targets.classes, order)
    of_test, columns = _typed(labels[tested]), _columns(options, rows, pipeline)
    parts = (pipeline, rows, targets, split, features, used, tested, of_test, ranks, columns)
    return Prepared(*parts, n_copies, outside, weights[outside])


def _tell_of_features(pipeline: Pipeline) -> None:
    """What the ensemble cannot see by their values."""
    ensemble = getattr(pipeline[-1], "estimator", pipeline[-1])  # of a cascade
    if not isinstance(ensemble, AutoEnsemble):
        return
    # Members that scale each feature inflate the empty corners, and then fail on another margin.
    ensemble.set_params(only_plain=isinstance(all_steps(pipeline)[-2], GradientDirections))
    if isinstance(pipeline[0], TablePreparer):
        places = pipeline[0].table_encoding_.free_texts.values()
        ensemble.set_params(embedded_texts=[own for own in places if own[0] < own[1]])


def are_out_of_scope(options: Options, labels: Array) -> Mask:
    if options.out_of_scope is None:
        return np.zeros(len(labels), bool)
    return match_labels(labels, np.array([options.out_of_scope])) == 0


def chooses_features(options: Options, X: Any) -> bool:
    """The settings of one SVM, such as its gamma, are meant for the pixels if they can be."""
    if not are_images(X) or options.features not in (None, GradientEncoding.name):
        return False
    if _given(options, CHOOSING_ONE_SVM):
        return options.features is None and not has_one_size(X, math.inf)
    return True


def _columns(options: Options, X: Any, pipeline: Pipeline) -> Frame:
    encoding = getattr(all_steps(pipeline)[0], "table_encoding_", None)
    if encoding is None or is_sparse(X) or are_images(X) or has_sparse_columns(X):
        return pd.DataFrame()
    frame = as_frame(X).set_axis(encoding.layout, axis=1)
    unused = find_columns(frame.columns, filter(None, (encoding.target, options.weight)))
    return frame.drop(columns=[frame.columns[at] for at in unused if at is not None])


def with_share_of_time(classifier: BaseEstimator, share: float) -> BaseEstimator:
    """Its `max_time`, wherever within it that is, is cut to this share. In place."""
    limits = {name: own for name, own in classifier.get_params().items() if "max_time" in name}
    return classifier.set_params(
        **{name: share * own for name, own in limits.items() if isinstance(own, Real)}
    )


def training_rows(
    options: Options, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Array, Floats, Integers | None, Integers]:
    """All rows' labels, with one spelling a class, weights and groups; and the rows to use."""
    labels, weights, groups = _targets(options, X, y, sample_weight, groups)
    used = _usable_rows(options, X, y, labels, None)
    used = used[weights[used] > 0]  # the others are absent from the scaling too

    def features() -> Matrix:
        with progress.silenced():
            return _transformer(options, X, y).fit_transform(take(X, used), labels[used])

    check_labels(labels[used])
    labels = labels.copy()
    labels[used] = merge_spellings(labels[used], features, None if groups is None else groups[used])
    if len(set(labels[used].tolist())) == 1 and (target := _target_name(options, X, y)):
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


def _target_name(options: Options, X: Any, y: Any) -> str | None:
    """Labels without a name may be a column of X all the same, which must not become a feature."""
    name = options.target or getattr(y, "name", None)
    if isinstance(name, str) and name:
        return name
    if y is None or not isinstance(X, pd.DataFrame):
        return None
    labels = inputs.as_labels(y).ravel()
    for name, cells in X.items():
        pairs = zip(cells.array, labels, strict=True)
        if isinstance(name, str) and all(spell(cell) == spell(label) for cell, label in pairs):
            return name
    return None


def _usable_rows(
    options: Options, X: Any, y: Any, labels: Array, classes: Array | None
) -> Integers:
    """Those that have a label, and are no totals."""
    if options.keep_na is not None:
        check_choice("keep_na", options.keep_na, (False, True))
    table = as_frame(X) if isinstance(X, np.ndarray) and X.ndim == 2 else X
    if (is_total := are_totals(table, labels, _target_name(options, X, y))).any():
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


def pipeline_for(options: Options, X: Any, y: Any) -> Pipeline:
    """Unfitted, and without a reject rule."""
    check_choice("cascade", options.cascade, (False, True))
    check_choice("trees", options.trees, (False, True))
    classifier = _classifier(options, X)
    if options.cascade:
        share, seed = options.max_disagreement, options.random_state
        classifier = CascadeClassifier(classifier, share, random_state=seed)
    return Pipeline([("prepare", _transformer(options, X, y)), ("svc", classifier)])


def _transformer(options: Options, X: Any, y: Any) -> BaseEstimator:
    table, name = _table_preparer(options, X, y), options.features or ThumbnailEncoding.name
    if name == ThumbnailEncoding.name:
        is_too_large = chooses_features(options, X) and not has_one_size(X)
        if not are_images(X) or (has_one_size(X, math.inf) and not is_too_large):
            return table
    reader = _with_scaling(options, named_transformer(name, options, X))
    if not hasattr(X, "columns"):
        return reader
    # The pixels are in a table, perhaps beside the labels.
    table.set_params(scale="none", enrich=False, for_trees=False)
    return make_pipeline(table, *all_steps(reader))


def _with_scaling(options: Options, reader: BaseEstimator) -> BaseEstimator:
    if not options.scale or isinstance(reader, TablePreparer):
        return reader
    return make_pipeline(reader, TablePreparer(scale=options.scale, enrich=False))


def _table_preparer(options: Options, X: Any, y: Any) -> TablePreparer:
    as_given = ("identifiers", "categorical", "numeric", "dates", "text", "column_types")
    has_trees = options.trees and not _given(options, CHOOSING_ONE_SVM)
    return TablePreparer(
        **{
            name: getattr(options, name)
            for name in (*as_given, "enrich", "day_first", "decimal", "zero_based", "text_model")
        },
        scale=options.scale or "auto",
        drop=[*as_names(options.drop), *filter(None, (options.group, options.weight))],
        target=_target_name(options, X, y),
        sparse=has_sparse_columns(X),
        for_trees=has_trees and bool(options.enrich),
    )


def _classifier(options: Options, X: Any) -> BaseEstimator:
    check_device(options.device)
    shared = {name: getattr(options, name) for name in _OF_ANY_FIT}
    if not _given(options, CHOOSING_ONE_SVM):
        shared |= {"prescaled": True, "max_time": options.max_time}
        if options.trees or options.text_model or options.features or are_images(X):
            return AutoEnsemble(trees=options.trees, **shared)
        return AutoSVC(**shared)

    svc = SVC(**_given(options, _OF_AN_SVC), **shared)
    if not kernel_kind(svc).takes_features:
        raise ValueError(f"A {options.kernel} kernel is for SVC and for svm-train.")
    C, gamma, cv = options.C, options.gamma, "auto" if options.cv is None else options.cv
    if gamma is None and "gamma" not in kernel_kind(svc).settings:
        gamma = "scale"
    name_of_cv = cv if isinstance(cv, str) else None
    svc.set_params(cv="auto" if name_of_cv in ("validation", "bound") else cv)
    if all(value is not None and np.size(value) == 1 for value in (C, gamma)):
        C, gamma = np.ravel(C).item(), np.ravel(gamma).item()
        return svc.set_params(C=C, gamma=gamma, max_time=options.max_time)
    search = _given(options, ("scope", "scoring", "max_time"))
    return TunedSVC(svc, C, gamma, "auto" if name_of_cv == "train" else cv, **search)


def _given(options: Options, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
