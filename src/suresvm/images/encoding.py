"""Images in any common form, to features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from suresvm.images import gradients
from suresvm.images.gradients import DIRECTIONS, GRID, SIDE
from suresvm.images.pixels import pixels_of, to_grey
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Array, Floats, Integers, blocks, is_sparse

_ZONES = [f"{row}_{side}" for row in ("top", "middle", "bottom") for side in ("left", "right")]
_FEATURES = (
    *(f"hits_{sides}" for sides in ("ne", "se", "sw", "nw")),
    *(f"open_{side}" for side in "nesw"),
    "closed",
    *(f"escapes_{diagonal}" for diagonal in ("ne", "se", "sw", "nw")),
    *(f"contour_{way}" for way in ("e", "ne", "n", "nw", "w", "sw", "s", "se")),
    "surface",
)
_POLARITY = {"auto": 0, "light": 1, "dark": -1}
_THUMBNAILS_A_BLOCK = 64  # to stay in the processor's cache

Result = TypeVar("Result")


@dataclass(frozen=True)
class ImageEncoding(ABC):
    name: ClassVar[str]
    """As the option `features` gives it, and as a model file does."""

    ink: Literal["auto", "light", "dark"] = "auto"
    image_shape: tuple[int, ...] | None = None
    """Of images that come as flat rows; by default they are square."""
    clean: bool = True
    """Whether to take out what is no part of a character, such as shadows and lines."""

    def __post_init__(self) -> None:
        check_choice("ink", self.ink, _POLARITY)
        if not isinstance(self.clean, bool | np.bool_):
            raise ValueError(f"clean must be True or False; got {self.clean!r}.")

    @property
    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @abstractmethod
    def apply(self, images: Any, n_jobs: int | None = None) -> Floats: ...

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    def stacks(self, images: Any) -> list[Array]:
        """Runs of images of one shape."""
        images = np.asarray(images) if hasattr(images, "columns") else images
        if is_sparse(images):
            raise ValueError("Images must be dense arrays, not a sparse matrix.")
        shape: tuple[int, ...] = getattr(images, "shape", ())
        is_one_in_colour = len(shape) == 3 and shape[2] in (3, 4) and shape[1] > 4
        if hasattr(images, "getexif") or (is_one_in_colour and shape[1:] != self.image_shape):
            raise ValueError("Expected a list of images; got one image. Give it as [image].")
        if isinstance(images, np.ndarray) and images.ndim > 1:
            images_a_stack = 2**18 // max(images[:1].size, 1) + 1
            stacks = [images[part] for part in blocks(len(images), images_a_stack)]
        else:
            stacks = [pixels_of(image)[None] for image in images]
        if not stacks:
            raise ValueError("There are no images.")
        return [self._unflatten(stack) if stack.ndim == 2 else stack for stack in stacks]

    def thumbnails(self, images: Any) -> Floats:
        """Images x SIDE x SIDE, in grey."""
        greys = map(to_grey, self.stacks(images))
        return np.concatenate([gradients.thumbnails(own, *own.shape[1:]) for own in greys])

    def _unflatten(self, rows: Array) -> Array:
        shape = self.image_shape or (math.isqrt(rows.shape[1]),) * 2
        if math.prod(shape) != rows.shape[1]:
            kind = f"of shape {shape}" if self.image_shape else "that are square; give image_shape"
            raise ValueError(f"Rows of {rows.shape[1]} values are not images {kind}.")
        return rows.reshape(-1, *shape)


@dataclass(frozen=True)
class ThumbnailEncoding(ImageEncoding):
    name = "pixels"

    @property
    def feature_names(self) -> list[str]:
        return [f"pixel_{row}_{column}" for row in range(SIDE) for column in range(SIDE)]

    def apply(self, images: Any, n_jobs: int | None = None) -> Floats:
        return self.thumbnails(images).reshape(-1, SIDE**2) / 255


@dataclass(frozen=True)
class GradientEncoding(ImageEncoding):
    name = "gradient-directions"

    moments: bool = True
    """Whether the features of the moment-normalised character follow those of the whole box."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("moments", self.moments, (False, True))

    @property
    def feature_names(self) -> list[str]:
        cells = [f"{way}_{y}_{x}" for way in DIRECTIONS for y in range(GRID) for x in range(GRID)]
        return cells + [f"normalised_{cell}" for cell in cells if self.moments]

    def apply(self, images: Any, n_jobs: int | None = None) -> Floats:
        return np.concatenate(self.map(lambda grey: self.describe(grey).T.copy(), images, n_jobs))

    def map(
        self, function: Callable[[Floats], Result], images: Any, n_jobs: int | None = None
    ) -> list[Result]:
        """Call `function` on each block of thumbnails, as SIDE x SIDE x images in float32."""
        with Workers(n_jobs) as workers:
            small = self.thumbnails(images).astype(np.float32)
            parts = blocks(len(small), _THUMBNAILS_A_BLOCK)
            return workers.map(lambda part: function(small[part].transpose(1, 2, 0).copy()), parts)

    def polarities(self, grey: Any, xp: Any = np) -> Any:
        return _POLARITY[self.ink] or gradients.polarities(grey, xp)

    def pens(self, thumbnails: Floats) -> Floats:
        """The shade of each one's ink."""
        signs = self.map(lambda grey: self.polarities(grey) + 0 * grey[0, 0], thumbnails)
        is_light = np.concatenate(signs, axis=None) > 0
        return np.where(is_light, thumbnails.max(axis=(1, 2)), thumbnails.min(axis=(1, 2)))

    def describe(self, grey: Any, xp: Any = np) -> Any:
        """Features x images."""
        ink, _ = gradients.ink_of(grey, self.polarities(grey, xp), self.clean, xp)
        return gradients.features_of(ink, self.moments, xp)


@dataclass(frozen=True)
class ConcavityEncoding(ImageEncoding):
    name = "concavity-contour"

    @property
    def feature_names(self) -> list[str]:
        return [f"{zone}_{feature}" for zone in _ZONES for feature in _FEATURES]

    def apply(self, images: Any, n_jobs: int | None = None) -> Floats:
        from suresvm.images.concavity import describe  # tables must not pay for Numba

        def features(greys: Floats, polarities: Integers) -> Floats:
            out = np.zeros((len(greys), len(_ZONES), len(_FEATURES)))
            describe(greys, polarities, out)
            return out.reshape(len(out), -1)

        return np.concatenate(self.map(features, images, n_jobs))

    def map(
        self, function: Callable[[Floats, Integers], Result], images: Any, n_jobs: int | None = None
    ) -> list[Result]:
        """Call `function` on each run of images: in grey, cleaned, and with their polarities."""

        def work(stack: Array) -> Result:
            greys, polarities = to_grey(stack), np.full(len(stack), _POLARITY[self.ink])
            if self.clean:
                _clean(greys, polarities)
            return function(greys, polarities)

        with Workers(n_jobs) as workers:
            return workers.map(work, self.stacks(images))


def _clean(greys: Floats, polarities: Integers) -> None:
    """In place: a dirty image becomes its character, light on dark."""
    from suresvm.images.cleaning.signs import find_signs

    is_uneven, is_marked = find_signs(greys)
    for k in np.flatnonzero(is_uneven | is_marked):
        from suresvm.images.cleaning.steps import cleaned  # clean images need no SciPy

        character = cleaned(greys[k], int(polarities[k]), is_uneven[k])
        if character is not None:
            greys[k], polarities[k] = character, 1


BY_NAME = {kind.name: kind for kind in (ThumbnailEncoding, GradientEncoding, ConcavityEncoding)}
