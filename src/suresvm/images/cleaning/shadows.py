"""The paper's own shade beneath dark ink."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from suresvm.numerics.jit import jit
from suresvm.runtime.arrays import Floats

_WIDEST_STROKE = 0.3  # of the box; what is wider is shadow
_NARROWEST_BAND = 0.1  # of the box; what is narrower is a line
_THICKEST_FRAME = 0.05
_MARGIN = 0.12  # of the box, where a character has little ink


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
