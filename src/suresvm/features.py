"""Transformers that turn raw tables and images into features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suresvm.arrays import Array, Floats, Matrix
from suresvm.preparation.images import ImageEncoding
from suresvm.preparation.inference import infer_encoding
from suresvm.preparation.scaling import Scaling
from suresvm.preparation.table import TableEncoding
from suresvm.runtime import progress

__all__ = ["ConcavityContour", "TablePreparer"]


class TablePreparer(TransformerMixin, BaseEstimator):
    """A raw table to scaled numbers, as the command line does it.

    Text columns become one 0/1 feature a category, missing numbers take the training median, and
    identifiers are left out. Later tables are matched by column name, so their columns may be in
    another order, or more. What it decides is logged to the `suresvm` logger at level INFO.

    Parameters
    ----------
    scale : {"minmax", "robust", "standard", "shared", "none"}, default="minmax"
        Each feature to [0, 1]; the same, but for stray values far outside the rest, which are
        clipped; to mean 0 and variance 1; all by one range, as suits pixels; or not at all.
        Sparse features are divided by their whole range, but not shifted.
    identifiers : list of str
        Columns that name a row, besides those that it recognises.
    drop : list of str
        Columns to ignore.
    categorical : list of str
        Columns to read as categories even if they hold numbers.
    target : str, optional
        The label's column: never a feature, and where `suresvm evaluate` looks for labels.
    zero_based : bool, default=False
        Whether the command line is to count the indices of sparse text files from 0.

    Attributes
    ----------
    identifiers_ : list of str
        The identifier columns, named or recognised.
    """

    _encoding: TableEncoding
    _scaling: Scaling

    def __init__(
        self,
        *,
        scale: str = "minmax",
        identifiers: Sequence[str] = (),
        drop: Sequence[str] = (),
        categorical: Sequence[str] = (),
        target: str | None = None,
        zero_based: bool = False,
    ) -> None:
        self.scale = scale
        self.identifiers = identifiers
        self.drop = drop
        self.categorical = categorical
        self.target = target
        self.zero_based = zero_based

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        lists = [[names] if isinstance(names, str) else names for names in self._column_lists]
        target = self.target or getattr(y, "name", None)
        encoding = infer_encoding(X, target if isinstance(target, str) else None, *lists)
        encoding = replace(encoding, zero_based=bool(self.zero_based))
        rows = encoding.apply(X)
        scaling = Scaling.fit(rows, self.scale)
        if scaling.limits is not None:
            _report_strays(rows, scaling, encoding.feature_names)
        return self._adopt(encoding, scaling)

    @property
    def _column_lists(self) -> tuple[Sequence[str], ...]:
        return self.identifiers, self.drop, self.categorical

    def _adopt(self, encoding: TableEncoding, scaling: Scaling) -> Self:
        self._encoding, self._scaling = encoding, scaling
        self.identifiers_ = list(encoding.identifiers)
        self.n_features_in_ = len(encoding.columns)
        self.__dict__.pop("feature_names_in_", None)
        if encoding.named:
            self.feature_names_in_ = np.array([column.name for column in encoding.columns], object)
        return self

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self._scaling.apply(self._encoding.apply(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self._encoding.feature_names, object)


def _report_strays(rows: Floats, scaling: Scaling, names: Sequence[str]) -> None:
    for name, values, scaled in zip(names, rows.T, scaling.apply(rows).T, strict=True):
        strays = values[(scaled < 0) | (scaled > 1)]
        if len(strays):
            progress.notice(
                f"Column {name!r}: values far outside the rest are clipped, such as {strays[0]:g} "
                f"({len(strays):,} of {len(values):,} rows)."
            )


class ConcavityContour(TransformerMixin, BaseEstimator):
    """132 concavity, contour and surface features of a character, each in [0, 1], after Oliveira.

    It takes a stack of images, a list of images of any sizes, or flat rows; grey or in colour.
    Each is thresholded halfway between its darkest and its lightest value. A blank image gives
    zeros. There is nothing to fit.

    Parameters
    ----------
    ink : {"auto", "light", "dark"}, default="auto"
        "auto" takes the shade that is rarer along each image's edge. Name it for tight crops.
    image_shape : tuple of int, optional
        Of images that come as flat rows, if they are not square.
    n_jobs : int, optional
    """

    def __init__(
        self,
        *,
        ink: Literal["auto", "light", "dark"] = "auto",
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ink = ink
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array = False, True
        return tags

    @property
    def _encoding(self) -> ImageEncoding:
        return ImageEncoding(
            self.ink, None if self.image_shape is None else tuple(self.image_shape)
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Floats:
        return self._encoding.apply(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self._encoding.feature_names, object)
