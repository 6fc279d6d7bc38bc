"""In a tight crop a broad stroke looks like a shadow, and a straight one like a line."""

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.lighting import Lit
from suresvm.images.cleaning.specks import CORNERS_JOIN, pen_width, span, within_rim
from suresvm.runtime.arrays import Floats, Mask

_MOST_RESIDUE = 0.1  # of a blank box


def may_be_cropped(image: Floats, noise: float) -> bool:
    """Whether it reads as a figure that fills its box, on flat paper of either shade."""
    if noise > 0:
        image = ndimage.uniform_filter(image, 3)
    shades = (image - image.min()) / max(np.ptp(image), np.finfo(np.float32).tiny)
    flat = 0.025 + min(3 * noise / max(np.ptp(image), noise, 1e-30), 0.1)
    is_level = ndimage.morphological_gradient(shades, max(image.shape) // 6) < flat
    is_half_shade = is_level & (np.abs(shades - 0.5) < 0.42)
    if is_half_shade.mean() > 0.03:
        return False
    return _fills_box(shades, flat) or _fills_box(1 - shades, flat)


def _fills_box(ink: Floats, flat: float) -> bool:
    labels, _ = ndimage.label(ink > 0.5, CORNERS_JOIN)
    areas = np.bincount(labels.ravel(), minlength=2)[1:]
    figure = np.isin(labels, 1 + np.flatnonzero(areas > 0.15 * areas.max()))
    has_flat_paper = np.mean(ink < flat) > 0.1 and figure.mean() < 0.75
    return bool(has_flat_paper and (span(figure) / figure.shape).max() > 0.9)


def is_noiseless(image: Floats) -> bool:
    return bool(np.mean((image == image.min()) | (image == image.max())) > 0.1)


def is_unlike_dirt(image: Floats, lit: Lit, has_lines: bool) -> bool:
    """A shadow meets the box's edge in one stretch, or in two if it is a straight band."""
    edge = np.concatenate([image[0], image[:, -1], image[-1, ::-1], image[::-1, 0]])
    is_dark = edge < (image.min() + image.max()) / 2
    n_stretches = np.count_nonzero(np.diff(is_dark)) // 2
    if not is_noiseless(image):  # noise cuts the stretches up
        return False
    most_blotchiness = 0.02 if n_stretches > 2 and not has_lines else 0.08
    return bool(n_stretches > 1 and lit.blotchiness > most_blotchiness)


def is_convincing(character: Mask, marked: Mask) -> bool:
    """Whether cleaning left what dirt would hide: whole strokes within the box, or nothing."""
    if not character.any():
        is_narrow = min(marked.shape) < 0.5 * max(marked.shape)  # as the crop of a 1 is
        return bool(not is_narrow and marked[within_rim(marked)].mean() < _MOST_RESIDUE)
    size = span(character)
    sides = (character[0], character[-1], character[:, 0], character[:, -1])
    areas = np.bincount(ndimage.label(marked, CORNERS_JOIN)[0].ravel())[1:]
    is_within = sum(side.any() for side in sides) < 2 and (size / marked.shape).max() < 0.8
    is_of_strokes = size[0] > 0.25 * len(marked) and size.max() > 3 * pen_width(character)
    return bool(is_within and is_of_strokes and areas.max() > 0.5 * areas.sum())
