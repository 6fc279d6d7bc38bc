"""Gradient-direction features, after Liu, Nakashima, Sako and Fujisawa (2003).

A thumbnail becomes a map of its ink. The ink's gradient is split among eight directions, and each
direction's plane is blurred and sampled on a grid.

Images are height x width x images here, so that every shift moves long runs of memory. `xp` is
NumPy, or the ONNX converter's stand-in for it, which so builds its graph from this very code.
"""

from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np

from suresvm.runtime.arrays import Floats, Integers

Images = Any
"""An array, or a tensor of a graph."""

SIDE, GRID = 32, 6
DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")

# In pixels of a thumbnail. Whatever is wider than the second is a stain or a shadow.
_USUAL_STROKE, _WIDEST_STROKE = 7, 13
_WIDEST_LINE = 5  # with its blur
# How far a line may climb on its way across: a shadow's band, and a ruled line. The second need
# not reach the margins, as a frame does not.
_CLIMBS_OF_BANDS, _CLIMBS_OF_LINES = np.linspace(-31, 31, 10), np.linspace(-2.4, 2.4, 5)
_MARGIN, _PIXELS_A_PATH = 3, 16
# Ink is measured against its paper, to undo a shadow. But black paper must not divide by 0, so a
# share of the highest grey value is added to it.
_UNDER_DARK_INK, _UNDER_LIGHT_INK = 0.05, 0.4
_FAINTEST_INK = 0.01
# A stroke is as strong as this quantile. Beside it, traces are dropped and dark specks are capped.
_INK_QUANTILE, _TRACE, _STRONGEST_INK = 0.98, 0.06, 1.2
_PEAK_OF_NOISE = 3  # over its median
_EXTENT = 4.4  # of a character, in standard deviations of its ink
_WEIGHT_OF_NORMALISED = 0.7  # dirt moves the moments, so the box as it is counts for more
_LEAST_NORM = 0.5  # a character's is about 4

_PIXELS = np.arange(SIDE)
# Ink near the edge counts less in the moments, since it may be a neighbour's.
_CENTRAL = np.exp(-np.square(np.indices((SIDE, SIDE, 1))[:2] - (SIDE - 1) / 2).sum(axis=0) / 200)


def thumbnails(images: Images, height: int, width: int) -> Images:
    """Images x SIDE x SIDE, from images x height x width."""
    return _resampling(height) @ images @ _resampling(width).T


@lru_cache(1024)
def _resampling(length: int) -> Floats:
    """Bilinear, and an average where it shrinks."""
    centres = (_PIXELS[:, None] + 0.5) * length / SIDE - 0.5
    weights = (1 - abs(np.arange(length) - centres) / max(length / SIDE, 1)).clip(min=0)
    return weights / weights.sum(axis=1, keepdims=True)


def polarities(grey: Images, xp: Any = np) -> Images:
    """1 for light ink and -1 for dark: the shade whose removal leaves the smoother paper."""

    def roughness(signed: Images) -> Images:
        paper = _opening(signed, _USUAL_STROKE, xp)
        down, across = (abs(paper - _shifted(paper, 1, axis, xp)) for axis in (0, 1))
        return _over_pixels(xp.sum, down + across)

    return xp.astype(roughness(-grey) >= roughness(grey), np.float32) * 2 - 1


def ink_of(grey: Images, polarity: Images, clean: bool, xp: Any = np) -> tuple[Images, Images]:
    """Paper is 0 and a stroke about 1. Also by how much each image's ink stands out from noise."""
    signed, highest = grey * polarity, _over_pixels(xp.max, abs(grey)) + 1e-30
    if clean:
        paper = _paper(signed, xp)
        share = _UNDER_DARK_INK + (_UNDER_LIGHT_INK - _UNDER_DARK_INK) * (polarity + 1) / 2
        ink = _without_lines((signed - paper) / (abs(paper) + share * highest), xp)
    else:
        ink = (signed - _over_pixels(xp.min, signed)) / highest
    ranked = xp.sort(xp.reshape(ink, (SIDE**2, 1, -1)), axis=0)
    of_paper = 0.5 if clean else 0  # in a tight crop, most of the image may be ink
    noise, stroke, peak = (
        xp.take(ranked, [round(share * (SIDE**2 - 1))], axis=0)
        for share in (of_paper, _INK_QUANTILE, 1)
    )
    ink = (ink - noise) / xp.maximum(stroke - noise, _FAINTEST_INK) - _TRACE
    return xp.minimum(xp.maximum(ink, 0), _STRONGEST_INK), peak - _PEAK_OF_NOISE * noise


