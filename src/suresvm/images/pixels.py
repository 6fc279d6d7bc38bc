"""Pictures as arrays of grey values, the same from a file as from Python."""

from typing import Any

import numpy as np

from suresvm.runtime.arrays import Array, Floats

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F")
_BITS, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0


def from_pillow(images: Any) -> Any:
    """A list of Pillow images as an array of grey ones, of any sizes. Anything else as it is."""
    is_listed = isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 1
    if not (is_listed and _is_pillow(next(iter(images), None))):
        return images
    return np.fromiter(map(grey_of, images), object, len(images))


def are_images(rows: Any) -> bool:
    """Whether each row has a height and a width."""
    if not (isinstance(rows, list | tuple) or getattr(rows, "ndim", 0) == 1):
        return getattr(rows, "ndim", 2) > 2
    first = next(iter(rows), None)
    return _is_pillow(first) or getattr(first, "ndim", 0) > 1


def grey_of(image: Any) -> Floats:
    return to_grey(pixels_of(image)[None])[0]


def pixels_of(image: Any) -> Array:
    """Of an array, or of a Pillow image as a viewer shows it, on the scale of 8 bits."""
    if not _is_pillow(image):
        return np.asarray(image)
    tags, image = getattr(image, "tag_v2", {}), _upright(image)
    if image.mode == "1":
        return np.asarray(image) * 255
    if image.mode.startswith("I;16"):  # Pillow leaves a deep TIFF's values as they are stored
        grey = np.asarray(image) * (255 / (2 ** tags.get(_BITS, (16,))[0] - 1))
        return 255 - grey if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else grey
    is_plain = image.mode in _PLAIN_MODES and "transparency" not in image.info
    return np.asarray(image if is_plain else image.convert("RGBA"))


def _upright(image: Any) -> Any:
    from PIL import ImageOps

    if image.format == "TIFF":  # given a file's name, Pillow maps a turned one with the wrong shape
        name, image.filename = image.filename, ""
        image.load()
        image.filename = name
    return ImageOps.exif_transpose(image)


def _is_pillow(image: object) -> bool:
    return hasattr(image, "getexif")


def to_grey(stack: Array) -> Floats:
    """Images x height x width, from that or from 1 to 4 channels; the last may be alpha."""
    if stack.ndim not in (3, 4) or 0 in stack.shape or (stack.ndim == 4 and stack.shape[3] > 4):
        raise ValueError(
            f"An image is height x width, with up to 4 channels; got {stack.shape[1:]}."
        )
    pixels = np.array(stack, np.float32, order="C")
    if not np.isfinite(pixels).all():
        raise ValueError("The images contain NaN or infinity.")
    if stack.ndim == 3:
        return pixels
    grey = pixels[..., :3] @ LUMINANCE if stack.shape[3] > 2 else pixels[..., 0].copy()
    if stack.shape[3] in (2, 4):
        for image, alpha in zip(grey, pixels[..., -1], strict=True):
            if alpha.min() < alpha.max():
                opaque = _full_scale(stack.dtype, alpha.max())
                image += (_paper(image, alpha, opaque) - image) * (1 - alpha / opaque)
    return grey


def _full_scale(dtype: np.dtype[Any], largest: float) -> float:
    return 1 if largest <= 1 else 255 if largest <= 255 and dtype != np.uint16 else 65535


def _paper(image: Floats, alpha: Floats, opaque: float) -> float:
    """What is seen through the image: its own paper if it has any, or else what contrasts."""
    shown = image[alpha == alpha.max()]
    has_ink_and_paper = np.ptp(shown) > opaque / 2 and len(shown) >= 0.45 * image.size
    if has_ink_and_paper:  # as a scan does that was turned, and has empty corners
        return float(np.median(shown))
    return opaque if np.average(image, weights=alpha) < opaque / 2 else 0
