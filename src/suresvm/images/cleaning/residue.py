"""What cleaning leaves on a blank box, and must not be taken for a character."""

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.lighting import COARSE, Lit
from suresvm.images.cleaning.signs import FAINTEST_INK
from suresvm.images.cleaning.specks import pen_width
from suresvm.runtime.arrays import Floats, Mask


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