def _paper(signed: Images, xp: Any) -> Images:
    """Under light ink: all that is broader than a stroke, or that runs from edge to edge."""
    level = _lines_across(signed, _CLIMBS_OF_BANDS, 0, xp)
    upright = _turned(_lines_across(_turned(signed, xp), _CLIMBS_OF_BANDS[1:-1], 0, xp), xp)
    return xp.maximum(_opening(signed, _WIDEST_STROKE, xp), xp.maximum(level, upright))


def _without_lines(ink: Images, xp: Any) -> Images:
    """A stroke that crosses a ruled line is closed again."""
    level = _level_lines(ink, xp)
    upright = _turned(_level_lines(_turned(ink, xp), xp), xp)
    rest = mended = xp.maximum(ink - xp.maximum(level, upright), 0)
    for axis, lines in enumerate((level, upright)):
        closed = _sliding(xp.maximum, rest, _WIDEST_LINE, axis, xp)
        closed = _sliding(xp.minimum, closed, _WIDEST_LINE, axis, xp)
        mended = xp.maximum(mended, xp.minimum(closed, rest + lines))
    return xp.minimum(mended, ink)


def _level_lines(ink: Images, xp: Any) -> Images:
    """They are thickened, since a thin one may fall between the pixels of a path."""
    thick = xp.maximum(ink, _shifted(ink, -1, 0, xp))
    lines = _lines_across(thick, _CLIMBS_OF_LINES, _MARGIN, xp)
    return xp.maximum(lines, _shifted(lines, 1, 0, xp))


def _lines_across(images: Images, climbs: Floats, margin: int, xp: Any) -> Images:
    """For each pixel, the lightest straight path through it. A path is as its darkest pixel."""
    flat, lines = xp.reshape(images, (SIDE**2, -1)), []
    for climb in climbs.tolist():
        paths, path_of_pixel = _paths(climb, margin)
        darkest = xp.min(xp.take(flat, paths, axis=0), axis=1)
        lines.append(xp.take(darkest, path_of_pixel, axis=0))
    return reduce(xp.maximum, lines)


@cache
def _paths(climb: float, margin: int) -> tuple[Integers, Integers]:
    """The pixels of each parallel path, and the path of each pixel."""
    rise = np.rint(climb * (_PIXELS / (SIDE - 1) - 0.5)).astype(np.int64)
    reach = abs(rise).max()
    columns = np.linspace(margin, SIDE - 1 - margin, _PIXELS_A_PATH).round().astype(np.int64)
    rows = np.arange(-reach, SIDE + reach)[:, None] + rise[columns]
    pixels = np.where(rows == _inside(rows), rows * SIDE + columns, -1)
    # One that leaves the image repeats a pixel in place of those that it lacks.
    paths = np.where(pixels < 0, pixels.max(axis=1, keepdims=True), pixels)
    return paths.clip(min=0), _PIXELS[:, None] - rise + reach


def _moment_normalised(ink: Images, xp: Any) -> Images:
    """Centred, upright and of one size. Half of a narrow character's aspect ratio is kept."""
    rows, columns = 1.0 * _PIXELS[:, None, None], 1.0 * _PIXELS[None, :, None]
    mass = ink * ink * _CENTRAL + 1e-9
    mass = mass / _over_pixels(xp.sum, mass)
    middle_y, middle_x = (_over_pixels(xp.sum, mass * own) for own in (rows, columns))
    y, x = rows - middle_y, columns - middle_x
    variance = _over_pixels(xp.sum, mass * y * y) + 0.1
    slant = _over_pixels(xp.sum, mass * x * y) / variance
    x = x - slant * y
    height, width = xp.sqrt(variance), xp.sqrt(_over_pixels(xp.sum, mass * x * x) + 0.1)
    longer = xp.maximum(height, width)
    down = xp.sqrt(height * longer) * (_EXTENT * ((rows + 0.5) / SIDE - 0.5))
    across = xp.sqrt(width * longer) * (_EXTENT * ((columns + 0.5) / SIDE - 0.5))
    ink = _interpolated(ink, middle_y + down, 0, xp)
    return _interpolated(ink, middle_x + across + slant * down, 1, xp)


