"""The paper's own shade and the ink's strength at each pixel, whatever the light and the noise."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.signs import paper_and_contrast
from suresvm.numerics.jit import jit
from suresvm.runtime.arrays import Floats

COARSE = 44
"""In a box of fewer pixels a side, a stroke may be only one wide."""

_BEARABLE_NOISE = 0.04  # of the contrast; more frays the contours
_LEAST_SHADOW = 0.2  # of the contrast; less moves no contour much
_DEEPEST_SHADOW = 0.15  # of the light

_WIDEST_STROKE = 0.3  # of the box; what is wider is shadow
_NARROWEST_BAND = 0.1  # of the box; what is narrower is a line
_THICKEST_FRAME = 0.05
_MARGIN = 0.12  # of the box, where a character has little ink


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


def paper_under(image: Floats) -> tuple[Floats, Floats]:
    """Returns the paper, and the part of it that no straight shadow explains.

    A closing finds most shadows. But it takes a narrow band for ink, and loses a stroke that runs
    along a hard edge. So a straight shadow is taken out first, if the margins bear it out.
    """
    plain = _without_strokes(image)
    straight = _straight_shadow(image)
    if np.ptp(straight) < 0.1 * np.ptp(image):
        return plain, plain
    level = image - straight
    step = np.ptp(straight)
    is_edge = ndimage.morphological_gradient(straight, 3) > 0.4 * step
    if is_edge.any():  # no edge is straight to the last pixel
        level = np.where(is_edge, np.maximum(level, ndimage.median_filter(level, 3)), level)
    rest = _without_strokes(level)
    paper = image + rest - level
    inset = round(_MARGIN * min(image.shape))
    more_ink = paper - plain
    more_ink[inset:-inset, inset:-inset] = 0
    if more_ink.mean() < 0.002 * step:
        return paper, rest
    return np.minimum(paper, plain), plain


def _without_frame(image: Floats) -> Floats:
    """At the very edge, a frame would pass for the start of a shadow."""
    inset = round(_THICKEST_FRAME * min(image.shape)) + 1
    filled = ndimage.grey_closing(image, 2 * inset + 1, mode="reflect")
    filled[inset:-inset, inset:-inset] = image[inset:-inset, inset:-inset]
    return filled


def _without_strokes(image: Floats) -> Floats:
    """A closing also fills the trough of a soft shadow, unless its curve is taken out first."""
    image = _without_frame(image)
    closed = _closed(image)
    if np.ptp(closed) < 0.1 * np.ptp(image):
        return closed
    down, across = map(_smooth_curves, image.shape)
    curve = down @ (down.T @ closed @ across) @ across.T
    return np.minimum(closed, curve + _closed(image - curve))


@lru_cache(maxsize=256)
def _smooth_curves(length: int) -> Floats:
    """Orthonormal polynomials, one a column."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), 5))[0].astype(np.float32)


def _closed(image: Floats) -> Floats:
    reach = round(_WIDEST_STROKE * min(image.shape) / 2)
    closed = ndimage.grey_closing(np.pad(image, reach, "edge"), 2 * reach + 1, mode="nearest")
    return closed[reach:-reach, reach:-reach]


def _straight_shadow(image: Floats) -> Floats:
    """The lightest value along each line of the direction in which those fit closest."""
    band = round(_NARROWEST_BAND * min(image.shape)) + 2
    angle, spread = np.pi / 2, np.pi / 2
    for n_angles, stride in ((37, max(min(image.shape) // 40, 1)), (11, 1), (9, 1)):
        angles = np.linspace(angle - spread, angle + spread, n_angles)
        profiles, counts = _lightest(np.ascontiguousarray(image[::stride, ::stride]), angles, 1.0)
        profiles = _without_spikes(profiles, band // stride + 1)
        angle = angles[(profiles * counts).sum(axis=1).argmin()]
        spread = angles[1] - angles[0]
    is_aslant = abs(np.sin(2 * angle)) > 0.35  # so it holds no ruled line
    band = 2 if is_aslant else band
    profile = _without_spikes(_lightest(image, np.array([angle]), 2.0)[0], 2 * band)[0]
    y, x = np.indices(image.shape)
    height, width = image.shape
    across = (y - height / 2) * np.cos(angle) + (x - width / 2) * np.sin(angle)
    return profile[np.floor(2 * across + len(profile) / 2).astype(int)]


def _without_spikes(profiles: Floats, band: int) -> Floats:
    closed = ndimage.grey_closing(profiles, (1, band), mode="nearest")
    return ndimage.grey_opening(closed, (1, band // 2 + 1), mode="nearest")


@jit
def _lightest(image: Floats, angles: Floats, lines_a_pixel: float) -> tuple[Floats, Floats]:
    """Angles x lines: the lightest value, and how many there are. An empty line
    repeats its neighbour."""
    height, width = image.shape
    n_lines = 2 * int(lines_a_pixel * np.hypot(height, width) / 2 + 2)
    profiles = np.full((len(angles), n_lines), -np.inf, np.float32)
    counts = np.zeros(profiles.shape)
    for k, angle in enumerate(angles):
        down, right = lines_a_pixel * np.cos(angle), lines_a_pixel * np.sin(angle)
        profile = profiles[k]
        for y in range(height):
            for x in range(width):
                line = int((y - height / 2) * down + (x - width / 2) * right + n_lines / 2)
                profile[line] = max(profile[line], image[y, x])
                counts[k, line] += 1
        for line in range(1, n_lines):
            if profile[line] == -np.inf:
                profile[line] = profile[line - 1]
        for line in range(n_lines - 2, -1, -1):
            if profile[line] == -np.inf:
                profile[line] = profile[line + 1]
    return profiles, counts
