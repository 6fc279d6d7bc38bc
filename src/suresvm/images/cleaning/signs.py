"""Quick signs of dirt. An image that shows none is left as it is, and costs next to nothing."""

import numpy as np

from suresvm.images.cleaning.marks import LONG, SMALL, TRACE, flood, has_odd_marks
from suresvm.numerics.jit import jit, jit_inner
from suresvm.runtime.arrays import Floats, Mask

SMALLEST_BOX = 20
"""In fewer pixels a side, dirt and strokes look alike."""
FAINTEST_INK = 0.03
"""Of the highest grey value."""
OUTSHINING = 1.4
"""Times the character's ink. A speck this strong would set the threshold."""

_UNEVEN = 0.06  # of the contrast
_TOUCHING = 0.08  # of the box's edge: a stroke or a line that runs out of the box covers less


def find_signs(images: Floats) -> tuple[Mask, Mask]:
    """Whose paper is uneven; and who, on even paper, has a mark that may be no character's."""
    is_uneven, is_marked = np.zeros((2, len(images)), bool)
    if min(images.shape[1:]) >= SMALLEST_BOX:
        _find_signs(images, images.min(axis=(1, 2)), images.max(axis=(1, 2)), is_uneven, is_marked)
    return is_uneven, is_marked


@jit
def paper_and_contrast(image: Floats, low: float, high: float) -> tuple[float, float]:
    """If the paper is even. The contrast is negative for dark ink."""
    a, b, c = image[0, 0], image[0, -1], image[-1, 0]
    paper = max(min(a, b), min(max(a, b), c))  # the median of three corners
    return paper, (high if high - paper > paper - low else low) - paper


@jit
def _find_signs(images: Floats, lows: Floats, highs: Floats, uneven: Mask, marked: Mask) -> None:
    _, height, width = images.shape
    ink = np.zeros((height + 2, width + 2), np.bool_)
    waiting = np.empty(ink.size, np.uint32)
    for k in range(len(images)):
        if lows[k] == highs[k]:
            continue
        image = images[k]
        paper, contrast = paper_and_contrast(image, lows[k], highs[k])
        area, n_strong, scale = 0, 0, np.float32(1 / contrast)
        for y in range(height):
            for x in range(width):
                strength = (image[y, x] - paper) * scale
                is_ink = strength > np.float32(TRACE)
                n_strong += strength > np.float32(1 / OUTSHINING)
                ink[y + 1, x + 1] = is_ink
                area += is_ink
        is_between = abs(contrast) < (1 - TRACE) * (highs[k] - lows[k])
        is_framed = area > 0.6 * image.size  # and the frame was taken for the paper
        has_uneven_edge, is_noisy = _look_along_edge(image, paper, contrast)
        uneven[k] = is_between or is_framed or has_uneven_edge
        if not uneven[k]:
            n_pixels, top, bottom, left, right = flood(ink, int(np.argmax(ink)), waiting)
            share = max((bottom - top + 1) / height, (right - left + 1) / width)
            if n_strong < 0.06 * area:
                marked[k] = True
            elif n_pixels < area:
                marked[k] = is_noisy or has_odd_marks((image - paper) * scale)
            else:
                marked[k] = not SMALL < share <= LONG


@jit_inner
def _look_along_edge(image: Floats, paper: float, contrast: float) -> tuple[bool, bool]:
    """Whether it is uneven, and whether it has any noise at all."""
    height, width = image.shape
    tolerance = _UNEVEN * abs(contrast)
    if paper > 0:  # a deep shadow changes dark paper little
        tolerance = min(max(0.25 * paper, tolerance / 3), tolerance)
    n_uneven = n_other = 0
    for y in range(height):
        for x in range(0, width, 1 if y in (0, height - 1) else width - 1):
            n_uneven += abs(image[y, x] - paper) > tolerance
            n_other += image[y, x] != paper
    length = 2 * (height + width)
    return n_uneven > _TOUCHING * length, n_other > 0.4 * length