def _interpolated(ink: Images, places: Images, axis: int, xp: Any) -> Images:
    """Outside the image there is no ink."""
    within = xp.minimum(xp.maximum(places, 0), SIDE - 1)
    before = xp.minimum(xp.floor(within), SIDE - 2)
    pixel = xp.astype(before, np.int64)
    first, second = (xp.take_along_axis(ink, own, axis=axis) for own in (pixel, pixel + 1))
    return (first + (second - first) * (within - before)) * xp.maximum(1 - abs(places - within), 0)


def features_of(ink: Images, moments: bool, xp: Any = np) -> Images:
    """Features x images: of the whole box, and then of the moment-normalised character."""
    ink = xp.astype(ink, np.float64)  # the rounding of sums depends on the batch
    if not moments:
        return _directions(ink, xp)
    normalised = _directions(_moment_normalised(ink, xp), xp) * _WEIGHT_OF_NORMALISED
    return xp.concat([_directions(ink, xp), normalised], axis=0)


def _directions(ink: Images, xp: Any) -> Images:
    """Of length 1, unless the image is blank."""
    dx = _filtered(ink, _SMOOTHING, _DERIVATIVE, xp)
    dy = _filtered(ink, _DERIVATIVE, _SMOOTHING, xp)
    east, south = xp.maximum(dx, 0), xp.maximum(dy, 0)
    sides = (east, south, east - dx, south - dy)
    # A gradient is the sum of its parts along the two nearest directions.
    diagonal, planes = xp.minimum(abs(dx), abs(dy)), []
    for side, following in zip(sides, (*sides[1:], sides[0]), strict=True):
        planes += [xp.maximum(side - diagonal, 0), xp.minimum(side, following) * np.sqrt(2)]
    cells = [xp.reshape(_filtered(own, _POOLING, _POOLING, xp), (GRID**2, -1)) for own in planes]
    strengths = xp.concat(cells, axis=0)
    total = xp.sum(strengths, axis=0, keepdims=True)
    return xp.sqrt(strengths / xp.maximum(total, _LEAST_NORM**2))


def _gaussians(centres: Floats | Integers, deviation: float) -> Floats:
    weights = np.exp(-0.5 * ((_PIXELS - centres[:, None]) / deviation) ** 2)
    weights[weights < 1e-9] = 0  # subnormal products are slow
    return weights / weights.sum(axis=1, keepdims=True)


_SMOOTHING = _gaussians(_PIXELS, 0.6)
_DERIVATIVE = np.gradient(_SMOOTHING, axis=0)
_POOLING = _gaussians((np.arange(GRID) + 0.5) * SIDE / GRID - 0.5, 2.0)


def _filtered(images: Images, down: Floats, across: Floats, xp: Any) -> Images:
    return _turned(down @ _turned(across @ images, xp), xp)


def _opening(images: Images, width: int, xp: Any) -> Images:
    """Without the light parts that are narrower than `width`."""
    for extreme in (xp.minimum, xp.maximum):
        for axis in (0, 1):
            images = _sliding(extreme, images, width, axis, xp)
    return images


def _sliding(
    extreme: Callable[[Images, Images], Images], images: Images, width: int, axis: int, xp: Any
) -> Images:
    """Over a window of an odd `width`, which grows by steps that leave no gap in it."""
    reach = 0
    while reach < width // 2:
        step = min(reach + 1, width // 2 - reach)
        both = extreme(_shifted(images, -step, axis, xp), _shifted(images, step, axis, xp))
        images, reach = both if reach else extreme(images, both), reach + step
    return images


def _shifted(images: Images, step: int, axis: int, xp: Any) -> Images:
    return xp.take(images, _inside(_PIXELS + step), axis=axis)


def _inside(pixels: Integers) -> Integers:
    return np.minimum(np.maximum(pixels, 0), SIDE - 1)


def _turned(images: Images, xp: Any) -> Images:
    return xp.permute_dims(images, (1, 0, 2))


def _over_pixels(reduction: Callable[..., Images], images: Images) -> Images:
    return reduction(reduction(images, axis=0, keepdims=True), axis=1, keepdims=True)
