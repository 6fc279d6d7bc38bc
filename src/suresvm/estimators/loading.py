"""A model and a recipe as the estimator that they came from."""

import inspect
import os
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from suresvm.estimators.auto_svc import AutoSVC
from suresvm.estimators.base import ModelClassifier
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.kinds import BY_NAME, active_steps
from suresvm.estimators.pipelines import last_step
from suresvm.estimators.reject_classifier import RejectClassifier
from suresvm.estimators.rows import fitted_steps
from suresvm.estimators.saving import model_of
from suresvm.estimators.table_preparer import TablePreparer, hold_steps
from suresvm.estimators.tuned import TunedSVC
from suresvm.images.encoding import ImageEncoding
from suresvm.input_checks.profile import ImageProfile
from suresvm.model.predictor import Model, Step
from suresvm.modelfile import errors, read_model, saved_attributes
from suresvm.modelfile.recipe import Recipe, recipes_in
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.scaling import Scaler, Scaling


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator from a model file. No code in the file is ever run.

    Parameters
    ----------
    path : str or path
        A file that `save` or `suresvm train` wrote, in this release or an earlier one.

    Returns
    -------
    estimator : fitted estimator
        It lacks `held_out_proba_` and `held_out_margins_`, so `with_decoder` does not work.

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
    model, recipe = read_model(path)
    for part in recipes_in(recipe):
        if part.kind not in BY_NAME:
            raise errors.unknown(path, f"the estimator {part.kind!r}")
    try:
        estimator = _build(recipe)
        bare = replace(model, preparation=(), columns=None, usual=None, conformal_scores=None)
        _hand_out(estimator, bare, list(model.preparation))
        _hand_out_records(estimator, model)
        if model.columns is not None and model_of(estimator).columns != model.columns:
            raise ValueError("the key 'feature_names_in_' is missing, or is not the model's")
    except errors.DAMAGE as error:
        raise errors.damaged(path, error) from None
    return estimator


def _build(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_build, value))
    if not isinstance(value, Recipe):
        return value
    kind = BY_NAME[value.kind]
    # Another version of scikit-learn may have given its classes other arguments.
    accepted = inspect.signature(kind).parameters
    arguments = {name: _build(own) for name, own in value.parameters.items() if name in accepted}
    estimator = kind(**arguments)
    for name in saved_attributes(value.kind):
        if name in value.attributes:
            setattr(estimator, name, _build(value.attributes[name]))
    return estimator


def _hand_out_records(estimator: BaseEstimator, model: Model) -> None:
    """They are of the raw rows and of the final answers, so the parts in between get none."""
    if model.conformal_scores is not None:
        last_step(estimator).conformal_scores_ = model.conformal_scores
    if isinstance(estimator, RejectClassifier):
        estimator.usual_rows_ = model.usual
        estimator = estimator.estimator_
    first = fitted_steps(estimator)[0]
    if isinstance(first, TablePreparer) and not isinstance(model.usual, ImageProfile):
        first.usual_rows_ = model.usual


def _hand_out(estimator: BaseEstimator, model: Model, steps: list[Step]) -> None:
    """Give each estimator its part of the model. The transformers take the `steps` in order."""
    if isinstance(estimator, RejectClassifier):
        if model.reject is None:
            raise ValueError("its RejectClassifier has no rule")
        estimator.reject_rule_, estimator.classes_ = model.reject, model.classes
        _hand_out(estimator.estimator_, replace(model, reject=None), steps)
        if estimator.estimator is None:
            estimator.estimator = FrozenEstimator(estimator.estimator_)
    elif isinstance(estimator, CascadeClassifier):
        estimator.first_stage_, estimator.classes_ = model.first_stage, model.classes
        _hand_out(estimator.estimator_, replace(model, first_stage=None), steps)
    elif isinstance(estimator, Pipeline):
        for step in active_steps(estimator):
            _hand_out(step, model, steps)
    elif isinstance(estimator, ModelClassifier):
        estimator.kernel_model_, estimator.classes_ = model, model.classes
        if isinstance(estimator, TunedSVC):
            _hand_out(estimator.best_estimator_, model, steps)
        elif isinstance(estimator, AutoSVC):
            _hand_out(estimator.best_estimator_, model.first_alone(), steps)
    elif isinstance(estimator, TablePreparer):
        encoding, scaling = steps.pop(0), steps.pop(0)
        if not (isinstance(encoding, TableEncoding) and isinstance(scaling, Scaler)):
            raise ValueError("its TablePreparer does not match its preparation")
        hold_steps(estimator, encoding, scaling)
    else:  # its recipe holds all that it needs
        step = steps.pop(0)
        # Only some versions of scikit-learn give `MaxAbsScaler` this argument.
        if isinstance(step, Scaling) and step.limits and not getattr(estimator, "clip", True):
            raise ValueError("the key 'clip' is missing from a scaler that clips")
        if isinstance(step, ImageEncoding) and step.clean and not getattr(estimator, "clean", True):
            raise ValueError("the key 'clean' is missing from a ConcavityContour that cleans")
