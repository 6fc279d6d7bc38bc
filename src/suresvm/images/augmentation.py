"""Variants of thumbnails, as another hand or another scan might have given them."""

import numpy as np

from suresvm.images.gradients import SIDE
from suresvm.runtime.arrays import Floats

# At the most: stretch down, tilt; slant, stretch across. And the shift, in pixels.
_DISTORTIONS, _SHIFT = np.array([[0.12, 0.12], [0.2, 0.12]]), 2.0
_CHANCES = (0.3, 0.3, 0.6)  # of lines, specks and a shadow
_MOST_NOISE = 0.1  # of the ink's contrast
_Y, _X = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2


def jittered(images: Floats, random: np.random.Generator) -> Floats:
    """Each under a small affine map of its own."""
    from scipy.ndimage import affine_transform

    centre, copies = np.full(2, (SIDE - 1) / 2), np.empty_like(images)
    for image, copy in zip(images, copies, strict=True):
        matrix = np.eye(2) + random.uniform(-1, 1, (2, 2)) * _DISTORTIONS
        offset = centre - matrix @ centre + random.uniform(-_SHIFT, _SHIFT, 2)
        affine_transform(image, matrix, offset, output=copy, order=1, mode="nearest")
    return copies


def soiled(images: Floats, pens: Floats, random: np.random.Generator) -> Floats:
    """With ruled lines, specks or a shadow. `pens` has the shade of each image's ink."""
    copies = images.copy()
    for copy, pen in zip(copies, pens, strict=True):
        has_lines, has_specks, has_shadow = random.random(3) < _CHANCES
        marks = [_line(random) for _ in range(has_lines * random.choice([1, 1, 1, 2, 4]))]
        marks += [_speck(random) for _ in range(has_specks * random.integers(1, 9))]
        if marks:
            copy += (pen - copy) * np.max(marks, axis=0).clip(0, 1) * random.uniform(0.5, 1)
        if has_shadow:
            copy *= 1 - random.uniform(0.2, 0.7) * _shadow(random)
    return copies


def blanks(images: Floats, pens: Floats, random: np.random.Generator) -> Floats:
    """Each image's paper alone, with much dirt, and half of them with noise."""
    papers = np.median(images, axis=(1, 2), keepdims=True)
    boxes = soiled(soiled(papers + 0 * images, pens, random), pens, random)
    spreads = random.uniform(-_MOST_NOISE, _MOST_NOISE, papers.shape).clip(min=0)
    return boxes + random.normal(size=boxes.shape) * spreads * (pens[:, None, None] - papers)


def _line(random: np.random.Generator) -> Floats:
    angle = random.integers(2) * np.pi / 2 + random.normal(0, 0.04)
    return random.uniform(0.7, 1.2) - abs(_beyond_an_edge(angle, random))


def _speck(random: np.random.Generator) -> Floats:
    y, x = random.uniform(-SIDE / 2, SIDE / 2, 2)
    return random.uniform(0.6, 1.5) - np.hypot(_Y - y, _X - x)


def _shadow(random: np.random.Generator) -> Floats:
    """Over one side or in a band, with a hard or a soft edge."""
    depth = _beyond_an_edge(random.uniform(0, 2 * np.pi), random)
    if random.random() < 0.4:
        depth = random.uniform(0.1, 0.3) * SIDE - abs(depth)
    return (depth / random.choice([1, 1, 8])).clip(0, 1)


def _beyond_an_edge(angle: float, random: np.random.Generator) -> Floats:
    return _Y * np.cos(angle) + _X * np.sin(angle) - random.uniform(-0.45, 0.45) * SIDE
