"""The transformer from images of characters to features of their shape."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import TransformerMixin

from suresvm.estimators.bases.estimator import Estimator
from suresvm.preparation.images import ImageEncoding
from suresvm.runtime.arrays import Array, Floats


class ConcavityContour(TransformerMixin, Estimator):
    """132 concavity, contour and surface features of a character, each in [0, 1], after Oliveira.

    It takes a stack of images, a list of images of any sizes, or flat rows; grey or in colour.
    A clean one is thresholded halfway between its darkest and its lightest value. A blank one gives
    zeros. There is nothing to fit.

    Parameters
    ----------
    ink : {"auto", "light", "dark"}, default="auto"
        "auto" takes the shade that is rarer along each image's edge. Name it for tight crops.
    image_shape : tuple of int, optional
        Of images that come as flat rows, if they are not square.
    n_jobs : int, optional
    clean : bool, default=True
        Read through shadows, specks, ruled lines, frames and noise. An image that shows no sign of
        them has the same features either way. Turn it off for tight crops, where a stroke can look
        like either. Models of the first release load with it off.
    """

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
        return self

    def transform(self, X: Any) -> Floats:
        return encoding_of(self).apply(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(encoding_of(self).feature_names, object)


def encoding_of(transformer: ConcavityContour) -> ImageEncoding:
    shape = None if transformer.image_shape is None else tuple(transformer.image_shape)
    return ImageEncoding(transformer.ink, shape, transformer.clean)
