"""Connected marks, and whether one of them cannot be a piece of the character.

A pen that skips leaves pieces too, but they are near, and as soft at their edges as its strokes.
In `ink`, paper is 0 and the strongest ink about 1. This is compiled, since it also sees clean
images, and SciPy's labelling alone would take several times as long as their features.
"""

import numpy as np

from suresvm.numerics.jit import jit, jit_inner
from suresvm.runtime.arrays import Floats, Integers, Mask

LONG = 0.75
"""Of the box. A line or a frame is longer, and a character with a margin is shorter."""
SMALL = 0.2
"""Of the box. A blot is smaller."""
TRACE = 0.2
"""What is fainter is no mark, and joins no marks."""

_MOST_MARKS = 64  # more would tell nothing new
# Of a mark: `step` is its steepest fall to a neighbour, and `halo` the strongest pixel beside it.
_AREA, _MASS, _PEAK, _STEP, _HALO, _TOP, _BOTTOM, _LEFT, _RIGHT = range(9)


@jit_inner
def has_odd_marks(ink: Floats) -> bool:
    """Whether there may be a line, or no character; or surely is a speck."""
    marks = _measure_marks(ink)
    is_small = _extent(marks[np.argmax(marks[:, _MASS])]) < SMALL * min(ink.shape)
    return is_small or _share(marks, ink) > LONG or _has_speck(marks, ink)


@jit
def has_speck(ink: Floats) -> bool:
    return _has_speck(_measure_marks(ink), ink)


@jit_inner
def _has_speck(marks: Floats, ink: Floats) -> bool:
    if len(marks) < 2:
        return False
    main = marks[np.argmax(marks[:, _MASS])]
    size, n_small = _extent(main), 0
    is_spread = _share(marks, ink) > 0.8
    for mark in marks:
        if mark[_MASS] == main[_MASS] or mark[_PEAK] < 0.45 * main[_PEAK]:
            continue
        gap = max(
            max(mark[_TOP] - main[_BOTTOM], main[_TOP] - mark[_BOTTOM]),
            max(mark[_LEFT] - main[_RIGHT], main[_LEFT] - mark[_RIGHT]),
        )
        is_small = _extent(mark) < 0.25 * size
        is_minute = _extent(mark) < 0.04 * size
        is_astray = is_spread and gap > 0.05 * size
        is_sharper = mark[_STEP] > max(1.45 * mark[_PEAK] / main[_PEAK], 1.2) * main[_STEP]
        is_solid = mark[_MASS] / mark[_AREA] >= 0.99 * main[_PEAK]
        is_crisp = mark[_HALO] <= 0 < main[_HALO]
        if is_minute or is_astray or is_sharper or (is_small and is_solid and is_crisp):
            return True
        n_small += is_small and mark[_PEAK] > 0.7 * main[_PEAK]
    return n_small >= 5


@jit_inner
def _extent(mark: Floats) -> float:
    return max(mark[_BOTTOM] - mark[_TOP], mark[_RIGHT] - mark[_LEFT]) + 1


@jit_inner
def _share(marks: Floats, ink: Floats) -> float:
    """Of the box's height or width, that the marks span together."""
    top, bottom, left, right = np.inf, 0.0, np.inf, 0.0
    for mark in marks:
        top, bottom = min(top, mark[_TOP]), max(bottom, mark[_BOTTOM])
        left, right = min(left, mark[_LEFT]), max(right, mark[_RIGHT])
    return max((bottom - top + 1) / ink.shape[0], (right - left + 1) / ink.shape[1])


@jit_inner
def _measure_marks(ink: Floats) -> Floats:
    height, width = ink.shape
    padded = np.zeros((height + 2, width + 2), np.float32)
    for y in range(height):
        for x in range(width):
            padded[y + 1, x + 1] = ink[y, x]
    unseen, values = padded > np.float32(TRACE), padded.ravel()
    pixels, marks = np.empty(padded.size, np.uint32), np.zeros((_MOST_MARKS, 9))
    for k, mark in enumerate(marks):
        if not unseen.any():
            return marks[:k]
        area, top, bottom, left, right = flood(unseen, int(np.argmax(unseen)), pixels)
        mark[_TOP], mark[_BOTTOM], mark[_LEFT], mark[_RIGHT] = top, bottom, left, right
        mark[_AREA] = area
        for pixel in pixels[:area]:
            mark[_MASS] += values[pixel]
            mark[_PEAK] = max(mark[_PEAK], values[pixel])
            for way in (-width - 2, -1, 1, width + 2):
                beside = values[pixel + way]
                mark[_STEP] = max(mark[_STEP], values[pixel] - beside)
                if beside <= TRACE:
                    mark[_HALO] = max(mark[_HALO], beside)
    return marks


@jit_inner
def flood(unseen: Mask, start: int, pixels: Integers) -> tuple[int, int, int, int, int]:
    """Move one mark from `unseen`, which has a blank border, to the start of `pixels`.

    Pixels are numbered row by row. Returns the area, and the top, bottom, left and right.
    """
    width, flat = unseen.shape[1], unseen.ravel()
    pixels[0], flat[start] = start, False
    area, done, last, left, right = 1, 0, start, width, 0
    while done < area:
        pixel = pixels[done]
        done += 1
        column = pixel % np.uint32(width)
        last, left, right = max(last, pixel), min(left, column), max(right, column)
        for way in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
            beside = np.uint32(pixel + way)
            pixels[area] = beside  # kept only if it counts, which spares a branch
            area += flat[beside]
            flat[beside] = False
    return area, start // width, last // width, left, right
