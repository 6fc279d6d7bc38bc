"""`AutoClassifier` on images: which features to take, and whether jittered copies help."""

import math
import warnings
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from suresvm.estimators.image_transformers import (
    ConcavityContour,
    GradientDirections,
    ImageTransformer,
    Thumbnails,
)
from suresvm.estimators.inputs import seed_of
from suresvm.estimators.rows import take
from suresvm.estimators.svc import SVC
from suresvm.evaluation.results import brier_losses
from suresvm.images.augmentation import jittered, soiled
from suresvm.images.encoding import GradientEncoding
from suresvm.images.pixels import are_images
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.training.data import TrainingSet
from suresvm.training.problem import seconds_allowed
from suresvm.training.targets import Targets

_BY_NAME: dict[str, type[ImageTransformer]] = {
    "gradient-directions": GradientDirections,
    "concavity-contour": ConcavityContour,
    "pixels": Thumbnails,
}
_MOST_PIXELS = 2**16  # of an image, to be tried as they are
_TRIAL_ROWS, _TRIAL_CLASSES, _TRIAL_C = 2000, 50, 10.0
_SHARE_OF_TIME = 0.15
_LEAST_GAIN = 0.002  # in Brier score: about one more image right in a thousand
# Copies multiply the time of a fit, and add the less the more images there are.
_MOST_COPIES, _MOST_ROWS_WITH_COPIES = 4, 40_000


def has_one_size(images: Any, most_pixels: float = _MOST_PIXELS) -> bool:
    shape = _common_shape(images)
    return shape is not None and math.prod(shape[:2]) <= most_pixels


def _common_shape(images: Any) -> tuple[int, ...] | None:
    shapes = {images.shape[1:]} if images.ndim > 1 else {np.shape(image) for image in images}
    return shapes.pop() if len(shapes) == 1 else None


def named_transformer(name: str, options: Any, X: Any) -> ImageTransformer:
    """It remembers the size of the images, for flat rows and for ONNX."""
    check_choice("features", name, _BY_NAME)
    shape = _common_shape(X) if are_images(X) else None
    return _BY_NAME[name](image_shape=shape, clean=options.clean, n_jobs=options.n_jobs)


