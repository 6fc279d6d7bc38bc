"""How strong the ink is at each pixel, whatever the light and the noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.shadows import paper_under
from suresvm.images.cleaning.signs import paper_and_contrast
from suresvm.runtime.arrays import Floats

COARSE = 44
"""In a box of fewer pixels a side, a stroke may be only one wide."""

_BEARABLE_NOISE = 0.04  # of the contrast; more frays the contours
_LEAST_SHADOW = 0.2  # of the contrast; less moves no contour much
_DEEPEST_SHADOW = 0.15  # of the light


@dataclass(frozen=True)
class Lit:
    """An image under even light."""

    ink: Floats
    """Paper is 0, and ink is positive: grey values, as in the best light."""
    paper: Floats
    """Its shade at each pixel."""
    is_shadowed: bool
    noise: float
    """The deviation of the sensor's noise."""
    grain: float
    """The deviation of the paper in `ink`, after any smoothing."""
    blotchiness: float
    """The deviation of the shade that no straight shadow explains, beside the image's range."""


def as_lit(image: Floats, polarity: int) -> Lit | None:
    """For paper that is even all along the box's edge. None if that edge has the ink's shade."""
    paper, contrast = paper_and_contrast(image, image.min(), image.max())
    if polarity * contrast < 0:
        return None
    noise = _noise(image)
    polarity = 1 if contrast > 0 else -1
    return Lit(polarity * (image - paper), np.full_like(image, paper), False, noise, noise, 0.0)


def evenly_lit(image: Floats, polarity: int) -> Lit:
    """Ink is light if `polarity` is 1 and dark if it is -1; with 0 that is found out."""
    noise = _noise(image)
    polarity, contrast = _first_look(image, polarity)
    contrast = max(contrast, 0.15 * float(np.ptp(image)))  # a blank box has none of its own
    dusted = _without_dust(image, contrast)
    dark = _smoothed(-polarity * dusted, noise, contrast)
    noise = max(noise, float(np.std(image - dusted)))
    paper, rest = paper_under(dark)
    ink = _without_slivers(paper - dark, rest, contrast)
    # The paper was taken from the lightest pixels, so noise has lifted it.
    lower, lift = np.quantile(ink, [0.1, 0.4])
    ink -= lift
    paper = -polarity * (paper - lift)
    grain = float(lift - lower)
    # Under light ink, even a deep shadow changes the paper little.
    is_shadowed = np.ptp(paper) > _LEAST_SHADOW * min(contrast, np.abs(paper).max() + contrast / 10)
    ink = (ink / _light(ink, paper, grain)).astype(np.float32)
    return Lit(ink, paper, bool(is_shadowed), noise, grain, float(rest.std() / np.ptp(image)))


def _noise(image: Floats) -> float:
    """From mixed second differences, which slopes and upright or level edges leave at zero."""
    ripples = np.abs(np.diff(np.diff(image, axis=0), axis=1))
    return float(np.median(ripples)) / (2 * 0.6745)


def _first_look(image: Floats, polarity: int) -> tuple[int, float]:
    """The polarity and a rough contrast, from a small copy.

    Under the right polarity little is ink, and the paper that is left is plain.
    """
    step = max(min(image.shape) // 32, 1)
    small = ndimage.median_filter(ndimage.uniform_filter(image, step)[::step, ::step], 3)
    # Light ink is rare, and the more so the lighter the paper.
    lightness = max(np.median(small), 0) / max(np.abs(small).max(), np.finfo(np.float32).tiny)
    doubt = 1.1 + 0.8 * lightness**2
    guesses = []
    for guess in [polarity] if polarity else [-1, 1]:
        paper, rest = paper_under(-guess * small)
        ink = paper + guess * small
        cost = ink.sum() + 0.2 * min(small.shape) * np.hypot(*np.gradient(rest)).sum()
        guesses.append(((doubt if guess == 1 else 1) * cost, guess, float(np.quantile(ink, 0.99))))
    return min(guesses)[1:]


def _without_dust(image: Floats, contrast: float) -> Floats:
    """Of a pixel or two, light or dark. A line keeps its shade, since it has three in a row."""
    if min(image.shape) < COARSE:
        return image
    dusted = image.clip(ndimage.rank_filter(image, 2, 3), ndimage.rank_filter(image, -3, 3))
    is_thick_with_it = np.mean(np.abs(image - dusted) > 0.7 * contrast) > 0.004
    return ndimage.median_filter(dusted, 3) if is_thick_with_it else dusted


def _without_slivers(ink: Floats, paper: Floats, contrast: float) -> Floats:
    """Where a hard shadow curves, its rim is left over."""
    if np.ptp(paper) < 0.4 * contrast or min(ink.shape) < COARSE:
        return ink
    size = max(round(0.035 * min(ink.shape)), 2)
    is_rim = ndimage.morphological_gradient(paper, 2 * size + 1) > 0.6 * np.ptp(paper)
    return np.where(is_rim, ndimage.grey_opening(ink, size), ink) if is_rim.any() else ink


def _smoothed(dark: Floats, noise: float, contrast: float) -> Floats:
    """No more than it takes: a Gaussian of width w divides white noise by 2 w sqrt(pi)."""
    if noise <= _BEARABLE_NOISE * contrast / 2:
        return dark
    needed = noise / max(_BEARABLE_NOISE * contrast, noise / 20) / (2 * np.sqrt(np.pi))
    return ndimage.gaussian_filter(dark, np.clip(needed, 0.6, max(0.018 * min(dark.shape), 0.6)))


def _light(ink: Floats, paper: Floats, grain: float) -> Floats | float:
    """The share of its contrast that ink keeps at each pixel.

    A shadow leaves it the paper's own share, glare leaves it all, and a stain beneath it leaves
    less. The one that makes the ink most even wins.
    """
    lit = np.quantile(paper, 0.98)
    if lit <= 0 or ink.max() <= 0:
        return 1.0
    least = np.clip(10 * grain / ink.max(), _DEEPEST_SHADOW, 1)
    share = paper.clip(0) / lit

    def evenness(light: Floats) -> int:
        even = ink / light
        return int(np.count_nonzero(even > 0.7 * np.quantile(even, 0.99)))

    shadow, *others = (np.maximum(share**power, least) for power in (1, 0, 2))
    other = max(others, key=evenness)
    return other if evenness(other) > 1.15 * evenness(shadow) else shadow
