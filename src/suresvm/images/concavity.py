"""132 features of a handwritten character, after Oliveira, Sabourin, Bortolozzi and Suen (2002).

The ink's bounding box is cut into 3 rows x 2 columns of zones. Each zone has 22 features:

- 13 concavities. A background pixel casts rays N, E, S and W, and is counted by which hit ink:
  two adjacent ones (4 bins), three (4 bins, by the open side), or all four. Then it is in a
  closed loop (1 bin) unless diagonal rays escape, each of which counts (4 bins).
- 8 contour directions: the Freeman chain code of outer and inner contours, with ink on the right.
- 1 surface: its ink.

Contour counts are divided by the zone's steps, and the others by its area.
"""

import numpy as np

from suresvm.numerics.jit import jit
from suresvm.runtime.arrays import Floats, Integers, Mask

N, E, S, W, NE, SE, SW, NW = (1 << k for k in range(8))
_TWO, _OPEN, _CLOSED, _ESCAPE, _CONTOUR, _SURFACE = 0, 4, 8, 9, 13, 21

# The bin for each set of straight rays that hit, or -1.
_BIN = np.full(16, -1)
_BIN[[N | E, E | S, S | W, W | N]] = _TWO + np.arange(4)
_BIN[[15 ^ N, 15 ^ E, 15 ^ S, 15 ^ W]] = _OPEN + np.arange(4)


@jit
def describe(images: Floats, polarities: Integers, out: Floats) -> None:
    """Fill `out` (images x 6 zones x 22, all zeros). Ink is light if an image's polarity is 1,
    dark if it is -1; with 0 it is whichever is rarer along the image's edge."""
    for k in range(len(images)):
        ink = cropped_ink(images[k], polarities[k])
        height, width = ink.shape[0] - 2, ink.shape[1] - 2
        if height > 0:
            zone = np.zeros(ink.shape, np.int8)
            for y in range(height):
                for x in range(width):
                    zone[y + 1, x + 1] = 2 * (3 * y // height) + (2 * x >= width)
            _count_contours(ink, zone, out[k])
            _count_areas(ink, zone, out[k])


@jit
def cropped_ink(image: Floats, polarity: int) -> Mask:
    """The bounding box, with a border of one background pixel."""
    height, width = image.shape
    low = high = image[0, 0]
    for value in image.ravel():
        low, high = min(low, value), max(high, value)
    middle = (np.float64(low) + high) / 2
    if polarity == 0:
        edge = 0.0
        for y in range(height):
            for x in range(0, width, 1 if y in (0, height - 1) else max(width - 1, 1)):
                edge += np.sign(image[y, x] - middle)
        polarity = -1 if edge > 0 else 1
    top, bottom, left, right = height, -1, width, -1
    for y in range(height):
        for x in range(width):
            if polarity * (image[y, x] - middle) > 0:
                top, bottom, left, right = min(top, y), y, min(left, x), max(right, x)
    ink = np.zeros((max(bottom - top + 3, 0), max(right - left + 3, 0)), np.bool_)
    for y in range(top, bottom + 1):
        for x in range(left, right + 1):
            ink[y - top + 1, x - left + 1] = polarity * (image[y, x] - middle) > 0
    return ink


@jit
def _count_contours(ink: Mask, zone: Integers, out: Floats) -> None:
    """Every step of a contour lies in one 2 x 2 window, so nothing needs to be traced. A step
    counts in the zone of the pixel that it leaves. Directions run E, NE, N ... SE."""
    counts = out[:, _CONTOUR:_SURFACE]
    for y in range(ink.shape[0] - 1):
        for x in range(ink.shape[1] - 1):
            a, b, c, d = ink[y, x], ink[y, x + 1], ink[y + 1, x], ink[y + 1, x + 1]  # a b over c d
            if a == b == c == d:
                continue
            counts[zone[y + 1, x], 0] += c and d and not (a or b)
            counts[zone[y + 1, x], 1] += c and b and not a
            counts[zone[y + 1, x + 1], 2] += d and b and not (a or c)
            counts[zone[y + 1, x + 1], 3] += d and a and not c
            counts[zone[y, x + 1], 4] += b and a and not (c or d)
            counts[zone[y, x + 1], 5] += b and c and not d
            counts[zone[y, x], 6] += a and c and not (b or d)
            counts[zone[y, x], 7] += a and d and not b
    for z in range(6):
        steps = max(counts[z].sum(), 1)
        for direction in range(8):
            counts[z, direction] /= steps


@jit
def _count_areas(ink: Mask, zone: Integers, out: Floats) -> None:
    """A ray hits ink if the neighbour in its direction is ink, or that neighbour's ray hits."""
    height, width = ink.shape[0] - 2, ink.shape[1] - 2
    hits, area = np.zeros(ink.shape, np.uint8), np.zeros(6)
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            above = hits[y - 1, x - 1] & NW | hits[y - 1, x] & N | hits[y - 1, x + 1] & NE
            hits[y, x] = 255 if ink[y, x] else above | hits[y, x - 1] & W
    for y in range(height, 0, -1):
        for x in range(width, 0, -1):
            below = hits[y + 1, x - 1] & SW | hits[y + 1, x] & S | hits[y + 1, x + 1] & SE
            hits[y, x] |= below | hits[y, x + 1] & E
            rays, z = hits[y, x], zone[y, x]
            area[z] += 1
            if ink[y, x]:
                out[z, _SURFACE] += 1
            elif rays == 255:
                out[z, _CLOSED] += 1
            elif rays & 15 == 15:
                for diagonal in range(4):
                    out[z, _ESCAPE + diagonal] += rays & (NE << diagonal) == 0
            elif _BIN[rays & 15] >= 0:
                out[z, _BIN[rays & 15]] += 1
    for z in range(6):
        for feature in range(_SURFACE + 1):
            if not _CONTOUR <= feature < _SURFACE:
                out[z, feature] /= max(area[z], 1)
