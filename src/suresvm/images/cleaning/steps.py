"""The steps of cleaning in order, and the evidence that it takes to keep their result."""

import numpy as np

from suresvm.images.cleaning.crops import (
    is_convincing,
    is_noiseless,
    is_unlike_dirt,
    may_be_cropped,
)
from suresvm.images.cleaning.lighting import as_lit, evenly_lit
from suresvm.images.cleaning.lines import erase_lines
from suresvm.images.cleaning.marks import TRACE, has_speck
from suresvm.images.cleaning.residue import is_residue, least_visible
from suresvm.images.cleaning.signs import OUTSHINING
from suresvm.images.cleaning.specks import (
    character_in,
    ink_level,
    without_pinholes,
    without_tails,
)
from suresvm.runtime.arrays import Floats, Mask

_LEAST_NOISE = 0.03  # of the ink's strength; less moves no contour much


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
