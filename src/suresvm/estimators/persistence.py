"""`save`, `load` and `export`: a fitted estimator, with all around it, as one model, and back."""

import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.base import model_within, refusal_to_save
from suresvm.estimators.pipelines import all_steps, fitted_steps, is_ours, last_step
from suresvm.estimators.recipes import estimator_of, first_missing_attribute, recipe_of
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.input_checks.characters import CharacterProfile
from suresvm.model.predictor import Model, TrainingFile
from suresvm.modelfile import Contents, errors, read_model, write_model
from suresvm.runtime.access import PRIVATE, Access
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.scaling import Scaler, Scaling


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, atomically and without pickle.

    The file holds the support vectors, which are training rows. So only its owner may read it,
    even if it replaces a file that others could; `os.chmod` shares it.

    Parameters
    ----------
    estimator : fitted estimator
        An `AutoClassifier`. Or an `SVC`, `TunedSVC` or `AutoSVC`, alone or in a `Pipeline` after
        suresvm's transformers or scikit-learn's standard, min-max and max-abs scalers. A
        `CascadeClassifier` and a `RejectClassifier` may be around it.
    path : str or path
        The file to write.

    Raises
    ------
    TypeError
        For anything else, such as a `CodedClassifier` or a callable kernel.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, save
    >>> save(SVC().fit(*load_iris(return_X_y=True)), "iris.svm")
    """
    if isinstance(estimator, str | os.PathLike):
        raise TypeError("The order is save(estimator, path).")
    write_estimator(estimator, path)


def write_estimator(
    estimator: BaseEstimator,
    path: str | os.PathLike[str],
    file: TrainingFile | None = None,
    access: Access = PRIVATE,
) -> Model:
    """With how its training `file` was written. Returns the model."""
    model, recipe = whole_model(estimator, file), recipe_of(estimator)
    if missing := first_missing_attribute(estimator):
        raise ValueError(f"This estimator cannot be saved: it lacks {missing}.")
    write_model(path, model, recipe, access)
    return model


def whole_model(estimator: BaseEstimator, file: TrainingFile | None = None) -> Model:
    """With all that a file keeps of it."""
    model = model_of(estimator)
    if file is not None and file.currencies:
        model = _with_currencies(model, {pair[0]: pair[1] for pair in file.currencies})
    return _with_scores(replace(model, training_file=file or model.training_file), estimator)


def _with_currencies(model: Model, signs: dict[str, str]) -> Model:
    steps = tuple(
        step.with_currencies(signs) if isinstance(step, TableEncoding) else step
        for step in model.preparation
    )
    other = model.for_known_entities and _with_currencies(model.for_known_entities, signs)
    return replace(model, preparation=steps, for_known_entities=other)


def with_model(estimator: BaseEstimator, model: Model) -> Any:
    """A copy, as if it were loaded from a file that held this `whole_model`."""
    copy = estimator_of(recipe_of(estimator))
    _restore(copy, model)
    return copy


def _with_scores(model: Model, estimator: BaseEstimator) -> Model:
    other = model.for_known_entities
    return replace(
        model,
        conformal_scores=last_step(estimator)._conformal_scores(),
        for_known_entities=other and _with_scores(other, estimator.for_known_entities_),
    )


def load(
    path: str | os.PathLike[str], *, allow_pickle: bool = False, text_model: str | None = None
) -> Any:
    """Read an estimator from a model file. No code in such a file is ever run.

    Parameters
    ----------
    path : str or path
        A file that `save` or `suresvm train` wrote, in this release or an earlier one.
    allow_pickle : bool, default=False
        Whether the file may be a pickle instead, which `pickle` or `joblib` wrote with version 0.1
        or 0.2. A pickle can run any code, so allow only one that you trust.
    text_model : str, default=None
        For a model that was trained with one: its name, to allow its download, or the folder that
        it has moved to. None looks only on this computer, where the file says.

    Returns
    -------
    estimator : fitted estimator
        From `suresvm train`, an `AutoClassifier`. A model file does not keep `held_out_proba_` and
        `held_out_margins_`, so `with_decoder` does not work.

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or needs a later release.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, load, save
    >>> X, y = load_iris(return_X_y=True)
    >>> save(SVC().fit(X, y), "iris.svm")
    >>> load("iris.svm").predict(X[::50]).tolist()
    [0, 1, 2]
    """
    if allow_pickle and not zipfile.is_zipfile(path):
        from suresvm.modelfile.upgrades.pickles import read_pickle

        return read_pickle(path)
    return restored(read_model(path, text_model), path)


def restored(contents: Contents, path: str | os.PathLike[str]) -> Any:
    """The estimator of a file that has been read."""
    try:
        estimator = estimator_of(contents.recipe)
        _restore(estimator, contents.model)
    except errors.UnknownPartError as error:
        raise errors.unknown(path, error) from None
    except errors.DAMAGE as error:
        # An estimator that lacks an attribute fails on it before the check for such.
        name = error.name if isinstance(error, AttributeError) else None
        raise errors.damaged(path, KeyError(name) if name else error) from None
    return estimator


def _restore(estimator: BaseEstimator, model: Model) -> None:
    classifier = last_step(estimator)
    classifier._from_model(model)
    if missing := first_missing_attribute(estimator):
        raise KeyError(missing)
    if model.conformal_scores is not None:
        classifier.conformal_scores_ = model.conformal_scores
    _restore_transformers(fitted_steps(estimator), model)
    other = getattr(classifier, "for_known_entities_", None)
    if (other is None) != (model.for_known_entities is None):
        raise KeyError("for_known_entities_")
    if model.for_known_entities is not None:
        _restore(other, model.for_known_entities)


def _restore_transformers(parts: list[BaseEstimator], model: Model) -> None:
    steps, first = iter(model.preparation), parts[0]
    for transformer in parts[:-1]:
        _give_steps(transformer, steps)
    if isinstance(first, TablePreparer) and not isinstance(model.profile, CharacterProfile):
        first.input_check_ = model.input_check
    if model.columns not in (None, _columns(first)):
        raise ValueError("the key 'feature_names_in_' is missing, or is not the model's")


def export(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator as an ONNX file, atomically. It needs the extra `onnx`.

    The file's inputs are a table's columns, each of shape (n_samples, 1) and of float64 or strings;
    or for a model of plain arrays or of images as flat rows, one float64 matrix `X`. Its outputs
    are `label`, `probabilities` unless `probability=False`, and with a reject rule `accepted`.

    It holds training rows, so only its owner may read it, as with `save`.

    Parameters
    ----------
    estimator : fitted estimator
        What `save` takes, except for columns of dates or text, images of several sizes and
        `ConcavityContour`. A pipeline with other transformers is for skl2onnx, which converts our
        classifiers too.
    path : str or path
        The file to write.

    Examples
    --------
    >>> import onnx
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, export
    >>> export(SVC().fit(*load_iris(return_X_y=True)), "iris.onnx")
    >>> [output.name for output in onnx.load("iris.onnx").graph.output]
    ['label', 'probabilities']
    """
    from suresvm.converters.onnx.file import write_onnx

    if isinstance(estimator, str | os.PathLike):
        raise TypeError("The order is export(estimator, path).")
    try:
        model = model_of(estimator)
    except TypeError as error:
        cause = str(error).partition(". ")[0].removesuffix(".")  # the rest is advice about saving
        raise TypeError(f"Cannot export to ONNX what cannot be saved. {cause}.") from None
    write_onnx(path, model, PRIVATE)