def choose_features(
    options: Any, images: Any, targets: Targets, pixels: BaseEstimator | None, may_copy: bool
) -> tuple[BaseEstimator, int]:
    """A transformer, and how many copies of each image to make. `pixels` is unfitted.

    Gradients take any size and bear dirt, so anything else must beat them by more than chance.
    """
    deadline = monotonic() + _SHARE_OF_TIME * seconds_allowed(options.max_time)
    rows = _sample(targets, np.random.default_rng(seed_of(options.random_state) or 0))
    trial = _Trial(take(images, rows), targets.take(rows), options)
    best = named_transformer(GradientEncoding.name, options, images)
    rivals = [clone(best).set_params(clean=False, ink=trial.common_ink())]
    if options.features is None:
        rivals.insert(0, pixels or named_transformer("pixels", options, images))
        concavities = named_transformer("concavity-contour", options, images)
        rivals.append(concavities.set_params(clean=False))

    with progress.task("Choosing the features"), progress.silenced(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would be of models that the user never gets
        least = first = trial.losses(best)
        for k, rival in enumerate(rivals):
            if k > 0 and monotonic() > deadline:
                break
            losses = trial.losses(rival)
            if trial.is_positive(first - losses - _LEAST_GAIN) and trial.mean(least - losses) > 0:
                best, least = rival, losses
        if isinstance(best, ConcavityContour) and options.clean:  # too slow to be tried sooner
            cleaning = clone(best).set_params(clean=True)
            best = best if trial.is_positive(trial.losses(cleaning) - least) else cleaning
        n_copies = min(_MOST_ROWS_WITH_COPIES // len(images) - 1, _MOST_COPIES)
        may_copy &= isinstance(best, GradientDirections) and monotonic() < deadline
        if not (may_copy and n_copies > 0) or trial.copies_harm(best):
            n_copies = 0
    progress.notice(_described(best, n_copies))
    return clone(best), n_copies


def _described(transformer: BaseEstimator, n_copies: int) -> str:
    names = (name for name, kind in _BY_NAME.items() if isinstance(transformer, kind))
    copies = f", with jittered copies ({n_copies} of each)" if n_copies else ""
    return f"The features of the images are {next(names, 'pixels')}{copies}."


def _sample(targets: Targets, random: np.random.Generator) -> Integers:
    """Of the largest classes, so that each has rows enough to be learnt."""
    largest = np.argsort(-np.bincount(targets.labels), kind="stable")[:_TRIAL_CLASSES]
    rows = random.permutation(np.flatnonzero(np.isin(targets.labels, largest)))
    firsts = rows[np.unique(targets.labels[rows], return_index=True)[1]]
    return np.union1d(rows[:_TRIAL_ROWS], firsts)


class _Trial:
    """One SVM of fixed settings on a sample, judged by each row's held-out Brier score."""

    def __init__(self, images: Any, targets: Targets, options: Any) -> None:
        self._images, self._targets, self._seed = images, targets, options.random_state
        self._truth = np.unique(targets.labels, return_inverse=True)[1]
        self._svc = SVC(C=_TRIAL_C, n_jobs=options.n_jobs, random_state=options.random_state)

    def common_ink(self) -> str:
        """Of the sample as a whole, since a tight crop alone may not show it."""
        encoding = GradientEncoding()
        signs = np.concatenate(encoding.map(encoding.polarities, self._images), axis=2)
        return "light" if signs.mean() > 0 else "dark"

    def losses(self, transformer: BaseEstimator) -> Floats:
        features, targets = clone(transformer).fit_transform(self._images), self._targets
        svc = clone(self._svc).fit(features, self._truth, targets.weights, targets.groups)
        return brier_losses(svc.held_out_proba_, self._truth)

    def copies_harm(self, transformer: Any) -> bool:
        """If they do not, they pay: by the dirt that the model learns to read through."""
        features = transformer.transform(self._images)
        targets, losses = replace(self._targets, y=self._truth), []
        for n_copies in (0, 1):
            rows = _with_copies(transformer, self._images, features, targets, n_copies, self._seed)
            proba = clone(self._svc).fit(*rows).held_out_proba_
            losses.append(brier_losses(proba[: len(features)], self._truth))
        return self.is_positive(losses[1] - losses[0])

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self._targets.weights))

    def is_positive(self, values: Floats) -> bool:
        """Whether their mean is, by over a standard error."""
        weights, mean = self._targets.weights, self.mean(values)
        return bool(mean > np.linalg.norm(weights * (values - mean)) / weights.sum())


def fit_with_copies(
    pipeline: Pipeline, images: Any, features: Floats, targets: Targets, n_copies: int
) -> None:
    """Fit its ensemble, which afterwards speaks of a copy as of its original."""
    ensemble, n_rows = pipeline[-1], len(features)
    with progress.task("Making jittered copies"):
        rows = _with_copies(pipeline[0], images, features, targets, n_copies, ensemble.random_state)
    ensemble.fit(*rows)
    model, held_out = ensemble.kernel_model_, ensemble.held_out_rows_
    support = replace(model.support, rows=model.support.rows % n_rows)
    hashed = Fingerprints.of(features, targets.labels, targets.weights > 0)
    ensemble._amend(support=support, fingerprints=hashed.with_originals(features))
    ensemble.held_out_rows_ = replace(held_out, sample_of_row=held_out.sample_of_row[:n_rows])
    ensemble.held_out_proba_ = ensemble.held_out_proba_[:n_rows]


def _with_copies(
    transformer: GradientDirections,
    images: Any,
    features: Floats,
    targets: Targets,
    n_copies: int,
    random_state: Any,
) -> tuple[Matrix, Any, Floats, Integers]:
    """The arguments of a fit. A copy is in its original's group, and so is held out with it."""
    encoding, random = transformer._to_steps()[0], np.random.default_rng(seed_of(random_state) or 0)
    assert isinstance(encoding, GradientEncoding)
    small, parts = encoding.thumbnails(images), [features]
    pens = encoding.pens(small)
    for k in range(n_copies):
        copies = jittered(small, random)
        if encoding.clean and k != 1:
            copies = soiled(copies, pens, random)
        parts.append(transformer.transform(copies))
    groups = targets.groups
    if groups is None:
        groups = TrainingSet.unweighted(features, targets.labels, None).originals
    y, weights, groups = (np.tile(own, len(parts)) for own in (targets.y, targets.weights, groups))
    return np.concatenate(parts), y, weights, groups
