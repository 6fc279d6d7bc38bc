"""From `AutoClassifier`'s options to an unfitted pipeline."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from suresvm.estimators import inputs
from suresvm.estimators.auto_svc import AutoEnsemble, AutoSVC
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.image_features import has_one_size, named_transformer
from suresvm.estimators.image_transformers import GradientDirections
from suresvm.estimators.pipelines import all_steps
from suresvm.estimators.svc import SVC, kernel_kind
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.tuned import TunedSVC
from suresvm.images.encoding import GradientEncoding, ThumbnailEncoding
from suresvm.images.pixels import are_images
from suresvm.model.devices import check_device
from suresvm.runtime.arguments import check_choice
from suresvm.tables.cells import spell
from suresvm.tables.frames import has_sparse_columns
from suresvm.tables.inference import as_names

Options = Any
"""An `AutoClassifier`, of which only the arguments are read."""

_OF_AN_SVC = ("kernel", "degree", "coef0", "bias", "class_weight", "code", "decoder")
CHOOSING_ONE_SVM = ("C", "gamma", "cv", "scope", "scoring", "scale", *_OF_AN_SVC)
_OF_ANY_FIT = ("cache_size", "n_jobs", "random_state", "device")
_OF_A_PREPARER = (
    *("identifiers", "categorical", "numeric", "dates", "text", "column_types"),
    *("enrich", "day_first", "decimal", "zero_based", "text_model"),
)


def pipeline_for(options: Options, X: Any, y: Any) -> Pipeline:
    """Unfitted, and without a reject rule."""
    check_choice("cascade", options.cascade, (False, True))
    check_choice("trees", options.trees, (False, True))
    classifier = _classifier(options, X)
    if options.cascade:
        share, seed = options.max_disagreement, options.random_state
        classifier = CascadeClassifier(classifier, share, random_state=seed)
    return Pipeline([("prepare", transformer_for(options, X, y)), ("svc", classifier)])


def transformer_for(options: Options, X: Any, y: Any) -> BaseEstimator:
    table, name = table_preparer_for(options, X, y), options.features or ThumbnailEncoding.name
    if name == ThumbnailEncoding.name:
        is_too_large = chooses_features(options, X) and not has_one_size(X)
        if not are_images(X) or (has_one_size(X, math.inf) and not is_too_large):
            return table
    reader = with_scaling(options, named_transformer(name, options, X))
    if not hasattr(X, "columns"):
        return reader
    # The pixels are in a table, perhaps beside the labels.
    table.set_params(scale="none", enrich=False, for_trees=False)
    return make_pipeline(table, *all_steps(reader))


def chooses_features(options: Options, X: Any) -> bool:
    """The settings of one SVM, such as its gamma, are meant for the pixels if they can be."""
    if not are_images(X) or options.features not in (None, GradientEncoding.name):
        return False
    if given_options(options, CHOOSING_ONE_SVM):
        return options.features is None and not has_one_size(X, math.inf)
    return True


def with_scaling(options: Options, reader: BaseEstimator) -> BaseEstimator:
    if not options.scale or isinstance(reader, TablePreparer):
        return reader
    return make_pipeline(reader, TablePreparer(scale=options.scale, enrich=False))


def table_preparer_for(options: Options, X: Any, y: Any) -> TablePreparer:
    has_trees = options.trees and not given_options(options, CHOOSING_ONE_SVM)
    return TablePreparer(
        **{name: getattr(options, name) for name in _OF_A_PREPARER},
        scale=options.scale or "auto",
        drop=[*as_names(options.drop), *filter(None, (options.group, options.weight))],
        target=target_name(options, X, y),
        sparse=has_sparse_columns(X),
        for_trees=has_trees and bool(options.enrich),
    )


def target_name(options: Options, X: Any, y: Any) -> str | None:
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


def _classifier(options: Options, X: Any) -> BaseEstimator:
    check_device(options.device)
    shared = {name: getattr(options, name) for name in _OF_ANY_FIT}
    if not given_options(options, CHOOSING_ONE_SVM):
        shared |= {"prescaled": True, "max_time": options.max_time}
        if options.trees or options.text_model or options.features or are_images(X):
            return AutoEnsemble(trees=options.trees, **shared)
        return AutoSVC(**shared)

    svc = SVC(**given_options(options, _OF_AN_SVC), **shared)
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
    search = given_options(options, ("scope", "scoring", "max_time"))
    return TunedSVC(svc, C, gamma, "auto" if name_of_cv == "train" else cv, **search)


def tell_of_features(pipeline: Pipeline) -> None:
    """What the ensemble cannot see by their values."""
    ensemble = getattr(pipeline[-1], "estimator", pipeline[-1])  # of a cascade
    if not isinstance(ensemble, AutoEnsemble):
        return
    # Members that scale each feature inflate the empty corners, and then fail on another margin.
    ensemble.set_params(only_plain=isinstance(all_steps(pipeline)[-2], GradientDirections))
    if isinstance(pipeline[0], TablePreparer):
        places = pipeline[0].table_encoding_.free_texts.values()
        ensemble.set_params(embedded_texts=[own for own in places if own[0] < own[1]])


def with_share_of_time(classifier: BaseEstimator, share: float) -> BaseEstimator:
    """Its `max_time`, wherever within it that is, is cut to this share. In place."""
    limits = {name: own for name, own in classifier.get_params().items() if "max_time" in name}
    return classifier.set_params(
        **{name: share * own for name, own in limits.items() if isinstance(own, Real)}
    )


def given_options(options: Options, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
