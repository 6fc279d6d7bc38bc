"""The steps of cleaning in order, and the evidence that it takes to keep their result.

What cleaning leaves on a blank box must not be taken for a character. And in a tight crop a broad
stroke looks like a shadow, and a straight one like a line.
"""

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.lighting import COARSE, Lit, as_lit, evenly_lit
from suresvm.images.cleaning.lines import erase_lines
from suresvm.images.cleaning.marks import TRACE, has_speck
from suresvm.images.cleaning.signs import FAINTEST_INK, OUTSHINING
from suresvm.images.cleaning.specks import (
    CORNERS_JOIN,
    character_in,
    ink_level,
    pen_width,
    span,
    within_rim,
    without_pinholes,
    without_tails,
)
from suresvm.runtime.arrays import Floats, Mask

_LEAST_NOISE = 0.03  # of the ink's strength; less moves no contour much

_MOST_RESIDUE = 0.1  # of a blank box


def cleaned(image: Floats, polarity: int, is_uneven: bool) -> Mask | None:
    """The character's ink, which may be none; or None if the image proves to be clean."""
    even = None if is_uneven else as_lit(image, polarity)
    lit = even or evenly_lit(image, polarity)
    visible = least_visible(image, lit)
    faintest = max(visible, TRACE * ink_level(lit.ink, max(visible, 0.1 * lit.ink.max())))

    ink = lit.ink.copy()
    lines = erase_lines(ink, faintest)
    level = ink_level(ink, faintest)
    marked = ink > level / 2 if level > 1.5 * visible else np.zeros(ink.shape, bool)
    character = character_in(without_tails(marked) if lines or lit.is_shadowed else marked)
    if is_residue(character, level, lit, erased=lit.ink - ink):
        character = np.zeros_like(character)
    if lines and all(line.is_stroke_of(character) for line in lines):
        ink, lines, marked = lit.ink, [], lit.ink > level / 2
        character = character_in(marked)

    is_ruled_scan = lines and not is_noiseless(image)
    is_doubtful = not even and not is_ruled_scan and may_be_cropped(image, lit.grain)
    if is_doubtful and is_unlike_dirt(image, lit, bool(lines)):
        return None
    if is_doubtful and not is_convincing(character, marked):
        return None
    is_noisy = max(lit.noise, lit.grain) > _LEAST_NOISE * level
    # Where all else is flawless, a loose mark may well be the writer's.
    is_flawless = even and lit.noise == 0
    is_specked = (character != marked).any() and (not is_flawless or has_speck(ink / level))
    is_outshone = ink.max() > OUTSHINING * level
    if lines or lit.is_shadowed or is_noisy or is_specked or is_outshone or not character.any():
        return without_pinholes(character)
    return None


def least_visible(image: Floats, lit: Lit) -> float:
    """What noise, rounding or a shadow may leave behind is weaker."""
    highest = np.abs(image).max()
    rounding = np.diff(np.unique(image)).min()
    if rounding > 0.1 * highest:  # a picture in a few shades, not a rounded one
        rounding = 0
    return float(max(4 * lit.grain, 3 * rounding, FAINTEST_INK * highest, 0.13 * np.ptp(lit.paper)))


def is_residue(marks: Mask, level: float, lit: Lit, erased: Floats) -> bool:
    """`level` is the marks' strength, and `erased` that of the lines which were taken out."""
    if not marks.any():
        return False
    reach = 2 * round(0.03 * min(marks.shape)) + 1
    is_trough = lit.is_shadowed and _is_soft(marks, level, lit.ink, reach)
    return is_trough or _traces_dirt(marks, level, lit.paper, erased, reach + 2)


def _is_soft(marks: Mask, level: float, ink: Floats, reach: int) -> bool:
    """Much softer at its edge than a stroke."""
    calm = ink if min(ink.shape) < COARSE else ndimage.uniform_filter(ink, 3)
    rise = ndimage.morphological_gradient(calm, reach)
    outline = marks & ~ndimage.binary_erosion(marks)
    return bool(np.median(rise[outline]) < 0.45 * level)


def _traces_dirt(marks: Mask, level: float, paper: Floats, erased: Floats, reach: int) -> bool:
    """Whether it follows the lines and the shadow's edges, and is fainter or very thin."""
    edges = ndimage.morphological_gradient(paper, reach)
    dirt = np.maximum(edges, ndimage.maximum_filter(erased, reach))
    side = min(marks.shape)
    is_hairline = pen_width(marks) < max(0.025 * side, min(0.04 * side, 2))
    return bool(np.mean(dirt[marks] > (0.5 if is_hairline else 1.5) * level) > 0.7)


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
