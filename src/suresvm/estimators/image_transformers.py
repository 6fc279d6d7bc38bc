"""The transformers from images to features."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from suresvm.images.encoding import (
    ConcavityEncoding,
    GradientEncoding,
    ImageEncoding,
    ThumbnailEncoding,
)
from suresvm.runtime.arrays import Array, Floats
from suresvm.tables.encoding import Step


class ImageTransformer(TransformerMixin, BaseEstimator):
    _kind: ClassVar[type[ImageEncoding]]

    def __init__(
        self,
        *,
        ink: Literal["auto", "light", "dark"] = "auto",
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        clean: bool = True,
    ) -> None:
        self.ink = ink
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.clean = clean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array = False, True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing, since there is nothing to learn.

        Parameters
        ----------
        X : images
            Ignored.
        y : array-like, default=None
            Ignored.

        Returns
        -------
        self : transformer
            The transformer, unchanged.
        """
        return self

    def transform(self, X: Any) -> Floats:
        """Compute the features of each image.

        Parameters
        ----------
        X : array-like of shape (n_samples, height, width), or list of images
            Grey images, or coloured ones with a last axis of channels. In a list they may differ in
            size. Flat rows of shape (n_samples, n_pixels) are read by `image_shape`.

        Returns
        -------
        features : ndarray of shape (n_samples, n_features)
            Each is in [0, 1]. A blank image gives zeros.
        """
        return self._encoding().apply(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Give the names of the features.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        names : ndarray of str, of shape (n_features,)
            Each names a place and what is measured there, such as "top_left_surface".
        """
        return np.array(self._encoding().feature_names, object)

    def _encoding(self) -> ImageEncoding:
        options = {own.name: getattr(self, own.name) for own in fields(self._kind)}
        options["image_shape"] = None if self.image_shape is None else tuple(self.image_shape)
        return self._kind(**options)

    def _to_steps(self) -> list[Step]:
        return [self._encoding()]

    def _from_steps(self, steps: Iterator[Step]) -> None:
        if next(steps, None) != self._encoding():
            raise ValueError(f"its {type(self).__name__} does not match its preparation")


class GradientDirections(ImageTransformer):
    """A transformer from images of characters to 576 features of their strokes' directions.

    Each image is resized to 32 x 32. The gradient of its ink is split among eight directions, which
    are each sampled on a 6 x 6 grid, after Liu, Nakashima, Sako and Fujisawa (2003). It takes grey
    values as they are, with no threshold. There is nothing to fit.

    Parameters
    ----------
    ink : {"auto", "light", "dark"}, default="auto"
        The shade of the character. "auto" finds it for each image. Name it for tight crops.
    image_shape : tuple of int, default=None
        The shape of images that come as flat rows. None means that they are square. An export to
        ONNX needs it.
    n_jobs : int, default=None
        The number of threads. None and -1 mean all that the process may use.
    clean : bool, default=True
        Whether to take out shadows, ruled lines and frames. Turn it off for tight crops, where a
        stroke runs from edge to edge too.
    moments : bool, default=True
        Whether the second half of the features is there. It is of the character after moment
        normalisation, which centres it, sets it upright and scales it.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm.features import GradientDirections
    >>> GradientDirections().transform(load_digits().images[:3]).shape
    (3, 576)
    """

    _kind = GradientEncoding

    def __init__(
        self,
        *,
        ink: Literal["auto", "light", "dark"] = "auto",
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        clean: bool = True,
        moments: bool = True,
    ) -> None:
        super().__init__(ink=ink, image_shape=image_shape, n_jobs=n_jobs, clean=clean)
        self.moments = moments


class ConcavityContour(ImageTransformer):
    """A transformer from images of characters to 132 features of their shape.

    The features describe concavities, contour and surface in six zones, after Oliveira, Sabourin,
    Bortolozzi and Suen (2002). A clean image is thresholded halfway between its darkest and its
    lightest value. There is nothing to fit.

    Parameters
    ----------
    ink : {"auto", "light", "dark"}, default="auto"
        The shade of the character. "auto" takes the one that is rarer along each image's edge. Name
        it for tight crops.
    image_shape : tuple of int, default=None
        The shape of images that come as flat rows. None means that they are square.
    n_jobs : int, default=None
        The number of threads. None and -1 mean all that the process may use.
    clean : bool, default=True
        Whether to read through shadows, specks, ruled lines, frames and noise. An image that shows
        no sign of them has the same features either way. Turn it off for tight crops, where a
        stroke can look like either.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from suresvm.features import ConcavityContour
    >>> ConcavityContour(ink="light").transform(load_digits().images[:3]).shape
    (3, 132)
    """

    _kind = ConcavityEncoding


class Thumbnails(ImageTransformer):
    """The grey pixels of each image at 32 x 32, for pictures that are large or of several sizes."""

    _kind = ThumbnailEncoding