def model_of(estimator: BaseEstimator) -> Model:
    """The one model of a classifier and all that is around it."""
    model = model_within(estimator)
    if (model.reject or model.entities) and len(all_steps(estimator)) > 1:
        raise TypeError("Put the RejectClassifier around the Pipeline, not inside it.")
    *transformers, last = fitted_steps(estimator)
    first = transformers[0] if transformers else last
    steps = tuple(step for transformer in transformers for step in _steps_of(transformer))
    knows_its_columns = bool(steps) and not isinstance(steps[0], Scaler)
    check = getattr(first, "input_check_", None)
    other = getattr(last_step(estimator), "for_known_entities_", None)
    return replace(
        model,
        for_known_entities=other and model_of(other),
        preparation=steps,
        columns=None if knows_its_columns else _columns(first),
        profile=model.profile or (None if check is None else check.profile),
    )


def _columns(estimator: BaseEstimator) -> tuple[str, ...] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(names)


def _steps_of(transformer: BaseEstimator) -> list[Step]:
    if is_ours(transformer):
        return transformer._to_steps()
    if type(transformer) not in (StandardScaler, MinMaxScaler, MaxAbsScaler):
        raise refusal_to_save(transformer)
    check_is_fitted(transformer)
    return [_scaling_of(transformer)]


def _give_steps(transformer: BaseEstimator, steps: Iterator[Step]) -> None:
    if is_ours(transformer):
        transformer._from_steps(steps)
        return
    step = next(steps, None)  # its recipe holds all that it needs
    if not isinstance(step, Scaling):
        raise ValueError("its scaler does not match its preparation")
    # Only some versions of scikit-learn give `MaxAbsScaler` this argument.
    if step.limits and not getattr(transformer, "clip", True):
        raise ValueError("the key 'clip' is missing from a scaler that clips")


def _scaling_of(scaler: BaseEstimator) -> Scaling:
    zeros, scale = np.zeros(scaler.n_features_in_), scaler.scale_
    clips = getattr(scaler, "clip", False)
    if type(scaler) is StandardScaler:
        offset = scaler.mean_ if scaler.with_mean else zeros
        return Scaling(offset, zeros + 1 if scale is None else scale)
    if type(scaler) is MinMaxScaler:
        limits = tuple(map(float, scaler.feature_range)) if clips else None
        return Scaling(-scaler.min_ / scale, 1 / scale, limits)
    return Scaling(zeros, scale, (-1.0, 1.0) if clips else None)
